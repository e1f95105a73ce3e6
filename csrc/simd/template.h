/* The kernel of kernel.h. Throughout, `vectors` is the length of a row in registers.
 *
 * The including file defines KERNEL, NAME, TARGET (a function attribute) and LANES (floats in a
 * register). On x86 it adds REGISTER_CLASS (an asm constraint), INTRINSIC and FLOAT_INTRINSIC
 * (which call one by name at that width) and SPLAT_CHUNK. Where the CPU has them, it adds
 * DOT_BYTES and DOT_SHORTS, and SIGNED_BYTES if the first takes two signed operands.
 *
 * Each stage takes all the tile's steps at once, so that one's latency hides behind the others'.
 * The stages share the prefetching, so that some row is on its way at all times. */
#include "means.h"
#include "negatives.h"
#include "pairs.h"

/* g = rate w sigmoid(-sign(w) x.y) for each of the tile's pairs, as fractions. */
INLINE void score_pairs(ev_tile *tile, ev_value *const *x, float rate, rounding r,
                        uvec *gradients, size_t vectors, ev_prefetch *prefetch) {
    prefetch_row(prefetch, vectors);
    vec products[EV_MAX_PAIRS + 3];
    size_t pairs = 0;
    for (size_t t = 0; t < tile->count; t++) {
        size_t from = tile->steps[t]->first_row, count = tile->steps[t]->row_count, at = 0;
        /* Copying a fixed amount is quicker than a loop whose length cannot be predicted. */
        do __builtin_memcpy(tile->pair_weights + pairs + at, tile->weights + from + at,
                            sizeof(float[EV_MAX_CONTEXTS]));
        while ((at += EV_MAX_CONTEXTS) < count);
        FOR_PANELS(PAIR_PANEL, vectors,
                   score_panel(width, first, (shorts *)x[t], tile->rows + from, count,
                               products + pairs));
        pairs += count;
    }
    tile->row_count = pairs;
    UNROLL for (size_t i = 0; i < 3; i++) products[pairs + i] = (vec){0};
    vec parts[EV_MAX_PAIRS / 4 + QUADS], *next = parts;
    for (const vec *four = products; four < products + pairs; four += 4)
        *next++ = transposed_sum(four[0], four[1], four[2], four[3]);
    prefetch_row(prefetch, vectors);
    UNROLL for (int l = 1; l < QUADS; l++) *next++ = (vec){0};

    float scale = ev_scale(vectors * SHORTS);
    for (size_t i = 0; i < pairs; i += LANES) {
        vec weights = *(const vec *)(tile->pair_weights + i);
        vec scores = join_scores(parts + i / 4) * (1 / (scale * scale));
        *(vec *)(tile->scores + i) = scores;
        vec margins = (vec)((ivec)scores ^ ((ivec)weights & INT32_MIN));
        gradients[i / LANES] = as_fractions(weights * rate * falling_sigmoid(margins), r);
    }
}

INLINE void update_pairs(const ev_tile *tile, ev_value *const *x, const word *gradients, rounding r,
                         size_t vectors, ev_prefetch *prefetch) {
    for (size_t t = 0; t < tile->count; t++) {
        ev_value *const *rows = tile->rows + tile->steps[t]->first_row;
        size_t count = tile->steps[t]->row_count;
        prefetch_row(prefetch, vectors);
        FOR_PANELS(PAIR_PANEL, vectors,
                   update_panel(width, first, (shorts *)x[t], rows, gradients, count, r));
        gradients += count;
    }
}

/* |g| = rate |w| sigmoid(|x| |y| q.q' / UNIT^2). The negatives' steps wait in their groups.
 * Fills in the targets' weights, and returns each target's sum of |g|. */
INLINE quad score_negatives(ev_tile *tile, ev_value *const *x, const quantizer *q,
                            const ev_params *params, bytes *weights, size_t vectors,
                            ev_prefetch *prefetch) {
    size_t count = EV_TILE * byte_vectors(vectors);
    bytes targets[count], offset[count];
    quantize_four(q, x, vectors, targets, EV_TILE, tile->random_bits);
    for (size_t i = 0; i < count; i++) offset[i] = targets[i] + OFFSET;

    float to_byte = ev_scale(vectors * SHORTS) / (UNIT * sum_factor(params, vectors));
    vec dither = as_floats((uvec)dither_bits(tile->random_bits >> 32) >> 16) * 0x1p-16f;
    vec totals[EV_TILE] = {{0}}, *scores = (vec *)tile->negative_scores;
    for (size_t i = 0; i < tile->group_count; i++, scores += EV_TILE) {
        ev_negatives *group = tile->groups + i;
        prefetch_row(prefetch, vectors);
        UNROLL for (int t = 0; t < EV_TILE; t += TARGETS_AT_ONCE)
            quantized_scores(offset + t, group, vectors, scores + t);
        vec norms = *(vec *)group->norms, for_targets[EV_TILE], for_negatives[EV_TILE], total = {0};
        UNROLL for (int t = 0; t < EV_TILE; t++) {
            scores[t] *= norms * (1.0f / (UNIT * UNIT)) * q->norms[t];
            vec g = tile->negative_weights[t] * params->rate * falling_sigmoid(-scores[t]);
            totals[t] += g, total += g;
            for_targets[t] = g * (norms * to_byte) + dither;
            for_negatives[t] = g * (q->norms[t] * to_byte) + dither;
        }
        prefetch_row(prefetch, vectors);
        *(vec *)group->gradient_sums += total;
        weights[i] = target_weights(for_targets);
        join_batch(group, targets, for_negatives, vectors);
    }
    return sum_four(totals[0], totals[1], totals[2], totals[3]);
}

/* The negatives' part of the targets' steps. */
INLINE void update_targets(const ev_tile *tile, ev_value *const *x, const bytes *weights,
                           quad totals, const ev_params *params, size_t vectors,
                           ev_prefetch *prefetch) {
    float factor = sum_factor(params, vectors);
    rounding r = rounding_for(factor, tile->random_bits >> 48);
    vec wide = {totals[0], totals[1], totals[2], totals[3]};
    uvec fractions = as_fractions(-factor * clipping(wide, EV_MAX_TARGET_GRADIENT), r);
    add_negatives(x, tile, weights, (const word *)&fractions, r, vectors, prefetch);
}

INLINE void train_steps(ev_tile *tile, const ev_params *params, ev_prefetch *prefetch,
                        size_t vectors) {
    const ev_step *const *steps = tile->steps;
    shorts means[EV_TILE][2][vectors];
    ev_value *x[EV_TILE];
    UNROLL for (size_t t = 0; t < EV_TILE; t++) {
        if (t && t >= tile->count) x[t] = x[0];
        else if (steps[t]->target_count == 1) x[t] = steps[t]->target_rows[0];
        else x[t] = take_mean(steps[t], vectors, means[t][0], means[t][1]);
    }
    quantizer q = {{0}, {0}, {0}};
    if (tile->group_count) prepare_quantizer(&q, x, vectors);

    /* |g| <= EV_MAX_WEIGHT rate. An exact step may have up to 128 rows, whose sum times 2^bits must
     * fit 16 bits too, so it gives up some bits. */
    float max_gradient = (float)(EV_MAX_WEIGHT + steps[0]->row_count / 17) * params->rate;
    rounding r = rounding_for(max_gradient, tile->random_bits >> 16);
    uvec gradients[EV_MAX_PAIRS / LANES];
    score_pairs(tile, x, params->rate, r, gradients, vectors, prefetch);

    bytes weights[MAX_GROUPS];
    quad totals = {0};
    if (tile->group_count)
        totals = score_negatives(tile, x, &q, params, weights, vectors, prefetch);
    update_pairs(tile, x, (const word *)gradients, r, vectors, prefetch);
    if (tile->group_count) update_targets(tile, x, weights, totals, params, vectors, prefetch);

    for (size_t t = 0; t < tile->count; t++)
        if (steps[t]->target_count > 1) add_change(steps[t], vectors, means[t][0], means[t][1]);
}

static TARGET void train_tile(ev_tile *tile, const ev_params *params, ev_prefetch *prefetch) {
    /* The loops over a row are unrolled for the common dimensions: 100, 128 and 300. */
    if (params->stride == 128) train_steps(tile, params, prefetch, 128 / SHORTS);
    else if (params->stride == 320) train_steps(tile, params, prefetch, 320 / SHORTS);
    else train_steps(tile, params, prefetch, params->stride / SHORTS);
}

const ev_kernel KERNEL = {NAME, LANES, begin_group, train_tile, end_group};
