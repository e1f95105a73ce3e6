#define KERNEL ev_kernel_avx2
#define NAME "avx2"
#define TARGET __attribute__((target("avx2,fma,prfchw")))
#define LANES 8
#include "x86.h"
