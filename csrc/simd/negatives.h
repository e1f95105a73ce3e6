/* Pairs with shared negatives, on quantized rows. See template.h.
 *
 * A group's `quantized` holds vectors in fours, one for each negative: first -OFFSET sum q', which
 * turns (q + OFFSET).q' into q.q' (modulo 2^16), and then the rows q'. The same rows follow zipped,
 * the first negative with the third and the second with the fourth, for weighted sums. */
#ifndef EV_NEGATIVES_H
#define EV_NEGATIVES_H

#include "pairs.h"

enum { BYTE_PANEL = 5 };

INLINE bytes *zipped_negatives(const ev_negatives *group, size_t vectors) {
    return (bytes *)group->quantized + EV_GROUP * (1 + byte_vectors(vectors));
}

static TARGET void begin_group(ev_negatives *group, size_t stride, uint32_t random_bits) {
    size_t vectors = stride / SHORTS;
    quad squares = {0};
    FOR_BLOCKS(vectors, {
        uvec sums[EV_GROUP] = {{0}};
        for (size_t v = first; v < end; v++) {
            UNROLL for (int n = 0; n < EV_GROUP; n++) {
                shorts value = ((const shorts *)group->rows[n])[v];
                sums[n] += short_products(value, value);
            }
        }
        squares += 2 * sum_four(as_floats(sums[0] >> 1), as_floats(sums[1] >> 1),
                                as_floats(sums[2] >> 1), as_floats(sums[3] >> 1));
    });
    bytes *plain = (bytes *)group->quantized + EV_GROUP, *zipped = zipped_negatives(group, vectors);
    quad norms = quantize_four(group->rows, squares, vectors, plain, 1, EV_GROUP, random_bits);

    ushorts offsets[EV_GROUP] = {{0}};
    for (size_t p = 0; p < byte_vectors(vectors); p++, plain += EV_GROUP, zipped += EV_GROUP) {
        UNROLL for (int n = 0; n < EV_GROUP; n++)
            offsets[n] -= byte_products(OFFSET + (bytes){0}, plain[n]);
        UNROLL for (int n = 0; n < 2; n++) {
            zipped[2 * n] = zip_first(plain[n], plain[n + 2]);
            zipped[2 * n + 1] = zip_second(plain[n], plain[n + 2]);
        }
    }
    UNROLL for (int n = 0; n < EV_GROUP; n++) ((ushorts *)group->quantized)[n] = offsets[n];
    *(quad *)group->norms = norms;
    *(quad *)group->min_gradients = -EV_MAX_SCORE_CHANGE / (norms * norms);
    *(quad *)group->gradient_sums = (quad){0};
    group->count = 0;
}

INLINE quad quantized_scores(const bytes *target, const ev_negatives *group, size_t vectors) {
    const bytes *negatives = (const bytes *)group->quantized;
    ushorts sums[EV_GROUP];
    UNROLL for (int n = 0; n < EV_GROUP; n++) sums[n] = (ushorts)*negatives++;
    FOR_PANELS(BYTE_PANEL, byte_vectors(vectors), UNROLL for (int p = 0; p < width; p++) {
        bytes x = *target++ + OFFSET;
        UNROLL for (int n = 0; n < EV_GROUP; n++) add_products(sums + n, x, *negatives++);
    });
    return sum_four_shorts(sums);
}

/* The tile's negative pairs: x.y = |x| |y| q.q' / UNIT^2. */
NOINLINE void score_groups(ev_tile *tile, const ev_negatives *groups, quad norms, size_t vectors,
                           ev_prefetch *prefetch) {
    quad *scores = (quad *)tile->scores, *weights = (quad *)tile->weights;
    norms *= 1.0f / (UNIT * UNIT);
    for (size_t t = 0; t < tile->count; t++) {
        const bytes *target = (const bytes *)tile->quantized + t * byte_vectors(vectors);
        if (t % 2 == 0) prefetch_row(prefetch, vectors);
        quad weight = splat_four(tile->negative_weights[t]), own = splat_four(norms[t]);
        for (const ev_negatives *g = groups, *end = groups + tile->groups[t]; g < end; g++) {
            *scores++ = quantized_scores(target, g, vectors) * (*(const quad *)g->norms * own);
            *weights++ = weight;
        }
    }
    tile->negative_pairs = (size_t)((float *)scores - tile->scores);
}

/* The negatives' part of a target's step: sum g_n y_n = factor * sum weights_n q_n. */
typedef struct {
    _Alignas(16) uint32_t weights[EV_MAX_GROUPS][EV_GROUP];
    float factor;
} negative_sum;

/* Clips the gradients. Records g |x| in each group for end_group, and quantizes g |y| in `sum`. */
INLINE void weigh_negatives(const bytes *target, float target_norm, ev_negatives *groups,
                            size_t count, const quad *gradients, uquad *carry, negative_sum *sum) {
    quad lowest = splat_four(-EV_MAX_SCORE_CHANGE / (target_norm * target_norm));
    quad terms[EV_MAX_GROUPS], gradient_sums = {0}, term_sums = {0};
    for (size_t g = 0; g < count; g++) {
        ev_negatives *group = groups + g;
        size_t at = group->count++;
        quad for_negatives = max_four(gradients[g], lowest);
        *(quad *)group->gradient_sums -= for_negatives;
        *(quad *)group->coefficients[at] = for_negatives * target_norm;
        group->targets[at] = (const uint8_t *)target;

        quad for_target = max_four(gradients[g], *(const quad *)group->min_gradients);
        gradient_sums -= for_target;
        term_sums += terms[g] = for_target * *(const quad *)group->norms;
    }
    float total = sum_lanes(term_sums) - TINY, gradient_sum = sum_lanes(gradient_sums);
    for (size_t g = 0; g < count; g++) {
        uquad s = round_weights(terms[g] * (WEIGHT_SUM / total), carry);
        *(uquad *)sum->weights[g] = zip_weights(s, (uquad){s[2], s[3], s[0], s[1]});
    }
    sum->factor = total * TO_MEAN;
    if (gradient_sum > EV_MAX_TARGET_GRADIENT) sum->factor *= EV_MAX_TARGET_GRADIENT / gradient_sum;
}

INLINE void sum_negatives_panel(int width, size_t first, const ev_negatives *groups, size_t count,
                                const negative_sum *sum, size_t vectors, shorts *result) {
    ushorts sums[2 * BYTE_PANEL];
    UNROLL for (int i = 0; i < 2 * width; i++) sums[i] = (ushorts){0};
    size_t g = 0;
    do {
        const bytes *zipped = zipped_negatives(groups + g, vectors) + first * EV_GROUP;
        OPAQUE(zipped);
        UNROLL for (int n = 0; n < 2; n++) {
            bytes weights = splat_weights(sum->weights[g][n]);
            UNROLL for (int i = 0; i < 2 * width; i++)
                add_products(sums + i, weights, zipped[i / 2 * EV_GROUP + 2 * n + i % 2]);
        }
    } while (++g < count);
    UNROLL for (int i = 0; i < 2 * width; i++) result[2 * first + (size_t)i] = (shorts)sums[i];
}

/* result = sum weights_n q_n, with two vectors for each one of bytes. */
NOINLINE void sum_negatives(const ev_negatives *groups, size_t count, const negative_sum *sum,
                            size_t vectors, shorts *result) {
    FOR_PANELS(BYTE_PANEL, byte_vectors(vectors),
               sum_negatives_panel(width, first, groups, count, sum, vectors, result));
}

/* y_n += sum_t g_tn x_t, for up to two vectors of each negative: one of each quantized target. */
INLINE void update_panel(int width, size_t first, const ev_negatives *group,
                         const uint32_t *weights, const shorts *fractions,
                         const rounding *roundings) {
    ushorts sums[EV_GROUP][2] = {{{0}}};
    for (size_t t = 0; t < group->count; t += 2, weights += EV_GROUP) {
        bytes one = ((const bytes *)group->targets[t])[first / 2];
        bytes other = ((const bytes *)group->targets[t + 1])[first / 2];
        bytes zipped[2] = {zip_first(one, other), zip_second(one, other)};
        UNROLL for (int n = 0; n < EV_GROUP; n++) {
            UNROLL for (int i = 0; i < width; i++)
                add_products(&sums[n][i], splat_weights(weights[n]), zipped[i]);
        }
    }
    UNROLL for (int n = 0; n < EV_GROUP; n++) {
        shorts *row = (shorts *)group->rows[n] + first;
        UNROLL for (int i = 0; i < width; i++)
            row[i] = add_step(row[i], fraction_of((shorts)sums[n][i], fractions[n]), roundings[n]);
    }
}

static TARGET void end_group(ev_negatives *group, size_t stride, uint64_t random_bits,
                             ev_value *const *upcoming) {
    /* Vectors by which the prefetch of a negative precedes its update. */
    enum { LEAD = 4 * LINE_VECTORS };
    size_t vectors = stride / SHORTS;
    UNROLL for (int n = 0; n < EV_GROUP; n++) prefetch_panel(LEAD, 0, group->rows[n]);

    quad *coefficients = (quad *)group->coefficients, totals = splat_four(-TINY);
    for (size_t t = 0; t < group->count; t++) totals += coefficients[t];
    coefficients[group->count] = (quad){0}; /* targets go in twos */
    group->targets[group->count] = group->targets[0];

    uquad weights[EV_MAX_BATCH / 2], carry = first_carry((uint32_t)random_bits);
    quad scales = (float)WEIGHT_SUM / totals, most = splat_four(EV_MAX_NEGATIVE_GRADIENT);
    for (size_t t = 0; t < group->count; t += 2) {
        uquad one = round_weights(coefficients[t] * scales, &carry);
        weights[t / 2] = zip_weights(one, round_weights(coefficients[t + 1] * scales, &carry));
    }
    quad factors = totals * TO_MEAN * most / max_four(*(const quad *)group->gradient_sums, most);
    shorts fractions[EV_GROUP];
    rounding roundings[EV_GROUP];
    UNROLL for (int n = 0; n < EV_GROUP; n++) {
        float factor = factors[n] * ev_scale(stride);
        roundings[n] = rounding_for(-factor, random_bits >> 32);
        fractions[n] = as_fraction(factor, roundings[n]);
    }
    FOR_PANELS(2, vectors, {
        UNROLL for (int n = 0; n < EV_GROUP; n++) {
            /* The next negatives are only read for now, so other cores may keep them. */
            UNROLL for (int i = 0; i < width * SHORTS; i += EV_LINE_VALUES)
                __builtin_prefetch(upcoming[n] + first * SHORTS + i, 0, 2);
            if (first + LEAD < vectors) prefetch_panel(width, first + LEAD, group->rows[n]);
        }
        update_panel(width, first, group, (const uint32_t *)weights, fractions, roundings);
    });
    group->count = 0;
}

#endif
