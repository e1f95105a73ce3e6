/* The kernel of kernel.h. The including file defines KERNEL, NAME, TARGET (a function attribute),
 * LANES (floats in a register) and REGISTERS (16 or 32). Lengths here count vectors. */
#include "kernel.h"
#include "vector.h"

/* Each loop keeps SUMS independent sums in registers, which hides the latency of multiply-add. */
enum { SUMS = REGISTERS * 3 / 4, SCORE_TARGETS = SUMS / 4, EDGE_PANEL = SUMS / 2 };

INLINE void to_gains(const float *scores, const float *weights, float *gains, size_t count,
                     float rate, float lowest) {
    for (size_t i = 0; i < count; i += LANES) {
        vec weight = *(const vec *)(weights + i);
        vec margin = (vec)(*(const ivec *)(scores + i) ^ ((ivec)weight & INT32_MIN));
        margin = choose(margin < 30.0f, margin, splat(30.0f));
        margin = choose(margin > -30.0f, margin, splat(-30.0f));
        vec gain = weight * rate / (1.0f + exponential(margin));
        *(vec *)(gains + i) = choose(gain > lowest, gain, splat(lowest));
    }
}

INLINE void scale(float *values, size_t count, size_t step, float factor) {
    for (size_t i = 0; i < count; i++) values[i * step] *= factor;
}

INLINE void score_edges(ev_edges *edges, size_t length) {
    for (size_t i = edges->count; i % 4; i++) edges->targets[i] = edges->rows[i] = edges->rows[0];
    for (size_t i = 0; i < edges->count; i += 4) {
        const vec *x[4], *y[4];
        vec even[4], odd[4];
        UNROLL for (size_t e = 0; e < 4; e++) {
            x[e] = (const vec *)edges->targets[i + e], y[e] = (const vec *)edges->rows[i + e];
            even[e] = odd[e] = (vec){0};
            if (LANES == EV_LINE_FLOATS && length % 2) odd[e] = x[e][length - 1] * y[e][length - 1];
        }
        for (size_t v = 0; v + 1 < length; v += 2) {
            UNROLL for (int e = 0; e < 4; e++) {
                even[e] += x[e][v] * y[e][v];
                odd[e] += x[e][v + 1] * y[e][v + 1];
            }
        }
        *(quad *)(edges->scores + i) =
            sum_four(even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]);
    }
}

/* A panel of the target, before and after, stays in registers while its rows stream past. */
INLINE void update_panel(int width, size_t first, float *target, float *const *rows,
                         const float *gains, size_t count) {
    vec *x = (vec *)target + first, before[EDGE_PANEL], after[EDGE_PANEL];
    UNROLL for (int v = 0; v < width; v++) before[v] = after[v] = x[v];
    for (size_t i = 0; i < count; i++) {
        vec *y = (vec *)rows[i] + first, gain = splat(gains[i]);
        UNROLL for (int v = 0; v < width; v++) {
            vec value = load_once(y + v);
            after[v] += gain * value;
            y[v] = value + gain * before[v];
        }
    }
    UNROLL for (int v = 0; v < width; v++) x[v] = after[v];
}

/* Runs `call` over panels of at most `most` vectors, with a width that the compiler knows. */
#define FOR_PANELS(most, length, call)                                        \
    do {                                                                      \
        size_t first = 0;                                                     \
        for (const int width = (most); first + (most) <= (length); first += (most)) call; \
        UNROLL for (int width = 1; width < (most); width++)                   \
            if (first + (size_t)width == (length)) call;                      \
    } while (0)

static TARGET void update_edges(float *target, float *const *rows, const float *gains, size_t count,
                                size_t length) {
    FOR_PANELS(EDGE_PANEL, length, update_panel(width, first, target, rows, gains, count));
}

static TARGET void train_edges(ev_edges *edges, size_t stride, float rate) {
    _Alignas(64) float gains[EV_MAX_EDGES];
    score_edges(edges, stride / LANES);
    to_gains(edges->scores, edges->weights, gains, edges->count, rate, -rate);
    update_edges(edges->targets[0], edges->rows, gains, edges->count, stride / LANES);
}

/* SCORE_TARGETS adjacent targets against four adjacent negatives. */
INLINE void score_block(const vec *x, const vec *y, size_t length, float *scores, size_t pool) {
    vec sums[SCORE_TARGETS][4] = {{{0}}};
    for (const vec *end = x + length; x < end; x++, y++) {
        vec targets[SCORE_TARGETS];
        UNROLL for (size_t t = 0; t < SCORE_TARGETS; t++) targets[t] = load_once(x + t * length);
        UNROLL for (size_t n = 0; n < 4; n++) {
            vec negative = load_once(y + n * length);
            UNROLL for (int t = 0; t < SCORE_TARGETS; t++) sums[t][n] += targets[t] * negative;
        }
    }
    UNROLL for (size_t t = 0; t < SCORE_TARGETS; t++)
        *(quad *)(scores + t * pool) = sum_four(sums[t][0], sums[t][1], sums[t][2], sums[t][3]);
}

/* A panel of a matrix product: rows[r] += gains[r * row_step + s * source_step] * sources[s], over
 * all s. A row may be there twice. */
INLINE void add_product(int height, int width, size_t first, float *const *rows,
                        const float *sources, size_t count, size_t length, const float *gains,
                        size_t row_step, size_t source_step) {
    vec sums[SUMS];
    UNROLL for (int i = 0; i < height * width; i++) sums[i] = (vec){0};
    const vec *source = (const vec *)sources + first;
    for (size_t s = 0; s < count; s++, source += length, gains += source_step) {
        vec values[SUMS];
        UNROLL for (int v = 0; v < width; v++) values[v] = load_once(source + v);
        UNROLL for (int r = 0; r < height; r++) {
            vec gain = splat(gains[(size_t)r * row_step]);
            UNROLL for (int v = 0; v < width; v++) sums[r * width + v] += gain * values[v];
        }
    }
    UNROLL for (int r = 0; r < height; r++) {
        vec *row = (vec *)rows[r] + first;
        UNROLL for (int v = 0; v < width; v++) row[v] += sums[r * width + v];
    }
}

INLINE void copy_row(vec *copy, const float *row, size_t length) {
    UNROLL_4 for (size_t v = 0; v < length; v++) copy[v] = load_once((const vec *)row + v);
}

static __attribute__((noinline)) TARGET void score_tile(ev_tile *tile, const ev_batch *batch, const vec *targets, size_t length, ev_prefetch *prefetch) {
    size_t pool = batch->pool;
    for (size_t n = 0; n < pool; n += 4) {
        for (size_t t = 0; t < EV_TILE; t += SCORE_TARGETS) {
            ev_prefetch_row(prefetch, length * LANES);
            score_block(targets + t * length, (const vec *)batch->negative_copies + n * length,
                        length, tile->scores + t * pool + n, pool);
        }
    }
}

static __attribute__((noinline)) TARGET void update_targets(ev_tile *tile, const ev_batch *batch, const float *gains, size_t length) {
    FOR_PANELS(SUMS / EV_TILE, length,
               add_product(EV_TILE, width, first, tile->targets, batch->negative_copies, batch->pool,
                           length, gains, batch->pool, 1));
}

static TARGET void train_tile(ev_tile *tile, ev_batch *batch, size_t stride, float rate,
                              ev_prefetch *prefetch) {
    size_t length = stride / LANES, pool = batch->pool;
    for (size_t n = 0; n < pool && !batch->count; n++)
        copy_row((vec *)batch->negative_copies + n * length, batch->negatives[n], length);
    vec *targets = (vec *)batch->target_copies + batch->count * length;
    float *gains = batch->gains + batch->count * pool;
    batch->count += EV_TILE;
    for (size_t t = 0; t < EV_TILE; t++) {
        copy_row(targets + t * length, tile->targets[t], length);
        for (size_t n = 0; n < pool; n += 4)
            *(quad *)(gains + t * pool + n) = tile->weights[t] - (quad){0};
    }

    _Alignas(64) float edge_gains[EV_MAX_EDGES];
    ev_edges *edges = &tile->edges;
    score_tile(tile, batch, targets, length, prefetch);
    ev_prefetch_row(prefetch, stride);
    score_edges(edges, length);
    to_gains(edges->scores, edges->weights, edge_gains, edges->count, rate, -rate);
    to_gains(tile->scores, gains, gains, EV_TILE * pool, rate, -batch->most_gain);
    for (size_t t = 0; t < EV_TILE; t++) {
        quad sums = {0};
        for (size_t n = 0; n < pool; n += 4) sums -= *(quad *)(gains + t * pool + n);
        float total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        if (total > batch->most_target) scale(gains + t * pool, pool, 1, batch->most_target / total);
    }

    for (size_t t = 0, from = 0; t < EV_TILE; from = tile->edge_ends[t++]) {
        ev_prefetch_row(prefetch, stride);
        update_edges(tile->targets[t], edges->rows + from, edge_gains + from,
                     tile->edge_ends[t] - from, length);
    }
    ev_prefetch_row(prefetch, stride);
    update_targets(tile, batch, gains, length);
}

INLINE void update_negatives(int width, size_t first, ev_batch *batch, size_t length,
                             ev_prefetch *prefetch) {
    ev_prefetch_row(prefetch, length * LANES);
    for (size_t n = 0; n < batch->pool; n += 4)
        add_product(4, width, first, batch->negatives + n, batch->target_copies, batch->count,
                    length, batch->gains + n, 1, batch->pool);
}

static TARGET void end_batch(ev_batch *batch, size_t stride, ev_prefetch *prefetch) {
    size_t length = stride / LANES;
    for (size_t n = 0; n < batch->pool; n += 4) {
        quad total = {0};
        for (size_t t = 0; t < batch->count; t++) total -= *(quad *)(batch->gains + t * batch->pool + n);
        for (size_t i = 0; i < 4; i++)
            if (total[i] > batch->most_negative) scale(batch->gains + n + i, batch->count, batch->pool, batch->most_negative / total[i]);
    }
    FOR_PANELS(SUMS / 4, length, update_negatives(width, first, batch, length, prefetch));
    batch->count = 0;
}

const ev_kernel KERNEL = {NAME, train_edges, train_tile, end_batch};
