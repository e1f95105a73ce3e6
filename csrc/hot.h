/* A thread's own copies of the commonest prediction rows.
 *
 * When two threads write one row at once, its cache lines pass between their cores at every step,
 * and that happens mostly to the commonest rows. So a thread trains its own copy of such a row, and
 * exchanges it every so many pairs: shared += copy - base, then copy = base = shared. */
#ifndef EV_HOT_H
#define EV_HOT_H

#include "kernel.h"

enum { EV_MAX_HOT = 256 };

typedef struct {
    ev_value *shared;
    ev_value *copies, *bases; /* a base is the shared row as this thread last saw it */
    size_t stride;
    uint32_t count;             /* of rows, from the first; may be 0 */
    uint32_t pairs[EV_MAX_HOT]; /* since a row's last exchange */
} ev_hot;

/* Copies every row afresh. */
void ev_hot_begin(ev_hot *hot);

void ev_hot_exchange(ev_hot *hot, uint32_t row);

/* Counts a pair with any row, without a branch. Returns the row's count, or 0 if it is not hot. */
static inline uint32_t ev_hot_count(ev_hot *hot, uint32_t row) {
    uint32_t is_hot = row < hot->count;
    return (hot->pairs[row % EV_MAX_HOT] += is_hot) & -is_hot;
}

#endif
