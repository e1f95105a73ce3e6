/* The arithmetic of merging ranks' changes; see training/distributed/merge.py.
 *
 * Rows have `stride` floats, a multiple of 16, and are aligned as kernel.h says. They travel as
 * parcels of stride / 2 + 1 words: two 16-bit values a word, and then the float that 1 stands for.
 * The caller has checked every index and size. */
#ifndef EV_MERGE_H
#define EV_MERGE_H

#include <stddef.h>
#include <stdint.h>

enum { EV_STIFF_DIRECTIONS = 16 };

typedef struct {
    float *matrix;
    size_t stride;
    const int64_t *rows;
    size_t count;
    uint32_t *parcels; /* one for each of `rows` */
} ev_shipment;

/* What the owner of a shipment's rows knows. */
typedef struct {
    float *merged;          /* row r as of its last merge, at r / ranks */
    size_t rank, ranks;
    const uint8_t *changed; /* [ranks][count]: whether that rank changed that row */
    const uint32_t **next;  /* by rank, the parcels of the rows that it changed; not its own */
    const float *stiff;     /* [EV_STIFF_DIRECTIONS][stride], orthonormal or zero */
} ev_owner;

void ev_merge_pack(const ev_shipment *shipment);
void ev_merge_unpack(const ev_shipment *shipment);

/* Fills the parcels with the rows' new values, and writes the same to both matrices. */
void ev_merge_combine(const ev_shipment *shipment, const ev_owner *owner);

#endif
