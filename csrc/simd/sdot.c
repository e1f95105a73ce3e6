/* NEON with the byte dot products of ARMv8.2: Apple Silicon, Graviton 2 and later. */
#include "kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define KERNEL ev_kernel_sdot
#define NAME "sdot"
#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define LANES 4
#define SIGNED_BYTES
#define DOT_BYTES(sum, a, b) sdot((int32x4_t)(sum), (int8x16_t)(a), (int8x16_t)(b))

/* Before version 16, Clang declares vdotq_s32 only where the whole file may use it. */
static inline __attribute__((always_inline)) TARGET int32x4_t sdot(int32x4_t sum, int8x16_t a,
                                                                   int8x16_t b) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

#include "template.h"
#endif
