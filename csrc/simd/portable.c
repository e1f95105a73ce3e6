/* 128-bit vectors: SSE2 on x86-64 and NEON on ARM, which every such CPU has. */
#define KERNEL ev_kernel_portable
#define NAME "portable"
#define TARGET
#define LANES 4
#include "template.h"
