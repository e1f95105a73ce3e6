#include "sgns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef AHEAD
#define AHEAD 24
#endif
enum {
    QUEUE_STEPS = 512,
    QUEUE_CONTEXTS = QUEUE_STEPS * EV_MAX_CONTEXTS,
    PREFETCH_STEPS = AHEAD,
    RECENT_ROWS = 128,
    CLASSES = EV_MAX_POOL / EV_POOL_STEP,
    LOSS_INTERVAL = 64
};

/* A target with up to step_pairs of its pairs. */
typedef struct {
    float *target;
    uint32_t first, count, pairs;
    uint32_t wanted_end; /* it needs the queue's wanted[0 .. wanted_end) */
} step;

/* Steps wait here, so that their rows can be on the way from memory before they are needed. */
typedef struct {
    step steps[QUEUE_STEPS];
    float *rows[QUEUE_CONTEXTS + EV_MAX_CONTEXTS];
    float weights[QUEUE_CONTEXTS + EV_MAX_CONTEXTS];
    const float *wanted[QUEUE_STEPS + QUEUE_CONTEXTS + 1];
    uint32_t recent[RECENT_ROWS]; /* contexts wanted a moment ago, which need no prefetch */
    uint32_t step_count, context_count, wanted_count;
} queue;

/* The targets that meet one number of negatives have a batch of their own. */
typedef struct {
    ev_tile tile;
    size_t tile_count;
    ev_batch batch;
    float *next_negatives[EV_MAX_POOL];
} class;

struct ev_worker {
    ev_edges edges;
    class classes[CLASSES];
    const ev_sgns *sgns;
    float *zero_row;
    uint64_t random;
    float rate;
    uint32_t until_loss;
    ev_tally tally;
    ev_prefetch prefetch;
    queue queue;
    ev_scratch scratch;
};

static inline float *draw_negative(ev_worker *w) {
    const ev_sgns *s = w->sgns;
    return s->prediction + ev_noise_draw(s->noise, s->prediction_rows, &w->random) * s->stride;
}

static inline float *context_row(const ev_sgns *s, uint32_t symbol) {
    return s->prediction + (symbol - s->first_context) * s->stride;
}

static void add_loss(ev_tally *tally, float weight, float score) {
    float miss = weight > 0 ? -score : score;
    tally->loss += fabsf(weight) * (miss > 20 ? miss : logf(1 + expf(miss)));
    tally->loss_pairs += weight > 0 ? weight : 0;
}

/* Logarithms for every step would cost as much as the training. Returns whether it took this one. */
static inline bool sample_loss(ev_worker *w, const ev_edges *edges) {
    if (w->until_loss--) return false;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t i = 0; i < edges->count; i++) add_loss(&w->tally, edges->weights[i], edges->scores[i]);
    return true;
}

static void draw_next_negatives(ev_worker *w, class *c) {
    for (size_t n = 0; n < c->batch.pool; n++) c->next_negatives[n] = draw_negative(w);
}

static void end_batch(ev_worker *w, class *c) {
    const float *const *next = (const float *const *)c->next_negatives;
    ev_prefetch prefetch = {next, next + c->batch.pool};
    draw_next_negatives(w, c);
    w->sgns->kernel->end_batch(&c->batch, w->sgns->stride, &prefetch);
    while (prefetch.next < prefetch.end) ev_prefetch_row(&prefetch, w->sgns->stride);
    memcpy(c->batch.negatives, c->next_negatives, sizeof c->next_negatives);
}

static void train_tile(ev_worker *w, class *c) {
    const ev_sgns *s = w->sgns;
    ev_tile *tile = &c->tile;
    size_t pool = c->batch.pool;
    s->kernel->train_tile(tile, &c->batch, s->stride, w->rate, &w->prefetch);
    w->tally.meetings += c->tile_count * pool + tile->edges.count;
    if (sample_loss(w, &tile->edges))
        for (size_t i = 0; i < c->tile_count * pool; i++)
            add_loss(&w->tally, tile->weights[i / pool], tile->scores[i]);
    c->tile_count = tile->edges.count = 0;
    if (c->batch.count == s->sharing.batch) end_batch(w, c);
}

static inline void take_step(ev_worker *w, const step *next) {
    uint32_t pool = w->sgns->sharing.pools[next->pairs];
    class *c = &w->classes[pool / EV_POOL_STEP - 1];
    ev_edges *edges = &c->tile.edges;
    /* Copying a fixed amount is quicker than a branch that cannot be predicted. */
    memcpy(edges->rows + edges->count, w->queue.rows + next->first, EV_MAX_CONTEXTS * sizeof(float *));
    memcpy(edges->weights + edges->count, w->queue.weights + next->first, EV_MAX_CONTEXTS * sizeof(float));
    for (size_t i = 0; i < EV_MAX_CONTEXTS; i++) edges->targets[edges->count + i] = next->target;
    edges->count += next->count;
    c->tile.targets[c->tile_count] = next->target;
    c->tile.weights[c->tile_count] = -(float)(next->pairs * w->sgns->negative) / (float)pool;
    c->tile.edge_ends[c->tile_count] = (uint32_t)edges->count;
    if (++c->tile_count == EV_TILE) train_tile(w, c);
}

static void run_queue(ev_worker *w) {
    queue *q = &w->queue;
    w->prefetch.next = q->wanted;
    for (uint32_t i = 0, last = q->step_count - 1; i < q->step_count; i++) {
        uint32_t ahead = i + PREFETCH_STEPS < last ? i + PREFETCH_STEPS : last;
        w->prefetch.end = q->wanted + q->steps[ahead].wanted_end;
        while (w->prefetch.next < q->wanted + q->steps[i].wanted_end)
            ev_prefetch_row(&w->prefetch, w->sgns->stride);
        take_step(w, &q->steps[i]);
    }
    q->step_count = q->context_count = q->wanted_count = 0;
}

static bool enqueue(void *state, uint32_t target, const ev_context *contexts, size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    queue *q = &w->queue;
    for (size_t i = 0; i < count;) {
        step next = {s->embedding + target * s->stride, q->context_count, 0, 0, 0};
        uint32_t wanted = q->wanted_count;
        q->wanted[wanted++] = next.target;
        for (; i < count && next.pairs + contexts[i].times <= s->sharing.step_pairs; i++) {
            uint32_t symbol = contexts[i].symbol, at = next.first + next.count++;
            q->wanted[wanted] = q->rows[at] = context_row(s, symbol);
            q->weights[at] = (float)contexts[i].times;
            wanted += q->recent[symbol % RECENT_ROWS] != symbol;
            q->recent[symbol % RECENT_ROWS] = symbol;
            next.pairs += contexts[i].times;
        }
        q->wanted_count = next.wanted_end = wanted;
        q->context_count += next.count;
        q->steps[q->step_count++] = next;
        w->tally.pairs += next.pairs;
        if (q->step_count == QUEUE_STEPS) {
            run_queue(w);
            if (*s->stop) return false;
        }
    }
    return true;
}

static void finish_class(ev_worker *w, class *c) {
    for (size_t t = c->tile_count; t < EV_TILE; t++) {
        c->tile.targets[t] = w->zero_row;
        c->tile.weights[t] = 0;
        c->tile.edge_ends[t] = (uint32_t)c->tile.edges.count;
    }
    if (c->tile_count) train_tile(w, c);
    if (c->batch.count) end_batch(w, c);
}

static bool train_each_pair(void *state, uint32_t target, const ev_context *contexts,
                            size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    ev_edges *edges = &w->edges;
    edges->count = 1 + s->negative;
    for (size_t i = 0; i < edges->count; i++) {
        edges->targets[i] = s->embedding + target * s->stride;
        edges->weights[i] = i ? -1 : 1;
    }
    for (size_t c = 0; c < count; c++) {
        for (uint32_t time = 0; time < contexts[c].times; time++) {
            edges->rows[0] = context_row(s, contexts[c].symbol);
            for (size_t i = 1; i < edges->count; i++) edges->rows[i] = draw_negative(w);
            s->kernel->train_edges(edges, s->stride, w->rate);
            sample_loss(w, edges);
            w->tally.pairs++;
            w->tally.meetings += edges->count;
        }
    }
    return !*s->stop;
}

bool ev_train(ev_worker *w, const ev_symbols *corpus, const ev_job *job, ev_tally *tally) {
    w->random = job->noise_seed;
    w->rate = job->rate;
    w->until_loss = 0;
    w->tally = (ev_tally){0};
    for (class *c = w->classes; c < w->classes + CLASSES; c++)
        for (size_t n = 0; n < c->batch.pool; n++) c->batch.negatives[n] = draw_negative(w);
    bool finished = ev_generate(corpus, job->start, job->end, job->sampling_seed, &w->scratch,
                                w->sgns->sharing.batch ? enqueue : train_each_pair, w);
    run_queue(w);
    for (class *c = w->classes; c < w->classes + CLASSES; c++) finish_class(w, c);
    *tally = w->tally;
    return finished;
}

ev_worker *ev_worker_new(const ev_sgns *sgns) {
    /* Room for every class; the pages of those not in use are never touched. */
    size_t stride = sgns->stride, batch = sgns->sharing.batch;
    size_t class_floats = (EV_MAX_POOL + batch) * stride + batch * EV_MAX_POOL;
    ev_worker *w = aligned_alloc(64, sizeof *w + (stride + CLASSES * class_floats) * sizeof(float));
    if (!w) return NULL;
    memset(w, 0, offsetof(ev_worker, scratch));
    w->sgns = sgns;
    w->zero_row = memset(w + 1, 0, stride * sizeof(float));
    for (size_t i = 0; i < CLASSES; i++) {
        ev_batch *b = &w->classes[i].batch;
        b->pool = (i + 1) * EV_POOL_STEP;
        b->most_gain = sgns->sharing.most_gain; b->most_target = sgns->sharing.most_target; b->most_negative = sgns->sharing.most_negative;
        b->negative_copies = w->zero_row + stride + i * class_floats;
        b->target_copies = b->negative_copies + b->pool * stride;
        b->gains = b->target_copies + batch * stride;
    }
    return w;
}

void ev_worker_free(ev_worker *worker) { free(worker); }
