#include "sgns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUEUE_ROWS = EV_BLOCK_CONTEXTS + EV_COPY, /* and as many steps */
    PREFETCH_STEPS = 10,
    TOUCH_ROWS = 32,
    SPARE_WANTED = EV_FAR_ROWS + TOUCH_ROWS,
    LOSS_INTERVAL = 64
};

/* A block's steps wait here, so that their rows can be on the way from memory before they are
 * needed. */
typedef struct {
    size_t step_count, negative_count, row_count, wanted_count;
    ev_step steps[QUEUE_ROWS];
    ev_step *negative_steps[QUEUE_ROWS + EV_TILE];
    ev_value *mean_rows[QUEUE_ROWS], *rows[QUEUE_ROWS];
    float weights[QUEUE_ROWS + 15];
    const ev_value *wanted[2 * QUEUE_ROWS + SPARE_WANTED]; /* rows that may not be in the cache */
    uint32_t wanted_ends[QUEUE_ROWS];                      /* a step needs wanted[0 .. its end) */
} queue;

struct ev_worker {
    ev_tile tile;
    ev_batches batches;
    const ev_sgns *sgns;
    ev_layer embedding, prediction;
    uint32_t until_loss;
    int32_t until_exchange;
    ev_train_stats stats;
    queue queue;
    ev_scratch scratch;
};

static void add_loss(ev_train_stats *stats, float weight, float score) {
    float miss = weight > 0 ? -score : score;
    stats->loss += fabsf(weight) * (miss > 20 ? miss : logf(1 + expf(miss)));
    stats->loss_pairs += weight > 0 ? weight : 0;
}

/* Logarithms for every tile would cost as much as the training, so the loss is sampled. */
static inline void add_stats(ev_worker *w) {
    const ev_tile *tile = &w->tile;
    size_t size = w->sgns->kernel->group_size, negatives = tile->group_count * size;
    w->stats.products += 3 * (tile->negative_count * negatives + tile->row_count);
    if (w->until_loss--) return;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t i = 0; i < tile->row_count; i++)
        add_loss(&w->stats, tile->weights[i], tile->scores[i]);
    for (size_t i = 0; i < EV_TILE * negatives; i++)
        add_loss(&w->stats, -tile->negative_weights[i / size % EV_TILE], tile->negative_scores[i]);
}

/* Picks a pair of the tile for every hot_pairs, and exchanges its two rows if they are hot. */
static inline void exchange_hot_rows(ev_worker *w) {
    const ev_tile *tile = &w->tile;
    uint64_t random = tile->random_bits;
    for (size_t t = 0; t < tile->negative_count; t++) {
        const ev_step *step = tile->negative_steps[t];
        w->until_exchange -= (int32_t)step->pairs * step->mean_count;
    }
    for (; w->until_exchange < 0; w->until_exchange += (int32_t)w->sgns->hot_pairs) {
        uint64_t bits = ev_random_next(&random);
        uint32_t at = ev_below((uint32_t)bits, (uint32_t)tile->row_count);
        ev_layer_exchange(&w->prediction, tile->rows[at]);
        const ev_step *step = tile->steps;
        while (at >= step->row_count) at -= step++->row_count;
        uint32_t which = ev_below((uint32_t)(bits >> 32), step->mean_count);
        ev_layer_exchange(&w->embedding,
                          step->mean_count > 1 ? step->mean_rows[which] : step->target);
    }
}

/* Trains the tile's steps, and moves it on to those that follow. */
static inline void train_tile(ev_worker *w, ev_prefetch *prefetch) {
    ev_tile *tile = &w->tile;
    ev_batches_join(&w->batches, tile);
    w->sgns->kernel->train_tile(tile, &w->batches.params, prefetch);
    add_stats(w);
    if (w->sgns->hot_pairs) exchange_hot_rows(w);
    ev_batches_leave(&w->batches, tile);
    tile->steps += tile->count, tile->negative_steps += tile->negative_count;
    tile->rows += tile->row_count, tile->weights += tile->row_count;
}

/* A word's next step must see its last, or one with many contexts would overshoot. */
static inline size_t distinct_steps(ev_step *const *steps) {
    for (size_t t = 1; t < EV_TILE; t++) {
        bool repeated = false;
        for (size_t earlier = 0; earlier < t; earlier++)
            repeated |= steps[earlier]->word == steps[t]->word;
        if (repeated) return t;
    }
    return EV_TILE;
}

/* How many of the wanted rows the first `steps` need. */
static inline size_t wanted_by(const queue *q, size_t steps) {
    return q->wanted_ends[(steps < q->step_count ? steps : q->step_count) - 1];
}

/* Returns false if training has been stopped. */
static bool run_queue(ev_worker *w) {
    queue *q = &w->queue;
    ev_tile *tile = &w->tile;
    size_t stride = w->sgns->stride;
    /* The lists are read past their ends. */
    for (size_t i = 0; i < SPARE_WANTED; i++) q->wanted[q->wanted_count + i] = q->wanted[0];
    for (size_t i = 0; i < 15; i++) q->weights[q->row_count + i] = 0;
    ev_step **negatives_end = q->negative_steps + q->negative_count;
    for (size_t i = 0; i < EV_TILE; i++) negatives_end[i] = q->steps;

    ev_prefetch prefetch = {q->wanted, q->wanted};
    const ev_value *const *touched = q->wanted;
    tile->steps = q->steps, tile->negative_steps = q->negative_steps;
    tile->rows = q->rows, tile->weights = q->weights;
    for (size_t done = 0; done < q->step_count;) {
        size_t most = w->batches.group_count ? distinct_steps(tile->negative_steps) : 1;
        size_t left = (size_t)(negatives_end - tile->negative_steps);
        tile->negative_count = most < left ? most : left;
        done += tile->count = most < left
                                  ? (size_t)(tile->negative_steps[most - 1] + 1 - tile->steps)
                                  : q->step_count - done;
        prefetch.end = q->wanted + wanted_by(q, done + PREFETCH_STEPS);
        if (touched < prefetch.end + EV_FAR_ROWS)
            while (touched < prefetch.end + SPARE_WANTED) ev_touch_pages(*touched++, stride);
        /* What the kernel did not get to in time. */
        for (; prefetch.next < q->wanted + wanted_by(q, done); prefetch.next++)
            for (size_t at = 0; at < stride; at += EV_LINE_VALUES)
                EV_PREFETCH_LINE(*prefetch.next + at);
        train_tile(w, &prefetch);
    }
    q->step_count = q->negative_count = q->row_count = q->wanted_count = 0;
    return !w->sgns->stopped;
}

static void find_rows(ev_layer layer, const ev_pair_block *block, uint32_t first, ev_value **rows) {
    for (size_t i = 0, count = block->context_count; i < count; i++)
        rows[i] = ev_layer_row(&layer, block->contexts[i] - first);
}

/* The next step of a target with too many pairs for one. */
static ev_step first_step(const uint8_t *times, uint32_t contexts, uint32_t most_pairs) {
    ev_step step = {0};
    while (step.row_count < contexts && step.pairs + times[step.row_count] <= most_pairs)
        step.pairs += times[step.row_count++];
    return step;
}

static bool skip_gram(void *state, const ev_pair_block *block) {
    ev_worker *w = state;
    queue *q = &w->queue;
    const ev_sharing sharing = w->sgns->sharing;
    const ev_layer embedding = w->embedding, prediction = w->prediction;
    const uint32_t first_predicted = w->sgns->first_predicted;
    find_rows(prediction, block, first_predicted, q->rows);
    for (size_t i = 0, count = block->context_count; i < count; i++)
        q->weights[i] = block->times[i];

    size_t steps = 0, negatives = 0, rows = 0, wanted = 0, all_pairs = 0;
    /* From a random start, so that each pair is as likely to be the one that fills the pool. */
    uint32_t pool = ev_below((uint32_t)ev_random_next(&w->batches.random), sharing.pooled_pairs);
    for (size_t i = 0, count = block->target_count; i < count; i++) {
        uint32_t word = block->targets[i].symbol, left = block->targets[i].contexts;
        uint32_t pairs = block->targets[i].pairs;
        ev_value *target = ev_layer_row(&embedding, word);
        all_pairs += pairs;
        q->wanted[wanted++] = target;
        /* Where both layers hold every symbol, each context is the target of a step nearby. */
        if (!first_predicted) q->wanted[wanted++] = ev_layer_row(&prediction, word);
        do {
            ev_step step = {.row_count = (uint16_t)left, .pairs = pairs};
            if (pairs > sharing.step_pairs)
                step = first_step(block->times + rows, left, sharing.step_pairs);
            left -= step.row_count, pairs -= step.pairs;
            if (first_predicted)
                for (size_t r = 0; r < step.row_count; r++) q->wanted[wanted++] = q->rows[rows + r];
            rows += step.row_count;

            bool pooled = (word >= embedding.shared.words) & (step.pairs < sharing.pooled_pairs);
            pool += step.pairs & -(uint32_t)pooled;
            bool fills = pool >= sharing.pooled_pairs;
            pool -= sharing.pooled_pairs & -(uint32_t)fills;
            q->steps[steps] = (ev_step){target, NULL, 1, step.row_count,
                                        pooled ? sharing.pooled_pairs : step.pairs, word};
            q->negative_steps[negatives] = q->steps + steps;
            negatives += fills | !pooled;
            q->wanted_ends[steps++] = (uint32_t)wanted;
        } while (left);
    }
    q->step_count = steps, q->negative_count = negatives, q->row_count = rows;
    w->stats.pairs += all_pairs;
    return run_queue(w);
}

/* Queues one pair, with negatives of its own unless they are shared. Of the target's rows, only
 * `wanted` is prefetched. Returns false if training has been stopped. */
static inline bool add_pair(ev_worker *w, ev_step step, const ev_value *wanted, uint32_t context) {
    queue *q = &w->queue;
    step.row_count = (uint16_t)(w->batches.group_count ? 1 : 1 + w->sgns->negative);
    ev_value **rows = q->rows + q->row_count;
    rows[0] = ev_layer_row(&w->prediction, context - w->sgns->first_predicted);
    if (step.row_count > 1) ev_draw_negatives(&w->batches, rows + 1, step.row_count - 1u);
    q->wanted[q->wanted_count++] = wanted;
    for (size_t i = 0; i < step.row_count; i++) {
        q->weights[q->row_count++] = i ? -1 : 1;
        q->wanted[q->wanted_count++] = rows[i];
    }
    q->wanted_ends[q->step_count] = (uint32_t)q->wanted_count;
    *(q->negative_steps[q->negative_count++] = q->steps + q->step_count++) = step;
    w->stats.pairs++;
    return q->row_count + EV_MAX_PAIRS <= QUEUE_ROWS || run_queue(w);
}

static bool exact_skip_gram(void *state, const ev_pair_block *block) {
    ev_worker *w = state;
    for (size_t i = 0, at = 0; i < block->target_count; i++) {
        uint32_t word = block->targets[i].symbol;
        ev_step step = {ev_layer_row(&w->embedding, word), NULL, 1, 0, 1, word};
        for (size_t end = at + block->targets[i].contexts; at < end; at++)
            for (size_t time = 0; time < block->times[at]; time++)
                if (!add_pair(w, step, step.target, block->contexts[at])) return false;
    }
    return run_queue(w);
}

/* The mean of the window predicts the word. Each row in it is that of the word of a step nearby. */
static bool cbow(void *state, const ev_pair_block *block) {
    ev_worker *w = state;
    ev_value **rows = w->queue.mean_rows;
    find_rows(w->embedding, block, 0, rows);
    for (size_t i = 0; i < block->target_count; rows += block->targets[i++].contexts) {
        uint32_t word = block->targets[i].symbol;
        ev_step step = {*rows, rows, block->targets[i].contexts, 0, 1, word};
        if (!add_pair(w, step, ev_layer_row(&w->embedding, word), word)) return false;
    }
    return run_queue(w);
}

bool ev_train(ev_worker *w, const ev_symbols *corpus, const ev_job *job, ev_train_stats *stats) {
    w->stats = (ev_train_stats){0};
    w->until_loss = 0, w->until_exchange = 0;
    ev_layer_begin(&w->embedding), ev_layer_begin(&w->prediction);
    ev_batches_begin_job(&w->batches, job->noise_seed, job->rate);
    ev_sink *sink = w->sgns->cbow ? cbow : w->batches.group_count ? skip_gram : exact_skip_gram;
    bool finished =
        ev_generate(corpus, job->start, job->end, job->sampling_seed, &w->scratch, sink, w);
    ev_batches_end_job(&w->batches);
    ev_layer_end(&w->embedding), ev_layer_end(&w->prediction);
    *stats = w->stats;
    return finished;
}

ev_worker *ev_worker_new(const ev_sgns *s, uint8_t *changed_embedding,
                         uint8_t *changed_prediction) {
    size_t embedding_size = ev_layer_size(s->embedding, s->stride);
    size_t layers_size = embedding_size + ev_layer_size(s->prediction, s->stride);
    ev_worker *w = aligned_alloc(64, sizeof *w + layers_size + ev_batches_size(s->stride));
    if (!w) return NULL;
    memset(w, 0, offsetof(ev_worker, queue.steps));
    w->sgns = s;
    uint8_t *memory = (uint8_t *)(w + 1);
    w->embedding = ev_layer_of(s->embedding, s->stride, changed_embedding, s->hot_share, memory);
    w->prediction = ev_layer_of(s->prediction, s->stride, changed_prediction, s->hot_share,
                                memory + embedding_size);
    w->batches = (ev_batches){.kernel = s->kernel,
                              .prediction = &w->prediction,
                              .noise = s->noise,
                              .negative = s->negative,
                              .sharing = s->sharing,
                              .params.stride = s->stride};
    ev_batches_init(&w->batches, s->cbow ? 1 : s->sharing.step_pairs, memory + layers_size);
    return w;
}

void ev_worker_free(ev_worker *worker) { free(worker); }
