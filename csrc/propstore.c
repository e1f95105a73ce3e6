#include "propstore.h"

#include <string.h>

int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, uint32_t label, ev_set *arcs) {
    const ev_postings *postings = &(as_head ? store->by_head : store->by_dependent)[term.field];
    *arcs = (ev_set){postings->arcs.ids, 0};
    if (label >= store->labels) return EV_STORE_DAMAGED;
    if (term.value >= store->values[term.field]) return 0;
    size_t first = postings->starts[term.value], last = postings->starts[term.value + 1];
    if (first > last || last > postings->arcs.size) return EV_STORE_DAMAGED;
    ev_set all = {postings->arcs.ids + first, last - first};
    size_t range[2];
    ev_lower_bounds(all, store->label_starts + label, 2, range);
    if (range[0] > range[1]) return EV_STORE_DAMAGED;
    *arcs = (ev_set){all.ids + range[0], range[1] - range[0]};
    return 0;
}

int64_t ev_store_join(const ev_store *store, ev_set a, ev_set b, uint32_t *out) {
    size_t common = ev_intersect(a, b, out, false);
    int64_t found = 0;
    for (size_t i = 0; i < common; i++) {
        uint32_t arc = out[i];
        if (arc >= store->tokens || store->arc_sentence[arc] >= store->sentences)
            return EV_STORE_DAMAGED;
        uint32_t sentence = store->arc_sentence[arc];
        __builtin_prefetch(store->offsets + sentence);
        if (!found || out[found - 1] != sentence) out[found++] = sentence;
    }
    return found;
}

static inline uint32_t value_of(const ev_store *store, uint32_t field, size_t token) {
    if (field == EV_LEMMA) return store->lemma[token];
    if (field == EV_SUPERSENSE) return store->supersense[token];
    if (field == EV_POS) return store->pos[token];
    uint32_t spelling = store->spelling[token];
    return spelling < store->spellings ? store->spelling_form[spelling] : UINT32_MAX;
}

typedef struct {
    const ev_store *store;
    ev_query query;
    ev_cells *cells;
    uint32_t sentence, arcs;   /* the current sentence, and how many arcs came before */
    size_t first, length;      /* the sentence's tokens */
    bool selected[UINT16_MAX]; /* whether a term selects each of them */
} scan;

static int add(scan *s, uint32_t relation, size_t neighbour) {
    uint32_t column = value_of(s->store, s->query.field, s->first + neighbour);
    if (column >= s->store->values[s->query.field])
        return s->query.field == EV_SUPERSENSE ? 0 : EV_STORE_DAMAGED;
    uint32_t source = s->query.count_arcs ? s->arcs++ : s->sentence;
    return ev_cells_add(s->cells, relation, column, source) ? 0 : EV_STORE_NO_MEMORY;
}

static int scan_arcs(scan *s) {
    int status = 0;
    for (size_t i = 0; i < s->length && !status; i++) {
        uint32_t head = s->store->head[s->first + i], label = s->store->label[s->first + i];
        if (head > s->length || label >= s->store->labels) return EV_STORE_DAMAGED;
        if (head && s->selected[head - 1]) status = add(s, 2 * label, i);
        if (head && s->selected[i] && !status) status = add(s, 2 * label + 1, head - 1);
    }
    return status;
}

static int scan_window(scan *s, size_t window) {
    int status = 0;
    for (size_t i = 0; i < s->length; i++) {
        if (!s->selected[i]) continue;
        for (size_t j = i > window ? i - window : 0; j < s->length && j <= i + window; j++)
            if (j != i && !status) status = add(s, 0, j);
    }
    return status;
}

static int scan_sentences(scan *s) {
    const ev_query query = s->query;
    const ev_store store = *s->store; /* a copy, so that the loop over tokens can be vectorised */
    int status = 0;
    for (size_t k = 0, ahead = 0; k < query.sentences.size && !status; k++) {
        /* The sentences lie far apart, so waiting for memory would take most of the time. */
        for (; ahead < query.sentences.size && ahead < k + 8; ahead++) {
            uint32_t sentence = query.sentences.ids[ahead];
            if (sentence >= store.sentences) return EV_STORE_DAMAGED;
            size_t first = store.offsets[sentence];
            for (size_t i = first; i < first + 48 && i < store.tokens; i += 16) {
                __builtin_prefetch(store.lemma + i);
                __builtin_prefetch(store.label + i);
                __builtin_prefetch(store.head + i);
            }
        }
        s->sentence = query.sentences.ids[k];
        size_t first = store.offsets[s->sentence], last = store.offsets[s->sentence + 1];
        if (last > store.tokens || last - first > UINT16_MAX) return EV_STORE_DAMAGED;
        s->first = first;
        s->length = last - first;
        memset(s->selected, 0, s->length);
        for (size_t t = 0; t < query.term_count; t++) {
            ev_term term = query.terms[t];
            for (size_t i = first; i < last; i++)
                s->selected[i - first] |= value_of(&store, term.field, i) == term.value;
        }
        for (size_t i = first; i < last && query.pos >= 0; i++)
            s->selected[i - first] &= store.pos[i] == query.pos;
        status = query.window ? scan_window(s, query.window) : scan_arcs(s);
    }
    return status;
}

int ev_store_count(const ev_store *store, ev_query query, ev_cells *cells) {
    scan s; /* no initialiser, which would clear all of `selected` */
    s.store = store;
    s.query = query;
    s.arcs = 0;
    s.cells = cells;
    int status = scan_sentences(&s);
    ev_cells_sort(cells);
    return status;
}
