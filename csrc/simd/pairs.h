/* A target's pairs in 16 bits: its contexts, and negatives that are not shared. See template.h. */
#pragma once

#include "integers.h"

enum {
    PAIR_PANEL = REGISTERS == 32 ? 10 : 5, /* so that x and its update fit the registers */
    PREFETCH_PANEL = 5,                    /* cache lines, or half a row of 300 dimensions */
    MAX_SCORE = 30,                        /* the range of `exponential` */
    /* Vectors whose squares are summed in 32 bits. 2 MAX_SUMMED v^2 < 2^32 while the values' root
     * mean square v is under 31% of their range; in trained rows it is under 12%. */
    MAX_SUMMED = 20
};

INLINE void prefetch_row(ev_prefetch *prefetch, size_t vectors) {
    if (prefetch->next == prefetch->end) return;
    const ev_value *far = prefetch->next[EV_FAR_ROWS], *row = *prefetch->next++;
    FOR_PANELS(PREFETCH_PANEL, vectors * SHORTS / EV_LINE_VALUES, {
        UNROLL for (int i = 0; i < width; i++) EV_PREFETCH_FAR(far + (first + i) * EV_LINE_VALUES);
        UNROLL for (int i = 0; i < width; i++) EV_PREFETCH_LINE(row + (first + i) * EV_LINE_VALUES);
    });
}

INLINE vec sigmoid_of_minus(vec x) { return 1.0f / (1.0f + exponential(clamp(x, MAX_SCORE))); }

/* x.x for x = row >> shift, for four rows. The lanes are unsigned but convert to floats as
 * signed, so they are halved before and doubled after. */
INLINE quad squares_of_four(ev_value *const *rows, size_t vectors, int shift) {
    quad squares = {0};
    for (size_t first = 0, end; first < vectors; first = end) {
        end = first + MAX_SUMMED < vectors ? first + MAX_SUMMED : vectors;
        uvec sums[4] = {{0}};
        for (size_t v = first; v < end; v++) {
            UNROLL for (int n = 0; n < 4; n++) {
                shorts value = ((const shorts *)rows[n])[v] >> shift;
                sums[n] = dot_shorts(sums[n], value, value);
            }
        }
        squares += 2 * sum_four(as_floats(sums[0] >> 1), as_floats(sums[1] >> 1),
                                as_floats(sums[2] >> 1), as_floats(sums[3] >> 1));
    }
    return squares;
}

/* Adds a panel's part of x.y, spread over the lanes, to `products` for each row y. */
INLINE void score_panel(int width, size_t first, const shorts *target, ev_value *const *rows,
                        size_t count, vec *products) {
    shorts x[PAIR_PANEL];
    UNROLL for (int v = 0; v < width; v++) x[v] = load_once(target + first + v);
    size_t i = 0;
    do {
        const shorts *y = (const shorts *)rows[i] + first;
        OPAQUE(y);
        uvec sums[2] = {{0}};
        UNROLL for (int v = 0; v < width; v++) sums[v % 2] = dot_shorts(sums[v % 2], x[v], y[v]);
        vec product = as_floats(sums[0] + sums[1]);
        if (first) product += products[i];
        products[i] = product;
    } while (++i < count);
}

/* The scores of LANES pairs, from the transposed sums of each four. */
INLINE vec join_scores(const vec *parts) {
    bytes chunks[CHUNKS];
    UNROLL for (int l = 0; l < CHUNKS; l++) chunks[l] = (bytes)parts[l];
    transpose_chunks(chunks);
    vec scores = (vec)chunks[0];
    UNROLL for (int l = 1; l < CHUNKS; l++) scores += (vec)chunks[l];
    return scores;
}

/* x += sum g_i y_i, and y_i += g_i x, for a panel of x that stays in registers. */
INLINE void update_panel(int width, size_t first, shorts *x, ev_value *const *rows,
                         const any_uint32 *gradients, size_t count, rounding r) {
    shorts before[PAIR_PANEL], updates[PAIR_PANEL];
    UNROLL for (int v = 0; v < width; v++) before[v] = x[first + v], updates[v] = r.dither;
    size_t i = 0;
    do {
        shorts *y = (shorts *)rows[i] + first, g = splat_q15(gradients[i]);
        OPAQUE(y);
        UNROLL for (int v = 0; v < width; v++) {
            shorts value = load_once(y + v);
            updates[v] = add_saturating(updates[v], mul_q15(value, g));
            y[v] = add_product(value, g, before[v], r);
        }
    } while (++i < count);
    UNROLL for (int v = 0; v < width; v++) x[first + v] = add_dithered(before[v], updates[v], r);
}
