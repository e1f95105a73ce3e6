/* Queries on a PropStore's mapped arrays.
 *
 * Every token is the dependent of one arc. Arcs are numbered by label, then by token, so the arcs
 * of one label are adjacent in any posting list, and their sentences ascend. A relation is
 * 2 * label towards dependents, and 2 * label + 1 towards the head.
 * The arrays' contents are not trusted: whatever is used as an index is checked first. */
#pragma once

#include "cells.h"
#include "postings.h"

enum { EV_FORM, EV_LEMMA, EV_POS, EV_SUPERSENSE, EV_FIELDS };
enum { EV_STORE_DAMAGED = -1, EV_STORE_NO_MEMORY = -2 };

/* Selects the tokens whose field has this value. */
typedef struct {
    uint32_t field, value;
} ev_term;

/* An inverted index: value v has the arcs arcs.ids[starts[v]..starts[v+1]). */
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

/* Find the arcs of one label that have a token of `term` as their head, or as their dependent.
 * Returns 0 or EV_STORE_DAMAGED. */
int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, uint32_t label, ev_set *arcs);

/* Write, ascending, the sentences of the arcs that are in both sets, which are of one label. `out`
 * has room for the smaller set. Returns how many, or EV_STORE_DAMAGED. */
int64_t ev_store_join(const ev_store *store, ev_set a, ev_set b, uint32_t *out);

typedef struct {
    ev_set sentences;
    const ev_term *terms;
    size_t term_count;
    int64_t pos;     /* unless negative, only tokens with this part of speech are selected */
    uint32_t field;  /* of the neighbour, which gives the column */
    uint32_t window; /* unless 0, the neighbours are the tokens up to this far away, all in row 0 */
    bool count_arcs; /* rather than sentences */
} ev_query;

/* Count, within the query's sentences, each relation (row) and neighbour (column) of the tokens
 * that any of its terms selects. Returns 0 or an error. */
int ev_store_count(const ev_store *store, ev_query query, ev_cells *cells);
