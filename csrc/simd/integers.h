/* Vectors of 16-bit and 8-bit integers, as wide as those of vector.h. See template.h. */
#ifndef EV_INTEGERS_H
#define EV_INTEGERS_H

#include "vector.h"

enum { SHORTS = 2 * LANES };

typedef int16_t shorts __attribute__((vector_size(4 * LANES), may_alias));
typedef uint16_t ushorts __attribute__((vector_size(4 * LANES), may_alias)); /* may wrap */
typedef uint8_t bytes __attribute__((vector_size(4 * LANES), may_alias));

/* add_saturating(a, b) = clamp(a + b).
 * fraction_of(a, f) = round(a f / 2^15).
 * short_products(a, b)[i] = a[2i] b[2i] + a[2i+1] b[2i+1]; byte_products(unsigned, signed) too.
 * narrow(a, b) holds both as signed bytes. Of two such results, zip_first interleaves the bytes
 * that came from a, and zip_second those from b. */
#if defined(INTRINSIC)
INLINE shorts add_saturating(shorts a, shorts b) { return (shorts)INTRINSIC(adds_epi16, a, b); }
INLINE uvec short_products(shorts a, shorts b) { return (uvec)INTRINSIC(madd_epi16, a, b); }
INLINE bytes narrow(shorts a, shorts b) { return (bytes)INTRINSIC(packs_epi16, a, b); }
INLINE bytes zip_first(bytes x, bytes y) { return (bytes)INTRINSIC(unpacklo_epi8, x, y); }
INLINE bytes zip_second(bytes x, bytes y) { return (bytes)INTRINSIC(unpackhi_epi8, x, y); }
#else
INLINE bytes narrow(shorts a, shorts b) { return (bytes)(((ushorts)a & 0xFF) | (ushorts)b << 8); }
INLINE bytes zip_first(bytes x, bytes y) { return narrow((shorts)x, (shorts)y); }
INLINE bytes zip_second(bytes x, bytes y) { return narrow((shorts)x >> 8, (shorts)y >> 8); }
#endif

#if defined(INTRINSIC) && LANES > 4
INLINE shorts fraction_of(shorts a, shorts b) { return (shorts)INTRINSIC(mulhrs_epi16, a, b); }
INLINE ushorts byte_products(bytes u, bytes s) { return (ushorts)INTRINSIC(maddubs_epi16, u, s); }
#else
INLINE ushorts byte_products(bytes u, bytes s) {
    return ((ushorts)u & 0xFF) * (ushorts)((shorts)((ushorts)s << 8) >> 8) +
           ((ushorts)u >> 8) * (ushorts)((shorts)s >> 8);
}
#endif

#if defined(INTRINSIC) && LANES == 4
INLINE shorts fraction_of(shorts a, shorts b) {
    ushorts high = (ushorts)INTRINSIC(mulhi_epi16, a, b), low = (ushorts)a * (ushorts)b;
    return (shorts)(high + high + (((low >> 14) + 1) >> 1));
}
#elif defined(__aarch64__)
#include <arm_neon.h>
INLINE shorts fraction_of(shorts a, shorts b) { return (shorts)vqrdmulhq_s16(a, b); }
INLINE shorts add_saturating(shorts a, shorts b) { return (shorts)vqaddq_s16(a, b); }
INLINE uvec short_products(shorts a, shorts b) {
    return (uvec)vmlal_high_s16(vmull_s16(vget_low_s16(a), vget_low_s16(b)), a, b);
}
#elif !defined(INTRINSIC)
INLINE shorts fraction_of(shorts a, shorts b) {
    for (int i = 0; i < SHORTS; i++) a[i] = (int16_t)((a[i] * b[i] + 0x4000) >> 15);
    return a;
}
INLINE shorts add_saturating(shorts a, shorts b) {
    shorts sum = (shorts)((ushorts)a + (ushorts)b), wrapped = ((a ^ sum) & (b ^ sum)) >> 15;
    return (sum & ~wrapped) | ((a >> 15 ^ INT16_MAX) & wrapped);
}
INLINE uvec short_products(shorts a, shorts b) {
    uvec sums = {0};
    for (int i = 0; i < SHORTS; i++) sums[i / 2] += (uint32_t)(a[i] * b[i]);
    return sums;
}
#endif

/* Left to itself, GCC loads the value again for each use. */
INLINE shorts load_once(const shorts *from) {
    shorts value = *from;
    IN_REGISTER(value);
    return value;
}

/* Adds in the order written, or GCC builds a tree of sums that spills the registers. */
INLINE void add_products(ushorts *sum, bytes u, bytes s) {
    ushorts value = *sum + byte_products(u, s);
    IN_REGISTER(value);
    *sum = value;
}

INLINE vec as_floats(uvec sums) { return __builtin_convertvector((ivec)sums, vec); }

/* Lane i is r c_i mod 2^16 with c_i odd, so each lane is uniform if the low 16 bits of r are. */
INLINE ushorts dither_bits(uint64_t random_bits) {
    ushorts odd;
    UNROLL for (uint32_t i = 0; i < SHORTS; i++) odd[i] = (uint16_t)((2 * i + 1) * 0x9E37);
    return odd * (uint16_t)random_bits;
}

#endif
