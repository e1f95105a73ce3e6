#include "cells.h"

#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* Up to this many mentions, comparing each with all the others beats hashing and sorting. */
enum { FEW = 192, FIRST_BITS = 9 };

/* Add a waiting mention to its cell's slot. */
INLINE void count(ev_slot *slot, const ev_tally *t, size_t i) {
    uint64_t key = (uint64_t)t->keys[i] ^ (uint64_t)1 << 63;
    uint32_t is_new = !slot->cell.count | (slot->last_sentence != t->sentences[i]);
    *slot = (ev_slot){{(uint32_t)(key >> 32), (uint32_t)key, slot->cell.count + is_new},
                      t->sentences[i]};
}

INLINE uint64_t key_of(ev_cell cell) { return (uint64_t)cell.row << 32 | cell.column; }

INLINE ev_slot *find(ev_slot *slots, int bits, uint64_t key) {
    size_t at = (key * 0x9E3779B97F4A7C15u) >> (64 - bits);
    while ((slots[at].cell.count != 0) & (key_of(slots[at].cell) != key))
        at = (at + 1) & (((size_t)1 << bits) - 1);
    return slots + at;
}

static bool grow(ev_tally *t) {
    int bits = t->slots ? t->bits + 1 : FIRST_BITS;
    ev_slot *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots) return false;
    for (size_t at = 0; t->slots && at < (size_t)1 << t->bits; at++)
        if (t->slots[at].cell.count) *find(slots, bits, key_of(t->slots[at].cell)) = t->slots[at];
    free(t->slots);
    t->slots = slots;
    t->bits = bits;
    return true;
}

bool ev_tally_flush(ev_tally *t) {
    if (!t->slots && !grow(t)) return false;
    for (size_t i = 0; i < t->waiting; i++) {
        ev_slot *slot = find(t->slots, t->bits, (uint64_t)t->keys[i] ^ (uint64_t)1 << 63);
        t->used += !slot->cell.count;
        count(slot, t, i);
        if (2 * t->used > (size_t)1 << t->bits && !grow(t)) return false;
    }
    t->waiting = 0;
    return true;
}

/* Copy the slots in use, to `cells` that has room for one more, and return how many. */
INLINE size_t gather(const ev_slot *slots, size_t size, ev_cell *cells) {
    size_t found = 0;
    for (size_t at = 0; at < size; at++) {
        cells[found] = slots[at].cell;
        found += slots[at].cell.count != 0;
    }
    return found;
}

/* The number of smaller keys is the same for a cell's mentions, and is in the order of the cells:
 * it serves as a hash that never collides and needs no sorting. */
INLINE size_t rank_few(ev_tally *t, ev_cell *cells) {
    typedef int64_t four __attribute__((vector_size(32)));
    ev_slot slots[FEW];
    int64_t ranks[FEW];
    size_t size = t->waiting;
    memset(slots, 0, size * sizeof *slots);
    memset(t->keys + size, 0, 8 * sizeof *t->keys);
    for (size_t i = 0; i < size; i += 8) {
        four low, high, below_low = {0}, below_high = {0};
        memcpy(&low, t->keys + i, sizeof low);
        memcpy(&high, t->keys + i + 4, sizeof high);
        for (size_t j = 0; j < size; j++) {
            below_low -= t->keys[j] < low;
            below_high -= t->keys[j] < high;
        }
        memcpy(ranks + i, &below_low, sizeof low);
        memcpy(ranks + i + 4, &below_high, sizeof high);
    }
    for (size_t i = 0; i < size; i++) count(slots + ranks[i], t, i);
    return gather(slots, size, cells);
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static size_t rank_few_avx2(ev_tally *t, ev_cell *cells) {
    return rank_few(t, cells);
}
#endif

static void radix_sort(ev_cell *cells, ev_cell *spare, size_t size) {
    ev_cell *from = cells, *to = spare;
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++) bits |= key_of(cells[i]);
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(bits >> shift & 255)) continue;
        size_t next[257] = {0};
        for (size_t i = 0; i < size; i++) next[(key_of(from[i]) >> shift & 255) + 1]++;
        for (size_t digit = 0; digit < 256; digit++) next[digit + 1] += next[digit];
        for (size_t i = 0; i < size; i++) to[next[key_of(from[i]) >> shift & 255]++] = from[i];
        ev_cell *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != cells) memcpy(cells, from, size * sizeof *cells);
}

ev_cell *ev_tally_cells(ev_tally *t, size_t *size) {
    if ((t->slots || t->waiting > FEW) && !ev_tally_flush(t)) return NULL;
    ev_cell *cells = malloc((t->used + t->waiting + 1) * sizeof *cells);
    if (!cells) return NULL;
    if (t->slots) {
        *size = gather(t->slots, (size_t)1 << t->bits, cells);
        radix_sort(cells, (ev_cell *)t->slots, *size);
        return cells;
    }
#if defined(__x86_64__)
    *size = __builtin_cpu_supports("avx2") ? rank_few_avx2(t, cells) : rank_few(t, cells);
#else
    *size = rank_few(t, cells);
#endif
    return cells;
}
