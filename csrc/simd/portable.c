/* 128-bit vectors: SSE2 on x86-64 and NEON on ARM, which every such CPU has. */
#define KERNEL ev_kernel_portable
#define NAME "portable"
#define TARGET
#define LANES 4
#ifdef __SSE2__
#include <emmintrin.h>
#define INTRINSIC(name, a, b) _mm_##name((__m128i)(a), (__m128i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm_##name(a, b)
#endif
#include "template.h"
