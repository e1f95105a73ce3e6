/* One thread's view of a matrix, with its own copies of the commonest ("hot") rows.
 *
 * When two threads write one row at once, its cache lines pass between the cores at every update,
 * and that happens mostly to the commonest rows. So a thread trains its own copy of such a row, and
 * exchanges it every so often: shared += share * (copy - base), then copy = base = shared. */
#pragma once

#include "kernel.h"

enum { EV_MAX_HOT = 256 }; /* words, and as many contexts; rarer rows seldom collide */

/* Words and contexts each come commonest first. */
typedef struct {
    ev_value *values; /* rows of `stride` values, laid out as kernel.h says */
    uint32_t rows;
    uint32_t words;                   /* the rows before those of contexts */
    uint32_t hot_words, hot_contexts; /* the first so many of each, up to EV_MAX_HOT */
} ev_matrix;

typedef struct {
    ev_matrix shared;
    size_t row_size;          /* in bytes */
    uint8_t *changed;         /* NULL, or a byte for each row, set when it may change */
    uint32_t ends[3];         /* of the hot words, the other words and the hot contexts */
    uintptr_t origins[4];     /* for each of those and the rest: where row 0 would lie */
    ev_value *copies, *bases; /* a base is the shared row as this thread last saw it */
    float share;
    size_t pending; /* a copy whose shared row is being prefetched, or SIZE_MAX */
} ev_layer;

static inline size_t ev_layer_size(ev_matrix m, size_t stride) {
    return 2 * (m.hot_words + m.hot_contexts) * stride * sizeof(ev_value);
}

/* `memory` has ev_layer_size bytes, aligned to cache lines. */
ev_layer ev_layer_of(ev_matrix shared, size_t stride, uint8_t *changed, float share, void *memory);

/* Where this thread trains that row. Branch-free, as hot rows come in no pattern. */
static inline ev_value *ev_layer_row(const ev_layer *layer, uint32_t row) {
    if (layer->changed) layer->changed[row] = 1;
    size_t part =
        3 - (size_t)(row < layer->ends[0]) - (row < layer->ends[1]) - (row < layer->ends[2]);
    return (ev_value *)(layer->origins[part] + row * layer->row_size);
}

/* Copies every hot row afresh. */
void ev_layer_begin(ev_layer *layer);

/* If `row` is a copy, it is exchanged at the next call. Called with the row of every n-th pair,
 * this exchanges each hot row once in n of its own pairs, on average. */
void ev_layer_exchange(ev_layer *layer, const ev_value *row);

/* Exchanges every hot row. */
void ev_layer_end(ev_layer *layer);
