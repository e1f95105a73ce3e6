#include "propstore.h"

#include <stdlib.h>
#include <string.h>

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

/* Cut one or two sets down to one label's arcs. The binary searches run in step, so that their
 * cache misses overlap. */
static inline int keep_label(const ev_store *store, size_t label, ev_set *sets, size_t count) {
    if (label >= store->labels) return EV_STORE_DAMAGED;
    ev_set left[4];
    for (size_t k = 0; k < 2 * count; k++) left[k] = sets[k / 2];
    for (size_t more = 1; more;) {
        more = 0;
        for (size_t k = 0; k < 2 * count; k++) {
            size_t half = left[k].size / 2;
            if (!left[k].size) continue;
            size_t below = -(size_t)(left[k].ids[half] < store->label_starts[label + k % 2]);
            left[k] = (ev_set){left[k].ids + (below & (left[k].size - half)), half};
            more |= half;
        }
    }
    for (size_t k = 0; k < count; k++) {
        if (left[2 * k].ids > left[2 * k + 1].ids) return EV_STORE_DAMAGED;
        sets[k] = (ev_set){left[2 * k].ids, (size_t)(left[2 * k + 1].ids - left[2 * k].ids)};
    }
    return 0;
}

int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, int64_t label, ev_set *arcs) {
    int status = all_arcs(store, term, as_head, arcs);
    return status || label < 0 ? status : keep_label(store, (size_t)label, arcs, 1);
}

int64_t ev_store_join(const ev_store *store, ev_term head, uint32_t label, ev_term dependent,
                      uint32_t **sentences) {
    ev_set ends[2];
    *sentences = NULL;
    if (all_arcs(store, head, true, &ends[0]) || all_arcs(store, dependent, false, &ends[1]) ||
        keep_label(store, label, ends, 2))
        return EV_STORE_DAMAGED;
    size_t room = ends[0].size < ends[1].size ? ends[0].size : ends[1].size;
    uint32_t *out = *sentences = malloc((room + 1) * sizeof *out);
    if (!out) return EV_STORE_NO_MEMORY;
    size_t arcs = ev_intersect(ends[0], ends[1], out, false), found = 0;
    for (size_t i = 0; i < arcs; i++) {
        if (out[i] >= store->tokens) return EV_STORE_DAMAGED;
        out[i] = store->arc_sentence[out[i]];
    }
    for (size_t i = 0; i < arcs; i++) {
        if (out[i] >= store->sentences) return EV_STORE_DAMAGED;
        __builtin_prefetch(store->offsets + out[i]);
        if (!found || out[found - 1] != out[i]) out[found++] = out[i];
    }
    return (int64_t)found;
}

/* An open hash table of cells, never more than half full. A count of 0 marks a free slot. */
typedef struct {
    ev_cell cell;
    uint32_t last_sentence;
} slot;

typedef struct {
    slot *slots;
    size_t used;
    int bits;
} table;

static inline slot *find(const table *t, uint32_t row, uint32_t column) {
    size_t at = (((uint64_t)row << 32 | column) * 0x9E3779B97F4A7C15u) >> (64 - t->bits);
    for (;; at = (at + 1) & (((size_t)1 << t->bits) - 1)) {
        ev_cell *cell = &t->slots[at].cell;
        if (!cell->count || (cell->row == row && cell->column == column)) return &t->slots[at];
    }
}

static bool grow(table *t) {
    table larger = {calloc((size_t)2 << t->bits, sizeof(slot)), t->used, t->bits + 1};
    if (!larger.slots) return false;
    for (slot *old = t->slots; old < t->slots + ((size_t)1 << t->bits); old++)
        if (old->cell.count) *find(&larger, old->cell.row, old->cell.column) = *old;
    free(t->slots);
    *t = larger;
    return true;
}

static inline bool add(table *t, uint32_t row, uint32_t column, uint32_t sentence) {
    slot *s = find(t, row, column);
    t->used += !s->cell.count;
    uint32_t count = s->cell.count + (!s->cell.count | (s->last_sentence != sentence));
    *s = (slot){{row, column, count}, sentence};
    return 2 * t->used <= (size_t)1 << t->bits || grow(t);
}

typedef struct {
    const ev_store *store;
    const ev_term *terms;
    size_t term_count;
    ev_field columns;
    uint32_t window;
    table cells;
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

static inline int add_neighbour(counter *c, uint32_t row, size_t token, uint32_t sentence) {
    uint32_t column = value_of(c->store, c->columns, token);
    if (column >= c->store->values[c->columns])
        return c->columns == EV_SUPERSENSE ? 0 : EV_STORE_DAMAGED;
    return add(&c->cells, row, column, sentence) ? 0 : EV_STORE_NO_MEMORY;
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
        for (size_t k = 0; k < found; k++) {
            size_t dependent = block + ends[k] / 2;
            uint32_t inverse = ends[k] & 1, label = c->store->label[first + dependent];
            if (label >= c->store->labels) return EV_STORE_DAMAGED;
            size_t neighbour = inverse ? heads[dependent] - 1u : dependent;
            int status = add_neighbour(c, 2 * label + inverse, first + neighbour, sentence);
            if (status) return status;
        }
    }
    return 0;
}

static int count_window(counter *c, uint32_t sentence, size_t first, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (!c->selected[i + 1]) continue;
        for (size_t j = i > c->window ? i - c->window : 0; j < length && j <= i + c->window; j++) {
            int status = j == i ? 0 : add_neighbour(c, 0, first + j, sentence);
            if (status) return status;
        }
    }
    return 0;
}

/* The sentences lie far apart, so waiting for memory would take most of the time. */
static inline void prefetch_sentence(const ev_store *store, uint32_t sentence) {
    if (sentence >= store->sentences || (size_t)store->offsets[sentence] + 32 >= store->tokens)
        return;
    size_t first = store->offsets[sentence];
    for (size_t i = first; i <= first + 32; i += 16) {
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
        select_tokens(c, first, last - first);
        int status = (c->window ? count_window : count_arcs)(c, sentence, first, last - first);
        if (status) return status;
    }
    return 0;
}

static inline uint64_t sort_key(ev_cell cell) { return (uint64_t)cell.row << 32 | cell.column; }

/* Sort `cells` with the help of `spare`, and return whichever holds the result. */
static ev_cell *sort_cells(ev_cell *cells, ev_cell *spare, size_t size) {
    if (size <= 48) {
        for (size_t i = 0; i < size; i++) {
            size_t rank = 0;
            for (size_t j = 0; j < size; j++) rank += sort_key(cells[j]) < sort_key(cells[i]);
            spare[rank] = cells[i];
        }
        return spare;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++) bits |= sort_key(cells[i]);
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(bits >> shift & 255)) continue;
        size_t next[257] = {0};
        for (size_t i = 0; i < size; i++) next[(sort_key(cells[i]) >> shift & 255) + 1]++;
        for (size_t digit = 0; digit < 256; digit++) next[digit + 1] += next[digit];
        for (size_t i = 0; i < size; i++)
            spare[next[sort_key(cells[i]) >> shift & 255]++] = cells[i];
        ev_cell *sorted = spare;
        spare = cells;
        cells = sorted;
    }
    return cells;
}

static int64_t sorted_cells(const table *t, ev_cell **out) {
    ev_cell *cells = malloc((t->used + 1) * sizeof *cells);
    if (!cells) return EV_STORE_NO_MEMORY;
    size_t size = 0;
    for (size_t at = 0; at < (size_t)1 << t->bits; at++) {
        cells[size] = t->slots[at].cell;
        size += cells[size].count != 0;
    }
    ev_cell *sorted = sort_cells(cells, (ev_cell *)t->slots, size);
    if (sorted != cells) memcpy(cells, sorted, size * sizeof *cells);
    *out = cells;
    return (int64_t)size;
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
    c.cells = (table){.bits = 5};
    while (c.cells.bits < 13 && (size_t)1 << c.cells.bits < 12 * within.size) c.cells.bits++;
    c.cells.slots = calloc((size_t)1 << c.cells.bits, sizeof(slot));
    *cells = NULL;
    int64_t result = c.cells.slots ? count_sentences(&c, within) : EV_STORE_NO_MEMORY;
    if (!result) result = sorted_cells(&c.cells, cells);
    free(c.cells.slots);
    return result;
}
