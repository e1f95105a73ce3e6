/* Posting lists, which are sorted sets of 32-bit ids: making, searching and intersecting them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint32_t *ids; /* strictly ascending */
    size_t size;
} ev_set;

/* For each of `count` ids, write how many of the set's ids are below it. */
void ev_lower_bounds(ev_set set, const uint32_t *ids, size_t count, size_t *below);

/* Write the ids that both sets hold to `out`, ascending, and return how many. `out` has room for
 * the smaller set. Sets that do not ascend give a wrong result, but no access out of bounds.
 * `portable` keeps to the code that runs on every CPU. */
size_t ev_intersect(ev_set a, ev_set b, uint32_t *out, bool portable);

/* Make an inverted index by counting sort: the positions that hold key k, ascending, become
 * out[starts[k]..starts[k+1]). A key of `lists` or more is left out. `starts` is lists + 1 zeros,
 * `out` has room for `size`, and size is under 2^32. */
void ev_invert(const uint32_t *keys, size_t size, uint32_t lists, uint32_t *starts, uint32_t *out);
