/* Targets that are the mean of several rows, as in CBOW. See template.h. */
#pragma once

#include "pairs.h"

enum { MEAN_PANEL = 4, LOW_HALF = 1, HIGH_HALF = 1 << 16 };

/* Writes the mean twice. Each of a lane's two values is summed in 32 bits of its own. */
NOINLINE ev_value *take_mean(const ev_step *step, size_t vectors, shorts *mean, shorts *copy) {
    FOR_PANELS(MEAN_PANEL, vectors, {
        uvec lows[MEAN_PANEL] = {{0}}, highs[MEAN_PANEL] = {{0}};
        size_t n = 0;
        do {
            UNROLL for (int i = 0; i < width; i++) {
                shorts value = load_once((const shorts *)step->target_rows[n] + first + i);
                lows[i] = dot_adjacent(lows[i], value, (shorts)(LOW_HALF + (uvec){0}));
                highs[i] = dot_adjacent(highs[i], value, (shorts)(HIGH_HALF + (uvec){0}));
            }
        } while (++n < step->target_row_count);
        float reciprocal = 1.0f / step->target_row_count;
        UNROLL for (int i = 0; i < width; i++) {
            uvec low = (uvec)(as_floats(lows[i]) * reciprocal + ROUNDING_BIAS);
            uvec high = (uvec)(as_floats(highs[i]) * reciprocal + ROUNDING_BIAS);
            mean[first + i] = copy[first + i] = (shorts)((low & UINT16_MAX) | high << 16);
        }
    });
    return (ev_value *)mean;
}

/* Adds the mean's update, after - before, to each of the step's target rows. */
NOINLINE void spread_update(const ev_step *step, size_t vectors, const shorts *after,
                            const shorts *before) {
    FOR_PANELS(MEAN_PANEL, vectors, {
        shorts update[MEAN_PANEL];
        UNROLL for (int i = 0; i < width; i++)
            update[i] = (shorts)((ushorts)after[first + i] - (ushorts)before[first + i]);
        ev_value *const *rows = step->target_rows, *const *end = rows + step->target_row_count;
        do {
            shorts *row = (shorts *)*rows + first;
            UNROLL for (int i = 0; i < width; i++) row[i] = add_saturating(row[i], update[i]);
        } while (++rows < end);
    });
}
