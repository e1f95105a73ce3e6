#include "noise.h"

void ev_noise_build(ev_noise_cell *table, double *masses, uint32_t *work, uint32_t count) {
    double total = 0;
    for (uint32_t i = 0; i < count; i++) total += masses[i];

    /* Cells under the mean stack up from the front of `work`, and the others from the back. */
    uint32_t light = 0, heavy = count;
    for (uint32_t i = 0; i < count; i++) {
        masses[i] *= count / total;
        table[i] = (ev_noise_cell){.threshold = UINT32_MAX, .alias = i};
        work[masses[i] < 1 ? light++ : --heavy] = i;
    }
    while (light > 0 && heavy < count) {
        uint32_t small = work[--light], large = work[heavy];
        table[small].threshold = (uint32_t)(masses[small] * 0x1p32), table[small].alias = large;
        masses[large] = (masses[large] + masses[small]) - 1;
        if (masses[large] < 1) work[light++] = work[heavy++];
    }
}
