/* Counting, for each cell of a sparse matrix, the sentences or arcs that hold it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t row, column, count, last_source;
} ev_cell;

/* An open hash table, at most half full, in which a count of 0 marks a free slot. It starts as
 * zeros, and its owner frees `slots`. */
typedef struct {
    ev_cell *slots;
    size_t capacity, size;
} ev_cells;

/* Count a source (a sentence or an arc) once. Sources come in order. False if out of memory. */
bool ev_cells_add(ev_cells *cells, uint32_t row, uint32_t column, uint32_t source);

/* Move the cells to the first `size` slots, by row, then column. None can be added afterwards. */
void ev_cells_sort(ev_cells *cells);
