#include "tree.h"

#include <string.h>

bool ev_trees_valid(const int64_t *offsets, size_t sentences, const uint16_t *heads,
                    size_t tokens) {
    if (offsets[0] != 0 || offsets[sentences] != (int64_t)tokens) return false;
    for (size_t s = 0; s < sentences; s++) {
        int64_t start = offsets[s], end = offsets[s + 1];
        if (end < start || end > (int64_t)tokens || end - start > EV_MAX_SENTENCE) return false;
        for (int64_t t = start; t < end; t++)
            if (heads[t] > end - start) return false;
    }
    return true;
}

void ev_collapse(const ev_collapse_rules *rules, size_t length, const uint16_t *heads,
                 const uint32_t *labels, const uint32_t *forms, uint16_t *new_heads,
                 uint32_t *new_labels, uint32_t *markers) {
    bool has_object[EV_MAX_SENTENCE];
    memset(has_object, 0, length);
    for (size_t i = 0; i < length; i++) markers[i] = EV_NONE;
    memcpy(new_heads, heads, length * sizeof *heads);
    memcpy(new_labels, labels, length * sizeof *labels);

    for (size_t child = 0; child < length; child++) {
        uint8_t role = rules->roles[labels[child]];
        if ((role != EV_ROLE_CASE && role != EV_ROLE_OBJECT) || !heads[child]) continue;
        size_t head = heads[child] - 1u;
        uint8_t head_role = rules->roles[labels[head]];
        if (role == EV_ROLE_CASE) {
            if (head_role == EV_ROLE_NOMINAL && markers[head] == EV_NONE)
                markers[head] = forms[child];
        } else if (head_role == EV_ROLE_PREPOSITION && heads[head] && !has_object[head]) {
            has_object[head] = true;
            new_heads[child] = heads[head];
            new_labels[child] = rules->nmod_label;
            markers[child] = forms[head];
            new_heads[head] = (uint16_t)(child + 1);
            new_labels[head] = rules->case_label;
        }
    }
}
