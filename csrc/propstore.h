/* Queries on a PropStore's mapped arrays.
 *
 * Every token is the dependent of one arc. Arcs are numbered by label, then by token, so the arcs
 * of one label are a run within any ascending set of arcs, and their sentences ascend.
 * The arrays' contents are not trusted: whatever is used as an index is checked first. */
#ifndef EV_PROPSTORE_H
#define EV_PROPSTORE_H

#include "cells.h"
#include "postings.h"

typedef enum { EV_FORM, EV_LEMMA, EV_POS, EV_SUPERSENSE, EV_FIELDS } ev_field;
enum { EV_STORE_DAMAGED = -1, EV_STORE_NO_MEMORY = -2 };

/* Selects the tokens whose field has this value. */
typedef struct {
    ev_field field;
    uint32_t value;
} ev_term;

/* One value's arcs of one label: `size` of them from `first`. A size of 0 marks a free place. */
typedef struct {
    uint32_t value, label, first, size;
} ev_run;

enum { EV_BUCKET_RUNS = 4 }; /* a cache line */
typedef struct {
    ev_run runs[EV_BUCKET_RUNS];
} ev_bucket;

/* Value v has the arcs arcs.ids[starts[v]..starts[v+1]). The buckets are a hash table that saves
 * searching those for a label. Each keeps its longest runs, and there may be no buckets at all:
 * a run that is not listed is searched for. */
typedef struct {
    const uint32_t *starts;
    ev_set arcs;
    const ev_bucket *buckets;
    size_t bucket_count;
    const uint8_t *partners; /* NULL, or beside each arc the low byte of its other end's lemma */
} ev_postings;

typedef struct {
    size_t tokens, sentences, spellings, labels;
    uint32_t values[EV_FIELDS];    /* how many values each field has */
    const uint32_t *offsets;       /* sentences + 1: the first token of each */
    const uint32_t *spelling_form; /* spellings: the form of each */
    const uint32_t *label_starts;  /* labels + 1: the first arc of each */
    const uint32_t *arc_sentence;  /* tokens */
    /* The rest of the columns are by token. A head is 1-based in the sentence, 0 for a root. */
    const uint32_t *spelling, *lemma, *label;
    const uint16_t *head, *pos;
    const uint8_t *supersense; /* values[EV_SUPERSENSE] or more: none */
    ev_postings by_dependent[EV_FIELDS], by_head[EV_FIELDS];
} ev_store;

static inline uint32_t ev_store_value(const ev_store *store, ev_field field, size_t token) {
    if (field == EV_LEMMA) return store->lemma[token];
    if (field == EV_SUPERSENSE) return store->supersense[token];
    if (field == EV_POS) return store->pos[token];
    uint32_t spelling = store->spelling[token];
    return spelling < store->spellings ? store->spelling_form[spelling] : UINT32_MAX;
}

/* For building: write, in the order of the arcs, the value of `field` at each one's head (for a
 * root, UINT32_MAX) or dependent; or, for EV_FIELDS, its sentence. Needs only the token columns,
 * `offsets` and `spelling_form`. `next` starts as a copy of `label_starts`, and `keys` has room
 * for all tokens. Returns 0 or EV_STORE_DAMAGED. */
int ev_store_keys(const ev_store *store, ev_field field, bool of_head, uint32_t *next,
                  uint32_t *keys);

/* For building: list the runs of these postings, which are trusted, in one or more buckets of
 * zeros. Needs only `labels` and `label_starts`. */
void ev_store_runs(const ev_store *store, const uint32_t *starts, uint32_t values,
                   const uint32_t *arcs, ev_bucket *buckets, size_t bucket_count);

/* Find the arcs that have a token of `term` as their head or as their dependent: those of one
 * label, or all of them if `label` is negative. Returns 0 or EV_STORE_DAMAGED. */
int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, int64_t label, ev_set *arcs);

/* Start to fetch from memory what `ev_store_arcs` will read for the two ends of an edge. */
void ev_store_prefetch(const ev_store *store, ev_term head, uint32_t label, ev_term dependent);

/* Write, ascending, the sentences in which one arc joins a head to a dependent. `arcs` are what
 * `ev_store_arcs` found for these two `terms` and one label. `sentences` has room for twice the
 * smaller set. Returns how many, or EV_STORE_DAMAGED. */
int64_t ev_store_join(const ev_store *store, const ev_term terms[2], const ev_set arcs[2],
                      uint32_t *sentences);

/* Count, for each relation and neighbour (by the field `columns`) of the terms' tokens, the
 * sentences of `within` that have it. A row is 2 * label towards dependents, and 2 * label + 1
 * towards the head. With a `window`, the neighbours are the tokens up to that far away, all in
 * row 0. Returns how many cells, or an error. `*cells` is sorted by row, then column, and is the
 * caller's to free. */
int64_t ev_store_count(const ev_store *store, ev_set within, const ev_term *terms,
                       size_t term_count, ev_field columns, uint32_t window, ev_cell **cells);

#endif
