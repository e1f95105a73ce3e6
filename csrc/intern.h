/* Byte strings to dense ids, in order of first appearance. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EV_NONE UINT32_MAX

typedef struct {
    uint64_t digest; /* a string of up to 8 bytes itself, or a longer one's hash */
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

/* The id of a string, or EV_NONE if it is new. */
uint32_t ev_interned(const ev_interner *table, const char *string, size_t length);

/* Makes room for that many strings. With no rehashing, common ones, which come early, keep their
 * first slots. Returns false if memory runs out. */
bool ev_intern_reserve(ev_interner *table, size_t strings);

/* Where the search for a digest starts: Fibonacci hashing, with the high half folded in first. */
static inline size_t ev_intern_home(uint64_t digest, size_t slot_count) {
    return (size_t)((digest ^ digest >> 29) * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (slot_count - 1);
}

/* The same as ev_intern. If `padded`, 8 bytes past the string can be read, and then a short string
 * in its first slot is found with no call and no branch on its length. */
static inline uint32_t ev_intern_fast(ev_interner *table, const char *string, size_t length,
                                      bool padded) {
    if (padded && length - 1 < 8 && table->count) {
        uint64_t digest;
        memcpy(&digest, string, 8);
        digest &= UINT64_MAX >> (64 - 8 * length);
        const ev_intern_slot *slot = &table->slots[ev_intern_home(digest, table->slot_count)];
        if (slot->digest == digest && slot->length == length) return slot->id_plus_one - 1;
    }
    return ev_intern(table, string, length);
}

/* Interns the first `count` '\n'-terminated strings of `text`. Returns how many were done. */
size_t ev_intern_lines(ev_interner *table, const char *text, size_t size, uint32_t *ids,
                       size_t count);

void ev_interner_free(ev_interner *table);
