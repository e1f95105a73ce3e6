/* A target's meetings with single rows: its contexts, and negatives drawn for each pair. See
 * template.h. */
#ifndef EV_EDGES_H
#define EV_EDGES_H

#include "packed.h"

enum {
    ROWS_AT_ONCE = 7,
    LINE_VECTORS = EV_LINE_VALUES / SHORTS,
    /* Vectors whose products are added up in 32 bits. They hold the squares of values that are
     * 31% of the range, as a quadratic mean; in sound rows that is under 12%. */
    STRETCH = 20,
    MOST_FINE_BITS = 12
};

/* Runs a statement, which sees `first` and `end`, over each stretch of a row. */
#define FOR_STRETCHES(length, ...)                                     \
    for (size_t first = 0, end; first < (length); first = end) {       \
        end = first + STRETCH < (length) ? first + STRETCH : (length); \
        __VA_ARGS__;                                                   \
    }

/* The next row to prefetch or, if there is none, one that is at hand. */
INLINE const ev_value *next_row(ev_prefetch *prefetch, const ev_value *at_hand) {
    if (prefetch->next == prefetch->end) return at_hand;
    return *prefetch->next++;
}

INLINE void prefetch_panel(int width, size_t first, const ev_value *row) {
    UNROLL for (int i = 0; i < width * SHORTS; i += EV_LINE_VALUES)
        EV_PREFETCH_LINE(row + first * SHORTS + i);
}

INLINE void prefetch_row(ev_prefetch *prefetch, size_t length) {
    const ev_value *row = next_row(prefetch, 0);
    if (row) FOR_PANELS(5 * LINE_VECTORS, length, prefetch_panel(width, first, row));
}

INLINE void to_gains(const float *scores, const float *weights, float *gains, size_t count,
                     float rate) {
    for (size_t i = 0; i < count; i += LANES) {
        vec weight = *(const vec *)(weights + i);
        vec margin = (vec)(*(const ivec *)(scores + i) ^ ((ivec)weight & INT32_MIN));
        *(vec *)(gains + i) = weight * rate / (1.0f + exponential(within(margin, 30.0f)));
    }
}

INLINE float score_rows(int count, const ev_value *target, ev_value *const *rows, float *scores,
                        size_t length, const ev_value *soon) {
    const shorts *x = (const shorts *)target, *y[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < count; i++) y[i] = (const shorts *)rows[i];
    quad totals[2] = {{0}};
    FOR_STRETCHES(length, {
        uvec sums[8] = {{0}}; /* the last is x.x */
        size_t v = first;
        do {
            EV_PREFETCH_LINE(soon + v * SHORTS);
            UNROLL for (int k = 0; k < LINE_VECTORS; k++, v++) {
                shorts value = load_once(x + v);
                UNROLL for (int i = 0; i < count; i++) sums[i] += short_products(value, y[i][v]);
                sums[count] += short_products(value, value);
            }
        } while (v < end);
        sums[count] >>= 1;
        UNROLL for (int i = 0; i <= count; i += 4)
            totals[i / 4] += sum_four(as_floats(sums[i]), as_floats(sums[i + 1]),
                                      as_floats(sums[i + 2]), as_floats(sums[i + 3]));
    });
    float scale = ev_scale(length * SHORTS);
    UNROLL for (int i = 0; i < count; i += 4) {
        quad four = totals[i / 4] / (scale * scale);
        __builtin_memcpy(scores + i, &four, sizeof four);
    }
    return 2 * totals[count / 4][count % 4];
}

/* Returns the target's sum of squared integers. Overwrites up to three floats past the scores. */
NOINLINE float score_edges(const ev_value *target, ev_value *const *rows, float *scores,
                           size_t count, size_t length, ev_prefetch *prefetch) {
    float square = 0;
    FOR_PANELS(ROWS_AT_ONCE, count, {
        const ev_value *soon = next_row(prefetch, target);
        square = score_rows(width, target, rows + first, scores + first, length, soon);
    });
    return square;
}

/* A step is worked out with `bits` after the point, and `nudge` rounds it up or down at random. */
typedef struct {
    int bits;
    shorts nudge;
} rounding;

/* As many bits as leave a factor up to `largest` a fraction. */
INLINE rounding rounding_for(float largest, uint64_t random_bits) {
    uint32_t pattern;
    __builtin_memcpy(&pattern, &largest, sizeof pattern);
    int bits = 126 - (int)(pattern >> 23);
    bits = bits < 0 ? 0 : bits > MOST_FINE_BITS ? MOST_FINE_BITS : bits;
    return (rounding){bits, (shorts)(spread(random_bits) >> 1 >> (15 - bits))};
}

INLINE shorts as_fraction(float factor, rounding r) {
    uvec nearest = (uvec)(within(splat(factor) * (float)(32768 << r.bits), 32767) + TO_INTEGER);
    return (shorts)((nearest & 0xFFFF) | nearest << 16);
}

INLINE shorts after_step(shorts value, shorts step, rounding r) {
    return add_within(value, (shorts)((pairs)step + (pairs)r.nudge) >> r.bits);
}

/* Adds the rows by their gains to `share` of the target's step. That is kept for the next rows or,
 * after the `last`, taken. The gains stay in registers while the rows stream past. */
INLINE void update_rows(int count, bool last, shorts *x, shorts *step, shorts share, rounding r,
                        ev_value *const *rows, const float *gains, size_t length,
                        const ev_value *soon) {
    shorts *y[ROWS_AT_ONCE], gain[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < count; i++)
        y[i] = (shorts *)rows[i], gain[i] = as_fraction(gains[i], r);
    size_t v = 0;
    do {
        EV_PREFETCH_LINE(soon + v * SHORTS);
        UNROLL for (int k = 0; k < LINE_VECTORS; k++, v++) {
            shorts before = load_once(x + v), sum = times(step[v], share);
            UNROLL for (int i = 0; i < count; i++) {
                shorts value = load_once(y[i] + v);
                sum = add_within(sum, times(value, gain[i]));
                y[i][v] = after_step(value, times(before, gain[i]), r);
            }
            if (last) x[v] = after_step(before, sum, r);
            else step[v] = sum;
        }
    } while (v < length);
}

/* Updates both sides, and adds `factor` times `push` to the target on the way. Overwrites `push`. */
NOINLINE void update_edges(ev_value *target, ev_value *const *rows, const float *gains,
                           size_t count, shorts *push, float factor, float rate,
                           uint64_t random_bits, size_t length, ev_prefetch *prefetch) {
    /* Many edges need room for their sum too. */
    float most_gain = (float)(EV_MOST_WEIGHT + count / 16) * rate;
    rounding r = rounding_for(-factor > most_gain ? -factor : most_gain, random_bits);
    shorts share = as_fraction(factor, r), *x = (shorts *)target;
    for (; count > ROWS_AT_ONCE; count -= ROWS_AT_ONCE) {
        update_rows(ROWS_AT_ONCE, false, x, push, share, r, rows, gains, length,
                    next_row(prefetch, target));
        share = INT16_MAX + (shorts){0};
        rows += ROWS_AT_ONCE, gains += ROWS_AT_ONCE;
    }
    const ev_value *soon = next_row(prefetch, target);
    UNROLL for (int width = 1; width <= ROWS_AT_ONCE; width++)
        if (count == (size_t)width)
            update_rows(width, true, x, push, share, r, rows, gains, length, soon);
}

#endif
