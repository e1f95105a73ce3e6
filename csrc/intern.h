/* Byte strings to dense ids, in order of first appearance. One thread at a time. */
#ifndef EV_INTERN_H
#define EV_INTERN_H

#include <stddef.h>
#include <stdint.h>

#define EV_NONE UINT32_MAX

typedef struct {
    uint64_t digest; /* a hash; with the length, it identifies a string of up to 8 bytes */
    uint32_t length;
    uint32_t id_plus_one; /* 0: free */
} ev_intern_slot;

/* All zeros is an empty table. */
typedef struct {
    char *text;       /* the strings, each followed by '\n' */
    uint64_t *starts; /* count + 1 offsets into text */
    ev_intern_slot *slots;
    size_t text_size, text_capacity, slot_count;
    uint32_t count;
} ev_interner;

/* The id of a string, added if new. EV_NONE if memory or the 2^31 ids run out. */
uint32_t ev_intern(ev_interner *table, const char *string, size_t length);

/* Interns the first `count` '\n'-terminated strings of `text`. Returns how many were done. */
size_t ev_intern_lines(ev_interner *table, const char *text, size_t size, uint32_t *ids,
                       size_t count);

void ev_interner_free(ev_interner *table);

#endif
