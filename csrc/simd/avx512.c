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
#include "template.h"
#endif
