/* ev_store_count: reading terms' neighbours off the sentences. */
#include <stdlib.h>
#include <string.h>

#include "propstore.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef struct {
    const ev_store *store;
    const ev_term *terms;
    size_t term_count;
    ev_field columns;
    uint32_t window;
    bool by_lemmas; /* whether all terms are lemmas */
    ev_tally cells;
    uint8_t selected[1 << 16]; /* by position in the sentence, from 1; 0 is the root's head */
} counter;

static void select_tokens(counter *c, size_t first, size_t length) {
    uint8_t *restrict selected = c->selected + 1;
    const uint32_t *lemmas = c->store->lemma + first;
    memset(selected, 0, length);
    for (size_t t = 0; t < c->term_count; t++) {
        ev_term term = c->terms[t];
        if (term.field == EV_LEMMA) /* the usual case, in a loop that is vectorised */
            for (size_t i = 0; i < length; i++) selected[i] |= lemmas[i] == term.value;
        else
            for (size_t i = 0; i < length; i++)
                selected[i] |= ev_store_value(c->store, term.field, first + i) == term.value;
    }
}

/* Needs room in the tally. */
static inline int add_neighbour(counter *c, uint32_t row, size_t token, uint32_t sentence,
                                bool wanted) {
    uint32_t column = ev_store_value(c->store, c->columns, token);
    bool known = column < c->store->values[c->columns];
    ev_tally_add(&c->cells, row, column, sentence, wanted & known);
    return known || c->columns == EV_SUPERSENSE ? 0 : EV_STORE_DAMAGED;
}

static int count_arcs(counter *c, uint32_t sentence, size_t first, size_t length) {
    /* Collecting the few arcs that matter first saves a mispredicted branch for each. */
    uint16_t ends[2 * 64];
    const uint16_t *heads = c->store->head + first;
    for (size_t i = 0; i < length;) {
        size_t block = i, stop = i + 64 < length ? i + 64 : length, found = 0;
        for (; i < stop; i++) {
            if (heads[i] > length) return EV_STORE_DAMAGED;
            ends[found] = (uint16_t)(2 * (i - block));
            found += c->selected[heads[i]];
            ends[found] = (uint16_t)(2 * (i - block) + 1);
            found += c->selected[i + 1] & (heads[i] != 0);
        }
        if (!ev_tally_reserve(&c->cells, found)) return EV_STORE_NO_MEMORY;
        for (size_t k = 0; k < found; k++) {
            size_t dependent = block + ends[k] / 2;
            uint32_t inverse = ends[k] & 1, label = c->store->label[first + dependent];
            if (label >= c->store->labels) return EV_STORE_DAMAGED;
            size_t neighbour = inverse ? heads[dependent] - 1u : dependent;
            int status = add_neighbour(c, 2 * label + inverse, first + neighbour, sentence, true);
            if (status) return status;
        }
    }
    return 0;
}

static int count_window(counter *c, uint32_t sentence, size_t first, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (!c->selected[i + 1]) continue;
        for (size_t j = i > c->window ? i - c->window : 0; j < length && j <= i + c->window; j++) {
            if (!ev_tally_reserve(&c->cells, 1)) return EV_STORE_NO_MEMORY;
            int status = add_neighbour(c, 0, first + j, sentence, j != i);
            if (status) return status;
        }
    }
    return 0;
}

#if defined(__SSE2__)
static inline __m128i load(const void *from) { return _mm_loadu_si128(from); }

/* Bit i says whether values[i] is `wanted`, for 16 values. */
static inline uint64_t where_head(const uint16_t *values, size_t wanted) {
    __m128i all = _mm_set1_epi16((short)wanted);
    __m128i low = _mm_cmpeq_epi16(load(values), all), high = _mm_cmpeq_epi16(load(values + 8), all);
    return (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

static inline uint64_t where_lemma(const uint32_t *values, uint32_t wanted) {
    __m128i all = _mm_set1_epi32((int)wanted), same[4];
    for (int k = 0; k < 4; k++) same[k] = _mm_cmpeq_epi32(load(values + 4 * k), all);
    __m128i low = _mm_packs_epi32(same[0], same[1]), high = _mm_packs_epi32(same[2], same[3]);
    return (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

/* `count_arcs` for the usual case, with a bit for each token: the terms are lemmas, the sentence
 * has 1 to 64 tokens, and 64 can be read. */
static int count_short(counter *c, uint32_t sentence, size_t first, size_t length) {
    const uint32_t *lemmas = c->store->lemma + first, *labels = c->store->label + first;
    const uint16_t *heads = c->store->head + first;
    uint64_t inside = UINT64_MAX >> (64 - length), selected = 0, children = 0;
    /* Past the sentence's end, the first block is read again: it is in the cache. */
    for (size_t t = 0; t < c->term_count; t++)
        for (size_t k = 0; k < 64; k += 16)
            selected |= where_lemma(lemmas + (k & -(size_t)(k < length)), c->terms[t].value) << k;
    if (!ev_tally_reserve(&c->cells, 2 * length)) return EV_STORE_NO_MEMORY;
    int status = 0;
    for (selected &= inside; selected; selected &= selected - 1) {
        size_t i = (size_t)__builtin_ctzll(selected), head = heads[i];
        if (head > length || labels[i] >= c->store->labels) return EV_STORE_DAMAGED;
        status |= add_neighbour(c, 2 * labels[i] + 1, first + head - (head != 0), sentence, head);
        for (size_t k = 0; k < 64; k += 16)
            children |= where_head(heads + (k & -(size_t)(k < length)), i + 1) << k;
    }
    for (children &= inside; children; children &= children - 1) {
        size_t i = (size_t)__builtin_ctzll(children);
        if (labels[i] >= c->store->labels) return EV_STORE_DAMAGED;
        status |= add_neighbour(c, 2 * labels[i], first + i, sentence, true);
    }
    return status;
}
#endif

static int count_sentence(counter *c, uint32_t sentence, size_t first, size_t length) {
#if defined(__SSE2__)
    if (c->by_lemmas && !c->window && length && length <= 64 && first + 64 <= c->store->tokens)
        return count_short(c, sentence, first, length);
#endif
    select_tokens(c, first, length);
    return (c->window ? count_window : count_arcs)(c, sentence, first, length);
}

/* The sentences lie far apart, so waiting for memory would take most of the time. Unless
 * this is inlined, GCC finds that it has no effect and drops it. */
static inline __attribute__((always_inline)) void prefetch_sentence(const ev_store *store,
                                                                    uint32_t sentence) {
    if (sentence >= store->sentences) return;
    size_t first = store->offsets[sentence], last = store->offsets[sentence + 1];
    if (last + 16 > store->tokens) return;
    for (size_t i = first; i < last + 16 && i < first + 80; i += 16) {
        __builtin_prefetch(store->lemma + i);
        __builtin_prefetch(store->label + i);
        __builtin_prefetch(store->head + i);
    }
}

static int count_sentences(counter *c, ev_set within) {
    const ev_store *store = c->store;
    for (size_t k = 0, fetched = 0; k < within.size; k++) {
        for (; fetched < within.size && fetched < k + 8; fetched++)
            prefetch_sentence(store, within.ids[fetched]);
        uint32_t sentence = within.ids[k];
        if (sentence >= store->sentences) return EV_STORE_DAMAGED;
        size_t first = store->offsets[sentence], last = store->offsets[sentence + 1];
        if (first > last || last > store->tokens || last - first >= sizeof c->selected)
            return EV_STORE_DAMAGED;
        int status = count_sentence(c, sentence, first, last - first);
        if (status) return status;
    }
    return 0;
}

int64_t ev_store_count(const ev_store *store, ev_set within, const ev_term *terms,
                       size_t term_count, ev_field columns, uint32_t window, ev_cell **cells) {
    counter c; /* no initialiser, which would clear all of `selected` */
    c.store = store;
    c.terms = terms;
    c.term_count = term_count;
    c.columns = columns;
    c.window = window;
    c.selected[0] = 0;
    c.by_lemmas = true;
    for (size_t t = 0; t < term_count; t++) c.by_lemmas &= terms[t].field == EV_LEMMA;
    ev_tally_start(&c.cells);
    size_t size = 0;
    int status = count_sentences(&c, within);
    *cells = status ? NULL : ev_tally_cells(&c.cells, &size);
    free(c.cells.slots);
    return status ? status : *cells ? (int64_t)size : EV_STORE_NO_MEMORY;
}
