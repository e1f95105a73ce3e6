#include "sgns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUEUE_STEPS = 512,
    MAX_STEP_ROWS = 2 * EV_MAX_WINDOW + EV_MAX_PAIRS,
    QUEUE_ROWS = 4096 + MAX_STEP_ROWS,
    PREFETCH_STEPS = 12,
    TOUCH_STEPS = 16,
    RECENT_ROWS = 128,
    RECENT_STEPS = 12,
    LOSS_INTERVAL = 64
};

/* Steps wait here, so that their rows can be on the way from memory before they are needed. */
typedef struct {
    ev_step steps[QUEUE_STEPS + EV_TILE];
    ev_value *target_rows[QUEUE_ROWS], *rows[QUEUE_ROWS + 3];
    float weights[QUEUE_ROWS + 15];
    const ev_value *wanted[QUEUE_ROWS]; /* rows that may not be in the cache */
    uint32_t wanted_ends[QUEUE_STEPS];  /* a step needs wanted[0 .. its end) */
    uint32_t recent[RECENT_ROWS];       /* see wanted_lately */
    size_t step_count, target_count, row_count, wanted_count;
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
static inline void add_stats(ev_worker *w, size_t pairs, size_t rows) {
    const ev_tile *tile = &w->tile;
    size_t size = w->sgns->kernel->group_size, negatives = tile->group_count * size;
    w->stats.pairs += pairs;
    w->stats.products += 3 * (tile->count * negatives + rows);
    if (w->until_loss--) return;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t i = 0; i < rows; i++) add_loss(&w->stats, tile->weights[i], tile->scores[i]);
    for (size_t i = 0; i < EV_TILE * negatives; i++)
        add_loss(&w->stats, -tile->negative_weights[i / size % EV_TILE], tile->negative_scores[i]);
}

/* Picks a pair of the tile for every hot_pairs, and exchanges its two rows if they are hot. */
static inline void exchange_hot_rows(ev_worker *w, size_t pairs, size_t rows) {
    const ev_tile *tile = &w->tile;
    uint64_t random = tile->random_bits;
    w->until_exchange -= (int32_t)pairs;
    for (; w->until_exchange < 0; w->until_exchange += (int32_t)w->sgns->hot_pairs) {
        uint64_t bits = ev_random_next(&random);
        uint32_t at = ev_below((uint32_t)bits, (uint32_t)rows);
        ev_layer_exchange(&w->prediction, tile->rows[at]);
        const ev_step *step = tile->steps;
        while (at >= step->row_count) at -= step++->row_count;
        uint32_t which = ev_below((uint32_t)(bits >> 32), step->target_count);
        ev_layer_exchange(&w->embedding, step->target_rows[which]);
    }
}

/* Trains the tile's steps, and moves it on to those that follow. */
static inline void train_tile(ev_worker *w, ev_prefetch *prefetch) {
    ev_tile *tile = &w->tile;
    ev_batches_join(&w->batches, tile);
    w->sgns->kernel->train_tile(tile, &w->batches.params, prefetch);
    size_t pairs = 0, rows = 0, updates = 0;
    for (const ev_step *step = tile->steps; step < tile->steps + tile->count; step++)
        pairs += step->pairs, rows += step->row_count, updates += step->pairs * step->target_count;
    add_stats(w, pairs, rows);
    if (w->sgns->hot_pairs) exchange_hot_rows(w, updates, rows);
    ev_batches_leave(&w->batches, tile);
    tile->steps += tile->count, tile->rows += rows, tile->weights += rows;
}

/* A word's next step must see its last, or one with many contexts would overshoot. */
static inline size_t distinct_steps(const ev_step *steps) {
    for (size_t t = 1; t < EV_TILE; t++) {
        bool repeated = false;
        for (size_t earlier = 0; earlier < t; earlier++)
            repeated |= steps[earlier].word == steps[t].word;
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
    for (size_t i = 0; i < 3; i++) q->rows[q->row_count + i] = q->rows[0];

    ev_prefetch prefetch = {q->wanted, q->wanted};
    tile->steps = q->steps, tile->rows = q->rows, tile->weights = q->weights;
    for (size_t done = 0, touched_steps = 0, touched = 0; done < q->step_count;) {
        size_t count = w->batches.group_count ? distinct_steps(tile->steps) : 1;
        done += tile->count = count < q->step_count - done ? count : q->step_count - done;
        if (touched_steps < done + PREFETCH_STEPS) {
            touched_steps = done + PREFETCH_STEPS + TOUCH_STEPS;
            while (touched < wanted_by(q, touched_steps))
                ev_touch_pages(q->wanted[touched++], stride);
        }
        /* What the kernel did not get to in time. */
        for (; prefetch.next < q->wanted + wanted_by(q, done); prefetch.next++)
            for (size_t at = 0; at < stride; at += EV_LINE_VALUES)
                EV_PREFETCH_LINE(*prefetch.next + at);
        prefetch.end = q->wanted + wanted_by(q, done + PREFETCH_STEPS);
        train_tile(w, &prefetch);
    }
    q->step_count = q->target_count = q->row_count = q->wanted_count = 0;
    return !w->sgns->stopped;
}

/* Whether the row is still in this core's cache. After longer, another core may have it. */
static inline bool wanted_lately(uint32_t *recent, uint32_t row, uint32_t step) {
    uint32_t now = row * QUEUE_STEPS + step, last = recent[row % RECENT_ROWS];
    recent[row % RECENT_ROWS] = now;
    return now - last <= RECENT_STEPS;
}

/* Queues a step whose rows have been written past the ends of the queue's lists. */
static inline bool add_step(ev_worker *w, ev_step step, size_t wanted_end) {
    queue *q = &w->queue;
    step.target_rows = q->target_rows + q->target_count;
    q->steps[q->step_count] = step;
    q->wanted_ends[q->step_count++] = (uint32_t)(q->wanted_count = wanted_end);
    q->target_count += step.target_count, q->row_count += step.row_count;
    bool room =
        q->step_count < QUEUE_STEPS && q->target_count + q->row_count + MAX_STEP_ROWS <= QUEUE_ROWS;
    return room || run_queue(w);
}

static bool skip_gram(void *state, uint32_t word, const ev_context *context, size_t count) {
    ev_worker *w = state;
    queue *q = &w->queue;
    const ev_layer prediction = w->prediction;
    const uint32_t first = w->sgns->first_predicted, max_pairs = w->sgns->sharing.step_pairs;
    for (const ev_context *end = context + count; context < end;) {
        size_t wanted = q->wanted_count, at = q->row_count;
        uint32_t pairs = 0, now = (uint32_t)q->step_count;
        q->wanted[wanted++] = q->target_rows[q->target_count] = ev_layer_row(&w->embedding, word);
        do {
            q->wanted[wanted] = q->rows[at] = ev_layer_row(&prediction, context->symbol - first);
            q->weights[at++] = (float)(int)context->times;
            wanted += !wanted_lately(q->recent, context->symbol, now);
            pairs += context->times;
        } while (++context < end && pairs + context->times <= max_pairs);
        ev_step step = {NULL, 1, (uint16_t)(at - q->row_count), pairs, word};
        if (!add_step(w, step, wanted)) return false;
    }
    return true;
}

/* Queues one pair, with negatives of its own unless they are shared. */
static inline bool add_pair(ev_worker *w, uint32_t word, size_t target_count, uint32_t context,
                            size_t wanted) {
    queue *q = &w->queue;
    size_t count = w->batches.group_count ? 1 : 1 + w->sgns->negative;
    ev_value **rows = q->rows + q->row_count;
    rows[0] = ev_layer_row(&w->prediction, context - w->sgns->first_predicted);
    if (count > 1) ev_draw_negatives(&w->batches, rows + 1, count - 1);
    for (size_t i = 0; i < count; i++) {
        q->weights[q->row_count + i] = i ? -1 : 1;
        q->wanted[wanted++] = rows[i];
    }
    return add_step(w, (ev_step){NULL, (uint16_t)target_count, (uint16_t)count, 1, word}, wanted);
}

static bool exact_skip_gram(void *state, uint32_t word, const ev_context *contexts, size_t count) {
    ev_worker *w = state;
    queue *q = &w->queue;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t time = 0; time < contexts[i].times; time++) {
            q->target_rows[q->target_count] = ev_layer_row(&w->embedding, word);
            if (!add_pair(w, word, 1, contexts[i].symbol, q->wanted_count)) return false;
        }
    }
    return true;
}

static inline void find_rows(ev_layer layer, const ev_context *contexts, size_t count,
                             ev_value **rows) {
    for (size_t i = 0; i < count; i++) rows[i] = ev_layer_row(&layer, contexts[i].symbol);
}

/* In a window, every context is the word of a step nearby. So a step prefetches its own word's row
 * of each layer, and nothing for its contexts. */
static bool window_skip_gram(void *state, uint32_t word, const ev_context *window, size_t count) {
    ev_worker *w = state;
    queue *q = &w->queue;
    if (count > w->sgns->sharing.step_pairs) return skip_gram(state, word, window, count);
    size_t wanted = q->wanted_count;
    q->wanted[wanted++] = q->target_rows[q->target_count] = ev_layer_row(&w->embedding, word);
    q->wanted[wanted++] = ev_layer_row(&w->prediction, word);
    find_rows(w->prediction, window, count, q->rows + q->row_count);
    for (size_t i = 0; i < EV_MAX_CONTEXTS; i++) q->weights[q->row_count + i] = 1;
    return add_step(w, (ev_step){NULL, 1, (uint16_t)count, (uint32_t)count, word}, wanted);
}

/* The mean of the window predicts the word. It prefetches as window_skip_gram does. */
static bool cbow(void *state, uint32_t word, const ev_context *window, size_t count) {
    ev_worker *w = state;
    queue *q = &w->queue;
    find_rows(w->embedding, window, count, q->target_rows + q->target_count);
    q->wanted[q->wanted_count] = ev_layer_row(&w->embedding, word);
    return add_pair(w, word, count, word, q->wanted_count + 1);
}

static ev_sink *sink_for(const ev_worker *w, const ev_symbols *corpus) {
    if (w->sgns->cbow) return cbow;
    if (!w->batches.group_count) return exact_skip_gram;
    return corpus->generator == EV_WINDOW ? window_skip_gram : skip_gram;
}

/* Pair p of the epoch is pair p / streams of part p % streams. The last few keep their places. */
static bool generate_in_streams(ev_worker *w, const ev_symbols *corpus, const ev_job *job,
                                ev_sink *sink) {
    int64_t streams = w->sgns->streams, length = corpus->offsets[corpus->sentences] / 2 / streams;
    for (int64_t p = (job->start + 1) / 2; 2 * p < job->end; p++) {
        int64_t token = 2 * (p < streams * length ? p % streams * length + p / streams : p);
        if (!ev_generate(corpus, token, token + 2, job->sampling_seed, &w->scratch, sink, w))
            return false;
    }
    return true;
}

bool ev_train(ev_worker *w, const ev_symbols *corpus, const ev_job *job, ev_train_stats *stats) {
    w->stats = (ev_train_stats){0};
    w->until_loss = 0, w->until_exchange = 0;
    ev_layer_begin(&w->embedding), ev_layer_begin(&w->prediction);
    ev_batches_begin_job(&w->batches, job->noise_seed, job->rate);
    ev_sink *sink = sink_for(w, corpus);
    bool finished = w->sgns->streams > 1 ? generate_in_streams(w, corpus, job, sink)
                                         : ev_generate(corpus, job->start, job->end,
                                                       job->sampling_seed, &w->scratch, sink, w);
    run_queue(w);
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
    memset(w, 0, offsetof(ev_worker, scratch));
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
