/* Collapses prepositions, so that every parser's trees give the same kind of context. */
#ifndef EV_TREE_H
#define EV_TREE_H

#include "reader.h"

/* What a label means for collapsing. */
typedef enum {
    EV_ROLE_OTHER,
    EV_ROLE_NOMINAL,     /* takes the word of its first case child into its label */
    EV_ROLE_CASE,
    EV_ROLE_PREPOSITION, /* changes places with its first object child */
    EV_ROLE_OBJECT
} ev_role;

typedef struct {
    const uint8_t *roles; /* an ev_role for each label */
    uint32_t case_label, nmod_label;
} ev_collapse_rules;

/* Whether `offsets` cut `tokens` tokens into sentences within the limit, with heads in range. */
bool ev_trees_valid(const int64_t *offsets, size_t sentences, const uint16_t *heads, size_t tokens);

/* Collapses one valid sentence. Every decision is made on `heads` and `labels`, the tree as read.
 * markers[i] becomes the form of the preposition that joins i's label, or EV_NONE. */
void ev_collapse(const ev_collapse_rules *rules, size_t length, const uint16_t *heads,
                 const uint32_t *labels, const uint32_t *forms, uint16_t *new_heads,
                 uint32_t *new_labels, uint32_t *markers);

#endif
