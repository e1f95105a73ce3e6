#include "kernel.h"

#ifdef __x86_64__
#define KERNEL ev_kernel_avx2
#define NAME "avx2"
#define TARGET __attribute__((target("avx2,fma")))
#define REGISTER_CLASS "+x"
#define LANES 8
#define REGISTERS 16
#include "template.h"
#endif
