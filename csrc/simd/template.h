/* The kernel of kernel.h. The including file defines KERNEL, NAME, TARGET (a function attribute),
 * LANES (floats in a register), REGISTERS (16 or 32) and, if it helps, REGISTER_CLASS (an asm
 * constraint). A length here counts vectors. */
#include "kernel.h"
#include "vector.h"

/* Each loop keeps SUMS independent sums in registers, which hides the latency of multiply-add. */
enum {
    SUMS = REGISTERS * 3 / 4,
    SCORE_TARGETS = SUMS / EV_POOL_STEP,
    EDGE_PANEL = SUMS / 2,
    ROWS_FETCHED_WITH_TARGETS = 3
};

/* The next row to prefetch or, if there is none, one that is at hand. */
INLINE const float *next_row(ev_prefetch *prefetch, const float *at_hand) {
    if (prefetch->next == prefetch->end) return at_hand;
    return *prefetch->next++;
}

INLINE void prefetch_panel(int width, size_t first, const float *row) {
    UNROLL for (int i = 0; i < width * LANES; i += EV_LINE_FLOATS)
        ev_prefetch_line(row + first * LANES + i);
}

/* Copies a row, and returns the lowest gain with which it may be added to another. */
INLINE float copy_row(float *copies, size_t index, const float *row, size_t length) {
    vec *copy = (vec *)copies + index * length, squares[4] = {{0}};
    size_t v = 0;
    for (; v + 4 <= length; v += 4) {
        UNROLL for (size_t i = 0; i < 4; i++) {
            vec value = copy[v + i] = load_once((const vec *)row + v + i);
            squares[i] += value * value;
        }
    }
    for (; v < length; v++) {
        vec value = copy[v] = load_once((const vec *)row + v);
        squares[0] += value * value;
    }
    quad sums = sum_four(squares[0], squares[1], squares[2], squares[3]);
    return -EV_MOST_SHIFT / (1e-9f + total(sums));
}

/* `gains` may be `weights`. */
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

/* Scales down `count` negative gains, `step` apart, whose size in all is `sum`. */
INLINE void bound(float *gains, size_t count, size_t step, float sum, float most) {
    if (sum > most)
        for (size_t i = 0; i < count; i++) gains[i * step] *= most / sum;
}

NOINLINE void score_edges(ev_edges *edges, size_t length, ev_prefetch *prefetch) {
    for (size_t i = edges->count; i % 4; i++) edges->targets[i] = edges->rows[i] = edges->rows[0];
    for (size_t i = 0; i < edges->count; i += 4) {
        const float *soon = next_row(prefetch, edges->rows[i]);
        const vec *x[4], *y[4];
        vec even[4], odd[4];
        UNROLL for (size_t e = 0; e < 4; e++) {
            x[e] = (const vec *)edges->targets[i + e], y[e] = (const vec *)edges->rows[i + e];
            even[e] = odd[e] = (vec){0};
        }
        for (size_t v = 0; v + 1 < length; v += 2) {
            prefetch_panel(2, v, soon);
            UNROLL for (int e = 0; e < 4; e++) {
                even[e] += x[e][v] * y[e][v];
                odd[e] += x[e][v + 1] * y[e][v + 1];
            }
        }
        if (LANES == EV_LINE_FLOATS && length % 2) {
            prefetch_panel(1, length - 1, soon);
            UNROLL for (int e = 0; e < 4; e++) even[e] += x[e][length - 1] * y[e][length - 1];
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
        __asm__("" : "+r"(y)); /* or GCC works out each vector's address afresh */
        UNROLL for (int v = 0; v < width; v++) {
            vec value = load_once(y + v);
            after[v] += gain * value;
            y[v] = value + gain * before[v];
        }
    }
    UNROLL for (int v = 0; v < width; v++) x[v] = after[v];
}

NOINLINE void update_edges(float *target, float *const *rows, const float *gains, size_t count,
                           size_t length, const float *soon) {
    FOR_PANELS(EDGE_PANEL, length, {
        prefetch_panel(width, first, soon);
        update_panel(width, first, target, rows, gains, count);
    });
}

static TARGET void train_edges(ev_edges *edges, size_t stride, float rate) {
    _Alignas(64) float gains[EV_MAX_EDGES];
    float *target = edges->targets[0];
    score_edges(edges, stride / LANES, &(ev_prefetch){0});
    to_gains(edges->scores, edges->weights, gains, edges->count, rate);
    update_edges(target, edges->rows, gains, edges->count, stride / LANES, target);
}

/* SCORE_TARGETS targets against four adjacent negatives. */
INLINE void score_block(float *const *targets, const float *negatives, size_t length, float *scores,
                        size_t pool, const float *soon) {
    vec sums[SCORE_TARGETS][4] = {{{0}}};
    for (size_t v = 0; v < length; v++) {
        prefetch_panel(1, v, soon);
        vec x[SCORE_TARGETS];
        UNROLL for (size_t t = 0; t < SCORE_TARGETS; t++) x[t] = load_once((vec *)targets[t] + v);
        UNROLL for (size_t n = 0; n < 4; n++) {
            vec y = load_once((const vec *)negatives + n * length + v);
            UNROLL for (int t = 0; t < SCORE_TARGETS; t++) sums[t][n] += x[t] * y;
        }
    }
    UNROLL for (size_t t = 0; t < SCORE_TARGETS; t++)
        *(quad *)(scores + t * pool) = sum_four(sums[t][0], sums[t][1], sums[t][2], sums[t][3]);
}

NOINLINE void score_negatives(ev_tile *tile, const ev_batch *batch, size_t length,
                              ev_prefetch *prefetch) {
    const float *negatives = batch->negative_copies;
    for (size_t n = 0; n < batch->pool; n += 4, negatives += 4 * length * LANES)
        for (size_t t = 0; t < EV_TILE; t += SCORE_TARGETS)
            score_block(tile->targets + t, negatives, length, tile->scores + t * batch->pool + n,
                        batch->pool, next_row(prefetch, negatives));
}

INLINE void negative_gains(const ev_tile *tile, size_t pool, float rate, float *gains) {
    *(vec *)(gains + (EV_TILE * pool - 1) / LANES * LANES) = (vec){0};
    for (size_t t = 0; t < EV_TILE; t++)
        for (size_t n = 0; n < pool; n += 4)
            *(quad *)(gains + t * pool + n) = tile->weights[t] - (quad){0};
    to_gains(tile->scores, gains, gains, EV_TILE * pool, rate);
}

/* Picks the tile's targets that will push the negatives, and keeps what that needs. */
INLINE void join_batch(const ev_tile *tile, ev_batch *batch, const float *gains, size_t length,
                       float rate) {
    enum { DRAW_BITS = 64 / EV_TILE, DRAWS = 1 << DRAW_BITS };
    size_t pool = batch->pool, chosen[EV_TILE], count = 0;
    float pushes[EV_TILE];
    for (size_t t = 0; t < EV_TILE; t++) {
        quad squares = {0};
        for (const float *four = gains + t * pool; four < gains + (t + 1) * pool; four += 4)
            squares += *(const quad *)four * *(const quad *)four;
        float sure = -tile->weights[t] * rate * tile->sure_push;
        float chance = __builtin_sqrtf(total(squares) / (float)pool) / (sure + 1e-30f);
        uint32_t lucky_draws = chance < 1 ? (uint32_t)(chance * DRAWS) + 1 : DRAWS;
        chosen[count] = t;
        pushes[count] = (float)DRAWS / (float)lucky_draws;
        count += (tile->random_bits >> t * DRAW_BITS) % DRAWS < lucky_draws;
    }
    for (size_t i = 0; i < count; i++, batch->count++) {
        const float *target = tile->targets[chosen[i]], *own = gains + chosen[i] * pool;
        float lowest = copy_row(batch->target_copies, batch->count, target, length);
        for (size_t n = 0; n < pool; n += 4)
            *(quad *)(batch->gains + batch->count * pool + n) =
                larger(*(const quad *)(own + n) * pushes[i], lowest - (quad){0});
    }
}

INLINE void bound_target_gains(const ev_batch *batch, float *gains) {
    for (size_t t = 0, pool = batch->pool; t < EV_TILE; t++, gains += pool) {
        quad sums = {0};
        for (size_t n = 0; n < pool; n += 4) {
            quad *four = (quad *)(gains + n);
            sums -= *four = larger(*four, *(const quad *)(batch->lowest_gains + n));
        }
        bound(gains, pool, 1, total(sums), EV_MOST_TARGET_GAIN);
    }
}

/* A panel of a matrix product: rows[r] += gains[r * row_step + s * source_step] * sources[s], over
 * all s. A row may be there twice. */
INLINE void add_product(int height, int width, size_t first, float *const *rows,
                        const float *sources, size_t count, size_t length, const float *gains,
                        size_t row_step, size_t source_step) {
    vec sums[SUMS];
    UNROLL for (int i = 0; i < height * width; i++) sums[i] = (vec){0};
    for (size_t s = 0; s < count; s++, sources += length * LANES, gains += source_step) {
        vec values[SUMS];
        UNROLL for (int v = 0; v < width; v++)
            values[v] = load_once((const vec *)sources + first + v);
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

NOINLINE void update_targets(ev_tile *tile, const ev_batch *batch, const float *gains,
                             size_t length, ev_prefetch *prefetch) {
    const float *soon[ROWS_FETCHED_WITH_TARGETS];
    UNROLL for (int i = 0; i < ROWS_FETCHED_WITH_TARGETS; i++)
        soon[i] = next_row(prefetch, batch->negative_copies);
    FOR_PANELS(SUMS / EV_TILE, length, {
        UNROLL for (int i = 0; i < ROWS_FETCHED_WITH_TARGETS; i++)
            prefetch_panel(width, first, soon[i]);
        add_product(EV_TILE, width, first, tile->targets, batch->negative_copies, batch->pool,
                    length, gains, batch->pool, 1);
    });
}

static TARGET void begin_batch(ev_batch *batch, size_t stride) {
    batch->count = 0;
    for (size_t n = 0; n < batch->pool; n++)
        batch->lowest_gains[n] =
            copy_row(batch->negative_copies, n, batch->negatives[n], stride / LANES);
}

static TARGET void train_tile(ev_tile *tile, ev_batch *batch, size_t stride, float rate,
                              ev_prefetch *prefetch) {
    _Alignas(64) float gains[EV_TILE * EV_MAX_POOL], edge_gains[EV_MAX_EDGES];
    size_t length = stride / LANES, pool = batch->pool;
    score_negatives(tile, batch, length, prefetch);
    negative_gains(tile, pool, rate, gains);
    join_batch(tile, batch, gains, length, rate);
    bound_target_gains(batch, gains);

    ev_edges *edges = &tile->edges;
    score_edges(edges, length, prefetch);
    to_gains(edges->scores, edges->weights, edge_gains, edges->count, rate);
    for (size_t t = 0, from = 0; t < EV_TILE; from = tile->edge_ends[t++])
        update_edges(tile->targets[t], edges->rows + from, edge_gains + from,
                     tile->edge_ends[t] - from, length, next_row(prefetch, tile->targets[t]));
    update_targets(tile, batch, gains, length, prefetch);
}

static TARGET void end_batch(ev_batch *batch, size_t stride, float *const *upcoming) {
    size_t length = stride / LANES, pool = batch->pool;
    for (size_t n = 0; n < pool; n += 4) {
        quad totals = {0};
        for (size_t t = 0; t < batch->count; t++) totals -= *(quad *)(batch->gains + t * pool + n);
        for (size_t i = 0; i < 4; i++)
            bound(batch->gains + n + i, batch->count, pool, totals[i], EV_MOST_NEGATIVE_GAIN);
    }
    FOR_PANELS(SUMS / 4, length, for (size_t n = 0; n < pool; n += 4) {
        UNROLL for (size_t i = 0; i < 4; i++) prefetch_panel(width, first, upcoming[n + i]);
        add_product(4, width, first, batch->negatives + n, batch->target_copies, batch->count,
                    length, batch->gains + n, 1, pool);
    });
}

const ev_kernel KERNEL = {NAME, train_edges, begin_batch, train_tile, end_batch};
