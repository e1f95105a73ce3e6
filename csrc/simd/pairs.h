/* A target's pairs in 16 bits: its contexts, and negatives that are not shared. See template.h. */
#ifndef EV_PAIRS_H
#define EV_PAIRS_H

#include "quantized.h"

enum {
    ROWS_AT_ONCE = 7,
    LINE_VECTORS = EV_LINE_VALUES / SHORTS,
    /* Vectors whose products are summed in 32 bits. 2 BLOCK v^2 < 2^32 while the values' root mean
     * square v is under 31% of their range; in trained rows it is under 12%. */
    BLOCK = 20,
    MAX_FRACTION_BITS = 12
};

/* Runs a statement, which sees `first` and `end`, over each block of a row. */
#define FOR_BLOCKS(vectors, ...)                                     \
    for (size_t first = 0, end; first < (vectors); first = end) {    \
        end = first + BLOCK < (vectors) ? first + BLOCK : (vectors); \
        __VA_ARGS__;                                                 \
    }

/* The next row to prefetch or, if there is none, `fallback`, which is in the cache. */
INLINE const ev_value *next_row(ev_prefetch *prefetch, const ev_value *fallback) {
    if (prefetch->next == prefetch->end) return fallback;
    return *prefetch->next++;
}

INLINE void prefetch_panel(int width, size_t first, const ev_value *row) {
    UNROLL for (int i = 0; i < width * SHORTS; i += EV_LINE_VALUES)
        EV_PREFETCH_LINE(row + first * SHORTS + i);
}

INLINE void prefetch_row(ev_prefetch *prefetch, size_t vectors) {
    const ev_value *row = next_row(prefetch, 0);
    if (row) FOR_PANELS(5 * LINE_VECTORS, vectors, prefetch_panel(width, first, row));
}

/* g = rate w / (1 + exp(sign(w) score)) */
INLINE void to_gradients(const float *scores, const float *weights, float *gradients, size_t count,
                         float rate) {
    for (size_t i = 0; i < count; i += LANES) {
        vec weight = *(const vec *)(weights + i);
        vec margin = (vec)(*(const ivec *)(scores + i) ^ ((ivec)weight & INT32_MIN));
        *(vec *)(gradients + i) = weight * rate / (1.0f + exponential(clamp(margin, 30.0f)));
    }
}

INLINE float score_rows(int count, const ev_value *target, ev_value *const *rows, float *scores,
                        size_t vectors, const ev_value *to_prefetch) {
    const shorts *x = (const shorts *)target, *y[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < count; i++) y[i] = (const shorts *)rows[i];
    quad totals[2] = {{0}};
    FOR_BLOCKS(vectors, {
        uvec sums[8] = {{0}}; /* the last is x.x */
        size_t v = first;
        do {
            EV_PREFETCH_LINE(to_prefetch + v * SHORTS);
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
    float scale = ev_scale(vectors * SHORTS);
    UNROLL for (int i = 0; i < count; i += 4) {
        quad four = totals[i / 4] / (scale * scale);
        __builtin_memcpy(scores + i, &four, sizeof four);
    }
    return 2 * totals[count / 4][count % 4];
}

/* Returns the target's sum of squared integers. Overwrites up to three floats past the scores. */
NOINLINE float score_pairs(const ev_value *target, ev_value *const *rows, float *scores,
                           size_t count, size_t vectors, ev_prefetch *prefetch) {
    float square = 0;
    FOR_PANELS(ROWS_AT_ONCE, count, {
        const ev_value *to_prefetch = next_row(prefetch, target);
        square = score_rows(width, target, rows + first, scores + first, vectors, to_prefetch);
    });
    return square;
}

/* Stochastic rounding. A step s is computed times 2^bits, and then value += (s + dither) >> bits,
 * with the dither uniform on [0, 2^bits). */
typedef struct {
    int bits;
    shorts dither;
} rounding;

/* The most bits for which largest * 2^bits < 1, read from the float's exponent. */
INLINE rounding rounding_for(float largest, uint64_t random_bits) {
    uint32_t pattern;
    __builtin_memcpy(&pattern, &largest, sizeof pattern);
    int bits = 126 - (int)(pattern >> 23);
    bits = bits < 0 ? 0 : bits > MAX_FRACTION_BITS ? MAX_FRACTION_BITS : bits;
    return (rounding){bits, (shorts)(dither_bits(random_bits) >> 1 >> (15 - bits))};
}

/* round(factor * 2^(15 + bits)) in every lane, for fraction_of. */
INLINE shorts as_fraction(float factor, rounding r) {
    uvec nearest = (uvec)(clamp(splat(factor) * (float)(32768 << r.bits), 32767) + TO_INTEGER);
    return (shorts)((nearest & 0xFFFF) | nearest << 16);
}

INLINE shorts add_step(shorts value, shorts step, rounding r) {
    return add_saturating(value, (shorts)((ushorts)step + (ushorts)r.dither) >> r.bits);
}

/* step = fraction * step + sum g_i y_i, and y_i += g_i x. After the `last` rows, x += step.
 * The gradients stay in registers while the rows stream past. */
INLINE void update_rows(int count, bool last, shorts *x, shorts *step, shorts fraction, rounding r,
                        ev_value *const *rows, const float *gradients, size_t vectors,
                        const ev_value *to_prefetch) {
    shorts *y[ROWS_AT_ONCE], g[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < count; i++)
        y[i] = (shorts *)rows[i], g[i] = as_fraction(gradients[i], r);
    size_t v = 0;
    do {
        EV_PREFETCH_LINE(to_prefetch + v * SHORTS);
        UNROLL for (int k = 0; k < LINE_VECTORS; k++, v++) {
            shorts before = load_once(x + v), sum = fraction_of(step[v], fraction);
            UNROLL for (int i = 0; i < count; i++) {
                shorts value = load_once(y[i] + v);
                sum = add_saturating(sum, fraction_of(value, g[i]));
                y[i][v] = add_step(value, fraction_of(before, g[i]), r);
            }
            if (last) x[v] = add_step(before, sum, r);
            else step[v] = sum;
        }
    } while (v < vectors);
}

/* x += factor * step + sum g_i y_i, and y_i += g_i x. Overwrites `step`. */
NOINLINE void update_pairs(ev_value *target, ev_value *const *rows, const float *gradients,
                           size_t count, shorts *step, float factor, float rate,
                           uint64_t random_bits, size_t vectors, ev_prefetch *prefetch) {
    /* |g| <= weight * rate, and many pairs need headroom for their sum too. */
    float max_gradient = (float)(EV_MAX_WEIGHT + count / 16) * rate;
    rounding r = rounding_for(-factor > max_gradient ? -factor : max_gradient, random_bits);
    shorts fraction = as_fraction(factor, r), *x = (shorts *)target;
    for (; count > ROWS_AT_ONCE; count -= ROWS_AT_ONCE) {
        update_rows(ROWS_AT_ONCE, false, x, step, fraction, r, rows, gradients, vectors,
                    next_row(prefetch, target));
        fraction = INT16_MAX + (shorts){0};
        rows += ROWS_AT_ONCE, gradients += ROWS_AT_ONCE;
    }
    const ev_value *to_prefetch = next_row(prefetch, target);
    UNROLL for (int width = 1; width <= ROWS_AT_ONCE; width++)
        if (count == (size_t)width)
            update_rows(width, true, x, step, fraction, r, rows, gradients, vectors, to_prefetch);
}

#endif
