/* Quantized rows: q = round(UNIT x / |x|) in 8 bits, which multiply twice as fast as a row's values
 * and take half the cache. All rounding is stochastic, and so unbiased. See template.h.
 *
 * A weighted sum of rows, sum c_i x_i / |x_i|, becomes (sum c) TO_MEAN sum w_i q_i, with the 8-bit
 * weights w_i = round(WEIGHT_SUM c_i / sum c). These add up to WEIGHT_SUM, give or take 4, so the
 * sum fits 16 bits. So does q.q', which is at most about UNIT^2. */
#ifndef EV_QUANTIZED_H
#define EV_QUANTIZED_H

#include "integers.h"
#include "kernel.h"

enum {
    UNIT = 112,
    OFFSET = UNIT + 1, /* x86 multiplies unsigned bytes by signed: (q + OFFSET).q' */
    WEIGHT_SUM = 255
};

#define TINY 1e-30f /* keeps a divisor from zero */

#define TO_MEAN (1.0f / (UNIT * WEIGHT_SUM))

/* A float of 1.5 * 2^15 has steps of 2^-8, so x + TO_FIXED_POINT has 256 x in its low 16 bits. */
#define TO_FIXED_POINT 49152.0f

INLINE size_t byte_vectors(size_t vectors) { return (vectors + 1) / 2; }

/* q = fraction_of(x + dither, m), with m = floor(2^15 UNIT / |x|) and a uniform dither of under
 * half a step of q each way. `squares` are x.x in integers. Vector p of row r goes to
 * quantized[r * row_step + p * step]. Returns the norms that q stands for, 2^15 UNIT / m. */
INLINE quad quantize_four(ev_value *const *rows, quad squares, size_t vectors, bytes *quantized,
                          size_t row_step, size_t step, uint64_t random_bits) {
    UNROLL for (int r = 0; r < 4; r++) squares[r] = __builtin_sqrtf(squares[r]);
    quad norms = max_four(squares, splat_four(OFFSET));
    iquad multipliers = __builtin_convertvector(UNIT * 32768.0f / norms, iquad);
    quad inverses = 1 / __builtin_convertvector(multipliers, quad);
    iquad halves = __builtin_convertvector(16383 * inverses, iquad);
    shorts noise = (shorts)dither_bits(random_bits), scales[4], dithers[4];
    const shorts *row[4];
    UNROLL for (int r = 0; r < 4; r++) {
        row[r] = (const shorts *)rows[r];
        scales[r] = (int16_t)multipliers[r] + (shorts){0};
        dithers[r] = fraction_of(noise, (int16_t)halves[r] + (shorts){0});
    }
    FOR_PANELS(2, vectors, {
        UNROLL for (size_t r = 0; r < 4; r++) {
            shorts both[2] = {{0}};
            UNROLL for (int i = 0; i < width; i++)
                both[i] = fraction_of(add_saturating(row[r][first + i], dithers[r]), scales[r]);
            quantized[r * row_step] = narrow(both[0], both[1]);
        }
        quantized += step;
    });
    return inverses * (UNIT * 32768.0f / ev_scale(vectors * SHORTS));
}

INLINE uquad first_carry(uint32_t random_bits) { return random_bits >> (uquad){0, 8, 16, 24}; }

/* Error diffusion from a random start: w = floor(c + carry), and carry = c + carry - w. */
INLINE uquad round_weights(quad weights, uquad *carry) {
    *carry = (*carry & 0xFF) + (uquad)(weights + TO_FIXED_POINT);
    return *carry >> 8 & 0xFF;
}

/* In each lane, the 32 bits that splat_weights repeats. */
INLINE uquad zip_weights(uquad first, uquad second) {
    uquad both = first | second << 8;
    return both | both << 16;
}

INLINE bytes splat_weights(uint32_t zipped) { return (bytes)(zipped + (uvec){0}); }

/* sum_four for signed 16-bit lanes. */
INLINE quad sum_four_shorts(const ushorts sums[4]) {
    ivec wide[4];
    UNROLL for (int i = 0; i < 4; i++)
        wide[i] = (ivec)short_products((shorts)sums[i], 1 + (shorts){0});
    return __builtin_convertvector(sum_four_integers(wide[0], wide[1], wide[2], wide[3]), quad);
}

#endif
