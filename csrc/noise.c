#include "noise.h"

void ev_noise_build(ev_noise_cell *table, double *weights, uint32_t *work, uint32_t count) {
    double total = 0;
    for (uint32_t i = 0; i < count; i++) total += weights[i];

    /* Cells under the mean stack up from the front of `work`, and the others from the back. */
    uint32_t light = 0, heavy = count;
    for (uint32_t i = 0; i < count; i++) {
        weights[i] *= count / total;
        table[i] = (ev_noise_cell){UINT32_MAX, i};
        work[weights[i] < 1 ? light++ : --heavy] = i;
    }
    while (light > 0 && heavy < count) {
        uint32_t small = work[--light], large = work[heavy];
        table[small] = (ev_noise_cell){(uint32_t)(weights[small] * 0x1p32), large};
        weights[large] = (weights[large] + weights[small]) - 1;
        if (weights[large] < 1) work[light++] = work[heavy++];
    }
}
