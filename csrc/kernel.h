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
    EV_POOL_STEP = 4,    /* a batch has a multiple of this many negatives, */
    EV_MAX_POOL = 64,    /* and at most this many */
    EV_MAX_CONTEXTS = 16,
    EV_MAX_EDGES = 128 /* a multiple of EV_LINE_FLOATS, above EV_TILE * EV_MAX_CONTEXTS */
};

/* A shared negative stands for many, and cannot correct itself between them as a pair's own
 * negatives do. Its rare large steps would lengthen rows, and long rows make larger steps. So there
 * are bounds on how far one step g y moves a score, |g| y.y; on the sum of a target's |g|; and on
 * the sum of a negative's over its batch. */
#define EV_MOST_SHIFT 5.0f
#define EV_MOST_TARGET_GAIN 1.5f
#define EV_MOST_NEGATIVE_GAIN 4.0f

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
    float *targets[EV_TILE];     /* all different, but a row of zeros fills the empty places */
    float weights[EV_TILE];      /* of each negative, for that target */
    uint32_t edge_ends[EV_TILE]; /* one past that target's last edge */

    /* Most targets have only easy negatives, and little to say to them. One whose root mean square
     * sigmoid is under sure_push pushes them only with a chance in proportion, and that much
     * harder, which keeps the expectation. 0: all push. */
    float sure_push;
    uint64_t random_bits;
} ev_tile;

/* Targets that share one draw of negatives. They meet private copies of them, so that the shared
 * rows are read once and written once, whatever other threads do meanwhile. */
typedef struct {
    float *negatives[EV_MAX_POOL];
    _Alignas(16) float lowest_gains[EV_MAX_POOL]; /* with which each may join a target */
    size_t pool;
    size_t count;           /* the targets that push the negatives */
    float *negative_copies; /* [pool][stride] */
    float *target_copies;   /* [count][stride], as they were before their update */
    float *gains;           /* [count][pool] */
} ev_batch;

/* Rows that will be needed soon. The kernel fetches them a line at a time inside its loops, as a
 * core can wait for only so many lines at once. */
typedef struct {
    const float *const *next, *const *end;
} ev_prefetch;

typedef struct {
    const char *name;

    /* Scores one target's edges, then updates both sides. */
    void (*train_edges)(ev_edges *edges, size_t stride, float rate);

    void (*begin_batch)(ev_batch *batch, size_t stride);

    /* Scores the tile's edges and the batch's negatives, then updates the targets and contexts. */
    void (*train_tile)(ev_tile *tile, ev_batch *batch, size_t stride, float rate,
                       ev_prefetch *prefetch);

    /* Updates the negatives, and prefetches as many rows of `upcoming`. */
    void (*end_batch)(ev_batch *batch, size_t stride, float *const *upcoming);
} ev_kernel;

static inline void ev_prefetch_line(const float *line) { __builtin_prefetch(line, 0, 2); }

/* The kernels that this CPU can run, fastest first; NULL past the last. */
const ev_kernel *ev_kernel_at(size_t index);

extern const ev_kernel ev_kernel_portable;
#ifdef __x86_64__
extern const ev_kernel ev_kernel_avx2, ev_kernel_avx512;
#endif

#endif
