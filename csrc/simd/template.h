/* The kernel of kernel.h. The including file defines KERNEL, NAME, TARGET (a function attribute),
 * LANES (floats in a register) and, on x86, REGISTER_CLASS (an asm constraint) and INTRINSIC and
 * FLOAT_INTRINSIC (which call one by name at that width). A length here counts vectors of a row. */
#include "edges.h"
#include "groups.h"

static TARGET void train_edges(ev_value *target, ev_edges *edges, size_t stride, float rate,
                               uint32_t random_bits) {
    _Alignas(64) float gains[EV_MAX_EDGES];
    size_t length = stride / SHORTS;
    ev_prefetch none = {0};
    score_edges(target, edges->rows, edges->scores, edges->count, length, &none);
    to_gains(edges->scores, edges->weights, gains, edges->count, rate);
    shorts no_push[length];
    __builtin_memset(no_push, 0, sizeof no_push);
    update_edges(target, edges->rows, gains, edges->count, no_push, 0, rate, random_bits,
                 length, &none);
}

/* Each stage takes all the targets in turn, so that one's latency hides behind the next one's.
 * The stages share the prefetching, so that some row is on its way at all times. */
static TARGET void train_tile(ev_tile *tile, ev_group *groups, size_t stride, float rate,
                              ev_prefetch *prefetch) {
    _Alignas(64) float gains[EV_MAX_MEETINGS], edge_gains[EV_MAX_EDGES];
    size_t length = stride / SHORTS, step = packed_length(length);
    ev_edges *edges = &tile->edges;
    ev_prefetch none = {0};
    quad squares = {0};
    for (size_t t = 0, from = 0; t < tile->count; from = tile->edge_ends[t++])
        squares[t] = score_edges(tile->targets[t], edges->rows + from, edges->scores + from,
                                 tile->edge_ends[t] - from, length, t % 2 ? &none : prefetch);
    to_gains(edges->scores, edges->weights, edge_gains, edges->count, rate);

    bytes *packed = (bytes *)tile->packed;
    for (size_t t = tile->count; t < EV_TILE; t++) tile->targets[t] = tile->targets[0];
    prefetch_row(prefetch, length);
    quad lengths = pack_four(tile->targets, squares, length, packed, step, 1, tile->random_bits);
    score_groups(tile, groups, lengths, length, prefetch);
    prefetch_row(prefetch, length);
    to_gains(tile->scores, tile->weights, gains, tile->meetings, rate);

    blend pushes[EV_TILE];
    uquad carry = first_carry((uint32_t)(tile->random_bits >> 32));
    const quad *at = (const quad *)gains;
    for (size_t t = 0; t < tile->count; at += tile->groups[t++])
        meet_groups(packed + t * step, lengths[t], groups, tile->groups[t], at, &carry, pushes + t);

    shorts push[2 * step];
    for (size_t t = 0, from = 0; t < tile->count; from = tile->edge_ends[t++]) {
        blend_groups(groups, tile->groups[t], pushes + t, length, push);
        update_edges(tile->targets[t], edges->rows + from, edge_gains + from,
                     tile->edge_ends[t] - from, push, pushes[t].unit * ev_scale(stride), rate,
                     tile->random_bits >> 16, length, prefetch);
    }
}

const ev_kernel KERNEL = {NAME, train_edges, begin_group, train_tile, end_group};
