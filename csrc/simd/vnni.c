#include "kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL ev_kernel_vnni
#define NAME "vnni"
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vnni,fma,prfchw")))
#define REGISTER_CLASS "+v"
#define LANES 16
#define INTRINSIC(name, a, b) _mm512_##name((__m512i)(a), (__m512i)(b))
#define FLOAT_INTRINSIC(name, a, b) _mm512_##name(a, b)
#define SPLAT_CHUNK(at) _mm512_broadcast_i32x4(*(const __m128i *)(at))
#define DOT_BYTES(sum, u, s) _mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(u), (__m512i)(s))
#define DOT_SHORTS(sum, a, b) _mm512_dpwssd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b))
#include "template.h"
#endif
