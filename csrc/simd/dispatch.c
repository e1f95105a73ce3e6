#include "kernel.h"

const ev_kernel *ev_kernel_at(size_t index) {
#ifdef __x86_64__
    /* These also ask whether the operating system saves the wide registers. */
    if (__builtin_cpu_supports("avx512bw") && index-- == 0) return &ev_kernel_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index-- == 0)
        return &ev_kernel_avx2;
#endif
    return index == 0 ? &ev_kernel_portable : NULL;
}
