/* One thread's negative samples: drawing them, and how long a batch of targets shares them.
 *
 * A step of m pairs with k negatives each is trained against K shared ones, with the weight m k /
 * K. That is right on average over draws. A target that comes again and again within a batch sees
 * just one draw, with the sum of those weights, and learns the draw instead of the distribution. So
 * a batch ends early when its targets repeat.
 *
 * A negative takes its batch's whole step at once, which overshoots when the targets point the same
 * way. Clipping alone would let the positive pairs win, so batches also shrink while their steps
 * are large. When a batch ends never depends on its own negatives, which would bias the draws. */
#pragma once

#include "layer.h"
#include "noise.h"

/* How targets share negatives, which trades variance for speed. The expected gradient is that of
 * drawing for each pair, except where the three bounds in kernel.h clip it. */
typedef struct {
    uint32_t step_pairs;      /* a target with more is split; 2 to EV_MAX_CONTEXTS */
    float negatives_per_pair; /* K / m, before rounding to groups; 0 to draw for each pair */
    float batch_weight;       /* a batch ends once its weights add up to this, */
    float batch_repeats;      /* or its pairs follow, on average, this many of the same word */
    float score_change;       /* batches shrink until they change their scores by about this */
    float max_score_change;   /* see kernel.h */

    /* Steps whose target is a context, and that have fewer pairs than this, pool them: one step
     * meets the negatives for each so many. From 1 to step_pairs. */
    uint32_t pooled_pairs;
} ev_sharing;

enum { EV_MAX_GROUPS = EV_MAX_NEGATIVES / 4, EV_SPARE_NEGATIVES = 32, EV_SEEN_WORDS = 512 };

typedef struct {
    ev_negatives groups[EV_MAX_GROUPS];
    float weight_sums[EV_MAX_GROUPS];        /* of each group's batch so far */
    uint8_t groups_for[EV_MAX_CONTEXTS + 1]; /* by a step's pairs */
    size_t group_count;
    float batch_weight; /* for now; from an eighth of the sharing's to all of it */

    /* The first group's batch, which every tile with negatives joins: its words' pairs, hashed. */
    struct {
        uint32_t key, pairs;
    } seen[EV_SEEN_WORDS];
    uint32_t salt; /* key = word + salt, so a new salt empties the table */
    uint64_t pairs, repeats;

    ev_value *spare[EV_SPARE_NEGATIVES]; /* drawn, but in no group yet */
    size_t spare_count;
    uint64_t random, noise_random; /* apart, so that the next draws can be prefetched */

    /* The caller sets these, and then calls ev_batches_init. */
    const ev_kernel *kernel;
    const ev_layer *prediction;
    const ev_noise_cell *noise;
    uint32_t negative;
    ev_sharing sharing;
    ev_params params;
} ev_batches;

size_t ev_batches_size(size_t stride);

/* `memory` has that many bytes, aligned to cache lines. No step will have over `max_pairs`. */
void ev_batches_init(ev_batches *batches, uint32_t max_pairs, uint8_t *memory);

void ev_batches_begin_job(ev_batches *batches, uint64_t seed, float rate);
void ev_batches_end_job(ev_batches *batches);

void ev_draw_negatives(ev_batches *batches, ev_value **rows, size_t count);

/* Fills in the tile's negatives and random bits, before it is trained. */
void ev_batches_join(ev_batches *batches, ev_tile *tile);

/* After it is trained, ends those of its batches that are full. */
void ev_batches_leave(ev_batches *batches, const ev_tile *tile);

/* A TLB miss can take as long as fetching a row. In a burst, the page walks overlap; one by one,
 * each would stall the arithmetic. */
static inline void ev_touch_pages(const ev_value *row, size_t stride) {
    EV_PREFETCH_FAR(row);
    EV_PREFETCH_FAR(row + stride - 1);
}
