/* From token columns to targets and their contexts: the only place where the models differ. */
#ifndef EV_CONTEXTS_H
#define EV_CONTEXTS_H

#include "reader.h"

enum { EV_MAX_WINDOW = 1000, EV_MAX_JOB = 1 << 16 };

/* extvec/specs.py says which one a model uses. */
typedef enum {
    EV_WINDOW, /* a word predicts the words around it */
    EV_ARCS,   /* a word predicts its dependency contexts */
    EV_BAGS,   /* every pair among a word and its neighbours in the tree, or its contexts */
    EV_LISTED  /* the pairs of a file */
} ev_generator;

/* A symbol is a word or a dependency context. EV_NONE marks one below the cut-off. */
typedef struct {
    ev_generator generator;
    const int64_t *offsets; /* sentences + 1, rising from 0 */
    size_t sentences;
    const uint32_t *words; /* EV_LISTED: each sentence is a target and a context */

    /* EV_ARCS and EV_BAGS: each arc's head, and the two contexts that it gives. The trees or
     * graphs are valid; see ev_graphs in tree.h. */
    const uint16_t *heads;
    const uint32_t *of_head, *of_dependent;

    /* An occurrence stays if 32 random bits are <= keep[symbol]. Words from rare_words on, and
     * contexts from rare_contexts on, always stay: most of the table need never be fetched. */
    const uint32_t *keep;
    uint32_t rare_words, rare_contexts;

    uint32_t window;      /* 1 to EV_MAX_WINDOW */
    bool full_window;     /* otherwise it is drawn for each target */

    /* Only for graphs. With NULL, arc i leads to token i. */
    const int64_t *arc_offsets;
    const uint16_t *dependents;
} ev_symbols;

typedef struct {
    uint32_t symbol;
    uint32_t times;
} ev_context;

/* Gets each target occurrence with its contexts, at least one. Returns false to stop. */
typedef bool ev_sink(void *state, uint32_t target, const ev_context *contexts, size_t count);

typedef struct {
    uint32_t context;
    uint16_t neighbour, next;
} ev_graph_edge;

/* Working memory for one thread. */
typedef struct {
    ev_context contexts[4 * EV_MAX_ARCS];
    union {
        struct {
            uint32_t words[EV_MAX_JOB + 2 * EV_MAX_WINDOW], draws[EV_MAX_JOB + 2 * EV_MAX_WINDOW];
        } line;
        /* Adjacency lists. Arc a, from 1, is edge 2a seen from its head, and edge 2a + 1 from its
         * dependent. Nodes count from 1 too, and 0 ends a list. */
        struct {
            uint32_t words[EV_MAX_SENTENCE + 1];
            uint16_t first_edge[EV_MAX_SENTENCE + 1];
            ev_graph_edge edges[2 * EV_MAX_ARCS + 2];
        } graph;
    };
} ev_scratch;

/* Sends the targets of tokens [start, end), at most EV_MAX_JOB, to the sink; a tree goes whole with
 * its first token. Subsampling depends only on the seed and the token's position, so any way of
 * cutting the corpus into ranges gives the same pairs. Returns false if the sink did. */
bool ev_generate(const ev_symbols *corpus, int64_t start, int64_t end, uint64_t seed,
                 ev_scratch *scratch, ev_sink *sink, void *state);

#endif
