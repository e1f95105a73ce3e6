/* One thread's state. sgns.c fills its queue with steps, and queue.c trains them in tiles. */
#pragma once

#include "sgns.h"

enum {
    QUEUE_ROWS = EV_BLOCK_CONTEXTS + EV_COPY, /* and as many steps */
    SPARE_WANTED = EV_FAR_ROWS + 32           /* pages are touched this far ahead, in bursts */
};

/* A block's steps wait here, so that their rows can be on the way from memory before they are
 * needed. */
typedef struct {
    size_t step_count, row_count, wanted_count;
    const ev_value *const *touched; /* the first wanted row whose pages are not touched yet */
    ev_step steps[QUEUE_ROWS];
    ev_value *target_rows[QUEUE_ROWS], *rows[QUEUE_ROWS];
    float weights[QUEUE_ROWS + 15];
    const ev_value *wanted[2 * QUEUE_ROWS + SPARE_WANTED]; /* rows that may not be in the cache */
} queue;

/* Steps that want as many groups of negatives, and wait for enough to fill a tile. */
typedef struct {
    const ev_step *steps[EV_TILE];
    uint32_t words[EV_TILE];
    size_t count;
} next_tile;

struct ev_worker {
    ev_tile tile;
    next_tile next_tiles[EV_MAX_GROUPS + 1];
    ev_batches batches;
    const ev_sgns *sgns;
    ev_layer embedding, prediction;
    uint32_t until_loss;
    int32_t until_exchange;
    ev_train_stats stats;
    queue queue;
    ev_scratch scratch;
};

/* Empties the queue. Returns false if training has been stopped. */
bool ev_run_queue(ev_worker *worker);
