/* The passes over whole rows in a merge of ranks' changes; see training/distributed/merge.py.
 * Rows have `stride` floats, a multiple of 16. The caller has checked every index. */
#ifndef EV_MERGE_H
#define EV_MERGE_H

#include <stddef.h>
#include <stdint.h>

/* A rank's merged rows, of which `rows` are in this exchange, at places 0, 1, ... */
typedef struct {
    float *merged;
    const int64_t *rows;
    size_t count, stride;
    float *totals; /* by place: the sum of the changes */
} ev_merge;

/* Turns each received row into its change since the last merge, and sums those by place.
 * squares[i] becomes the squared length of change i, and total_squares[p] that of totals[p]. */
void ev_merge_changes(const ev_merge *merge, float *received, const int64_t *places, size_t count,
                      float *squares, float *total_squares);

/* merged row = results[p] = merged row + scales[p] * totals[p] + results[p] */
void ev_merge_apply(const ev_merge *merge, const float *scales, float *results);

#endif
