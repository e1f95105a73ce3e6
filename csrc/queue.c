#include "queue.h"

#include <math.h>

enum { PREFETCH_STEPS = 10, LOSS_INTERVAL = 64 };

static void add_loss(ev_train_stats *stats, float weight, float score) {
    float miss = weight > 0 ? -score : score;
    stats->loss += fabsf(weight) * (miss > 20 ? miss : logf(1 + expf(miss)));
    stats->loss_pairs += weight > 0 ? weight : 0;
}

/* Logarithms for every tile would cost as much as the training, so the loss is sampled. */
static inline void add_stats(ev_worker *w) {
    const ev_tile *tile = &w->tile;
    size_t size = w->sgns->kernel->group_size, negatives = tile->group_count * size;
    w->stats.products += 3 * (tile->count * negatives + tile->row_count);
    if (!tile->steps[0]->pairs || w->until_loss--) return;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t t = 0, at = 0; t < tile->count; t++) {
        /* A step that fills a pool stands for all of it, and the others for nothing. */
        const ev_step *step = tile->steps[t];
        float own = 0;
        for (size_t i = at; i < at + step->row_count; i++) own += fmaxf(tile->pair_weights[i], 0);
        for (size_t end = at + step->row_count; at < end; at++)
            add_loss(&w->stats, tile->pair_weights[at] * step->pairs / own, tile->scores[at]);
    }
    for (size_t i = 0; i < EV_TILE * negatives; i++)
        add_loss(&w->stats, -tile->negative_weights[i / size % EV_TILE], tile->negative_scores[i]);
}

/* Picks a pair of the tile for every hot_pairs, and exchanges its two rows if they are hot. */
static inline void exchange_hot_rows(ev_worker *w) {
    const ev_tile *tile = &w->tile;
    uint64_t random = tile->random_bits;
    for (size_t t = 0; t < tile->count; t++)
        w->until_exchange -= tile->steps[t]->pairs * tile->steps[t]->target_count;
    for (; w->until_exchange < 0; w->until_exchange += (int32_t)w->sgns->hot_pairs) {
        uint64_t bits = ev_random_next(&random);
        uint32_t at = ev_below((uint32_t)bits, (uint32_t)tile->row_count);
        const ev_step *const *step = tile->steps;
        while (at >= (*step)->row_count) at -= (*step++)->row_count;
        ev_layer_exchange(&w->prediction, tile->rows[(*step)->first_row + at]);
        uint32_t which = ev_below((uint32_t)(bits >> 32), (*step)->target_count);
        ev_layer_exchange(&w->embedding, (*step)->target_rows[which]);
    }
}

static void train_tile(ev_worker *w, next_tile *next, ev_prefetch *prefetch) {
    ev_tile *tile = &w->tile;
    tile->steps = next->steps, tile->count = next->count;
    ev_batches_join(&w->batches, tile);
    w->sgns->kernel->train_tile(tile, &w->batches.params, prefetch);
    add_stats(w);
    if (w->sgns->hot_pairs) exchange_hot_rows(w);
    ev_batches_leave(&w->batches, tile);
    next->count = 0;
}

/* A word's next step must see its last, or one with many contexts would overshoot. */
static inline bool has_word(const next_tile *next, uint32_t word) {
    bool found = false;
    for (size_t t = 0; t < EV_TILE - 1; t++) found |= (t < next->count) & (next->words[t] == word);
    return found;
}

/* Sets the rows that the kernel is to prefetch, and fetches those up to that step's itself. */
static inline void prefetch_for(ev_worker *w, size_t step, ev_prefetch *prefetch) {
    queue *q = &w->queue;
    size_t stride = w->sgns->stride, ahead = step + PREFETCH_STEPS, last = q->step_count - 1;
    prefetch->end = q->wanted + q->steps[ahead < last ? ahead : last].wanted_end;
    if (q->touched < prefetch->end + EV_FAR_ROWS)
        while (q->touched < prefetch->end + SPARE_WANTED) ev_touch_pages(*q->touched++, stride);
    for (; prefetch->next < q->wanted + q->steps[step].wanted_end; prefetch->next++)
        for (size_t at = 0; at < stride; at += EV_LINE_VALUES)
            EV_PREFETCH_LINE(*prefetch->next + at);
}

bool ev_run_queue(ev_worker *w) {
    queue *q = &w->queue;
    /* The lists are read past their ends. */
    for (size_t i = 0; i < SPARE_WANTED; i++) q->wanted[q->wanted_count + i] = q->wanted[0];
    for (size_t i = 0; i < 15; i++) q->weights[q->row_count + i] = 0;

    ev_prefetch prefetch = {q->touched = q->wanted, q->wanted};
    size_t group_count = w->batches.group_count, full = group_count ? EV_TILE : 1;
    for (size_t i = 0, count = q->step_count; i < count; i++) {
        const ev_step *step = q->steps + i;
        next_tile *next = w->next_tiles + step->groups;
        if (has_word(next, step->word))
            prefetch_for(w, i, &prefetch), train_tile(w, next, &prefetch);
        next->words[next->count] = step->word, next->steps[next->count] = step;
        if (++next->count == full) prefetch_for(w, i, &prefetch), train_tile(w, next, &prefetch);
    }
    for (next_tile *next = w->next_tiles; next <= w->next_tiles + group_count; next++)
        if (next->count) train_tile(w, next, &prefetch);
    q->step_count = q->row_count = q->wanted_count = 0;
    return !w->sgns->stopped;
}
