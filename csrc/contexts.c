#include "contexts.h"

#include "random.h"

typedef struct {
    const ev_symbols *corpus;
    uint64_t seed;
    ev_scratch *scratch;
    ev_sink *sink;
    void *state;
} job;

/* Two 32-bit draws for a token's word (0) or for its arc (1). */
static inline uint64_t draws_at(const job *j, int64_t token, int which) {
    return ev_random_at(j->seed, 2 * (uint64_t)token + (uint64_t)which);
}

/* Branch-free, as the outcome is a coin toss. */
static inline uint32_t sampled(const job *j, uint32_t symbol, uint32_t rare, uint64_t draw) {
    uint32_t common = -(uint32_t)(symbol < rare);
    return symbol | (common & -(uint32_t)((uint32_t)draw > j->corpus->keep[symbol & common]));
}

static inline uint32_t sampled_context(const job *j, uint32_t symbol, uint64_t draw) {
    return sampled(j, symbol, j->corpus->rare_contexts, draw);
}

static inline uint32_t sampled_word(const job *j, int64_t token) {
    return sampled(j, j->corpus->words[token], j->corpus->rare_words, draws_at(j, token, 0));
}

static inline size_t add(ev_context *contexts, size_t count, uint32_t symbol, uint32_t times) {
    contexts[count] = (ev_context){symbol, times};
    return count + (symbol != EV_NONE);
}

static inline bool emit(const job *j, uint32_t target, const ev_context *contexts, size_t count) {
    return !count || j->sink(j->state, target, contexts, count);
}

/* The targets are tokens [start, end) of the sentence [first, last). */
static bool window_pairs(const job *j, int64_t first, int64_t start, int64_t end, int64_t last) {
    uint32_t *words = j->scratch->line.words, *draws = j->scratch->line.draws;
    size_t window = j->corpus->window, left = window, right = window;
    for (int64_t t = start - 1; t >= first && left > 0; t--)
        left -= (words[left - 1] = sampled_word(j, t)) != EV_NONE;
    for (int64_t t = start; t < end; t++) {
        draws[right] = (uint32_t)(draws_at(j, t, 0) >> 32);
        words[right] = sampled_word(j, t);
        right += words[right] != EV_NONE;
    }
    size_t targets_end = right;
    for (int64_t t = end; t < last && right < targets_end + window; t++) {
        words[right] = sampled_word(j, t);
        right += words[right] != EV_NONE;
    }

    ev_context *contexts = j->scratch->contexts;
    for (size_t at = window; at < targets_end; at++) {
        size_t reach = j->corpus->full_window ? window : 1 + ev_below(draws[at], (uint32_t)window);
        size_t from = at - reach < left ? left : at - reach;
        size_t count = (at + reach < right ? at + reach : right - 1) - from;
        for (size_t i = 0; i < count; i++)
            contexts[i] = (ev_context){words[from + i + (from + i >= at)], 1};
        if (!emit(j, words[at], contexts, count)) return false;
    }
    return true;
}

/* A node's list has its heads, then its dependents, each in the order of the arcs. */
static void sample_graph(const job *j, size_t sentence, size_t length) {
    const ev_symbols *c = j->corpus;
    ev_scratch *s = j->scratch;
    for (size_t node = 1; node <= length; node++) {
        s->graph.words[node] = sampled_word(j, c->offsets[sentence] + (int64_t)node - 1);
        s->graph.first_edge[node] = 0;
    }
    int64_t first = (c->dependents ? c->arc_offsets : c->offsets)[sentence];
    size_t arcs = c->dependents ? (size_t)(c->arc_offsets[sentence + 1] - first) : length;
    s->graph.first_edge[0] = 0; /* takes the edges that are no arcs, to spare a branch */
    for (size_t arc = arcs; arc > 0; arc--) {
        int64_t at = first + (int64_t)arc - 1;
        uint64_t draws = draws_at(j, at, 1);
        uint16_t head = c->heads[at], dependent = c->dependents ? c->dependents[at] : (uint16_t)arc;
        s->graph.edges[2 * arc] = (ev_graph_edge){sampled_context(j, c->of_head[at], draws),
                                                  dependent, s->graph.first_edge[head]};
        s->graph.first_edge[head] = (uint16_t)(2 * arc);
        s->graph.edges[2 * arc + 1] =
            (ev_graph_edge){sampled_context(j, c->of_dependent[at], draws >> 32), head, 0};
    }
    for (size_t arc = arcs; arc > 0; arc--) {
        ev_graph_edge *up = &s->graph.edges[2 * arc + 1];
        uint16_t dependent = up->neighbour ? up[-1].neighbour : 0;
        up->next = s->graph.first_edge[dependent];
        s->graph.first_edge[dependent] = (uint16_t)(2 * arc + 1);
    }
}

#define FOR_EDGES(edge, node) \
    for (size_t edge = s->graph.first_edge[node]; edge; edge = s->graph.edges[edge].next)

static inline size_t add_own_contexts(ev_scratch *s, size_t count, size_t node) {
    FOR_EDGES(edge, node) count = add(s->contexts, count, s->graph.edges[edge].context, 1);
    return count;
}

static bool arc_pairs(const job *j, size_t node) {
    ev_scratch *s = j->scratch;
    uint32_t word = s->graph.words[node];
    return word == EV_NONE || emit(j, word, s->contexts, add_own_contexts(s, 0, node));
}

/* The word meets its contexts, which fill the scratch from 1 to `bag`, and the words near it.
 * A neighbour shares two bags with the node, its own and the node's; a word two arcs away, one. */
static inline bool word_pairs(const job *j, size_t node, size_t bag) {
    ev_scratch *s = j->scratch;
    uint32_t word = s->graph.words[node];
    size_t from = 1, count = bag;
    FOR_EDGES(edge, node) {
        if (count > 2 * EV_MAX_ARCS) { /* only where many arcs join the same two tokens */
            if (!emit(j, word, s->contexts + from, count - from)) return false;
            from = count = bag;
        }
        size_t neighbour = s->graph.edges[edge].neighbour;
        count = add(s->contexts, count, s->graph.words[neighbour], 2);
        FOR_EDGES(onward, neighbour) {
            uint32_t other = s->graph.words[s->graph.edges[onward].neighbour];
            count = add(s->contexts, count, other | -(uint32_t)(onward == (edge ^ 1)), 1);
        }
    }
    return emit(j, word, s->contexts + from, count - from);
}

static bool bag_pairs(const job *j, size_t node) {
    ev_scratch *s = j->scratch;
    size_t has_word = add(s->contexts, 0, s->graph.words[node], 1);
    size_t bag = add_own_contexts(s, has_word, node);
    if (has_word && !word_pairs(j, node, bag)) return false;
    /* Each context in turn goes to the front, and meets the rest of the bag. */
    for (size_t i = has_word; i < bag; i++) {
        ev_context target = s->contexts[i];
        s->contexts[i] = s->contexts[0];
        s->contexts[0] = target;
        if (!emit(j, target.symbol, s->contexts + 1, bag - 1)) return false;
    }
    return true;
}

static bool graph_pairs(const job *j, size_t sentence, size_t length) {
    sample_graph(j, sentence, length);
    bool arcs = j->corpus->generator == EV_ARCS;
    for (size_t node = 1; node <= length; node++)
        if (!(arcs ? arc_pairs(j, node) : bag_pairs(j, node))) return false;
    return true;
}

/* Lines that follow each other with the same target make one step. */
static bool listed_pairs(const job *j, int64_t start, int64_t end) {
    ev_context *contexts = j->scratch->contexts;
    uint32_t target = EV_NONE;
    size_t count = 0;
    for (int64_t t = start + start % 2; t < end; t += 2) {
        uint32_t word = sampled_word(j, t);
        if (word == EV_NONE) continue;
        if (word != target || count == EV_MAX_SENTENCE) {
            if (!emit(j, target, contexts, count)) return false;
            target = word;
            count = 0;
        }
        uint32_t context = sampled_context(j, j->corpus->words[t + 1], draws_at(j, t + 1, 0));
        count = add(contexts, count, context, 1);
    }
    return emit(j, target, contexts, count);
}

static size_t sentence_of(const ev_symbols *corpus, int64_t token) {
    size_t low = 0, high = corpus->sentences;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(corpus->offsets[middle] <= token ? &low : &high) = middle;
    }
    return low;
}

bool ev_generate(const ev_symbols *corpus, int64_t start, int64_t end, uint64_t seed,
                 ev_scratch *scratch, ev_sink *sink, void *state) {
    const job j = {corpus, seed, scratch, sink, state};
    if (corpus->generator == EV_LISTED) return listed_pairs(&j, start, end);
    for (size_t s = sentence_of(corpus, start); s < corpus->sentences; s++) {
        int64_t first = corpus->offsets[s], last = corpus->offsets[s + 1];
        if (first >= end) break;
        bool go_on = corpus->generator == EV_WINDOW
                         ? window_pairs(&j, first, first > start ? first : start,
                                        last < end ? last : end, last)
                         : first < start || graph_pairs(&j, s, (size_t)(last - first));
        if (!go_on) return false;
    }
    return true;
}
