/* Pairs with shared negatives, on quantized rows. See template.h.
 *
 * A group has LANES negatives, so that a target's scores against it fill one vector. Its
 * `negatives` holds them twice:
 * - for scores, chunk by chunk (16 bytes of a row), in four vectors: chunk l of vector j is from
 *   negative 4 l + j, so that transposed_sum puts the scores in order;
 * - for weighted sums, vector by vector, with each four negatives zipped.
 * Its `targets` holds each tile's four targets, zipped likewise.
 *
 * A step g y is -b (u / UNIT) q', with the byte b = round(|g| |y| / u) for a u that is fixed for
 * the job. So is g x. */
#pragma once

#include "quantized.h"

enum { MAX_GROUPS = EV_MAX_NEGATIVES / LANES, TARGETS_AT_ONCE = REGISTERS / 8 };

/* The factor from a weighted sum to a step in integers, scale u / UNIT, where
 * u = rate max_weight EV_MAX_STEP / MAX_BYTE_WEIGHT, or less so that the factor is a fraction. */
INLINE float sum_factor(const ev_params *p, size_t vectors) {
    float factor = p->rate * p->max_weight * ev_scale(vectors * SHORTS) *
                   (EV_MAX_STEP / (MAX_BYTE_WEIGHT * UNIT));
    return factor < 0.999f ? factor : 0.999f;
}

/* min(1, bound / x) */
INLINE vec clipping(vec x, float bound) { return bound / at_least(x, bound); }

INLINE bytes *zipped_negatives(const ev_negatives *group, size_t vectors) {
    return (bytes *)group->negatives + LANES * byte_vectors(vectors);
}

static TARGET void begin_group(ev_negatives *group, const ev_params *params, uint32_t random_bits) {
    size_t vectors = params->stride / SHORTS, length = byte_vectors(vectors);
    bytes *zipped = zipped_negatives(group, vectors);
    quantizer q[QUADS];
    for (size_t l = 0; l < QUADS; l++) prepare_quantizer(q + l, group->rows + 4 * l, vectors);
    for (size_t l = 0; l < QUADS; l++) {
        quantize_four(q + l, group->rows + 4 * l, vectors, zipped + 4 * l, LANES, random_bits);
        ((quad *)group->norms)[l] = q[l].norms;
    }
    uvec offsets[4] = {{0}};
    bytes *chunked = (bytes *)group->negatives;
    for (size_t p = 0; p < length; p++, zipped += LANES, chunked += LANES) {
        UNROLL for (int j = 0; j < 4; j++) {
            bytes four[QUADS];
            UNROLL for (int l = 0; l < QUADS; l++) four[l] = zipped[4 * l + j];
            transpose_chunks(four);
            UNROLL for (int c = 0; c < QUADS; c++) {
                chunked[4 * c + j] = four[c];
                if (OFFSET) offsets[j] = dot_bytes(offsets[j], OFFSET + (bytes){0}, -four[c]);
            }
        }
        UNROLL for (int n = 0; n < LANES; n += 4) zip_four(zipped + n, zipped + n);
    }
    UNROLL for (int j = 0; j < 4; j++) ((uvec *)group->offsets)[j] = offsets[j];
    *(vec *)group->gradient_sums = (vec){0};
    group->tiles = 0;
}

/* q.q' = (q + OFFSET).q' - OFFSET sum q', for some targets as quantize_four lays them out. */
INLINE void quantized_scores(const bytes *offset_targets, const ev_negatives *group, size_t vectors,
                             vec *products) {
    const bytes *y = (const bytes *)group->negatives;
    uvec sums[TARGETS_AT_ONCE][4];
    UNROLL for (int i = 0; i < 4 * TARGETS_AT_ONCE; i++)
        sums[i / 4][i % 4] = ((const uvec *)group->offsets)[i % 4];
    const bytes *x = offset_targets, *end = x + EV_TILE * byte_vectors(vectors);
    do {
        OPAQUE(x);
        OPAQUE(y);
        UNROLL for (int c = 0; c < QUADS; c++) {
            bytes chunks[TARGETS_AT_ONCE];
            UNROLL for (int t = 0; t < TARGETS_AT_ONCE; t++)
                chunks[t] = splat_chunk((const uint8_t *)(x + t) + 16 * c);
            UNROLL for (int j = 0; j < 4; j++) {
                bytes negatives = (bytes)load_once((const shorts *)y++);
                UNROLL for (int t = 0; t < TARGETS_AT_ONCE; t++)
                    sums[t][j] = dot_bytes(sums[t][j], chunks[t], negatives);
            }
        }
    } while ((x += EV_TILE) < end);
    UNROLL for (int t = 0; t < TARGETS_AT_ONCE; t++)
        products[t] = as_floats((uvec)transposed_integer_sum(widen(sums[t][0]), widen(sums[t][1]),
                                                             widen(sums[t][2]), widen(sums[t][3])));
}

/* Adds a tile to the group's batch. `weights` are |g| |x| / u, dithered. */
INLINE void join_batch(ev_negatives *group, const bytes *targets, const vec *weights,
                       size_t vectors) {
    size_t count = EV_TILE * byte_vectors(vectors);
    bytes *zipped = (bytes *)group->targets + group->tiles * count;
    for (size_t at = 0; at < count; at += EV_TILE) zip_four(targets + at, zipped + at);
    ivec words = {0};
    UNROLL for (int t = 0; t < EV_TILE; t++)
        words |= __builtin_convertvector(at_most(weights[t], MAX_BYTE_WEIGHT), ivec) << 8 * t;
    ((ivec *)group->weights)[group->tiles++] = words;
}

/* The bytes of four targets' weights, up to MAX_BYTE_WEIGHT: word 4 l + t is target t's for
 * negatives 4 l to 4 l + 3. */
INLINE bytes target_weights(const vec *weights) {
    ivec w[EV_TILE];
    UNROLL for (int t = 0; t < EV_TILE; t++) w[t] = __builtin_convertvector(weights[t], ivec);
    return narrow_shorts(narrow_integers(w[0], w[1]), narrow_integers(w[2], w[3]));
}

/* x_t += fraction_t sum_n b_tn q_n */
INLINE void add_negatives(ev_value *const *x, const ev_tile *tile, const bytes *weights,
                          const word *fractions, rounding r, size_t vectors,
                          ev_prefetch *prefetch) {
    FOR_PANELS(2, vectors, {
        weighted_sum sums[EV_TILE] = {{{{0}}}};
        size_t g = 0;
        do {
            const bytes *zipped = zipped_negatives(tile->groups + g, vectors) + first / 2 * LANES;
            const word *words = (const word *)(weights + g);
            OPAQUE(zipped);
            OPAQUE(words);
            UNROLL for (int n = 0; n < LANES; n += 4)
                add_weighted_four(sums, words + n, zipped + n);
        } while (++g < tile->group_count);
        if (first % 4 == 0) prefetch_row(prefetch, vectors);
        UNROLL for (int t = 0; t < EV_TILE; t++) {
            shorts *row = (shorts *)x[t] + first, fraction = splat_fraction(fractions[t]);
            UNROLL for (int i = 0; i < width; i++)
                row[i] = add_sum(row[i], fraction, half_of(sums + t, i), r);
        }
    });
}

/* sum_t b_tn q_t, for vector p of the quantized targets and negatives n to n + 3. */
INLINE void sum_targets(const ev_negatives *group, size_t p, size_t n, size_t length,
                        shorts *sums) {
    weighted_sum four[4] = {{{{0}}}};
    const bytes *zipped = (const bytes *)group->targets + EV_TILE * p;
    const word *weights = group->weights + n, *end = weights + LANES * group->tiles;
    do {
        OPAQUE(zipped);
        add_weighted_four(four, weights, zipped);
        zipped += EV_TILE * length;
    } while ((weights += LANES) < end);
    UNROLL for (size_t i = 0; i < 8; i++)
        sums[2 * ((n + i / 2) * length + p) + i % 2] = half_of(four + i / 2, i % 2);
}

/* A sum may span the whole range, and a quarter of that is safe to square (see BLOCK). */
INLINE vec squares_of_sums(shorts *sums, size_t vectors) {
    vec squares;
    for (size_t l = 0; l < QUADS; l++) {
        ev_value *four[4];
        UNROLL for (size_t n = 0; n < 4; n++, sums += 2 * byte_vectors(vectors))
            four[n] = (ev_value *)sums;
        ((quad *)&squares)[l] = 16 * squares_of_four(four, vectors, 2);
    }
    return squares;
}

/* y_n += (u / UNIT) sum_t b_tn q_t */
static TARGET float end_group(ev_negatives *group, const ev_params *params, uint32_t random_bits,
                              ev_value *const *upcoming) {
    size_t vectors = params->stride / SHORTS, length = byte_vectors(vectors);
    shorts *sums = (shorts *)group->negatives; /* the copies are no longer needed */
    for (size_t p = 0; p < length; p++) {
        for (size_t n = 0; n < LANES; n += 4) {
            UNROLL for (size_t i = n; i < n + 4; i++) {
                UNROLL for (int at = 0; at < 2 * SHORTS; at += EV_LINE_VALUES) {
                    EV_PREFETCH_LINE(group->rows[i] + 2 * p * SHORTS + at);
                    /* The next negatives are only read for now, so other cores may keep them. */
                    EV_PREFETCH_FAR(upcoming[i] + 2 * p * SHORTS + at);
                }
            }
            sum_targets(group, p, n, length, sums);
        }
    }

    float factor = sum_factor(params, vectors), to_step = factor / ev_scale(params->stride);
    vec squares = squares_of_sums(sums, vectors) * (to_step * to_step);
    vec gradients = at_least(*(vec *)group->gradient_sums, 1e-30f);
    rounding r = rounding_for(factor, random_bits);
    uvec fractions =
        as_fractions(-factor * clipping(squares / gradients, params->max_score_change), r);
    for (size_t n = 0; n < LANES; n++, sums += 2 * length) {
        shorts *y = (shorts *)group->rows[n], fraction = splat_fraction(fractions[n]);
        for (size_t v = 0; v < vectors; v++) y[v] = add_sum(y[v], fraction, sums[v], r);
    }
    group->tiles = 0;
    quad totals = sum_four(squares, gradients, (vec){0}, (vec){0});
    return totals[0] / totals[1];
}
