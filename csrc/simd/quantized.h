/* Quantized rows: q = round(UNIT x / |x|) in 8 bits, and their dot products and weighted sums. All
 * rounding is stochastic, and so unbiased. See template.h.
 *
 * With DOT_BYTES (VNNI, sdot), one instruction adds four products of bytes to each 32-bit lane.
 * Without it, two instructions add two products to each 16-bit lane. */
#pragma once

#include "pairs.h"

enum {
    UNIT = 112,
#ifdef SIGNED_BYTES
    OFFSET = 0,
#else
    OFFSET = UNIT + 1, /* x86 multiplies unsigned bytes by signed: (q + OFFSET).q' */
#endif
    MAX_BYTE_WEIGHT = 127
};

INLINE size_t byte_vectors(size_t vectors) { return (vectors + 1) / 2; }

/* For four rows, q = fraction_of(x + dither, m), with m = floor(2^15 UNIT / |x|). A norm counts as
 * at least UNIT + 1 integers, so that m fits 16 bits. One step of q is 2^15 / m integers, and the
 * dither is uniform over just under half of that, 16383 / m, each way. */
typedef struct {
    uint32_t multipliers[4], half_steps[4]; /* for splat_fraction */
    quad norms;                             /* those that q stands for, 2^15 UNIT / m */
} quantizer;

INLINE void prepare_quantizer(quantizer *q, ev_value *const *rows, size_t vectors) {
    quad norms = squares_of_four(rows, vectors, 0);
    UNROLL for (int r = 0; r < 4; r++) norms[r] = __builtin_sqrtf(norms[r]);
    norms = max_four(norms, splat_four(UNIT + 1));
    iquad multipliers = __builtin_convertvector(UNIT * 32768.0f / norms, iquad);
    quad inverses = 1 / __builtin_convertvector(multipliers, quad);
    iquad halves = __builtin_convertvector(16383 * inverses, iquad);
    multipliers |= multipliers << 16, halves |= halves << 16;
    __builtin_memcpy(q->multipliers, &multipliers, 16);
    __builtin_memcpy(q->half_steps, &halves, 16);
    q->norms = inverses * (UNIT * 32768.0f / ev_scale(vectors * SHORTS));
}

/* Vector p of row r goes to quantized[p * step + r]. */
INLINE void quantize_four(const quantizer *q, ev_value *const *rows, size_t vectors,
                          bytes *quantized, size_t step, uint64_t random_bits) {
    shorts noise = (shorts)dither_bits(random_bits), scales[4], dithers[4];
    const shorts *row[4];
    UNROLL for (int r = 0; r < 4; r++) {
        row[r] = (const shorts *)rows[r];
        scales[r] = splat_fraction(q->multipliers[r]);
        /* Opposite signs, or the rows' common dither would add up in their weighted sum. */
        dithers[r] = fraction_of(r % 2 ? ~noise : noise, splat_fraction(q->half_steps[r]));
    }
    FOR_PANELS(2, vectors, {
        UNROLL for (size_t r = 0; r < 4; r++) {
            shorts both[2] = {{0}};
            UNROLL for (int i = 0; i < width; i++)
                both[i] = fraction_of(add_saturating(row[r][first + i], dithers[r]), scales[r]);
            quantized[r] = narrow_shorts(both[0], both[1]);
        }
        quantized += step;
    });
}

/* dot_bytes adds to a dot product, and `widen` gives its 32-bit lanes. 16-bit lanes may wrap
 * on the way, as |q.q'| <= UNIT^2 fits in the end.
 *
 * zip_four interleaves a vector of each of four rows. add_weighted adds them, times the four bytes
 * of `weights`, to a sum, which `half_of` gives as two vectors of values, clamped to 16 bits. */
#ifdef DOT_BYTES
typedef struct {
    uvec parts[4];
} weighted_sum;

INLINE uvec dot_bytes(uvec sum, bytes u, bytes s) { return (uvec)DOT_BYTES(sum, u, s); }
INLINE ivec widen(uvec sum) { return (ivec)sum; }

INLINE void zip_four(const bytes *rows, bytes *zipped) {
    bytes a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLL for (int i = 0; i < 4; i++)
        zipped[i] = zip_shorts(zip_bytes(a, b, i / 2), zip_bytes(c, d, i / 2), i % 2);
}

INLINE void add_weighted(weighted_sum *sum, const word *weights, const bytes *zipped) {
    UNROLL for (int i = 0; i < 4; i++)
        sum->parts[i] = dot_bytes(sum->parts[i], (bytes)(*weights + (uvec){0}), zipped[i]);
}

INLINE shorts half_of(const weighted_sum *sum, int half) {
    return narrow_integers((ivec)sum->parts[2 * half], (ivec)sum->parts[2 * half + 1]);
}
#else
typedef struct {
    shorts parts[2];
} weighted_sum;

INLINE uvec dot_bytes(uvec sum, bytes u, bytes s) {
    ushorts value = (ushorts)sum + byte_products(u, s);
    IN_REGISTER(value); /* or GCC builds a tree of sums that spills the registers */
    return (uvec)value;
}

INLINE ivec widen(uvec sum) { return (ivec)short_products((shorts)sum, 1 + (shorts){0}); }

INLINE void zip_four(const bytes *rows, bytes *zipped) {
    bytes a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLL for (int i = 0; i < 2; i++)
        zipped[i] = zip_bytes(a, b, i), zipped[2 + i] = zip_bytes(c, d, i);
}

INLINE void add_weighted(weighted_sum *sum, const word *weights, const bytes *zipped) {
    UNROLL for (int i = 0; i < 4; i++) {
        bytes two = (bytes)(((const half_word *)weights)[i / 2] + (ushorts){0});
        shorts products = (shorts)byte_products(two, zipped[i]);
        sum->parts[i % 2] = add_saturating(sum->parts[i % 2], products);
    }
}

INLINE shorts half_of(const weighted_sum *sum, int half) { return sum->parts[half]; }
#endif

/* Four sums of the same four rows, each by a word of weights. */
INLINE void add_weighted_four(weighted_sum sums[4], const word *weights, const bytes *zipped) {
    bytes rows[4];
    UNROLL for (int i = 0; i < 4; i++) rows[i] = (bytes)load_once((const shorts *)zipped + i);
    UNROLL for (int n = 0; n < 4; n++) add_weighted(sums + n, weights + n, rows);
}
