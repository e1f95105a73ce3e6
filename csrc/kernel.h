/* The arithmetic of skip-gram, built once for each instruction set (see simd/).
 *
 * A target x that meets a row y with weight w, positive for a context and negative for a negative,
 * has the gain g = rate * w * sigmoid(-sign(w) * x.y). Then x += g y and y += g x.
 *
 * Rows hold 16-bit integers (see ev_scale), and a step is rounded up or down at random. Shared
 * negatives meet their targets as packed rows: a row's direction in 8-bit integers, with its length
 * kept beside it. */
#ifndef EV_KERNEL_H
#define EV_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int16_t ev_value;

enum {
    EV_LINE_VALUES = 32, /* rows are aligned to cache lines, and padded with zeros to whole ones */
    EV_TILE = 4,         /* targets that go through the kernel together */
    EV_GROUP = 4,        /* negatives that are drawn, met and updated together */
    EV_MAX_GROUPS = 16,
    EV_MAX_BATCH = 64, /* the targets that meet one group */
    EV_MAX_CONTEXTS = 16,
    EV_MOST_WEIGHT = 2, /* of an edge */
    EV_MAX_EDGES = 128, /* a multiple of 16, above EV_TILE * EV_MAX_CONTEXTS */
    EV_MAX_MEETINGS = EV_TILE * EV_MAX_GROUPS * EV_GROUP
};

/* A shared negative stands for many, and cannot correct itself between them as a pair's own
 * negatives do. Its rare large steps would lengthen rows, and long rows make larger steps. So there
 * are bounds on how far one step g y moves a score, |g| y.y; on the sum of a target's |g|; and on
 * the sum of a negative's over its batch. */
#define EV_MOST_SHIFT 5.0f
#define EV_MOST_TARGET_GAIN 1.5f
#define EV_MOST_NEGATIVE_GAIN 4.0f

/* The integer that stands for 1. Rows are about as long whatever their dimension, so their values
 * shrink as it grows. */
static inline float ev_scale(size_t stride) {
    return (float)(1024 << ((stride > 32) + (stride > 128) + (stride > 608)));
}

static inline ev_value ev_in_range(int32_t value) {
    value = value < INT16_MAX ? value : INT16_MAX;
    return (ev_value)(value > INT16_MIN ? value : INT16_MIN);
}

/* The bytes of a packed row, and of a group's: whole cache lines. */
static inline size_t ev_packed_size(size_t stride) { return (stride + 63) / 64 * 64; }
static inline size_t ev_group_size(size_t stride) {
    return EV_GROUP * (64 + 2 * ev_packed_size(stride));
}

/* Single meetings of a target and a row; those of one target are adjacent. */
typedef struct {
    _Alignas(64) float weights[EV_MAX_EDGES];
    _Alignas(64) float scores[EV_MAX_EDGES + 4]; /* out: x.y */
    ev_value *rows[EV_MAX_EDGES];
    size_t count;
} ev_edges;

/* Negatives that a batch of targets share. The targets meet private copies, so that the shared rows
 * are touched only as the batch begins and ends. */
typedef struct {
    _Alignas(64) float lengths[EV_GROUP];
    float lowest_gains[EV_GROUP]; /* with which each may join a target */
    float gain_sums[EV_GROUP];
    uint8_t *packed; /* room for ev_group_size */
    size_t count;    /* of the targets met */
    _Alignas(16) float pushes[EV_MAX_BATCH + 1][EV_GROUP]; /* a gain times the target's length */
    const uint8_t *targets[EV_MAX_BATCH + 1];              /* packed */
    ev_value *rows[EV_GROUP];
} ev_group;

typedef struct {
    size_t count;                /* of targets, at least one */
    ev_value *targets[EV_TILE];  /* all different */
    uint32_t edge_ends[EV_TILE]; /* one past that target's last edge; each has one at least */
    uint32_t groups[EV_TILE];    /* it meets the first so many, at least one */
    float negative_weights[EV_TILE];
    uint8_t *packed; /* room for EV_TILE packed rows, which the groups need until they end */
    uint64_t random_bits;
    ev_edges edges;

    /* Out: each meeting with a negative, target by target. */
    size_t meetings;
    _Alignas(64) float weights[EV_MAX_MEETINGS];
    _Alignas(64) float scores[EV_MAX_MEETINGS];
} ev_tile;

/* Rows that will be needed soon. The kernel fetches them one at a time amid its arithmetic, as a
 * core can wait for only so many lines at once. */
typedef struct {
    const ev_value *const *next, *const *end;
} ev_prefetch;

typedef struct {
    const char *name;

    /* Scores one target's edges, then updates both sides. */
    void (*train_edges)(ev_value *target, ev_edges *edges, size_t stride, float rate,
                        uint32_t random_bits);

    /* Copies the group's rows. */
    void (*begin_group)(ev_group *group, size_t stride, uint32_t random_bits);

    /* Scores the tile's edges and negatives, then updates the targets and their contexts. */
    void (*train_tile)(ev_tile *tile, ev_group *groups, size_t stride, float rate,
                       ev_prefetch *prefetch);

    /* Updates the negatives, which some target has met, and prefetches as many `upcoming`. */
    void (*end_group)(ev_group *group, size_t stride, uint64_t random_bits,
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
