/* The arithmetic of negative sampling, built once for each instruction set (see simd/).
 *
 * A pair is a target's row x, a prediction row y, and a weight w: positive for a context, negative
 * for a negative sample. Its score is x.y, and its gradient, as in word2vec, is
 * g = rate * w * sigmoid(-sign(w) * x.y). The step is x += g y and y += g x.
 *
 * Rows are 16-bit fixed point (see ev_scale), with stochastic rounding. Pairs with shared negatives
 * use quantized rows: the direction y / |y| in 8 bits, and the norm |y| as a float. */
#ifndef EV_KERNEL_H
#define EV_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int16_t ev_value;

enum {
    EV_LINE_VALUES = 32, /* rows are aligned to cache lines, and padded with zeros to whole ones */
    EV_TILE = 4,         /* targets that go through the kernel together */
    EV_GROUP = 4,        /* negatives that are drawn, scored and updated together */
    EV_MAX_GROUPS = 16,
    EV_MAX_BATCH = 64, /* the targets that share one group */
    EV_MAX_CONTEXTS = 16,
    EV_MAX_WEIGHT = 2,  /* of a context */
    EV_MAX_PAIRS = 128, /* a multiple of 16, above EV_TILE * EV_MAX_CONTEXTS */
    EV_MAX_NEGATIVE_PAIRS = EV_TILE * EV_MAX_GROUPS * EV_GROUP
};

/* Gradient clipping for shared negatives. One has the weight of several, so its rare large steps
 * would lengthen rows, and long rows take larger steps. The bounds are on the change that a step
 * g y makes to its score, |g| y.y; on a target's sum of |g|; and on a negative's over its batch. */
#define EV_MAX_SCORE_CHANGE 5.0f
#define EV_MAX_TARGET_GRADIENT 1.5f
#define EV_MAX_NEGATIVE_GRADIENT 4.0f

/* The integer that stands for 1. Rows are about as long whatever their dimension, so their values
 * shrink as it grows. */
static inline float ev_scale(size_t stride) {
    return (float)(1024 << ((stride > 32) + (stride > 128) + (stride > 608)));
}

static inline ev_value ev_saturate(int32_t value) {
    value = value < INT16_MAX ? value : INT16_MAX;
    return (ev_value)(value > INT16_MIN ? value : INT16_MIN);
}

/* The bytes of a quantized row, and of a group's: whole cache lines. */
static inline size_t ev_quantized_size(size_t stride) { return (stride + 63) / 64 * 64; }
static inline size_t ev_negatives_size(size_t stride) {
    return EV_GROUP * (64 + 2 * ev_quantized_size(stride));
}

/* Pairs that are trained in 16 bits. Those of one target are adjacent. */
typedef struct {
    _Alignas(64) float weights[EV_MAX_PAIRS];
    _Alignas(64) float scores[EV_MAX_PAIRS + 4]; /* out: x.y */
    ev_value *rows[EV_MAX_PAIRS];
    size_t count;
} ev_pairs;

/* A group of negatives that a batch of targets share. Targets are scored against the thread's
 * quantized copies, so the matrix is read only as the batch begins and written only as it ends. */
typedef struct {
    _Alignas(64) float norms[EV_GROUP];
    float min_gradients[EV_GROUP]; /* -EV_MAX_SCORE_CHANGE / norm^2 */
    float gradient_sums[EV_GROUP];
    uint8_t *quantized; /* room for ev_negatives_size */
    size_t count;       /* of targets so far */
    _Alignas(16) float coefficients[EV_MAX_BATCH + 1][EV_GROUP]; /* g |x| */
    const uint8_t *targets[EV_MAX_BATCH + 1];                    /* quantized */
    ev_value *rows[EV_GROUP];
} ev_negatives;

typedef struct {
    size_t count;                /* of targets, at least one */
    ev_value *targets[EV_TILE];  /* all different */
    uint32_t pair_ends[EV_TILE]; /* one past that target's last pair; each has one at least */
    uint32_t groups[EV_TILE];    /* its negatives are the first so many; at least one */
    float negative_weights[EV_TILE];
    uint8_t *quantized; /* room for EV_TILE quantized rows, which the groups need until they end */
    uint64_t random_bits;
    ev_pairs pairs;

    /* Out: each pair with a shared negative, target by target. */
    size_t negative_pairs;
    _Alignas(64) float weights[EV_MAX_NEGATIVE_PAIRS];
    _Alignas(64) float scores[EV_MAX_NEGATIVE_PAIRS];
} ev_tile;

/* Rows that will be needed soon. The kernel fetches them one at a time amid its arithmetic, as a
 * core can wait for only so many lines at once. */
typedef struct {
    const ev_value *const *next, *const *end;
} ev_prefetch;

typedef struct {
    const char *name;

    /* Scores one target's pairs, then updates both sides. */
    void (*train_pairs)(ev_value *target, ev_pairs *pairs, size_t stride, float rate,
                        uint32_t random_bits);

    /* Copies the group's rows. */
    void (*begin_group)(ev_negatives *group, size_t stride, uint32_t random_bits);

    /* Scores the tile's pairs and negatives, then updates the targets and their contexts. */
    void (*train_tile)(ev_tile *tile, ev_negatives *groups, size_t stride, float rate,
                       ev_prefetch *prefetch);

    /* Updates the negatives of a batch that is not empty, and prefetches as many `upcoming`. */
    void (*end_group)(ev_negatives *group, size_t stride, uint64_t random_bits,
                      ev_value *const *upcoming);
} ev_kernel;

/* For writing: a line that another core holds then makes one trip instead of two. It is a macro,
 * as the instruction depends on the function that uses it. */
#define EV_PREFETCH_LINE(line) __builtin_prefetch(line, 1, 3)

/* The kernels that this CPU can run, fastest first; NULL past the last. */
const ev_kernel *ev_kernel_at(size_t index);

extern const ev_kernel ev_kernel_portable;
#ifdef __x86_64__
extern const ev_kernel ev_kernel_avx2, ev_kernel_avx512;
#endif

#endif
