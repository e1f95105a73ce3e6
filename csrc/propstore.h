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

/* Value v has the arcs arcs.ids[starts[v]..starts[v+1]). */
typedef struct {
    const uint32_t *starts;
    ev_set arcs;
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

/* For building: write, in the order of the arcs, the value of `field` at each one's head (for a
 * root, UINT32_MAX) or dependent; or, for EV_FIELDS, its sentence. Needs only the token columns,
 * `offsets` and `spelling_form`. `next` starts as a copy of `label_starts`, and `keys` has room
 * for all tokens. Returns 0 or EV_STORE_DAMAGED. */
int ev_store_keys(const ev_store *store, ev_field field, bool of_head, uint32_t *next,
                  uint32_t *keys);

/* Find the arcs that have a token of `term` as their head or as their dependent: those of one
 * label, or all of them if `label` is negative. Returns 0 or EV_STORE_DAMAGED. */
int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, int64_t label, ev_set *arcs);

/* Find the sentences in which one arc of this label joins the two terms. Returns how many, or an
 * error. `*sentences` ascends, and is the caller's to free. */
int64_t ev_store_join(const ev_store *store, ev_term head, uint32_t label, ev_term dependent,
                      uint32_t **sentences);

/* Count, for each relation and neighbour (by the field `columns`) of the terms' tokens, the
 * sentences of `within` that have it. A row is 2 * label towards dependents, and 2 * label + 1
 * towards the head. With a `window`, the neighbours are the tokens up to that far away, all in
 * row 0. Returns how many cells, or an error. `*cells` is sorted by row, then column, and is the
 * caller's to free. */
int64_t ev_store_count(const ev_store *store, ev_set within, const ev_term *terms,
                       size_t term_count, ev_field columns, uint32_t window, ev_cell **cells);

#endif
