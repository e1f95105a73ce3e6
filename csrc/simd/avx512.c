#include "kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL ev_kernel_avx512
#define NAME "avx512"
#define TARGET __attribute__((target("avx512f,avx512bw,fma,prfchw")))
#define REGISTER_CLASS "+v"
#define LANES 16
#define INTRINSIC(name, a, b) _mm512_##name((__m512i)(a), (__m512i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm512_##name(a, b)
#define SPLAT_CHUNK(at) _mm512_broadcast_i32x4(*(const __m128i *)(at))
#include "template.h"
#endif
