#include "cells.h"

#include <stdlib.h>

static uint64_t key_of(const ev_cell *cell) { return (uint64_t)cell->row << 32 | cell->column; }

/* The cell's slot, or the free one where it belongs. */
static ev_cell *find(const ev_cells *cells, const ev_cell *cell) {
    size_t at = key_of(cell) * 0x9E3779B97F4A7C15u >> 32; /* Fibonacci hashing */
    for (;; at++) {
        ev_cell *slot = cells->slots + (at & (cells->capacity - 1));
        if (!slot->count || key_of(slot) == key_of(cell)) return slot;
    }
}

static bool grow(ev_cells *cells) {
    size_t capacity = cells->capacity ? 2 * cells->capacity : 128;
    ev_cells larger = {calloc(capacity, sizeof(ev_cell)), capacity, cells->size};
    if (!larger.slots) return false;
    for (size_t at = 0; at < cells->capacity; at++)
        if (cells->slots[at].count) *find(&larger, cells->slots + at) = cells->slots[at];
    free(cells->slots);
    *cells = larger;
    return true;
}

bool ev_cells_add(ev_cells *cells, uint32_t row, uint32_t column, uint32_t source) {
    if (2 * cells->size >= cells->capacity && !grow(cells)) return false;
    ev_cell cell = {row, column, 1, source}, *slot = find(cells, &cell);
    if (slot->count) cell.count = slot->count + (slot->last_source != source);
    cells->size += !slot->count;
    *slot = cell;
    return true;
}

static int compare(const void *a, const void *b) {
    return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b));
}

void ev_cells_sort(ev_cells *cells) {
    for (size_t at = 0, kept = 0; at < cells->capacity; at++) {
        cells->slots[kept] = cells->slots[at];
        kept += cells->slots[kept].count != 0;
    }
    if (cells->size) qsort(cells->slots, cells->size, sizeof(ev_cell), compare);
}
