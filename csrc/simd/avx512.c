#include "kernel.h"

#ifdef __x86_64__
#define KERNEL ev_kernel_avx512
#define NAME "avx512"
#define TARGET __attribute__((target("avx512f,fma")))
#define REGISTER_CLASS "+v"
#define LANES 16
#define REGISTERS 32
#include "template.h"
#endif
