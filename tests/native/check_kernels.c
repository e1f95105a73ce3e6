/* Holds every kernel against scalar code, without Python: for sanitizers and for other CPUs under
 * an emulator. The VNNI source is also built here for AVX2, so that more CPUs check it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "problem.h"

#if defined(__x86_64__) && !defined(ONLY)
#include <immintrin.h>

#define KERNEL sixteen_lanes
#define NAME "16 lanes, emulated"
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 16

/* The kernel's intrinsics all work within 128 bits, so two halves give the same result. */
typedef long long whole __attribute__((vector_size(64)));
typedef union {
    whole value;
    __m256i half[2];
} halves;
#define HALF(value, i) (halves){(whole)(value)}.half[i]
#define INTRINSIC(name, a, b)                                     \
    (halves){.half = {_mm256_##name(HALF(a, 0), HALF(b, 0)),      \
                      _mm256_##name(HALF(a, 1), HALF(b, 1))}}.value
#define SPLAT_CHUNK(at) \
    (halves){.half = {_mm256_broadcastsi128_si256(*(const __m128i *)(at)), \
                      _mm256_broadcastsi128_si256(*(const __m128i *)(at))}}.value
#define DOT_BYTES(sum, u, s) ((sum) + wide_products(u, s, 0) + wide_products(u, s, 1))
#define wide_products(u, s, odd) \
    short_products((shorts)((ushorts)(u) << (8 - 8 * (odd)) >> 8), \
                   (shorts)((ushorts)(s) << (8 - 8 * (odd))) >> 8)
#include "simd/template.h"
#endif

enum {
    TARGETS = 2 * EV_TILE - 1,
    CONTEXTS = 8,
    GROUPS = 2,
    FIRST_NEGATIVE = TARGETS * (1 + CONTEXTS),
    ROWS = FIRST_NEGATIVE + GROUPS * EV_MAX_GROUP
};
static const float RATE = 0.01f, NEGATIVE_WEIGHT = 2;

static void add_steps(const ev_value *rows, double *steps, size_t x, size_t y, size_t stride,
                 float weight) {
    double score = 0;
    for (size_t i = 0; i < stride; i++) score += rows[x * stride + i] * rows[y * stride + i];
    score /= ev_scale(stride) * ev_scale(stride);
    double g = RATE * weight / (1 + exp(weight > 0 ? score : -score));
    for (size_t i = 0; i < stride; i++) {
        steps[x * stride + i] += g * rows[y * stride + i];
        steps[y * stride + i] += g * rows[x * stride + i];
    }
}

/* Two tiles of one batch. The rows are the targets, then their contexts, then the negatives. */
static void train_batch(const ev_kernel *kernel, ev_value *rows, size_t stride, uint64_t *random) {
    static ev_negatives groups[GROUPS];
    const ev_params params = {stride, RATE, NEGATIVE_WEIGHT, 3};
    size_t size = kernel->group_size, row_size = ev_quantized_size(stride);
    for (size_t g = 0; g < GROUPS; g++) {
        for (size_t n = 0; n < size; n++)
            groups[g].rows[n] = rows + (FIRST_NEGATIVE + g * size + n) * stride;
        groups[g].negatives = aligned_alloc(64, 2 * size * row_size);
        groups[g].targets = aligned_alloc(64, 2 * EV_TILE * row_size);
        kernel->begin_group(groups + g, &params, (uint32_t)ev_random_next(random));
    }
    for (size_t first = 0; first < TARGETS; first += EV_TILE) {
        ev_step steps[EV_TILE];
        const ev_step *each[EV_TILE] = {steps, steps + 1, steps + 2, steps + 3};
        ev_value *targets[EV_TILE], *contexts[EV_MAX_PAIRS], **next = contexts;
        float weights[EV_MAX_PAIRS] = {0};
        ev_tile tile = {.steps = each, .rows = contexts, .weights = weights, .groups = groups};
        for (size_t t = first; t < first + EV_TILE && t < TARGETS; t++, tile.count++) {
            targets[tile.count] = rows + t * stride;
            steps[tile.count] = (ev_step){.target_rows = targets + tile.count,
                                          .target_count = 1,
                                          .first_row = (uint16_t)(next - contexts),
                                          .row_count = (uint16_t)(t + 2)};
            for (size_t c = 0; c <= t + 1; c++) {
                weights[next - contexts] = (float)(1 + c % 2);
                *next++ = rows + (TARGETS + t * CONTEXTS + c) * stride;
            }
            tile.negative_weights[tile.count] = NEGATIVE_WEIGHT;
        }
        tile.group_count = 1 + first / EV_TILE;
        tile.random_bits = ev_random_next(random);
        kernel->train_tile(&tile, &params, &(ev_prefetch){0});
    }
    for (ev_negatives *group = groups; group < groups + GROUPS; group++) {
        kernel->end_group(group, &params, (uint32_t)ev_random_next(random), group->rows);
        free(group->negatives), free(group->targets);
    }
}

/* Steps must match on average, since rounding is at random. */
static bool batch_matches(const ev_kernel *kernel, size_t stride) {
    enum { RUNS = 32 };
    size_t size = ROWS * stride;
    ev_value *before = random_rows(ROWS, stride, 1), *rows = random_rows(ROWS, stride, 1);
    double *expected = calloc(size, sizeof *expected), *steps = calloc(size, sizeof *steps);
    for (size_t t = 0; t < TARGETS; t++) {
        for (size_t c = 0; c <= t + 1; c++)
            add_steps(before, expected, t, TARGETS + t * CONTEXTS + c, stride, (float)(1 + c % 2));
        for (size_t n = 0; n < (1 + t / EV_TILE) * kernel->group_size; n++)
            add_steps(before, expected, t, FIRST_NEGATIVE + n, stride, -NEGATIVE_WEIGHT);
    }
    uint64_t random = stride;
    for (int run = 0; run < RUNS; run++) {
        train_batch(kernel, memcpy(rows, before, size * sizeof *rows), stride, &random);
        for (size_t i = 0; i < size; i++) steps[i] += (double)(rows[i] - before[i]) / RUNS;
    }
    bool same = true;
    for (size_t row = 0; row < ROWS; row++) {
        double error = 0, step = 0;
        for (size_t i = row * stride; i < (row + 1) * stride; i++)
            error += pow(steps[i] - expected[i], 2), step += pow(expected[i], 2);
        double share = row < TARGETS || row >= FIRST_NEGATIVE ? 0.05 : 1e-3;
        same &= sqrt(error) <= sqrt(step) * share + 0.2 * sqrt((double)stride);
    }
    free(rows), free(before), free(expected), free(steps);
    return same;
}

/* Of the last epochs; NaN on failure. */
static double trained_loss(problem *p) {
    ev_worker *worker = ev_worker_new(&p->sgns, p->changed[0][0], p->changed[0][1]);
    double loss = 0, pairs = 0;
    for (uint64_t job = 0; job < 20 * JOBS; job++) {
        ev_train_stats stats;
        if (!run_job(p, worker, job, &stats)) return NAN;
        if (job >= 15 * JOBS) loss += stats.loss, pairs += stats.loss_pairs;
    }
    ev_worker_free(worker), free_problem(p);
    return loss / pairs;
}

static bool passes(const ev_kernel *kernel) {
    bool good = true;
    for (size_t stride = EV_LINE_VALUES; stride <= 704; stride += stride < 352 ? 32 : 352)
        good &= batch_matches(kernel, stride);
    for (int kind = EV_WINDOW; kind <= EV_LISTED + 1; kind++) {
        for (int shared = kind == EV_WINDOW || kind == EV_BAGS; shared <= 1; shared++) {
            static problem p;
            make_problem(&p, kernel, kind > EV_LISTED ? EV_WINDOW : kind, kind > EV_LISTED, shared);
            /* The loss starts above 4.1. A file of pairs, and CBOW, have a tenth of the pairs. */
            good &= trained_loss(&p) < (kind >= EV_LISTED ? 3.6 : 1.5);
        }
    }
    printf("%s: %s\n", kernel->name, good ? "ok" : "WRONG");
    return good;
}

/* Two threads' changes to a hot word and a hot context add up, by their share, and stop at the end
 * of the range. */
static bool exchanges_add_up(void) {
    enum { STRIDE = EV_LINE_VALUES };
    ev_value shared[4][STRIDE] = {{100, 32000}, {0}, {100, 32000}}, memory[2][4 * STRIDE];
    ev_layer threads[2];
    for (int t = 0; t < 2; t++) {
        ev_matrix matrix = {*shared, 4, 2, 1, 1};
        threads[t] = ev_layer_of(matrix, STRIDE, NULL, t ? 0.5f : 1, memory[t]);
        ev_layer_begin(threads + t);
        for (uint32_t row = 0; row < 4; row++) {
            ev_value *values = ev_layer_row(threads + t, row);
            values[0] += (ev_value)(1 + 9 * t), values[1] += 600;
        }
    }
    bool good = shared[0][0] == 100 && shared[2][0] == 100;
    ev_layer_exchange(threads, ev_layer_row(threads, 2));
    ev_layer_exchange(threads, ev_layer_row(threads, 1));
    good &= shared[0][0] == 100 && shared[2][0] == 101;
    ev_layer_end(threads), ev_layer_end(threads + 1);
    for (int row = 0; row < 4; row += 2)
        good &= shared[row][0] == 106 && shared[row][1] == INT16_MAX && shared[row + 1][0] == 11;
    printf("hot rows: %s\n", good ? "ok" : "WRONG");
    return good;
}

int main(void) {
    bool good = exchanges_add_up();
#ifdef ONLY
    good &= passes(&ONLY);
#else
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) good &= passes(&sixteen_lanes);
#endif
    for (size_t i = 0; ev_kernel_at(i); i++) good &= passes(ev_kernel_at(i));
#endif
    return !good;
}
