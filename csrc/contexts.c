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

static void sample_tree(const job *j, int64_t first, size_t length) {
    const ev_symbols *c = j->corpus;
    ev_scratch *s = j->scratch;
    for (size_t node = 0; node <= length; node++) s->tree.first_child[node] = 0;
    s->tree.words[0] = EV_NONE;
    s->tree.heads[0] = 0;
    for (size_t node = length; node > 0; node--) {
        int64_t t = first + (int64_t)node - 1;
        uint64_t draws = draws_at(j, t, 1);
        s->tree.words[node] = sampled_word(j, t);
        s->tree.of_head[node] = sampled_context(j, c->of_head[t], draws);
        s->tree.of_dependent[node] = sampled_context(j, c->of_dependent[t], draws >> 32);
        uint16_t head = s->tree.heads[node] = c->heads[t];
        s->tree.next_sibling[node] = s->tree.first_child[head];
        s->tree.first_child[head] = (uint16_t)node;
    }
    s->tree.first_child[0] = 0; /* several roots are not siblings */
}

#define FOR_CHILDREN(child, node) \
    for (size_t child = s->tree.first_child[node]; child; child = s->tree.next_sibling[child])

static inline size_t add_own_contexts(ev_scratch *s, size_t count, size_t node) {
    count = add(s->contexts, count, s->tree.of_dependent[node], 1);
    FOR_CHILDREN(child, node) count = add(s->contexts, count, s->tree.of_head[child], 1);
    return count;
}

/* A neighbour shares two bags with the node, its own and the node's; a word two arcs away, one. */
static inline size_t add_nearby_words(ev_scratch *s, size_t count, size_t node) {
    size_t head = s->tree.heads[node];
    count = add(s->contexts, count, s->tree.words[head], 2);
    count = add(s->contexts, count, s->tree.words[s->tree.heads[head]], 1);
    FOR_CHILDREN(sibling, head)
        count = add(s->contexts, count, sibling == node ? EV_NONE : s->tree.words[sibling], 1);
    FOR_CHILDREN(child, node) {
        count = add(s->contexts, count, s->tree.words[child], 2);
        FOR_CHILDREN(grandchild, child)
            count = add(s->contexts, count, s->tree.words[grandchild], 1);
    }
    return count;
}

static bool arc_pairs(const job *j, size_t node) {
    ev_scratch *s = j->scratch;
    uint32_t word = s->tree.words[node];
    return word == EV_NONE || emit(j, word, s->contexts, add_own_contexts(s, 0, node));
}

static bool bag_pairs(const job *j, size_t node) {
    ev_scratch *s = j->scratch;
    uint32_t word = s->tree.words[node];
    size_t has_word = add(s->contexts, 0, word, 1), bag = add_own_contexts(s, has_word, node);
    if (has_word && !emit(j, word, s->contexts + 1, add_nearby_words(s, bag, node) - 1))
        return false;
    /* Each context in turn goes to the front, and meets the rest of the bag. */
    for (size_t i = has_word; i < bag; i++) {
        ev_context target = s->contexts[i];
        s->contexts[i] = s->contexts[0];
        s->contexts[0] = target;
        if (!emit(j, target.symbol, s->contexts + 1, bag - 1)) return false;
    }
    return true;
}

static bool tree_pairs(const job *j, int64_t first, size_t length) {
    sample_tree(j, first, length);
    for (size_t node = 1; node <= length; node++)
        if (!(j->corpus->generator == EV_ARCS ? arc_pairs(j, node) : bag_pairs(j, node))) return false;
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
                         : first < start || tree_pairs(&j, first, (size_t)(last - first));
        if (!go_on) return false;
    }
    return true;
}
