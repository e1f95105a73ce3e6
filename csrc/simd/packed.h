/* Packed rows: directions in 8-bit integers, which multiply several times as fast as floats and
 * take a quarter of the cache. A vector of bytes holds four of floats. See template.h.
 *
 * All rounding goes up or down at random, so that it has no bias. A direction has length UNIT, and
 * the shares that weigh a sum of directions add up to WHOLE, give or take 4, so no result overflows
 * 16 bits. A score that includes OFFSET may, but wraps round to the right value when that is taken
 * off. */
#ifndef EV_PACKED_H
#define EV_PACKED_H

#include "vector.h"

enum {
    UNIT = 112,
    OFFSET = UNIT + 1, /* makes a direction's bytes unsigned */
    WHOLE = 255
};

#define TINY 1e-30f /* keeps a divisor from zero */

/* Adding 1.5 * 2^15 leaves the value in the low 16 bits, with 8 of them after the point. */
#define TO_FIXED_POINT 49152.0f

typedef uint8_t bytes __attribute__((vector_size(4 * LANES), may_alias));
typedef uint16_t pairs __attribute__((vector_size(4 * LANES), may_alias));
typedef int16_t signed_pairs __attribute__((vector_size(4 * LANES)));

INLINE pairs signed_high_bytes(pairs a) { return (pairs)((signed_pairs)a >> 8); }

/* pair_products(u, s) adds up each two products of unsigned and signed bytes. high_bytes(a, b)
 * gathers the high bytes of both. Of two such results, zip_first pairs up the bytes that came from
 * a, and zip_second those from b. */
#ifdef INTRINSIC
INLINE pairs pair_products(bytes u, bytes s) { return (pairs)INTRINSIC(maddubs_epi16, u, s); }
INLINE bytes high_bytes(pairs a, pairs b) {
    return (bytes)INTRINSIC(packus_epi16, a >> 8, b >> 8);
}
INLINE bytes zip_first(bytes x, bytes y) { return (bytes)INTRINSIC(unpacklo_epi8, x, y); }
INLINE bytes zip_second(bytes x, bytes y) { return (bytes)INTRINSIC(unpackhi_epi8, x, y); }
#else
INLINE pairs pair_products(bytes u, bytes s) {
    return ((pairs)u & 0xFF) * signed_high_bytes((pairs)s << 8) +
           ((pairs)u >> 8) * signed_high_bytes((pairs)s);
}
INLINE bytes high_bytes(pairs a, pairs b) { return (bytes)(a >> 8 | (b & 0xFF00)); }
INLINE bytes zip_first(bytes x, bytes y) { return (bytes)(((pairs)x & 0xFF) | (pairs)y << 8); }
INLINE bytes zip_second(bytes x, bytes y) { return high_bytes((pairs)x, (pairs)y); }
#endif

/* Adds in the order written, or GCC builds a tree of sums that spills the registers. */
INLINE void add_products(pairs *sum, bytes u, bytes s) {
    pairs value = *sum + pair_products(u, s);
    IN_REGISTER(value);
    *sum = value;
}

INLINE size_t packed_length(size_t length) { return (length + 3) / 4; }

INLINE quad lengths_from(quad squares) {
    UNROLL for (int i = 0; i < 4; i++) squares[i] = __builtin_sqrtf(squares[i] + 1e-20f);
    return squares;
}

/* Packs `width` vectors, and zeros up to four. */
INLINE bytes pack(int width, const vec *from, float scale, vec origin) {
    uvec fixed[4] = {{0}};
    UNROLL for (int i = 0; i < width; i++) fixed[i] = (uvec)(from[i] * scale + origin);
    return high_bytes((pairs)((fixed[0] & 0xFFFF) | fixed[1] << 16),
                      (pairs)((fixed[2] & 0xFFFF) | fixed[3] << 16));
}

/* Vector p of row r goes to packed[r * row_step + p * step]. */
INLINE void pack_four(float *const *rows, quad lengths, size_t length, bytes *packed,
                      size_t row_step, size_t step, uint32_t random_bits) {
    uvec odd;
    UNROLL for (uint32_t i = 0; i < LANES; i++) odd[i] = (2 * i + 1) * 0x9E3779B1u;
    /* Each lane adds its own random fraction before rounding down. */
    vec origin = (vec)((uvec)splat(TO_FIXED_POINT) + (random_bits * odd >> 24));
    const vec *row[4] = {(vec *)rows[0], (vec *)rows[1], (vec *)rows[2], (vec *)rows[3]};
    quad scales = (float)UNIT / lengths;
    FOR_PANELS(4, length, {
        UNROLL for (size_t r = 0; r < 4; r++)
            packed[r * row_step] = pack(width, row[r] + first, scales[r], origin);
        packed += step;
    });
}

/* A sum of zipped directions holds two vectors of floats; this gives one. Times PER_WHOLE, it is
 * the mean of the unit directions, weighted by their shares. */
#define PER_WHOLE (1 / (UNIT * WHOLE * 65536.0f))
INLINE vec half_of(pairs sum, int which) {
    uvec half = (uvec)sum;
    if (which) half &= 0xFFFF0000;
    else half <<= 16;
    return __builtin_convertvector((ivec)half, vec);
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
    vec wide[4];
    UNROLL for (int i = 0; i < 4; i++) {
#ifdef INTRINSIC
        ivec both = (ivec)INTRINSIC(madd_epi16, sums[i], 1 + (pairs){0});
#else
        ivec both = ((ivec)((uvec)sums[i] << 16) >> 16) + ((ivec)sums[i] >> 16);
#endif
        wide[i] = __builtin_convertvector(both, vec);
    }
    return sum_four(wide[0], wide[1], wide[2], wide[3]);
}

#endif
