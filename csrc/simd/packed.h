/* Packed rows: directions in 8-bit integers, which multiply twice as fast as a row's values and
 * take half the cache. A vector of bytes holds two of values. See template.h.
 *
 * All rounding goes up or down at random, so that it has no bias. A direction has length UNIT, and
 * the shares that weigh a sum of directions add up to WHOLE, give or take 4, so no result overflows
 * 16 bits. A score that includes OFFSET may, but wraps round to the right value when that is taken
 * off. */
#ifndef EV_PACKED_H
#define EV_PACKED_H

#include "integers.h"
#include "kernel.h"

enum {
    UNIT = 112,
    OFFSET = UNIT + 1, /* makes a direction's bytes unsigned */
    WHOLE = 255
};

#define TINY 1e-30f /* keeps a divisor from zero */

/* Times this, a sum of directions is their mean as unit vectors, weighted by their shares. */
#define PER_WHOLE (1.0f / (UNIT * WHOLE))

/* Adding 1.5 * 2^15 leaves the value in the low 16 bits, with 8 of them after the point. */
#define TO_FIXED_POINT 49152.0f

INLINE size_t packed_length(size_t length) { return (length + 1) / 2; }

/* Vector p of row r goes to packed[r * row_step + p * step]. `squares` are the rows' sums of
 * squared integers. Returns the lengths that the directions stand for: a little over the rows' own,
 * since a row is multiplied by a whole number. */
INLINE quad pack_four(ev_value *const *rows, quad squares, size_t length, bytes *packed,
                      size_t row_step, size_t step, uint64_t random_bits) {
    UNROLL for (int r = 0; r < 4; r++) squares[r] = __builtin_sqrtf(squares[r]);
    quad lengths = larger(squares, four_of(OFFSET));
    iquad whole = __builtin_convertvector(UNIT * 32768.0f / lengths, iquad);
    quad inverses = 1 / __builtin_convertvector(whole, quad);
    iquad halves = __builtin_convertvector(16383 * inverses, iquad);
    shorts noise = (shorts)spread(random_bits), scales[4], nudges[4];
    const shorts *row[4];
    UNROLL for (int r = 0; r < 4; r++) {
        row[r] = (const shorts *)rows[r];
        scales[r] = (int16_t)whole[r] + (shorts){0};
        nudges[r] = times(noise, (int16_t)halves[r] + (shorts){0}); /* under half a step each way */
    }
    FOR_PANELS(2, length, {
        UNROLL for (size_t r = 0; r < 4; r++) {
            shorts both[2] = {{0}};
            UNROLL for (int i = 0; i < width; i++)
                both[i] = times(add_within(row[r][first + (size_t)i], nudges[r]), scales[r]);
            packed[r * row_step] = narrow(both[0], both[1]);
        }
        packed += step;
    });
    return inverses * (UNIT * 32768.0f / ev_scale(length * SHORTS));
}

INLINE uquad first_carry(uint32_t random_bits) { return random_bits >> (uquad){0, 8, 16, 24}; }

/* Rounds four numbers from 0 to WHOLE. What is left over is carried on to the next four. */
INLINE uquad round_shares(quad shares, uquad *carry) {
    *carry = (*carry & 0xFF) + (uquad)(shares + TO_FIXED_POINT);
    return *carry >> 8 & 0xFF;
}

/* In each lane, the 32 bits that splat_shares repeats. */
INLINE uquad zip_shares(uquad first, uquad second) {
    uquad both = first | second << 8;
    return both | both << 16;
}

INLINE bytes splat_shares(uint32_t zipped) { return (bytes)(zipped + (uvec){0}); }

/* The sum of each one's lanes, as signed numbers. */
INLINE quad sum_four_pairs(const pairs sums[4]) {
    ivec wide[4];
    UNROLL for (int i = 0; i < 4; i++)
        wide[i] = (ivec)short_products((shorts)sums[i], 1 + (shorts){0});
    return __builtin_convertvector(sum_four_integers(wide[0], wide[1], wide[2], wide[3]), quad);
}

#endif
