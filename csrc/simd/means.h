/* Targets that are the mean of several rows, as in CBOW. See template.h. */
#pragma once

#include "pairs.h"

enum { MEAN_PANEL = 4 };

/* A 32-bit lane holds two values, v = low + 2^16 high. Each is summed in 32 bits of its own. */
INLINE void mean_panel(int width, size_t first, const ev_step *step, shorts *mean, shorts *copy) {
    uvec lows[MEAN_PANEL] = {{0}}, highs[MEAN_PANEL] = {{0}};
    size_t n = 0;
    do {
        UNROLL for (int i = 0; i < width; i++) {
            shorts value = load_once((const shorts *)step->target_rows[n] + first + i);
            lows[i] = dot_adjacent(lows[i], value, (shorts)(1 + (uvec){0}));
            highs[i] = dot_adjacent(highs[i], value, (shorts)(0x10000 + (uvec){0}));
        }
    } while (++n < step->target_count);
    float share = 1.0f / step->target_count;
    UNROLL for (int i = 0; i < width; i++) {
        uvec low = (uvec)(as_floats(lows[i]) * share + TO_INTEGER);
        uvec high = (uvec)(as_floats(highs[i]) * share + TO_INTEGER);
        mean[first + i] = copy[first + i] = (shorts)((low & 0xFFFF) | high << 16);
    }
}

/* Writes the mean of the step's target rows twice. */
NOINLINE ev_value *take_mean(const ev_step *step, size_t vectors, shorts *mean, shorts *copy) {
    FOR_PANELS(MEAN_PANEL, vectors, mean_panel(width, first, step, mean, copy));
    return (ev_value *)mean;
}

INLINE void change_panel(int width, size_t first, const ev_step *step, const shorts *after,
                         const shorts *before) {
    shorts change[MEAN_PANEL];
    UNROLL for (int i = 0; i < width; i++)
        change[i] = (shorts)((ushorts)after[first + i] - (ushorts)before[first + i]);
    ev_value *const *rows = step->target_rows, *const *end = rows + step->target_count;
    do {
        shorts *row = (shorts *)*rows + first;
        UNROLL for (int i = 0; i < width; i++) row[i] = add_saturating(row[i], change[i]);
    } while (++rows < end);
}

/* Each of the step's target rows += after - before. */
NOINLINE void add_change(const ev_step *step, size_t vectors, const shorts *after,
                         const shorts *before) {
    FOR_PANELS(MEAN_PANEL, vectors, change_panel(width, first, step, after, before));
}
