/* Collapses prepositions, so that every parser's trees give the same kind of context, and makes the
 * contexts' keys. */
#pragma once

#include "reader.h"

/* What a label means for collapsing. */
typedef enum {
    EV_ROLE_OTHER,
    EV_ROLE_NOMINAL, /* takes its first case child, with that child's fixed children, as a marker */
    EV_ROLE_CASE,
    EV_ROLE_FIXED,
    EV_ROLE_PREPOSITION, /* changes places with its first object child, and becomes its marker */
    EV_ROLE_OBJECT
} ev_role;

typedef struct {
    const uint8_t *roles; /* an ev_role for each label */
    uint32_t label_count, case_label, nmod_label;
} ev_collapse_rules;

/* Sentence s has the tokens from offsets[s] and the arcs from arc_offsets[s], up to the next's.
 * An arc's ends count from 1 within the sentence, and a head of 0 means that there is no arc.
 * In trees, arc i leads to token i: arc_offsets is offsets, and dependents is NULL. */
typedef struct {
    size_t sentences;
    const int64_t *offsets, *arc_offsets;
    const uint16_t *heads, *dependents;
} ev_graphs;

/* Whether the offsets cut that many tokens and arcs into sentences within the limits, and each
 * arc's ends are in its sentence. Where there are `dependents`, the two ends must differ. */
bool ev_graphs_valid(const ev_graphs *graphs, size_t tokens, size_t arcs);

/* Collapses one valid tree. Every decision is made on `heads` and `labels`, the tree as read.
 * A label that gets a marker becomes label_count plus the id, in `marked`, of an array of uint32_t:
 * the label, then the marker's forms. Returns false if memory runs out. */
bool ev_collapse(const ev_collapse_rules *rules, size_t length, const uint16_t *heads,
                 const uint32_t *labels, const uint32_t *forms, uint16_t *new_heads,
                 uint32_t *new_labels, ev_interner *marked);

/* A context's key is label << 33 | inverse << 32 | word. For each arc of valid graphs, writes the
 * key that its head gets and the inverse one that its dependent gets; UINT64_MAX if it is no arc. */
void ev_context_keys(const ev_graphs *graphs, const uint32_t *words, const uint32_t *labels,
                     uint64_t *of_head, uint64_t *of_dependent);
