/* The kernel of kernel.h. The including file defines KERNEL, NAME, TARGET (a function attribute),
 * LANES (floats in a register) and, on x86, REGISTER_CLASS (an asm constraint) and INTRINSIC and
 * FLOAT_INTRINSIC (which call one by name at that width).
 * Throughout, `vectors` is the length of a row in registers. */
#include "negatives.h"
#include "pairs.h"

static TARGET void train_pairs(ev_value *target, ev_pairs *pairs, size_t stride, float rate,
                               uint32_t random_bits) {
    _Alignas(64) float gradients[EV_MAX_PAIRS];
    size_t vectors = stride / SHORTS;
    ev_prefetch none = {0};
    score_pairs(target, pairs->rows, pairs->scores, pairs->count, vectors, &none);
    to_gradients(pairs->scores, pairs->weights, gradients, pairs->count, rate);
    shorts no_step[vectors];
    __builtin_memset(no_step, 0, sizeof no_step);
    update_pairs(target, pairs->rows, gradients, pairs->count, no_step, 0, rate, random_bits,
                 vectors, &none);
}

/* Each stage takes all the targets in turn, so that one's latency hides behind the next one's.
 * The stages share the prefetching, so that some row is on its way at all times. */
static TARGET void train_tile(ev_tile *tile, ev_negatives *groups, size_t stride, float rate,
                              ev_prefetch *prefetch) {
    _Alignas(64) float gradients[EV_MAX_NEGATIVE_PAIRS], pair_gradients[EV_MAX_PAIRS];
    size_t vectors = stride / SHORTS, step = byte_vectors(vectors);
    ev_pairs *pairs = &tile->pairs;
    ev_prefetch none = {0};
    quad squares = {0};
    for (size_t t = 0, from = 0; t < tile->count; from = tile->pair_ends[t++])
        squares[t] = score_pairs(tile->targets[t], pairs->rows + from, pairs->scores + from,
                                 tile->pair_ends[t] - from, vectors, t % 2 ? &none : prefetch);
    to_gradients(pairs->scores, pairs->weights, pair_gradients, pairs->count, rate);

    bytes *quantized = (bytes *)tile->quantized;
    for (size_t t = tile->count; t < EV_TILE; t++) tile->targets[t] = tile->targets[0];
    prefetch_row(prefetch, vectors);
    quad norms =
        quantize_four(tile->targets, squares, vectors, quantized, step, 1, tile->random_bits);
    score_groups(tile, groups, norms, vectors, prefetch);
    prefetch_row(prefetch, vectors);
    to_gradients(tile->scores, tile->weights, gradients, tile->negative_pairs, rate);

    negative_sum sums[EV_TILE];
    uquad carry = first_carry((uint32_t)(tile->random_bits >> 32));
    const quad *at = (const quad *)gradients;
    for (size_t t = 0; t < tile->count; at += tile->groups[t++])
        weigh_negatives(quantized + t * step, norms[t], groups, tile->groups[t], at, &carry,
                        sums + t);

    shorts sum[2 * step];
    for (size_t t = 0, from = 0; t < tile->count; from = tile->pair_ends[t++]) {
        sum_negatives(groups, tile->groups[t], sums + t, vectors, sum);
        update_pairs(tile->targets[t], pairs->rows + from, pair_gradients + from,
                     tile->pair_ends[t] - from, sum, sums[t].factor * ev_scale(stride), rate,
                     tile->random_bits >> 16, vectors, prefetch);
    }
}

const ev_kernel KERNEL = {NAME, train_pairs, begin_group, train_tile, end_group};
