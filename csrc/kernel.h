/* The arithmetic of negative sampling, built once for each instruction set (see simd/).
 *
 * A pair is a target x, a prediction row y, and a weight w: positive for a context, negative for a
 * negative sample. Its score is x.y, and its gradient, as in word2vec, is
 * g = rate * w * sigmoid(-sign(w) * x.y). The step is x += g y and y += g x.
 * A target is the mean of a list of embedding rows, and each of them takes its whole step.
 *
 * Rows are 16-bit fixed point (see ev_scale), with stochastic rounding. Pairs with shared negatives
 * use quantized rows: the direction y / |y| in 8 bits, and the norm |y| as a float. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int16_t ev_value;

enum {
    EV_LINE_VALUES = 32,   /* rows are aligned to cache lines, and padded with zeros */
    EV_TILE = 4,           /* steps that go through the kernel together */
    EV_MAX_GROUP = 16,     /* negatives that are drawn, scored and updated together */
    EV_MAX_NEGATIVES = 64, /* shared ones, for one step */
    EV_MAX_BATCH = 32,     /* the tiles that share one group */
    EV_MAX_CONTEXTS = 16,  /* of a step with shared negatives */
    EV_MAX_WEIGHT = 2,     /* of a context */
    EV_MAX_PAIRS = 128     /* in a tile; a multiple of 16, above EV_TILE * EV_MAX_CONTEXTS */
};

/* Gradient clipping for shared negatives. One has the weight of several, and a whole batch's step
 * at once, so its rare large steps would overshoot. There are three bounds:
 * - a pair's step |g| |y|, and |g| |x|, in units of rate * max_weight;
 * - a target's sum of |g|;
 * - the mean change that a negative's step d makes to the scores of its batch, d.d / sum |g|,
 *   which is ev_params.max_score_change. */
#define EV_MAX_STEP 8.0f
#define EV_MAX_TARGET_GRADIENT 1.5f

/* The integer that stands for 1. Rows are about as long whatever their dimension, so their values
 * shrink as it grows. */
static inline float ev_scale(size_t stride) {
    return (float)(1024 << ((stride > 32) + (stride > 128) + (stride > 608)));
}

static inline ev_value ev_saturate(int32_t value) {
    value = value < INT16_MAX ? value : INT16_MAX;
    return (ev_value)(value > INT16_MIN ? value : INT16_MIN);
}

/* The bytes of a quantized row: whole cache lines. */
static inline size_t ev_quantized_size(size_t stride) { return (stride + 63) / 64 * 64; }

/* What is the same throughout a job. */
typedef struct {
    size_t stride;
    float rate;
    float max_weight; /* at least any |w| of a shared negative */
    float max_score_change;
} ev_params;

/* A target with its pairs. */
typedef struct {
    ev_value *const *target_rows;
    uint32_t word;                 /* for the caller: the one that it is for */
    uint16_t target_count;         /* 1 is the fast case */
    uint16_t first_row, row_count; /* of the tile's `rows`; at least 1 */

    /* For the caller: how many pairs its negatives stand for, how many groups they fill, and how
     * many of the queue's rows are to be prefetched by then. */
    uint16_t pairs, groups, wanted_end;
} ev_step;

/* A group of negatives that a batch of tiles shares. Targets are scored against the thread's
 * quantized copies, so the matrix is read only as the batch begins and written only as it ends. */
typedef struct {
    _Alignas(64) float norms[EV_MAX_GROUP];
    float gradient_sums[EV_MAX_GROUP];
    uint32_t offsets[4 * EV_MAX_GROUP];
    uint32_t weights[EV_MAX_BATCH * EV_MAX_GROUP]; /* |g| |x| in bytes, a word a tile */
    ev_value *rows[EV_MAX_GROUP];
    uint8_t *negatives; /* room for two quantized copies of each row */
    uint8_t *targets;   /* and for one of each target in the batch */
    size_t tiles;       /* in the batch so far */
} ev_negatives;

typedef struct {
    const ev_step *const *steps; /* each is scored before any is taken */
    size_t count;                /* 1 to EV_TILE */
    ev_value *const *rows;       /* of the steps' pairs */
    const float *weights;        /* likewise, and then any 15 numbers */
    ev_negatives *groups;        /* every target is trained against these */
    size_t group_count;
    float negative_weights[EV_TILE]; /* |w|; 0 past `count` */
    uint64_t random_bits;

    /* Out: the pairs step by step, and the negatives by group and step. */
    size_t row_count;
    _Alignas(64) float pair_weights[EV_MAX_PAIRS + EV_MAX_CONTEXTS];
    _Alignas(64) float scores[EV_MAX_PAIRS];
    _Alignas(64) float negative_scores[EV_TILE * EV_MAX_NEGATIVES];
} ev_tile;

/* Rows that will be needed soon. The kernel fetches them one at a time amid its arithmetic, as a
 * core can wait for only so many lines at once. With each, it sends for the one EV_FAR_ROWS on,
 * which may be past `end`. */
enum { EV_FAR_ROWS = 40 };
typedef struct {
    const ev_value *const *next, *const *end;
} ev_prefetch;

typedef struct {
    const char *name;
    uint32_t group_size; /* one negative for each lane of a register */

    /* Copies the group's rows. */
    void (*begin_group)(ev_negatives *group, const ev_params *params, uint32_t random_bits);

    /* Scores all the tile's pairs, then updates the targets and the rows that are not shared. */
    void (*train_tile)(ev_tile *tile, const ev_params *params, ev_prefetch *prefetch);

    /* Updates the negatives of a batch that is not empty, and prefetches as many `upcoming`.
     * Returns the mean change of the batch's scores before clipping, sum d.d / sum |g|. */
    float (*end_group)(ev_negatives *group, const ev_params *params, uint32_t random_bits,
                       ev_value *const *upcoming);
} ev_kernel;

/* For writing: a line that another core holds then makes one trip instead of two. It is a macro,
 * as the instruction depends on the function that uses it. */
#define EV_PREFETCH_LINE(line) __builtin_prefetch(line, 1, 3)

/* For reading, into the second level of cache, which can wait for more lines at once. */
#define EV_PREFETCH_FAR(line) __builtin_prefetch(line, 0, 2)

/* The kernels that this CPU can run, fastest first; NULL past the last. */
const ev_kernel *ev_kernel_at(size_t index);

extern const ev_kernel ev_kernel_portable;
#if defined(__x86_64__)
extern const ev_kernel ev_kernel_avx2, ev_kernel_avx512, ev_kernel_vnni;
#elif defined(__aarch64__)
extern const ev_kernel ev_kernel_sdot;
#endif
