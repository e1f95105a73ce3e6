/* Sorted sets of 32-bit ids: making them, intersecting them, and comparing sparse vectors. */
#ifndef EV_POSTINGS_H
#define EV_POSTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint32_t *ids; /* strictly ascending */
    size_t size;
} ev_set;

/* Start to fetch a set from memory, ahead of its intersection. */
void ev_prefetch_set(ev_set set);

/* Count the set's ids that are below each of two bounds. */
void ev_rank(ev_set set, const uint32_t bounds[2], size_t below[2]);

/* Write the ids that both sets hold to `out`, ascending, and return how many. `out` has room for
 * the smaller set. Sets that do not ascend give a wrong result, but no access out of bounds.
 * `portable` keeps to the code that runs on every CPU. */
size_t ev_intersect(ev_set a, ev_set b, uint32_t *out, bool portable);

/* The same, but write where in `a` and in `b` each common id stands. Sizes are under 2^32. */
size_t ev_match(ev_set a, ev_set b, uint32_t *in_a, uint32_t *in_b, bool portable);

/* Sparse vectors that share their ids and have `layers` non-negative values for each id. */
typedef struct {
    ev_set cells;
    const double *values; /* cells.size rows of `layers` */
} ev_sparse;

/* For each layer, add up the products and the minima over the common ids: with the vectors' own
 * norms, these give their cosine, Euclidean and city-block distances. `scratch` has room for
 * twice the smaller set. */
void ev_overlap(ev_sparse a, ev_sparse b, size_t layers, uint32_t *scratch, double *products,
                double *minima);

/* Group the positions 0..size-1 by key: those with key k, ascending, become
 * out[starts[k]..starts[k+1]). Positions whose key is `groups` or more are left out.
 * `starts` has groups + 1 entries, `out` has `size`, and size is under 2^32. */
void ev_group(const uint32_t *keys, size_t size, uint32_t groups, uint32_t *starts, uint32_t *out);

#endif
