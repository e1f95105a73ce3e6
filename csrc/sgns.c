#include "sgns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUEUE_STEPS = 512,
    QUEUE_CONTEXTS = QUEUE_STEPS * EV_MAX_CONTEXTS,
    PREFETCH_STEPS = 24,
    RECENT_ROWS = 128,
    LANE_COUNT = EV_MAX_POOL / EV_POOL_STEP,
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
    float *rows[QUEUE_CONTEXTS];
    float weights[QUEUE_CONTEXTS];
    const float *wanted[QUEUE_STEPS + QUEUE_CONTEXTS];
    uint32_t recent[RECENT_ROWS]; /* contexts wanted a moment ago, which need no prefetch */
    uint32_t step_count, context_count, wanted_count;
} queue;

/* The steps that meet the same number of negatives fill tiles and batches of their own. */
typedef struct {
    ev_tile tile;
    ev_batch batch; /* its pool is 0 in a lane that no step can take */
    uint32_t tile_steps, batch_tiles;
} lane;

struct ev_worker {
    ev_edges edges; /* when negatives are drawn for each pair */
    lane lanes[LANE_COUNT];
    const ev_sgns *sgns;
    uint8_t *changed_embedding, *changed_prediction;
    float *zero_row;
    uint64_t random;
    float rate;
    uint32_t until_loss;
    ev_tally tally;
    ev_prefetch prefetch;
    queue queue;
    ev_scratch scratch;
};

static inline float *row_to_change(float *matrix, uint8_t *changed, uint32_t row, size_t stride) {
    if (changed) changed[row] = 1;
    return matrix + row * stride;
}

static inline float *target_row(ev_worker *w, uint32_t symbol) {
    return row_to_change(w->sgns->embedding, w->changed_embedding, symbol, w->sgns->stride);
}

static inline float *prediction_row(ev_worker *w, uint32_t row) {
    return row_to_change(w->sgns->prediction, w->changed_prediction, row, w->sgns->stride);
}

static inline void draw_negatives(ev_worker *w, float **rows, size_t count) {
    const ev_sgns *s = w->sgns;
    for (size_t i = 0; i < count; i++)
        rows[i] = prediction_row(w, ev_noise_draw(s->noise, s->prediction_rows, &w->random));
}

static void add_loss(ev_tally *tally, float weight, float score) {
    float miss = weight > 0 ? -score : score;
    tally->loss += fabsf(weight) * (miss > 20 ? miss : logf(1 + expf(miss)));
    tally->loss_pairs += weight > 0 ? weight : 0;
}

/* Logarithms for every step would cost as much as the training. Returns whether it took it. */
static inline bool sample_loss(ev_worker *w, const ev_edges *edges) {
    if (w->until_loss--) return false;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t i = 0; i < edges->count; i++)
        add_loss(&w->tally, edges->weights[i], edges->scores[i]);
    return true;
}

static void end_batch(ev_worker *w, lane *l) {
    float *upcoming[EV_MAX_POOL];
    draw_negatives(w, upcoming, l->batch.pool);
    w->sgns->kernel->end_batch(&l->batch, w->sgns->stride, upcoming);
    w->tally.products += l->batch.count * l->batch.pool;
    memcpy(l->batch.negatives, upcoming, l->batch.pool * sizeof *upcoming);
    l->batch_tiles = 0;
}

static void train_tile(ev_worker *w, lane *l) {
    const ev_sgns *s = w->sgns;
    ev_tile *tile = &l->tile;
    for (size_t t = l->tile_steps; t < EV_TILE; t++) {
        tile->targets[t] = w->zero_row;
        tile->weights[t] = 0;
        tile->edge_ends[t] = (uint32_t)tile->edges.count;
    }
    if (!l->batch_tiles) s->kernel->begin_batch(&l->batch, s->stride);
    tile->sure_push = s->sharing.sure_push;
    tile->random_bits = ev_random_next(&w->random);
    s->kernel->train_tile(tile, &l->batch, s->stride, w->rate, &w->prefetch);

    size_t meetings = l->tile_steps * l->batch.pool;
    w->tally.products += 2 * meetings + 3 * tile->edges.count;
    if (sample_loss(w, &tile->edges))
        for (size_t i = 0; i < meetings; i++)
            add_loss(&w->tally, tile->weights[i / l->batch.pool], tile->scores[i]);
    l->tile_steps = 0;
    tile->edges.count = 0;
    if (++l->batch_tiles == s->sharing.tiles) end_batch(w, l);
}

static inline void take_step(ev_worker *w, const step *next) {
    uint32_t pool = w->sgns->sharing.pools[next->pairs];
    lane *l = &w->lanes[pool / EV_POOL_STEP - 1];
    ev_tile *tile = &l->tile;
    /* A target's next step must see its last, or one with many contexts would overshoot. */
    bool repeated = false;
    for (size_t t = 0; t < EV_TILE; t++)
        repeated |= (t < l->tile_steps) & (tile->targets[t] == next->target);
    if (repeated) train_tile(w, l);

    /* Copying a fixed amount is quicker than a loop whose length cannot be predicted. */
    size_t at = tile->edges.count;
    memcpy(tile->edges.rows + at, w->queue.rows + next->first, sizeof(float *[EV_MAX_CONTEXTS]));
    memcpy(tile->edges.weights + at, w->queue.weights + next->first,
           sizeof(float[EV_MAX_CONTEXTS]));
    for (size_t i = 0; i < EV_MAX_CONTEXTS; i++) tile->edges.targets[at + i] = next->target;
    tile->edges.count += next->count;
    tile->targets[l->tile_steps] = next->target;
    tile->weights[l->tile_steps] = -(float)(next->pairs * w->sgns->negative) / (float)pool;
    tile->edge_ends[l->tile_steps] = (uint32_t)tile->edges.count;
    if (++l->tile_steps == EV_TILE) train_tile(w, l);
}

static void run_queue(ev_worker *w) {
    queue *q = &w->queue;
    w->prefetch.next = w->prefetch.end = q->wanted;
    for (uint32_t i = 0, last = q->step_count - 1; i < q->step_count; i++) {
        uint32_t ahead = i + PREFETCH_STEPS < last ? i + PREFETCH_STEPS : last;
        w->prefetch.end = q->wanted + q->steps[ahead].wanted_end;
        /* Rows that the kernel did not get to in time. */
        for (; w->prefetch.next < q->wanted + q->steps[i].wanted_end; w->prefetch.next++)
            for (size_t at = 0; at < w->sgns->stride; at += EV_LINE_FLOATS)
                ev_prefetch_line(*w->prefetch.next + at);
        take_step(w, &q->steps[i]);
    }
    q->step_count = q->context_count = q->wanted_count = 0;
}

static bool enqueue(void *state, uint32_t target, const ev_context *contexts, size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    queue *q = &w->queue;
    for (size_t i = 0; i < count;) {
        step next = {target_row(w, target), q->context_count, 0, 0, 0};
        uint32_t wanted = q->wanted_count;
        q->wanted[wanted++] = next.target;
        for (; i < count && next.pairs + contexts[i].times <= s->sharing.step_pairs; i++) {
            uint32_t row = contexts[i].symbol - s->first_context, at = next.first + next.count++;
            q->wanted[wanted] = q->rows[at] = prediction_row(w, row);
            q->weights[at] = (float)contexts[i].times;
            wanted += q->recent[row % RECENT_ROWS] != row;
            q->recent[row % RECENT_ROWS] = row;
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

static bool train_each_pair(void *state, uint32_t target, const ev_context *contexts,
                            size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    ev_edges *edges = &w->edges;
    edges->count = 1 + s->negative;
    for (size_t i = 0; i < edges->count; i++) {
        edges->targets[i] = target_row(w, target);
        edges->weights[i] = i ? -1 : 1;
    }
    for (size_t c = 0; c < count && !*s->stop; c++) {
        for (uint32_t time = 0; time < contexts[c].times; time++) {
            edges->rows[0] = prediction_row(w, contexts[c].symbol - s->first_context);
            draw_negatives(w, edges->rows + 1, s->negative);
            s->kernel->train_edges(edges, s->stride, w->rate);
            sample_loss(w, edges);
            w->tally.pairs++;
            w->tally.products += 3 * edges->count;
        }
    }
    return !*s->stop;
}

bool ev_train(ev_worker *w, const ev_symbols *corpus, const ev_job *job, ev_tally *tally) {
    w->random = job->noise_seed;
    w->rate = job->rate;
    w->until_loss = 0;
    w->tally = (ev_tally){0};
    for (lane *l = w->lanes; l < w->lanes + LANE_COUNT; l++)
        draw_negatives(w, l->batch.negatives, l->batch.pool);
    bool finished = ev_generate(corpus, job->start, job->end, job->sampling_seed, &w->scratch,
                                w->sgns->sharing.tiles ? enqueue : train_each_pair, w);
    run_queue(w);
    for (lane *l = w->lanes; l < w->lanes + LANE_COUNT; l++) {
        if (l->tile_steps) train_tile(w, l);
        if (l->batch_tiles) end_batch(w, l);
    }
    *tally = w->tally;
    return finished;
}

ev_worker *ev_worker_new(const ev_sgns *sgns, uint8_t *changed_embedding,
                         uint8_t *changed_prediction) {
    /* Room for every lane; the pages of those not in use are never touched. */
    const ev_sharing *sharing = &sgns->sharing;
    size_t stride = sgns->stride, targets = (size_t)sharing->tiles * EV_TILE;
    size_t lane_floats = (EV_MAX_POOL + targets) * stride + targets * EV_MAX_POOL;
    size_t floats = stride + LANE_COUNT * lane_floats;
    ev_worker *w = aligned_alloc(64, sizeof *w + floats * sizeof(float));
    if (!w) return NULL;
    memset(w, 0, offsetof(ev_worker, scratch));
    w->sgns = sgns;
    w->changed_embedding = changed_embedding;
    w->changed_prediction = changed_prediction;
    w->zero_row = memset(w + 1, 0, stride * sizeof(float));
    for (size_t pairs = 1; sharing->tiles && pairs <= sharing->step_pairs; pairs++) {
        size_t index = sharing->pools[pairs] / EV_POOL_STEP - 1;
        ev_batch *batch = &w->lanes[index].batch;
        batch->pool = sharing->pools[pairs];
        batch->negative_copies = w->zero_row + stride + index * lane_floats;
        batch->target_copies = batch->negative_copies + batch->pool * stride;
        batch->gains = batch->target_copies + targets * stride;
    }
    return w;
}

void ev_worker_free(ev_worker *worker) { free(worker); }
