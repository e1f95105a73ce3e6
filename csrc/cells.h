/* Counting, for each cell of a sparse matrix, the sentences that mention it. */
#ifndef EV_CELLS_H
#define EV_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t row, column, count;
} ev_cell;

typedef struct {
    ev_cell cell;
    uint32_t last_sentence;
} ev_slot;

enum { EV_TALLY_WAITING = 320 };

/* Mentions wait in a list, which is all that most queries need. A full list is moved to an open
 * hash table, which is never more than half full, and where a count of 0 marks a free slot. */
typedef struct {
    size_t waiting, used;
    int bits;
    ev_slot *slots;
    int64_t keys[EV_TALLY_WAITING]; /* row, then column, less 2^63: AVX2 compares with sign */
    uint32_t sentences[EV_TALLY_WAITING];
} ev_tally;

static inline void ev_tally_start(ev_tally *t) {
    t->waiting = t->used = 0;
    t->slots = NULL;
}

/* Empty the list. False if there is no memory. */
bool ev_tally_flush(ev_tally *t);

/* Make room for this many mentions, EV_TALLY_WAITING at most. False if there is no memory. */
static inline bool ev_tally_reserve(ev_tally *t, size_t mentions) {
    return t->waiting + mentions <= EV_TALLY_WAITING || ev_tally_flush(t);
}

/* Needs room. A sentence's mentions come together. One that is not `wanted` is dropped, which
 * saves the caller a branch that is hard to predict. */
static inline void ev_tally_add(ev_tally *t, uint32_t row, uint32_t column, uint32_t sentence,
                                bool wanted) {
    size_t at = t->waiting;
    t->keys[at] = (int64_t)(((uint64_t)row << 32 | column) ^ (uint64_t)1 << 63);
    t->sentences[at] = sentence;
    t->waiting = at + wanted;
}

/* Return the `*size` cells, sorted by row, then column, for the caller to free; or NULL if there
 * is no memory. The caller frees `t->slots` too, whether or not it comes this far. */
ev_cell *ev_tally_cells(ev_tally *t, size_t *size);

#endif
