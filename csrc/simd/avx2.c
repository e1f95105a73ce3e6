#include "kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL ev_kernel_avx2
#define NAME "avx2"
#define TARGET __attribute__((target("avx2,fma,prfchw")))
#define REGISTER_CLASS "+x"
#define LANES 8
#define INTRINSIC(name, a, b) _mm256_##name((__m256i)(a), (__m256i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm256_##name(a, b)
#define SPLAT_CHUNK(at) _mm256_broadcastsi128_si256(*(const __m128i *)(at))
#include "template.h"
#endif
