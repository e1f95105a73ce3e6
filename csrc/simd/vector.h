/* Vectors in the extensions of GCC and Clang, on which + and * work lane by lane. A vector has
 * LANES lanes of 32 bits, and four lanes make a chunk. See template.h. */
#pragma once

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define NOINLINE static __attribute__((noinline)) TARGET
#ifndef UNROLL /* a sanitized build defines it away, or would take minutes to compile */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 24")
#endif
#endif

#if LANES == 16 || defined(__aarch64__)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES), may_alias));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES), may_alias));
typedef float quad __attribute__((vector_size(16), may_alias));
typedef int32_t iquad __attribute__((vector_size(16)));

/* Floats near 1.5 * 2^23 are whole numbers, so x + ROUNDING_BIAS has round(x) in its low bits. */
#define ROUNDING_BIAS 0x1.8p23f
enum { MANTISSA_BITS = 23, CHUNKS = LANES / 4, CHUNK_BYTES = 16 };

/* In each chunk, SHUFFLE picks four lanes from a (0 to 3) and b (4 to 7), in one instruction. */
#define AT(base, i) (base + (i & 3) + (i >> 2) * LANES)
#define QUAD(base, p, q, r, s) AT(base, p), AT(base, q), AT(base, r), AT(base, s)
#define CHUNK(i) i, i + 1, i + 2, i + 3
#if LANES == 4
#define PATTERN(...) QUAD(0, __VA_ARGS__)
#elif LANES == 8
#define PATTERN(...) QUAD(0, __VA_ARGS__), QUAD(4, __VA_ARGS__)
#define EVERY_OTHER_CHUNK(i) CHUNK(i), CHUNK(i + 8)
#else
#define PATTERN(...) \
    QUAD(0, __VA_ARGS__), QUAD(4, __VA_ARGS__), QUAD(8, __VA_ARGS__), QUAD(12, __VA_ARGS__)
#define EVERY_OTHER_CHUNK(i) CHUNK(i), CHUNK(i + 8), CHUNK(i + 16), CHUNK(i + 24)
#endif
#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif
#define SHUFFLE(a, b, ...) PICK(a, b, PATTERN(__VA_ARGS__))

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE quad splat_four(float x) { return x - (quad){0}; }

/* Makes the compiler hold a vector in a register here. */
#ifdef REGISTER_CLASS
#define IN_REGISTER(value) __asm__("" : REGISTER_CLASS(value))
#else
#define IN_REGISTER(value) (void)0
#endif

/* Hides where a pointer came from, or GCC keeps each address near it in a variable of its own. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

#ifdef FLOAT_INTRINSIC
INLINE vec at_most(vec x, float limit) { return FLOAT_INTRINSIC(min_ps, x, splat(limit)); }
INLINE vec at_least(vec x, float limit) { return FLOAT_INTRINSIC(max_ps, x, splat(limit)); }
#else
INLINE vec at_most(vec x, float limit) { return choose(x < limit, x, splat(limit)); }
INLINE vec at_least(vec x, float limit) { return choose(x > limit, x, splat(limit)); }
#endif

INLINE vec clamp(vec x, float limit) { return at_least(at_most(x, limit), -limit); }

INLINE quad max_four(quad a, quad b) {
    iquad mask = a > b;
    return (quad)((mask & (iquad)a) | (~mask & (iquad)b));
}

INLINE float sum_lanes(quad x) { return (x[0] + x[1]) + (x[2] + x[3]); }

/* Within each chunk, {sum(a), sum(b), sum(c), sum(d)}, by transposing and adding. */
#define DEFINE_TRANSPOSED_SUM(name, vector)                                 \
    INLINE vector name(vector a, vector b, vector c, vector d) {            \
        vector ab = SHUFFLE(a, b, 0, 4, 1, 5) + SHUFFLE(a, b, 2, 6, 3, 7);  \
        vector cd = SHUFFLE(c, d, 0, 4, 1, 5) + SHUFFLE(c, d, 2, 6, 3, 7);  \
        return SHUFFLE(ab, cd, 0, 1, 4, 5) + SHUFFLE(ab, cd, 2, 3, 6, 7);   \
    }
DEFINE_TRANSPOSED_SUM(transposed_sum, vec)
DEFINE_TRANSPOSED_SUM(transposed_integer_sum, ivec)

/* {sum(a), sum(b), sum(c), sum(d)} over all lanes. */
INLINE quad sum_four(vec a, vec b, vec c, vec d) {
    vec all = transposed_sum(a, b, c, d);
    quad sums = {all[0], all[1], all[2], all[3]};
    UNROLL for (int i = 4; i < LANES; i += 4)
        sums += (quad){all[i], all[i + 1], all[i + 2], all[i + 3]};
    return sums;
}

/* e^x = 2^n 2^f, with n = round(x log2 e) added to the exponent and 2^f by its Taylor series.
 * Within 0.01%, for |x| up to 30. */
INLINE vec exponential(vec x) {
    const float log2_e = 1.44269504f; /* the k-th term of the series is (f ln 2)^k / k! */
    vec power = x * log2_e, shifted = power + ROUNDING_BIAS;
    vec f = power - (shifted - ROUNDING_BIAS), ff = f * f;
    vec series = (1.0f + f * 0.69314718f) +
                 ff * ((0.24022651f + f * 0.05550411f) + ff * 0.00961813f);
    return (vec)((uvec)series + ((uvec)shifted << MANTISSA_BITS));
}

/* Runs a statement over `length` items in panels of at most `most`, few enough to stay in
 * registers. The statement sees `first`, and a `width` that the compiler knows. */
#define FOR_PANELS(most, length, ...)                                               \
    do {                                                                            \
        size_t first = 0;                                                           \
        for (const int width = (most); first + (most) <= (length); first += (most)) \
            __VA_ARGS__;                                                            \
        UNROLL for (int width = 1; width < (most); width++)                         \
            if (first + (size_t)width == (length)) __VA_ARGS__;                     \
    } while (0)
