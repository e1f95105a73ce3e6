/* What the 256-bit and 512-bit kernels share. On other CPUs it builds nothing. */
#include "kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define REGISTER_CLASS "+v"
#if LANES == 16
#define INTRINSIC(name, a, b) _mm512_##name((__m512i)(a), (__m512i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm512_##name(a, b)
#define SPLAT_CHUNK(at) _mm512_broadcast_i32x4(*(const __m128i *)(at))
#else
#define INTRINSIC(name, a, b) _mm256_##name((__m256i)(a), (__m256i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm256_##name(a, b)
#define SPLAT_CHUNK(at) _mm256_broadcastsi128_si256(*(const __m128i *)(at))
#endif
#include "template.h"
#endif
