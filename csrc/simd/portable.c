/* 128-bit vectors: SSE2 on x86-64 and NEON on ARM, which every such CPU has. */
#define KERNEL ev_kernel_portable
#define NAME "portable"
#define TARGET
#define LANES 4
#ifdef __aarch64__
#define REGISTERS 32
#else
#define REGISTERS 16
#endif
#include "template.h"
