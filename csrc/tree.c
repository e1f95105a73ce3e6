#include "tree.h"

#include <string.h>

static bool offsets_valid(const int64_t *offsets, size_t sentences, size_t total, int64_t limit) {
    for (size_t s = 0; s < sentences; s++)
        if (offsets[s] < 0 || offsets[s + 1] < offsets[s] || offsets[s + 1] - offsets[s] > limit)
            return false;
    return offsets[0] == 0 && offsets[sentences] == (int64_t)total;
}

bool ev_graphs_valid(const ev_graphs *g, size_t tokens, size_t arcs) {
    if (!offsets_valid(g->offsets, g->sentences, tokens, EV_MAX_SENTENCE) ||
        !offsets_valid(g->arc_offsets, g->sentences, arcs, EV_MAX_ARCS))
        return false;
    bool valid = true;
    for (size_t s = 0; s < g->sentences; s++) {
        uint16_t length = (uint16_t)(g->offsets[s + 1] - g->offsets[s]);
        int64_t first = g->arc_offsets[s], last = g->arc_offsets[s + 1];
        for (int64_t a = first; a < last; a++) valid &= g->heads[a] <= length;
        if (!g->dependents) valid &= last - first == length;
        for (int64_t a = first; g->dependents && a < last; a++)
            valid &= g->dependents[a] && g->dependents[a] <= length &&
                     g->dependents[a] != g->heads[a];
    }
    return valid;
}

bool ev_collapse(const ev_collapse_rules *rules, size_t length, const uint16_t *heads,
                 const uint32_t *labels, const uint32_t *forms, uint16_t *new_heads,
                 uint32_t *new_labels, ev_interner *marked) {
    /* Tokens count from 1 here. Those with a role that looks at its head are listed first. */
    uint16_t children[EV_MAX_SENTENCE], next_fixed[EV_MAX_SENTENCE + 1];
    uint16_t first_fixed[EV_MAX_SENTENCE + 1];
    bool done[EV_MAX_SENTENCE + 1];
    uint32_t key[EV_MAX_SENTENCE + 1];
    memset(done, 0, length + 1);
    memset(first_fixed, 0, (length + 1) * sizeof *first_fixed);
    memcpy(new_heads, heads, length * sizeof *heads);
    memcpy(new_labels, labels, length * sizeof *labels);

    size_t count = 0;
    for (size_t child = length; child > 0; child--) {
        uint8_t role = rules->roles[labels[child - 1]];
        uint16_t head = heads[child - 1];
        if (role == EV_ROLE_FIXED) {
            next_fixed[child] = first_fixed[head];
            first_fixed[head] = (uint16_t)child;
        }
        children[count] = (uint16_t)child;
        count += ((role == EV_ROLE_CASE) | (role == EV_ROLE_OBJECT)) & (head != 0);
    }

    while (count--) {
        uint16_t child = children[count], head = heads[child - 1], token;
        uint8_t role = rules->roles[labels[child - 1]], head_role = rules->roles[labels[head - 1]];
        size_t size = 0;
        if (done[head]) continue;
        if (role == EV_ROLE_CASE && head_role == EV_ROLE_NOMINAL) {
            token = head;
            key[size++] = labels[head - 1];
            key[size++] = forms[child - 1];
            for (size_t f = first_fixed[child]; f; f = next_fixed[f]) key[size++] = forms[f - 1];
        } else if (role == EV_ROLE_OBJECT && head_role == EV_ROLE_PREPOSITION && heads[head - 1]) {
            token = child;
            key[size++] = rules->nmod_label;
            key[size++] = forms[head - 1];
            new_heads[child - 1] = heads[head - 1];
            new_heads[head - 1] = child;
            new_labels[head - 1] = rules->case_label;
        } else {
            continue;
        }
        done[head] = true;
        uint32_t id = ev_intern(marked, (const char *)key, size * sizeof *key);
        if (id == EV_NONE) return false;
        new_labels[token - 1] = rules->label_count + id;
    }
    return true;
}

void ev_context_keys(const ev_graphs *g, const uint32_t *words, const uint32_t *labels,
                     uint64_t *of_head, uint64_t *of_dependent) {
    for (size_t s = 0; s < g->sentences; s++) {
        const uint32_t *own = words + g->offsets[s];
        for (int64_t first = g->arc_offsets[s], a = first; a < g->arc_offsets[s + 1]; a++) {
            uint16_t head = g->heads[a];
            uint64_t label = head ? (uint64_t)labels[a] << 33 : UINT64_MAX;
            of_head[a] = label | own[g->dependents ? g->dependents[a] - 1 : a - first];
            of_dependent[a] = label | UINT64_C(1) << 32 | own[head - (head != 0)];
        }
    }
}
