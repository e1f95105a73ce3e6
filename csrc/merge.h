/* The arithmetic of merging ranks' changes; see training/distributed/merge.py.
 *
 * Rows are laid out as kernel.h says. The caller has checked every index and size. */
#ifndef EV_MERGE_H
#define EV_MERGE_H

#include "kernel.h"

enum { EV_STIFF_DIRECTIONS = 16 };

typedef struct {
    ev_value *matrix;
    size_t stride;
    const int64_t *rows;
    size_t count;
    ev_value *parcels; /* room for a copy of each of `rows` */
} ev_shipment;

/* What the owner of a shipment's rows knows. */
typedef struct {
    ev_value *merged; /* row r as of its last merge, at r / ranks */
    size_t rank, ranks;
    const uint8_t *changed; /* [ranks][count]: whether that rank changed that row */
    const ev_value **next;  /* by rank, the parcels of the rows that it changed; not its own */
    const float *stiff;     /* [EV_STIFF_DIRECTIONS][stride], aligned; orthonormal or zero */
} ev_owner;

void ev_merge_pack(const ev_shipment *shipment);
void ev_merge_unpack(const ev_shipment *shipment);

/* Fills the parcels with the rows' new values, and writes the same to both matrices. */
void ev_merge_combine(const ev_shipment *shipment, const ev_owner *owner);

#endif
