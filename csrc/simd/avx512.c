#define KERNEL ev_kernel_avx512
#define NAME "avx512"
#define TARGET __attribute__((target("avx512f,avx512bw,fma,prfchw")))
#define LANES 16
#include "x86.h"
