/* Skip-gram with negative sampling. Threads share the two matrices with no lock (Hogwild), and
 * write nothing else that is shared. */
#ifndef EV_SGNS_H
#define EV_SGNS_H

#include <stdatomic.h>

#include "contexts.h"
#include "kernel.h"
#include "noise.h"

/* How targets share negatives, which trades variance for speed. The expected gradient is that of
 * drawing for each pair, except where the three bounds in kernel.h clip it. */
typedef struct {
    uint32_t batch;      /* targets that share a draw, EV_TILE or more; 0 to draw for each pair */
    uint32_t step_pairs; /* a target with more pairs is split; 2 to EV_MAX_CONTEXTS */
    uint32_t groups[EV_MAX_CONTEXTS + 1]; /* of negatives, by a target's pairs; rising */
    uint32_t hot_pairs; /* between a hot row's exchanges (see hot.h); 0 for no copies */
} ev_sharing;

typedef struct {
    const ev_kernel *kernel;
    ev_value *embedding, *prediction; /* rows of `stride` values, laid out as kernel.h says */
    size_t stride;
    uint32_t first_context;     /* the symbol in row 0 of `prediction` */
    const ev_noise_cell *noise; /* over the rows of `prediction` */
    uint32_t prediction_rows;
    uint32_t negative; /* 1 to EV_MAX_PAIRS - 1 */
    ev_sharing sharing;
    atomic_bool stopped;
} ev_sgns;

/* From any thread: cuts short the running jobs, and all later ones. */
static inline void ev_stop(ev_sgns *sgns) { sgns->stopped = true; }

typedef struct {
    int64_t start, end;     /* tokens, as for ev_generate */
    uint64_t sampling_seed; /* the same for a whole epoch */
    uint64_t noise_seed;    /* different for each job */
    float rate;
} ev_job;

typedef struct {
    uint64_t pairs, products; /* a product is one multiply-add a dimension */
    double loss, loss_pairs;  /* summed over a sample of the steps */
} ev_train_stats;

typedef struct ev_worker ev_worker;

/* One for each thread; NULL if out of memory. The arguments must outlive it. The last two are both
 * NULL, or this thread's own byte for each row, which it sets when it may change the row. */
ev_worker *ev_worker_new(const ev_sgns *sgns, uint8_t *changed_embedding,
                         uint8_t *changed_prediction);
void ev_worker_free(ev_worker *worker);

/* No state carries over from job to job but the matrices. Returns false if it was stopped. */
bool ev_train(ev_worker *, const ev_symbols *corpus, const ev_job *job, ev_train_stats *stats);

#endif
