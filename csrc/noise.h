/* Draws from a fixed distribution in constant time (Walker's alias method). */
#pragma once

#include "random.h"

typedef struct {
    uint32_t threshold, alias;
} ev_noise_cell;

/* `masses` are positive, need not sum to 1, and are overwritten. `work` has `count` entries. */
void ev_noise_build(ev_noise_cell *table, double *masses, uint32_t *work, uint32_t count);

/* A cell in the high half, and the place within it in the low. All 64 bits pick the cell: 32 would
 * favour some of a million cells by a part in 4,000. */
static inline uint64_t ev_noise_place(uint32_t count, uint64_t *random) {
    uint64_t bits = ev_random_next(random);
    return (bits >> 32) * count + ((bits & UINT32_MAX) * count >> 32);
}

static inline uint32_t ev_noise_draw(const ev_noise_cell *table, uint32_t count, uint64_t *random) {
    uint64_t scaled = ev_noise_place(count, random);
    uint32_t cell = (uint32_t)(scaled >> 32);
    /* Branch-free, so that the cache misses of several draws overlap. */
    uint32_t moves = -(uint32_t)((uint32_t)scaled >= table[cell].threshold);
    return cell ^ (moves & (cell ^ table[cell].alias));
}
