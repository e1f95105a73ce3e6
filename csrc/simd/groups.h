/* Targets' meetings with groups of shared negatives, as packed rows. See template.h.
 *
 * A group's room holds vectors in fours, one for each negative: first what OFFSET adds to a score,
 * negated, and then the packed rows. The same rows follow zipped, the first negative with the third
 * and the second with the fourth. */
#ifndef EV_GROUPS_H
#define EV_GROUPS_H

#include "edges.h"

enum { PACKED_PANEL = 5 };

INLINE bytes *zipped_negatives(const ev_group *group, size_t length) {
    return (bytes *)group->packed + EV_GROUP * (1 + packed_length(length));
}

static TARGET void begin_group(ev_group *group, size_t stride, uint32_t random_bits) {
    size_t length = stride / SHORTS;
    quad squares = {0};
    FOR_STRETCHES(length, {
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
    bytes *plain = (bytes *)group->packed + EV_GROUP, *zipped = zipped_negatives(group, length);
    quad lengths = pack_four(group->rows, squares, length, plain, 1, EV_GROUP, random_bits);

    pairs offsets[EV_GROUP] = {{0}};
    for (size_t p = 0; p < packed_length(length); p++, plain += EV_GROUP, zipped += EV_GROUP) {
        UNROLL for (int n = 0; n < EV_GROUP; n++)
            offsets[n] -= byte_products(OFFSET + (bytes){0}, plain[n]);
        UNROLL for (int n = 0; n < 2; n++) {
            zipped[2 * n] = zip_first(plain[n], plain[n + 2]);
            zipped[2 * n + 1] = zip_second(plain[n], plain[n + 2]);
        }
    }
    UNROLL for (int n = 0; n < EV_GROUP; n++) ((pairs *)group->packed)[n] = offsets[n];
    *(quad *)group->lengths = lengths;
    *(quad *)group->lowest_gains = -EV_MOST_SHIFT / (lengths * lengths);
    *(quad *)group->gain_sums = (quad){0};
    group->count = 0;
}

INLINE quad packed_products(const bytes *target, const ev_group *group, size_t length) {
    const bytes *negatives = (const bytes *)group->packed;
    pairs sums[EV_GROUP];
    UNROLL for (int n = 0; n < EV_GROUP; n++) sums[n] = (pairs)*negatives++;
    FOR_PANELS(PACKED_PANEL, packed_length(length), UNROLL for (int p = 0; p < width; p++) {
        bytes x = *target++ + OFFSET;
        UNROLL for (int n = 0; n < EV_GROUP; n++) add_products(sums + n, x, *negatives++);
    });
    return sum_four_pairs(sums);
}

/* Fills in the tile's meetings. */
NOINLINE void score_groups(ev_tile *tile, const ev_group *groups, quad lengths, size_t length,
                           ev_prefetch *prefetch) {
    quad *scores = (quad *)tile->scores, *weights = (quad *)tile->weights;
    lengths *= 1.0f / (UNIT * UNIT);
    for (size_t t = 0; t < tile->count; t++) {
        const bytes *target = (const bytes *)tile->packed + t * packed_length(length);
        if (t % 2 == 0) prefetch_row(prefetch, length);
        quad weight = four_of(tile->negative_weights[t]), own = four_of(lengths[t]);
        for (const ev_group *g = groups, *end = groups + tile->groups[t]; g < end; g++) {
            *scores++ = packed_products(target, g, length) * (*(const quad *)g->lengths * own);
            *weights++ = weight;
        }
    }
    tile->meetings = (size_t)((float *)scores - tile->scores);
}

/* The negatives' push on a target: `unit` times the sum of their directions by `shares`. */
typedef struct {
    _Alignas(16) uint32_t shares[EV_MAX_GROUPS][EV_GROUP];
    float unit;
} blend;

/* Notes the target's push in each group, and works out theirs on it. */
INLINE void meet_groups(const bytes *target, float target_length, ev_group *groups, size_t count,
                        const quad *gains, uquad *carry, blend *push) {
    quad lowest = four_of(-EV_MOST_SHIFT / (target_length * target_length));
    quad parts[EV_MAX_GROUPS], gain_sums = {0}, part_sums = {0};
    for (size_t g = 0; g < count; g++) {
        ev_group *group = groups + g;
        size_t at = group->count++;
        quad given = larger(gains[g], lowest);
        *(quad *)group->gain_sums -= given;
        *(quad *)group->pushes[at] = given * target_length;
        group->targets[at] = (const uint8_t *)target;

        quad taken = larger(gains[g], *(const quad *)group->lowest_gains);
        gain_sums -= taken;
        part_sums += parts[g] = taken * *(const quad *)group->lengths;
    }
    float whole = total(part_sums) - TINY, gain_sum = total(gain_sums);
    for (size_t g = 0; g < count; g++) {
        uquad s = round_shares(parts[g] * (WHOLE / whole), carry);
        *(uquad *)push->shares[g] = zip_shares(s, (uquad){s[2], s[3], s[0], s[1]});
    }
    push->unit = whole * PER_WHOLE;
    if (gain_sum > EV_MOST_TARGET_GAIN) push->unit *= EV_MOST_TARGET_GAIN / gain_sum;
}

INLINE void blend_panel(int width, size_t first, const ev_group *groups, size_t count,
                        const blend *push, size_t length, shorts *result) {
    pairs sums[2 * PACKED_PANEL];
    UNROLL for (int i = 0; i < 2 * width; i++) sums[i] = (pairs){0};
    size_t g = 0;
    do {
        const bytes *zipped = zipped_negatives(groups + g, length) + first * EV_GROUP;
        AS_GIVEN(zipped);
        UNROLL for (int n = 0; n < 2; n++) {
            bytes shares = splat_shares(push->shares[g][n]);
            UNROLL for (int i = 0; i < 2 * width; i++)
                add_products(sums + i, shares, zipped[i / 2 * EV_GROUP + 2 * n + i % 2]);
        }
    } while (++g < count);
    UNROLL for (int i = 0; i < 2 * width; i++) result[2 * first + (size_t)i] = (shorts)sums[i];
}

/* `result` takes two vectors for each packed one. */
NOINLINE void blend_groups(const ev_group *groups, size_t count, const blend *push, size_t length,
                           shorts *result) {
    FOR_PANELS(PACKED_PANEL, packed_length(length),
               blend_panel(width, first, groups, count, push, length, result));
}

/* Up to two vectors of each negative, which is one of each packed target. */
INLINE void push_panel(int width, size_t first, const ev_group *group, const uint32_t *shares,
                       const shorts *fractions, const rounding *roundings) {
    pairs sums[EV_GROUP][2] = {{{0}}};
    for (size_t t = 0; t < group->count; t += 2, shares += EV_GROUP) {
        bytes one = ((const bytes *)group->targets[t])[first / 2];
        bytes other = ((const bytes *)group->targets[t + 1])[first / 2];
        bytes zipped[2] = {zip_first(one, other), zip_second(one, other)};
        UNROLL for (int n = 0; n < EV_GROUP; n++) {
            UNROLL for (int i = 0; i < width; i++)
                add_products(&sums[n][i], splat_shares(shares[n]), zipped[i]);
        }
    }
    UNROLL for (int n = 0; n < EV_GROUP; n++) {
        shorts *row = (shorts *)group->rows[n] + first;
        UNROLL for (int i = 0; i < width; i++)
            row[i] = after_step(row[i], times((shorts)sums[n][i], fractions[n]), roundings[n]);
    }
}

static TARGET void end_group(ev_group *group, size_t stride, uint64_t random_bits,
                             ev_value *const *upcoming) {
    /* Vectors by which the prefetch of a negative precedes its update. */
    enum { LEAD = 4 * LINE_VECTORS };
    size_t length = stride / SHORTS;
    UNROLL for (int n = 0; n < EV_GROUP; n++) prefetch_panel(LEAD, 0, group->rows[n]);

    quad *pushes = (quad *)group->pushes, wholes = four_of(-TINY);
    for (size_t t = 0; t < group->count; t++) wholes += pushes[t];
    pushes[group->count] = (quad){0}; /* targets go in twos */
    group->targets[group->count] = group->targets[0];

    uquad shares[EV_MAX_BATCH / 2], carry = first_carry((uint32_t)random_bits);
    quad scales = (float)WHOLE / wholes, most = four_of(EV_MOST_NEGATIVE_GAIN);
    for (size_t t = 0; t < group->count; t += 2) {
        uquad one = round_shares(pushes[t] * scales, &carry);
        shares[t / 2] = zip_shares(one, round_shares(pushes[t + 1] * scales, &carry));
    }
    quad units = wholes * PER_WHOLE * most / larger(*(const quad *)group->gain_sums, most);
    shorts fractions[EV_GROUP];
    rounding roundings[EV_GROUP];
    UNROLL for (int n = 0; n < EV_GROUP; n++) {
        float factor = units[n] * ev_scale(stride);
        roundings[n] = rounding_for(-factor, random_bits >> 32);
        fractions[n] = as_fraction(factor, roundings[n]);
    }
    FOR_PANELS(2, length, {
        UNROLL for (int n = 0; n < EV_GROUP; n++) {
            /* The next negatives are only read for now, so other cores may keep them. */
            UNROLL for (int i = 0; i < width * SHORTS; i += EV_LINE_VALUES)
                __builtin_prefetch(upcoming[n] + first * SHORTS + i, 0, 2);
            if (first + LEAD < length) prefetch_panel(width, first + LEAD, group->rows[n]);
        }
        push_panel(width, first, group, (const uint32_t *)shares, fractions, roundings);
    });
    group->count = 0;
}

#endif
