#include "propstore.h"

#include <stdlib.h>
#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

/* A search divides its range this many ways, and a join stops it this near the bound. */
enum { WAYS = 4, SLACK = 64 };

static inline uint32_t value_of(const ev_store *store, ev_field field, size_t token) {
    if (field == EV_LEMMA) return store->lemma[token];
    if (field == EV_SUPERSENSE) return store->supersense[token];
    if (field == EV_POS) return store->pos[token];
    uint32_t spelling = store->spelling[token];
    return spelling < store->spellings ? store->spelling_form[spelling] : UINT32_MAX;
}

int ev_store_keys(const ev_store *store, ev_field field, bool of_head, uint32_t *next,
                  uint32_t *keys) {
    const ev_store s = *store; /* a copy, which the compiler knows that `keys` cannot overwrite */
    for (size_t sentence = 0; sentence < s.sentences; sentence++) {
        size_t first = s.offsets[sentence], last = s.offsets[sentence + 1];
        if (last > s.tokens) return EV_STORE_DAMAGED;
        for (size_t token = first; token < last; token++) {
            uint32_t label = s.label[token], head = s.head[token];
            if (label >= s.labels || next[label] >= s.tokens || head > last - first)
                return EV_STORE_DAMAGED;
            size_t end = of_head && head ? first + head - 1 : token;
            uint32_t key = field == EV_FIELDS ? (uint32_t)sentence : value_of(&s, field, end);
            keys[next[label]++] = of_head && !head ? UINT32_MAX : key;
        }
    }
    return 0;
}

static int all_arcs(const ev_store *store, ev_term term, bool as_head, ev_set *arcs) {
    const ev_postings *postings = &(as_head ? store->by_head : store->by_dependent)[term.field];
    *arcs = (ev_set){postings->arcs.ids, 0};
    if (term.value >= store->values[term.field]) return 0;
    size_t first = postings->starts[term.value], last = postings->starts[term.value + 1];
    if (first > last || last > postings->arcs.size) return EV_STORE_DAMAGED;
    *arcs = (ev_set){postings->arcs.ids + first, last - first};
    return 0;
}

/* Cut one or two sets down to one label's arcs, and up to `slack` others at each end. The searches
 * run in step, and each tries several places at once, so that their cache misses overlap. */
static inline int keep_label(const ev_store *store, size_t label, ev_set *sets, size_t count,
                             size_t slack) {
    if (label >= store->labels) return EV_STORE_DAMAGED;
    uint32_t bounds[2] = {store->label_starts[label], store->label_starts[label + 1]};
    size_t at[2][2] = {{0}}, width[2] = {sets[0].size, sets[count - 1].size};
    /* Each bound lies in at..at + width. */
    while (width[0] > slack || width[count - 1] > slack)
        for (size_t k = 0; k < count; k++) {
            if (width[k] <= slack) continue;
            size_t step = (width[k] + 1) / WAYS, tries = step ? WAYS - 1 : width[k];
            step += !step;
            for (size_t end = 0; end < 2; end++) {
                const uint32_t *ids = sets[k].ids + at[k][end];
                size_t below = 0;
                for (size_t i = 1; i <= tries; i++) below += ids[i * step - 1] < bounds[end];
                at[k][end] += below * step;
            }
            width[k] -= tries * step;
        }
    for (size_t k = 0; k < count; k++) {
        if (at[k][0] > at[k][1]) return EV_STORE_DAMAGED;
        sets[k] = (ev_set){sets[k].ids + at[k][0], at[k][1] + width[k] - at[k][0]};
    }
    return 0;
}

int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, int64_t label, ev_set *arcs) {
    int status = all_arcs(store, term, as_head, arcs);
    return status || label < 0 ? status : keep_label(store, (size_t)label, arcs, 1, 0);
}

int64_t ev_store_join(const ev_store *store, ev_term head, uint32_t label, ev_term dependent,
                      uint32_t **sentences) {
    ev_set ends[2];
    *sentences = NULL;
    if (all_arcs(store, head, true, &ends[0]) || all_arcs(store, dependent, false, &ends[1]) ||
        keep_label(store, label, ends, 2, SLACK))
        return EV_STORE_DAMAGED;
    size_t room = ends[0].size < ends[1].size ? ends[0].size : ends[1].size;
    uint32_t *out = *sentences = malloc((room + 1) * sizeof *out);
    if (!out) return EV_STORE_NO_MEMORY;
    size_t common = ev_intersect(ends[0], ends[1], out, false), arcs = 0, found = 0;
    for (size_t i = 0; i < common; i++) {
        if (out[i] >= store->tokens) return EV_STORE_DAMAGED;
        if (out[i] >= store->label_starts[label] && out[i] < store->label_starts[label + 1])
            out[arcs++] = store->arc_sentence[out[i]];
    }
    for (size_t i = 0; i < arcs; i++) {
        if (out[i] >= store->sentences) return EV_STORE_DAMAGED;
        __builtin_prefetch(store->offsets + out[i]);
        if (!found || out[found - 1] != out[i]) out[found++] = out[i];
    }
    return (int64_t)found;
}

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
                selected[i] |= value_of(c->store, term.field, first + i) == term.value;
    }
}

/* Needs room in the tally. */
static inline int add_neighbour(counter *c, uint32_t row, size_t token, uint32_t sentence,
                                bool wanted) {
    uint32_t column = value_of(c->store, c->columns, token);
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
