/* The arithmetic of merging ranks' changes; see training/distributed/merge.py.
 *
 * Rows are laid out as kernel.h says. The caller has checked every index and size. */
#pragma once

#include "kernel.h"

enum { EV_COMPONENTS = 16 }; /* principal components of the other layer */

/* Some rows of a matrix, and the buffer in which they travel. */
typedef struct {
    ev_value *matrix;
    size_t stride;
    const int64_t *rows;
    size_t count;
    ev_value *buffer;  /* room for a copy of each of `rows` */
    size_t first, end; /* the part of them that one call handles, so that threads can share them */
} ev_message;

/* What the owner of a message's rows knows. */
typedef struct {
    ev_value *merged; /* row r as of its last merge, at r / ranks */
    size_t rank, ranks;
    const uint8_t *changed;  /* [ranks][count]: whether that rank changed that row */
    const ev_value **next;   /* by rank, the next row received from it */
    const float *components; /* [EV_COMPONENTS][stride], aligned; orthonormal or zero */
} ev_owner;

/* Copies the rows to the buffer, or without `pack` from it. */
void ev_merge_copy(const ev_message *message, bool pack);

/* Fills the buffer with the rows' new values, and writes the same to both matrices. */
void ev_merge_combine(const ev_message *message, const ev_owner *owner);
