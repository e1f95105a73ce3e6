#define KERNEL ev_kernel_vnni
#define NAME "vnni"
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vnni,fma,prfchw")))
#define LANES 16
#define DOT_BYTES(sum, u, s) _mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(u), (__m512i)(s))
#define DOT_SHORTS(sum, a, b) _mm512_dpwssd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b))
#include "x86.h"
