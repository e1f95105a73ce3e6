#include "propstore.h"

#include <string.h>

#include "random.h"

int ev_store_keys(const ev_store *store, ev_field field, bool of_head, uint32_t *next,
                  uint32_t *keys) {
    const ev_store s = *store; /* a copy, which the compiler knows that `keys` cannot overwrite */
    for (size_t sentence = 0; sentence < s.sentences; sentence++) {
        size_t first = s.offsets[sentence], last = s.offsets[sentence + 1];
        if (last > s.tokens) return EV_STORE_DAMAGED;
        for (size_t token = first; token < last; token++) {
            uint32_t label = s.label[token], head = s.head[token];
            if (label >= s.labels || next[label] >= s.tokens || head > last - first)
                return EV_STORE_DAMAGED;
            size_t end = of_head && head ? first + head - 1 : token;
            uint32_t key = field == EV_FIELDS ? (uint32_t)sentence : ev_store_value(&s, field, end);
            keys[next[label]++] = of_head && !head ? UINT32_MAX : key;
        }
    }
    return 0;
}

/* Part of the stored format. */
static inline size_t bucket_of(uint32_t value, uint32_t label, size_t buckets) {
    return ev_below((uint32_t)ev_mix((uint64_t)value << 32 | label), (uint32_t)buckets);
}

static uint32_t label_of(const ev_store *store, uint32_t arc) {
    size_t label = 0;
    for (size_t width = store->labels; width > 1; width -= width / 2)
        label += store->label_starts[label + width / 2] <= arc ? width / 2 : 0;
    return (uint32_t)label;
}

void ev_store_runs(const ev_store *store, const uint32_t *starts, uint32_t values,
                   const uint32_t *arcs, ev_bucket *buckets, size_t bucket_count) {
    for (uint32_t value = 0; value < values; value++)
        for (uint32_t at = starts[value], end = starts[value + 1]; at < end;) {
            ev_run run = {value, label_of(store, arcs[at]), at, 0};
            while (++at < end && arcs[at] < store->label_starts[run.label + 1]) continue;
            run.size = at - run.first;
            ev_run *runs = buckets[bucket_of(value, run.label, bucket_count)].runs, *least = runs;
            for (size_t k = 1; k < EV_BUCKET_RUNS; k++)
                if (runs[k].size < least->size) least = runs + k;
            if (least->size < run.size) *least = run;
        }
}

static const ev_run *listed_run(const ev_postings *postings, uint32_t value, uint32_t label) {
    if (!postings->bucket_count) return NULL;
    const ev_run *runs = postings->buckets[bucket_of(value, label, postings->bucket_count)].runs;
    unsigned hits = 0;
    for (size_t k = 0; k < EV_BUCKET_RUNS; k++)
        hits |= (unsigned)!((runs[k].value ^ value) | (runs[k].label ^ label) | !runs[k].size) << k;
    return hits ? runs + __builtin_ctz(hits) : NULL;
}

int ev_store_arcs(const ev_store *store, ev_term term, bool as_head, int64_t label, ev_set *arcs) {
    const ev_postings *postings = &(as_head ? store->by_head : store->by_dependent)[term.field];
    *arcs = (ev_set){postings->arcs.ids, 0};
    if (label >= (int64_t)store->labels) return EV_STORE_DAMAGED;
    if (term.value >= store->values[term.field]) return 0;
    const ev_run *run = label < 0 ? NULL : listed_run(postings, term.value, (uint32_t)label);
    size_t first = run ? run->first : postings->starts[term.value];
    size_t last = run ? first + run->size : postings->starts[term.value + 1];
    if (first > last || last > postings->arcs.size) return EV_STORE_DAMAGED;
    *arcs = (ev_set){postings->arcs.ids + first, last - first};
    if (run || label < 0) return 0;
    size_t below[2];
    ev_rank(*arcs, store->label_starts + label, below);
    if (below[0] > below[1]) return EV_STORE_DAMAGED;
    *arcs = (ev_set){arcs->ids + below[0], below[1] - below[0]};
    return 0;
}

void ev_store_prefetch(const ev_store *store, ev_term head, uint32_t label, ev_term dependent) {
    for (int end = 0; end < 2; end++) {
        ev_term term = end ? dependent : head;
        const ev_postings *postings = &(end ? store->by_dependent : store->by_head)[term.field];
        size_t bucket = bucket_of(term.value, label, postings->bucket_count);
        if (postings->bucket_count)
            __builtin_prefetch(postings->buckets + bucket);
        else if (term.value < store->values[term.field])
            __builtin_prefetch(postings->starts + term.value);
    }
}

/* Drop, from the smaller set, the arcs whose other end cannot be the other lemma. Few are left,
 * so the intersection reads little of the larger set, and their sentences are fetched meanwhile. */
static void sift(const ev_store *store, const ev_term terms[2], ev_set ends[2], uint32_t *kept) {
    size_t own = ends[1].size < ends[0].size, size = ends[own].size, found = 0;
    const ev_postings *postings = &(own ? store->by_dependent : store->by_head)[terms[own].field];
    if (!postings->partners || terms[!own].field != EV_LEMMA) {
        ev_prefetch_set(ends[0]);
        ev_prefetch_set(ends[1]);
        return;
    }
    const uint8_t *partners = postings->partners + (ends[own].ids - postings->arcs.ids);
    __builtin_prefetch(partners);
    for (size_t k = 1; k < 8; k++) __builtin_prefetch(ends[!own].ids + ends[!own].size / 8 * k);
    __builtin_prefetch(ends[own].ids);
    for (const uint8_t *at = partners;
         (at = memchr(at, (uint8_t)terms[!own].value, (size_t)(partners + size - at))); at++) {
        uint32_t arc = kept[found++] = ends[own].ids[at - partners];
        if (arc < store->tokens) __builtin_prefetch(store->arc_sentence + arc);
    }
    ends[own] = (ev_set){kept, found};
}

int64_t ev_store_join(const ev_store *store, const ev_term terms[2], const ev_set sets[2],
                      uint32_t *sentences) {
    ev_set ends[2] = {sets[0], sets[1]};
    sift(store, terms, ends, sentences + (ends[0].size < ends[1].size ? ends[0] : ends[1]).size);
    size_t arcs = ev_intersect(ends[0], ends[1], sentences, false), found = 0;
    for (size_t i = 0; i < arcs; i++) {
        if (sentences[i] >= store->tokens) return EV_STORE_DAMAGED;
        sentences[i] = store->arc_sentence[sentences[i]];
    }
    for (size_t i = 0; i < arcs; i++) {
        if (sentences[i] >= store->sentences) return EV_STORE_DAMAGED;
        __builtin_prefetch(store->offsets + sentences[i]);
        if (!found || sentences[found - 1] != sentences[i]) sentences[found++] = sentences[i];
    }
    return (int64_t)found;
}
