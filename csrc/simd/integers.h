/* Vectors of 16-bit and 8-bit integers, as wide as those of vector.h. See template.h. */
#pragma once

#include "kernel.h"
#include "vector.h"

enum { SHORTS = 2 * LANES };

typedef int16_t shorts __attribute__((vector_size(4 * LANES), may_alias));
typedef uint16_t ushorts __attribute__((vector_size(4 * LANES), may_alias)); /* may wrap */
typedef uint16_t half_word __attribute__((may_alias));
typedef uint32_t word __attribute__((may_alias));
typedef uint8_t bytes __attribute__((vector_size(4 * LANES), may_alias));

/* add_saturating(a, b) = clamp(a + b).
 * fraction_of(a, f) = round(a f / 2^15).
 * short_products(a, b)[i] = a[2i] b[2i] + a[2i+1] b[2i+1]; byte_products(unsigned, signed) too.
 * Within each chunk of 128 bits: narrow_*(a, b) is a then b, clamped to half their width, and
 * zip_*(a, b, half) = {a[0], b[0], a[1], b[1], ...}, from the first or second half of each. */
#define BINARY(type, name, operand, result) \
    INLINE type name(operand a, operand b) { return (type)(result); }
#define ZIP(name, first, second) \
    INLINE bytes name(bytes a, bytes b, int half) { return half ? (bytes)second : (bytes)first; }

#if defined(INTRINSIC)
BINARY(shorts, add_saturating, shorts, INTRINSIC(adds_epi16, a, b))
BINARY(uvec, short_products, shorts, INTRINSIC(madd_epi16, a, b))
BINARY(bytes, narrow_shorts, shorts, INTRINSIC(packs_epi16, a, b))
BINARY(shorts, narrow_integers, ivec, INTRINSIC(packs_epi32, a, b))
ZIP(zip_bytes, INTRINSIC(unpacklo_epi8, a, b), INTRINSIC(unpackhi_epi8, a, b))
ZIP(zip_shorts, INTRINSIC(unpacklo_epi16, a, b), INTRINSIC(unpackhi_epi16, a, b))
#elif defined(__aarch64__)
#include <arm_neon.h>
BINARY(shorts, add_saturating, shorts, vqaddq_s16(a, b))
BINARY(uvec, short_products, shorts,
       vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)))
BINARY(bytes, narrow_shorts, shorts, vqmovn_high_s16(vqmovn_s16(a), b))
BINARY(shorts, narrow_integers, ivec, vqmovn_high_s32(vqmovn_s32(a), b))
ZIP(zip_bytes, vzip1q_u8(a, b), vzip2q_u8(a, b))
ZIP(zip_shorts, vzip1q_s16((shorts)a, (shorts)b), vzip2q_s16((shorts)a, (shorts)b))
#else
#include "scalar.h"
#endif

#if defined(INTRINSIC) && LANES > 4
BINARY(shorts, fraction_of, shorts, INTRINSIC(mulhrs_epi16, a, b))
BINARY(ushorts, byte_products, bytes, INTRINSIC(maddubs_epi16, a, b))
#else
BINARY(ushorts, byte_products, bytes,
       ((ushorts)a & 0xFF) * (ushorts)((shorts)((ushorts)b << 8) >> 8) +
           ((ushorts)a >> 8) * (ushorts)((shorts)b >> 8))
#endif

#if defined(INTRINSIC) && LANES == 4
/* With a b = 2^16 high + low, (a b + 2^14) >> 15 = 2 high + ((low >> 14) + 1) / 2. */
INLINE shorts fraction_of(shorts a, shorts b) {
    ushorts high = (ushorts)INTRINSIC(mulhi_epi16, a, b), low = (ushorts)a * (ushorts)b;
    return (shorts)(high + high + (((low >> 14) + 1) >> 1));
}
#elif defined(__aarch64__)
BINARY(shorts, fraction_of, shorts, vqrdmulhq_s16(a, b))
#endif

/* 16 bytes, repeated to fill a vector. */
INLINE bytes splat_chunk(const uint8_t *at) {
#ifdef SPLAT_CHUNK
    return (bytes)SPLAT_CHUNK(at);
#else
    return *(const bytes *)at;
#endif
}

/* Chunk c of vector l changes places with chunk l of vector c. */
INLINE void transpose_chunks(bytes v[LANES / 4]) {
#if LANES == 4
    (void)v;
#else
    UNROLL for (int round = 4; round < LANES; round *= 2) {
        ivec from[LANES / 4];
        UNROLL for (int l = 0; l < LANES / 4; l++) from[l] = (ivec)v[l];
        UNROLL for (int l = 0; l < LANES / 8; l++) {
            v[l] = (bytes)PICK(from[2 * l], from[2 * l + 1], EVERY_OTHER_CHUNK(0));
            v[LANES / 8 + l] = (bytes)PICK(from[2 * l], from[2 * l + 1], EVERY_OTHER_CHUNK(4));
        }
    }
#endif
}

/* Left to itself, GCC loads the value again for each use. */
INLINE shorts load_once(const shorts *from) {
    shorts value = *from;
    IN_REGISTER(value);
    return value;
}

/* sum + short_products(a, b) */
INLINE uvec dot_adjacent(uvec sum, shorts a, shorts b) {
#ifdef DOT_SHORTS
    return (uvec)DOT_SHORTS(sum, a, b);
#else
    return sum + short_products(a, b);
#endif
}

/* The same, where it does not matter which lane a product goes to. */
INLINE uvec dot_shorts(uvec sum, shorts a, shorts b) {
#ifdef __aarch64__
    return (uvec)vmlal_high_s16(vmlal_s16((ivec)sum, vget_low_s16(a), vget_low_s16(b)), a, b);
#else
    return dot_adjacent(sum, a, b);
#endif
}

INLINE vec as_floats(uvec sums) { return __builtin_convertvector((ivec)sums, vec); }

/* Lane i is r c_i mod 2^16 with c_i odd, so each lane is uniform if the low 16 bits of r are. */
INLINE ushorts dither_bits(uint64_t random_bits) {
    ushorts odd;
    UNROLL for (uint32_t i = 0; i < SHORTS; i++) odd[i] = (uint16_t)((2 * i + 1) * 0x9E37);
    return odd * (uint16_t)random_bits;
}

/* Stochastic rounding. A step s is computed times 2^bits, and then
 * value += round((s + dither) / 2^bits), with the dither uniform on [-2^bits / 2, 2^bits / 2). */
typedef struct {
    int bits;
    shorts dither, reciprocal;
} rounding;

/* The most bits, up to 12, for which largest * 2^bits < 1. A float whose exponent field is e is
 * under 2^(e - 126), so that is 126 - e. */
INLINE rounding rounding_for(float largest, uint64_t random_bits) {
    uint32_t pattern;
    __builtin_memcpy(&pattern, &largest, sizeof pattern);
    int bits = 126 - (int)(pattern >> 23);
    bits = bits < 0 ? 0 : bits > 12 ? 12 : bits;
    shorts dither = (shorts)dither_bits(random_bits) >> (bits ? 16 - bits : 15);
    return (rounding){bits, bits ? dither : (shorts){0},
                      (int16_t)(bits ? 32768 >> bits : 32767) + (shorts){0}};
}

/* round(factor * 2^(15 + bits)) in both halves of each lane, for splat_fraction. */
INLINE uvec as_fractions(vec factors, rounding r) {
    uvec nearest = (uvec)(clamp(factors * (float)(32768 << r.bits), 32767) + TO_INTEGER);
    return (nearest & 0xFFFF) | nearest << 16;
}

INLINE shorts splat_fraction(uint32_t fraction) { return (shorts)(fraction + (uvec){0}); }

/* The division is a multiplication, as only one port of an Intel core shifts 512 bits. */
INLINE shorts add_dithered(shorts value, shorts step, rounding r) {
    return add_saturating(value, fraction_of(step, r.reciprocal));
}

/* value + fraction * other, where that is far from the end of the range. */
INLINE shorts add_step(shorts value, shorts fraction, shorts other, rounding r) {
    ushorts step = (ushorts)fraction_of(other, fraction);
    return add_dithered(value, (shorts)(step + (ushorts)r.dither), r);
}

/* The same for a sum of rows, which may not be. */
INLINE shorts add_sum(shorts value, shorts fraction, shorts sum, rounding r) {
    return add_dithered(value, add_saturating(fraction_of(sum, fraction), r.dither), r);
}
