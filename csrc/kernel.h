/* The arithmetic of skip-gram, built once for each instruction set (see simd/).
 *
 * A target x that meets a row y with weight w, positive for a context and negative for a negative,
 * has the gain g = rate * w * sigmoid(-sign(w) * x.y). Then x += g y and y += g x. */
#ifndef EV_KERNEL_H
#define EV_KERNEL_H

#include <stddef.h>
#include <stdint.h>

enum {
    EV_LINE_FLOATS = 16, /* rows are aligned to cache lines, and padded with zeros to whole ones */
    EV_TILE = 6,         /* targets that go through the registers together */
    EV_POOL_STEP = 8,    /* a batch has a multiple of this many negatives, */
    EV_MAX_POOL = 64,    /* and at most this many */
    EV_MAX_CONTEXTS = 16,
    EV_MAX_EDGES = 128 /* at least EV_TILE * EV_MAX_CONTEXTS, and a multiple of EV_LINE_FLOATS */
};

/* Single meetings of a target and a row; those of one target are adjacent. */
typedef struct {
    _Alignas(64) float weights[EV_MAX_EDGES];
    _Alignas(64) float scores[EV_MAX_EDGES]; /* out: x.y */
    float *targets[EV_MAX_EDGES], *rows[EV_MAX_EDGES];
    size_t count;
} ev_edges;

typedef struct {
    ev_edges edges;
    _Alignas(64) float scores[EV_TILE * EV_MAX_POOL]; /* out: [EV_TILE][pool] */
    float *targets[EV_TILE];                          /* a zero row fills an empty place */
    float weights[EV_TILE];                           /* of each negative, for that target */
    uint32_t edge_ends[EV_TILE];
} ev_tile;

/* Targets that share one draw of negatives. They meet private copies of them, so that the shared
 * rows are read once and written once, whatever other threads do meanwhile. */
typedef struct {
    float *negatives[EV_MAX_POOL];
    size_t pool, count;
    float most_gain, most_target, most_negative;
    float *negative_copies; /* [pool][stride] */
    float *target_copies;   /* [count][stride], as they were before their update */
    float *gains;           /* [count][pool] */
} ev_batch;

/* Rows that will be needed soon. The kernel fetches them one at a time between stretches of
 * arithmetic, as a core can wait for only so many cache lines. */
typedef struct {
    const float *const *next, *const *end;
} ev_prefetch;

typedef struct {
    const char *name;

    /* Scores one target's edges, then updates both sides. */
    void (*train_edges)(ev_edges *edges, size_t stride, float rate);

    /* Scores the tile's edges and the batch's negatives. Then updates the targets and contexts, and
     * adds EV_TILE targets to the batch. */
    void (*train_tile)(ev_tile *tile, ev_batch *batch, size_t stride, float rate,
                       ev_prefetch *prefetch);

    /* Updates the negatives with all that the batch's targets owe them. */
    void (*end_batch)(ev_batch *batch, size_t stride, ev_prefetch *prefetch);
} ev_kernel;

static inline void ev_prefetch_row(ev_prefetch *prefetch, size_t stride) {
    if (prefetch->next >= prefetch->end) return;
    const float *row = *prefetch->next++;
    _Pragma("GCC unroll 4") for (size_t i = 0; i < stride; i += EV_LINE_FLOATS)
        __builtin_prefetch(row + i, 0, 2);
}

/* The kernels that this CPU can run, fastest first; NULL past the last. */
const ev_kernel *ev_kernel_at(size_t index);

extern const ev_kernel ev_kernel_portable;
#ifdef __x86_64__
extern const ev_kernel ev_kernel_avx2, ev_kernel_avx512;
#endif

#endif
