/* A target's meetings with single rows, in floats: its contexts, and negatives drawn for each pair.
 * See template.h. */
#ifndef EV_EDGES_H
#define EV_EDGES_H

#include "kernel.h"
#include "packed.h"

enum { ROWS_AT_ONCE = 6 };

/* The next row to prefetch or, if there is none, one that is at hand. */
INLINE const float *next_row(ev_prefetch *prefetch, const float *at_hand) {
    if (prefetch->next == prefetch->end) return at_hand;
    return *prefetch->next++;
}

INLINE void prefetch_panel(int width, size_t first, const float *row) {
    UNROLL for (int i = 0; i < width * LANES; i += EV_LINE_FLOATS)
        EV_PREFETCH_LINE(row + first * LANES + i);
}

INLINE void prefetch_row(ev_prefetch *prefetch, size_t length) {
    const float *row = next_row(prefetch, 0);
    if (row) FOR_PANELS(8, length, prefetch_panel(width, first, row));
}

INLINE void to_gains(const float *scores, const float *weights, float *gains, size_t count,
                     float rate) {
    for (size_t i = 0; i < count; i += LANES) {
        vec weight = *(const vec *)(weights + i);
        vec margin = (vec)(*(const ivec *)(scores + i) ^ ((ivec)weight & INT32_MIN));
        margin = choose(margin < 30.0f, margin, splat(30.0f));
        margin = choose(margin > -30.0f, margin, splat(-30.0f));
        *(vec *)(gains + i) = weight * rate / (1.0f + exponential(margin));
    }
}

INLINE float score_rows(int count, const float *target, float *const *rows, float *scores,
                        size_t length, const float *soon) {
    const vec *x = (const vec *)target, *y[ROWS_AT_ONCE];
    vec sums[2][8] = {{{0}}}; /* two for each row, to hide latency; then two for x.x */
    UNROLL for (int i = 0; i < count; i++) y[i] = (const vec *)rows[i];
    FOR_PANELS(2, length, {
        prefetch_panel(width, first, soon);
        UNROLL for (int k = 0; k < width; k++) {
            vec value = load_once(x + first + k);
            UNROLL for (int i = 0; i < count; i++) sums[k][i] += value * y[i][first + (size_t)k];
            sums[k][count] += value * value;
        }
    });
    vec *sum = sums[0];
    quad four;
    UNROLL for (int i = 0; i <= count; i++) sum[i] += sums[1][i];
    UNROLL for (int i = 0; i <= count; i += 4) {
        four = sum_four(sum[i], sum[i + 1], sum[i + 2], sum[i + 3]);
        __builtin_memcpy(scores + i, &four, sizeof four);
    }
    return four[count % 4];
}

/* Returns the target's squared length. Overwrites up to four floats past the scores. */
NOINLINE float score_edges(const float *target, float *const *rows, float *scores, size_t count,
                           size_t length, ev_prefetch *prefetch) {
    float square = 0;
    FOR_PANELS(ROWS_AT_ONCE, count, {
        const float *soon = next_row(prefetch, target);
        square = score_rows(width, target, rows + first, scores + first, length, soon);
    });
    return square;
}

/* One pass over a target `x`: to = from + unit * push + the rows by their gains. */
typedef struct {
    const vec *x, *from;
    vec *to;
    const pairs *push;
    float unit;
} pass;

INLINE void update_vector(int count, const pass *p, vec *const *y, const vec *gains, size_t v,
                          vec push) {
    vec before = load_once(p->x + v), after = p->from[v] + p->unit * push;
    UNROLL for (int i = 0; i < count; i++) {
        vec value = load_once(y[i] + v);
        after += gains[i] * value;
        y[i][v] = value + gains[i] * before;
    }
    p->to[v] = after;
}

/* The gains stay in registers while the target and its rows stream past. */
INLINE void update_rows(int count, pass p, float *const *rows, const float *gains, size_t length,
                        const float *soon) {
    vec *y[ROWS_AT_ONCE], gain[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < count; i++) y[i] = (vec *)rows[i], gain[i] = splat(gains[i]);
    size_t v = 0;
    for (; v + 1 < length; v += 2) {
        prefetch_panel(2, v, soon);
        pairs push = *p.push++;
        UNROLL for (int i = 0; i < 2; i++)
            update_vector(count, &p, y, gain, v + (size_t)i, half_of(push, i));
    }
    if (LANES == EV_LINE_FLOATS && v < length) {
        prefetch_panel(1, v, soon);
        update_vector(count, &p, y, gain, v, half_of(*p.push, 0));
    }
}

/* Updates both sides, and adds `unit` times a sum of directions to the target on the way. */
NOINLINE void update_edges(float *target, float *const *rows, const float *gains, size_t count,
                           const pairs *push, float unit, size_t length, ev_prefetch *prefetch) {
    vec so_far[length], *x = (vec *)target;
    FOR_PANELS(ROWS_AT_ONCE, count, {
        vec *to = first + (size_t)width < count ? so_far : x;
        pass p = {x, first ? so_far : x, to, push, first ? 0 : unit};
        update_rows(width, p, rows + first, gains + first, length, next_row(prefetch, target));
    });
}

#endif
