#include "sgns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hot.h"

enum {
    QUEUE_STEPS = 512,
    QUEUE_CONTEXTS = QUEUE_STEPS * EV_MAX_CONTEXTS,
    PREFETCH_STEPS = 8,
    TOUCH_STEPS = 16,
    RECENT_ROWS = 128,
    RECENT_STEPS = 12,
    KEPT_TILES = 64,
    SPARE_NEGATIVES = 32,
    LOSS_INTERVAL = 64
};

/* A target with up to step_pairs of its pairs. */
typedef struct {
    ev_value *target;
    uint32_t first, count, pairs;
    uint32_t exchange;     /* a hot row that is due, or EV_NONE */
    uint32_t prefetch_end; /* it needs the queue's prefetches[0 .. prefetch_end) */
} step;

/* Steps wait here, so that their rows can be on the way from memory before they are needed. */
typedef struct {
    step steps[QUEUE_STEPS];
    ev_value *rows[QUEUE_CONTEXTS];
    float weights[QUEUE_CONTEXTS];
    const ev_value *prefetches[2 * QUEUE_STEPS + QUEUE_CONTEXTS];
    uint32_t recent[RECENT_ROWS]; /* see prefetched_lately */
    uint32_t step_count, context_count, prefetch_count;
} queue;

struct ev_worker {
    ev_tile tile;
    ev_negatives groups[EV_MAX_GROUPS];
    uint32_t group_count, tiles_done;
    uint32_t empty_at[EV_MAX_GROUPS]; /* a value of tiles_done at which that group was empty */
    uint8_t *quantized_tiles;         /* the last KEPT_TILES, in a ring */
    ev_value *spare[SPARE_NEGATIVES]; /* drawn, but in no group yet */
    uint32_t spare_count;
    const ev_sgns *sgns;
    uint8_t *changed_embedding, *changed_prediction;
    uint64_t random, noise_random; /* apart, so that the next draws can be prefetched */
    float rate;
    uint32_t until_loss;
    ev_train_stats stats;
    ev_prefetch prefetch;
    ev_hot hot;
    queue queue;
    ev_scratch scratch;
};

static inline ev_value *row_to_change(ev_value *matrix, uint8_t *changed, uint32_t row,
                                      size_t stride) {
    if (changed) changed[row] = 1;
    return matrix + row * stride;
}

static inline ev_value *target_row(ev_worker *w, uint32_t symbol) {
    return row_to_change(w->sgns->embedding, w->changed_embedding, symbol, w->sgns->stride);
}

static inline ev_value *prediction_row(ev_worker *w, uint32_t row) {
    ev_value *matrix = row < w->hot.count ? w->hot.copies : w->hot.shared;
    return row_to_change(matrix, w->changed_prediction, row, w->sgns->stride);
}

static inline void draw_negatives(ev_worker *w, ev_value **rows, size_t count) {
    const ev_sgns *s = w->sgns;
    for (size_t i = 0; i < count; i++)
        rows[i] = prediction_row(w, ev_noise_draw(s->noise, s->prediction_rows, &w->noise_random));
}

/* A TLB miss can take as long as fetching a row. In a burst, the page walks overlap; one by one,
 * each would stall the arithmetic. */
static inline void touch_pages(const ev_value *row, size_t stride) {
    EV_PREFETCH_LINE(row);
    EV_PREFETCH_LINE(row + stride - 1);
}

static void add_loss(ev_train_stats *stats, float weight, float score) {
    float miss = weight > 0 ? -score : score;
    stats->loss += fabsf(weight) * (miss > 20 ? miss : logf(1 + expf(miss)));
    stats->loss_pairs += weight > 0 ? weight : 0;
}

/* Logarithms for every step would cost as much as the training. True if this one is sampled. */
static inline bool sample_loss(ev_worker *w, const ev_pairs *pairs) {
    if (w->until_loss--) return false;
    w->until_loss = LOSS_INTERVAL - 1;
    for (size_t i = 0; i < pairs->count; i++)
        add_loss(&w->stats, pairs->weights[i], pairs->scores[i]);
    return true;
}

static void renew_group(ev_worker *w, size_t index) {
    const ev_sgns *s = w->sgns;
    if (!w->spare_count) {
        draw_negatives(w, w->spare, w->spare_count = SPARE_NEGATIVES);
        for (size_t i = 0; i < SPARE_NEGATIVES; i++) touch_pages(w->spare[i], s->stride);
        uint64_t next_draws = w->noise_random; /* a large table is far from the cache */
        for (size_t i = 0; i < SPARE_NEGATIVES; i++)
            __builtin_prefetch(s->noise + (ev_noise_place(s->prediction_rows, &next_draws) >> 32));
    }
    ev_value **upcoming = w->spare + (w->spare_count -= EV_GROUP);
    ev_negatives *group = &w->groups[index];
    uint64_t bits = ev_random_next(&w->random);
    if (group->count) s->kernel->end_group(group, s->stride, bits, upcoming);
    memcpy(group->rows, upcoming, sizeof group->rows);
    s->kernel->begin_group(group, s->stride, (uint32_t)(bits >> 48));
    w->empty_at[index] = w->tiles_done;
}

/* Draws new negatives for those of the first `used` groups whose batch is full. */
static void renew_groups(ev_worker *w, size_t used) {
    for (size_t g = 0; g < used; g++)
        if (w->groups[g].count + EV_TILE > w->sgns->sharing.batch) renew_group(w, g);

    /* A rarely used group ends early, before the ring overwrites its targets' quantized rows. */
    size_t turn = w->tiles_done % EV_MAX_GROUPS;
    if (!w->groups[turn].count) w->empty_at[turn] = w->tiles_done;
    if (w->tiles_done - w->empty_at[turn] > KEPT_TILES - EV_MAX_GROUPS) renew_group(w, turn);
}

static void train_tile(ev_worker *w) {
    const ev_sgns *s = w->sgns;
    ev_tile *tile = &w->tile;
    size_t place = w->tiles_done++ % KEPT_TILES, used = 0;
    tile->quantized = w->quantized_tiles + place * EV_TILE * ev_quantized_size(s->stride);
    tile->random_bits = ev_random_next(&w->random);
    s->kernel->train_tile(tile, w->groups, s->stride, w->rate, &w->prefetch);

    w->stats.products += 3 * (tile->negative_pairs + tile->pairs.count);
    if (sample_loss(w, &tile->pairs))
        for (size_t i = 0; i < tile->negative_pairs; i++)
            add_loss(&w->stats, tile->weights[i], tile->scores[i]);
    for (size_t t = 0; t < tile->count; t++) used = tile->groups[t] > used ? tile->groups[t] : used;
    tile->count = tile->pairs.count = 0;
    renew_groups(w, used);
}

static inline void take_step(ev_worker *w, const step *next) {
    ev_tile *tile = &w->tile;
    /* A target's next step must see its last, or one with many contexts would overshoot. */
    bool repeated = false;
    for (size_t t = 0; t < EV_TILE; t++)
        repeated |= (t < tile->count) & (tile->targets[t] == next->target);
    if (repeated) train_tile(w);

    /* Copying a fixed amount is quicker than a loop whose length cannot be predicted. */
    size_t at = tile->pairs.count, t = tile->count++;
    memcpy(tile->pairs.rows + at, w->queue.rows + next->first, sizeof(ev_value *[EV_MAX_CONTEXTS]));
    memcpy(tile->pairs.weights + at, w->queue.weights + next->first,
           sizeof(float[EV_MAX_CONTEXTS]));
    tile->pairs.count += next->count;
    tile->targets[t] = next->target;
    tile->pair_ends[t] = (uint32_t)tile->pairs.count;
    tile->groups[t] = w->sgns->sharing.groups[next->pairs];
    /* m pairs with k negatives each, on K shared ones: w = -m k / K. */
    tile->negative_weights[t] =
        -(float)(next->pairs * w->sgns->negative) / (float)(EV_GROUP * tile->groups[t]);
    if (tile->count == EV_TILE) train_tile(w);
}

/* The end of the rows that steps 0 to `at` need. */
static inline const ev_value *const *prefetches_until(const queue *q, uint32_t at) {
    return q->prefetches + q->steps[at < q->step_count ? at : q->step_count - 1].prefetch_end;
}

static void run_queue(ev_worker *w) {
    queue *q = &w->queue;
    size_t stride = w->sgns->stride;
    const ev_value *const *touched = w->prefetch.next = w->prefetch.end = q->prefetches;
    for (uint32_t i = 0; i < q->step_count; i++) {
        if (i % TOUCH_STEPS == 0)
            while (touched < prefetches_until(q, i + PREFETCH_STEPS + TOUCH_STEPS))
                touch_pages(*touched++, stride);
        w->prefetch.end = prefetches_until(q, i + PREFETCH_STEPS);
        /* Rows that the kernel did not get to in time. */
        for (; w->prefetch.next < prefetches_until(q, i); w->prefetch.next++)
            for (size_t at = 0; at < stride; at += EV_LINE_VALUES)
                EV_PREFETCH_LINE(*w->prefetch.next + at);
        if (q->steps[i].exchange != EV_NONE) ev_hot_exchange(&w->hot, q->steps[i].exchange);
        take_step(w, &q->steps[i]);
    }
    q->step_count = q->context_count = q->prefetch_count = 0;
}

/* Whether the row is still in this core's cache. After longer, another core may have it. */
static inline bool prefetched_lately(queue *q, uint32_t row) {
    uint32_t now = row * QUEUE_STEPS + q->step_count, last = q->recent[row % RECENT_ROWS];
    q->recent[row % RECENT_ROWS] = now;
    return now - last <= RECENT_STEPS;
}

static bool enqueue(void *state, uint32_t target, const ev_context *contexts, size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    queue *q = &w->queue;
    for (size_t i = 0; i < count;) {
        step next = {target_row(w, target), q->context_count, 0, 0, EV_NONE, 0};
        uint32_t end = q->prefetch_count;
        q->prefetches[end++] = next.target;
        for (; i < count && next.pairs + contexts[i].times <= s->sharing.step_pairs; i++) {
            uint32_t row = contexts[i].symbol - s->first_context, at = next.first + next.count++;
            q->prefetches[end] = q->rows[at] = prediction_row(w, row);
            q->weights[at] = (float)contexts[i].times;
            end += !prefetched_lately(q, row);
            next.pairs += contexts[i].times;
            if (ev_hot_count(&w->hot, row) > s->sharing.hot_pairs && next.exchange == EV_NONE) {
                w->hot.pairs[next.exchange = row] = 0;
                q->prefetches[end++] = s->prediction + row * s->stride;
            }
        }
        q->prefetch_count = next.prefetch_end = end;
        q->context_count += next.count;
        q->steps[q->step_count++] = next;
        w->stats.pairs += next.pairs;
        if (q->step_count == QUEUE_STEPS) {
            run_queue(w);
            if (s->stopped) return false;
        }
    }
    return true;
}

static bool train_each_pair(void *state, uint32_t target, const ev_context *contexts,
                            size_t count) {
    ev_worker *w = state;
    const ev_sgns *s = w->sgns;
    ev_pairs *pairs = &w->tile.pairs;
    ev_value *row = target_row(w, target);
    pairs->count = 1 + s->negative;
    for (size_t i = 0; i < pairs->count; i++) pairs->weights[i] = i ? -1 : 1;
    for (size_t c = 0; c < count && !s->stopped; c++) {
        for (uint32_t time = 0; time < contexts[c].times; time++) {
            pairs->rows[0] = prediction_row(w, contexts[c].symbol - s->first_context);
            draw_negatives(w, pairs->rows + 1, s->negative);
            uint32_t bits = (uint32_t)ev_random_next(&w->random);
            s->kernel->train_pairs(row, pairs, s->stride, w->rate, bits);
            sample_loss(w, pairs);
            w->stats.pairs++;
            w->stats.products += 3 * pairs->count;
        }
    }
    return !s->stopped;
}

bool ev_train(ev_worker *w, const ev_symbols *corpus, const ev_job *job, ev_train_stats *stats) {
    w->noise_random = job->noise_seed;
    w->random = ev_mix(job->noise_seed);
    w->rate = job->rate;
    w->until_loss = 0;
    w->stats = (ev_train_stats){0};
    w->tiles_done = w->spare_count = 0;
    ev_hot_begin(&w->hot);
    for (size_t g = 0; g < w->group_count; g++) renew_group(w, g);
    bool finished = ev_generate(corpus, job->start, job->end, job->sampling_seed, &w->scratch,
                                w->sgns->sharing.batch ? enqueue : train_each_pair, w);
    run_queue(w);
    if (w->tile.count) train_tile(w);
    for (ev_negatives *group = w->groups; group < w->groups + w->group_count; group++) {
        uint64_t bits = ev_random_next(&w->random);
        if (group->count) w->sgns->kernel->end_group(group, w->sgns->stride, bits, group->rows);
    }
    for (uint32_t row = 0; row < w->hot.count; row++) ev_hot_exchange(&w->hot, row);
    *stats = w->stats;
    return finished;
}

ev_worker *ev_worker_new(const ev_sgns *sgns, uint8_t *changed_embedding,
                         uint8_t *changed_prediction) {
    size_t ring_size = KEPT_TILES * EV_TILE * ev_quantized_size(sgns->stride);
    size_t group_size = ev_negatives_size(sgns->stride);
    uint32_t hot_rows = sgns->sharing.batch && sgns->sharing.hot_pairs ? EV_MAX_HOT : 0;
    if (hot_rows > sgns->prediction_rows) hot_rows = sgns->prediction_rows;
    size_t bytes = ring_size + EV_MAX_GROUPS * group_size, hot_size = hot_rows * sgns->stride;
    ev_worker *w = aligned_alloc(64, sizeof *w + bytes + 2 * hot_size * sizeof(ev_value));
    if (!w) return NULL;
    memset(w, 0, offsetof(ev_worker, scratch));
    w->sgns = sgns;
    w->changed_embedding = changed_embedding;
    w->changed_prediction = changed_prediction;
    w->group_count = sgns->sharing.batch ? sgns->sharing.groups[sgns->sharing.step_pairs] : 0;
    w->quantized_tiles = (uint8_t *)(w + 1);
    for (size_t g = 0; g < EV_MAX_GROUPS; g++)
        w->groups[g].quantized = w->quantized_tiles + ring_size + g * group_size;
    ev_value *copies = (ev_value *)(w->quantized_tiles + bytes);
    w->hot = (ev_hot){sgns->prediction, copies, copies + hot_size, sgns->stride, hot_rows, {0}};
    return w;
}

void ev_worker_free(ev_worker *worker) { free(worker); }
