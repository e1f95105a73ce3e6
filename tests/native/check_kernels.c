/* Holds every kernel against scalar code, without Python: for sanitizers and for other CPUs under
 * an emulator. The AVX-512 source is also built here for AVX2, so that more CPUs check it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hot.h"
#include "sgns.h"

#ifdef __x86_64__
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
#include "simd/template.h"
#endif

enum {
    TARGETS = 2 * EV_TILE - 1,
    CONTEXTS = 8,
    GROUPS = 3,
    FIRST_NEGATIVE = TARGETS * (1 + CONTEXTS),
    ROWS = FIRST_NEGATIVE + GROUPS * EV_GROUP
};
static const float RATE = 0.01f, NEGATIVE_WEIGHT = -2;

static ev_value *random_rows(size_t rows, size_t stride, uint64_t seed) {
    ev_value *matrix = aligned_alloc(64, rows * stride * sizeof *matrix);
    double size = ev_scale(stride) * 1.5 / pow((double)stride, 0.25);
    for (size_t i = 0; i < rows * stride; i++)
        matrix[i] = (ev_value)((ev_random_next(&seed) * 0x1p-63 - 1) * size);
    return matrix;
}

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
    static ev_tile tile;
    static ev_negatives groups[GROUPS];
    size_t tile_size = EV_TILE * ev_quantized_size(stride);
    uint8_t *tiles = aligned_alloc(64, 2 * tile_size);
    for (size_t g = 0; g < GROUPS; g++) {
        for (size_t n = 0; n < EV_GROUP; n++)
            groups[g].rows[n] = rows + (FIRST_NEGATIVE + g * EV_GROUP + n) * stride;
        groups[g].quantized = aligned_alloc(64, ev_negatives_size(stride));
        kernel->begin_group(groups + g, stride, (uint32_t)ev_random_next(random));
    }
    for (size_t t = 0; t < TARGETS; t++) {
        for (size_t c = 0; c <= t + 1; c++, tile.pairs.count++) {
            tile.pairs.rows[tile.pairs.count] = rows + (TARGETS + t * CONTEXTS + c) * stride;
            tile.pairs.weights[tile.pairs.count] = (float)(1 + c % 2);
        }
        tile.targets[tile.count] = rows + t * stride;
        tile.groups[tile.count] = (uint32_t)(1 + t % GROUPS);
        tile.negative_weights[tile.count] = NEGATIVE_WEIGHT;
        tile.pair_ends[tile.count++] = (uint32_t)tile.pairs.count;
        if (tile.count < EV_TILE && t + 1 < TARGETS) continue;
        tile.quantized = tiles + t / EV_TILE * tile_size;
        tile.random_bits = ev_random_next(random);
        kernel->train_tile(&tile, groups, stride, RATE, &(ev_prefetch){0});
        tile.count = tile.pairs.count = 0;
    }
    for (ev_negatives *group = groups; group < groups + GROUPS; group++) {
        kernel->end_group(group, stride, ev_random_next(random), group->rows);
        free(group->quantized);
    }
    free(tiles);
}

/* Steps must match on average, since rounding is at random. */
static bool batch_matches(const ev_kernel *kernel, size_t stride) {
    enum { RUNS = 48 };
    size_t size = ROWS * stride;
    ev_value *before = random_rows(ROWS, stride, 1), *rows = random_rows(ROWS, stride, 1);
    double *expected = calloc(size, sizeof *expected), *steps = calloc(size, sizeof *steps);
    for (size_t t = 0; t < TARGETS; t++) {
        for (size_t c = 0; c <= t + 1; c++)
            add_steps(before, expected, t, TARGETS + t * CONTEXTS + c, stride, (float)(1 + c % 2));
        for (size_t n = 0; n < (1 + t % GROUPS) * EV_GROUP; n++)
            add_steps(before, expected, t, FIRST_NEGATIVE + n, stride, NEGATIVE_WEIGHT);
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
        same &= sqrt(error) <= sqrt(step) * share + 0.15 * sqrt((double)stride);
    }
    free(rows), free(before), free(expected), free(steps);
    return same;
}

/* The loss after some epochs on random trees whose symbols come in groups; NaN on failure. */
static double trained_loss(const ev_kernel *kernel, ev_generator generator, uint32_t batch) {
    enum { LENGTH = 40, SENTENCES = 50, TOKENS = LENGTH * SENTENCES, SYMBOLS = 400, STRIDE = 64 };
    static int64_t offsets[SENTENCES + 1];
    static uint32_t symbols[3][TOKENS], keep[SYMBOLS], work[SYMBOLS];
    static uint16_t heads[TOKENS];
    static double weights[SYMBOLS];
    static ev_noise_cell noise[SYMBOLS];
    static uint8_t changed[2][SYMBOLS];
    uint64_t random = 3;
    for (size_t t = 0; t < TOKENS; t++) {
        offsets[t / LENGTH + 1] = (int64_t)t + 1;
        heads[t] = (uint16_t)(t % LENGTH ? 1 + ev_random_next(&random) % (t % LENGTH) / 4 : 0);
        for (int column = 0; column < 3; column++) {
            uint32_t member = (uint32_t)(ev_random_next(&random) % 21);
            symbols[column][t] = member == 20 ? EV_NONE : (uint32_t)(t / LENGTH % 20 * 20) + member;
        }
    }
    for (size_t s = 0; s < SYMBOLS; s++) keep[s] = 0xE0000000, weights[s] = 1 + (double)(s % 3);
    ev_noise_build(noise, weights, work, SYMBOLS);

    ev_symbols corpus = {model, offsets, SENTENCES, symbols[0], heads, symbols[1], symbols[2],
                         keep, 100, 300, 12, false};
    ev_sgns sgns = {kernel, random_rows(SYMBOLS, STRIDE, 4), random_rows(SYMBOLS, STRIDE, 5),
                    STRIDE, 0, noise, SYMBOLS, 5, {batch, 16, {0}, 8}, false};
    for (uint32_t pairs = 0; pairs <= EV_MAX_CONTEXTS; pairs++)
        sgns.sharing.groups[pairs] = pairs ? pairs : 1;
    ev_worker *worker = ev_worker_new(&sgns, changed[0], changed[1]);
    ev_train_stats stats = {0};
    double loss = 0, pairs = 0;
    for (uint64_t epoch = 0; epoch < 20; epoch++) {
        for (int64_t start = 0; start < TOKENS; start += 250) {
            ev_job job = {start, start + 250, ev_mix(epoch), ev_random_next(&random), 0.025f};
            if (!ev_train(worker, &corpus, &job, &stats)) return NAN;
            if (epoch >= 15) loss += stats.loss, pairs += stats.loss_pairs;
        }
    }
    ev_worker_free(worker), free(sgns.embedding), free(sgns.prediction);
    return loss / pairs;
}

static bool passes(const ev_kernel *kernel) {
    bool good = true;
    for (size_t stride = EV_LINE_VALUES; stride <= 704; stride += EV_LINE_VALUES)
        good &= batch_matches(kernel, stride);
    for (ev_generator generator = EV_WINDOW; model <= EV_LISTED; model++) {
        for (uint32_t batch = 0; batch <= 24; batch += 24) {
            /* The loss starts above 4.1. A file of pairs this long has a tenth of the pairs. */
            double loss = trained_loss(kernel, model, batch);
            good &= loss < (model == EV_LISTED ? 3.5 : 1.5);
            if (kernel != &ev_kernel_portable)
                good &= fabs(loss - trained_loss(&ev_kernel_portable, model, batch)) < 0.01;
        }
    }
    printf("%s: %s\n", kernel->name, good ? "ok" : "WRONG");
    return good;
}

/* Two threads' changes to one row add up, and stop at the end of the range. */
static bool exchanges_add_up(void) {
    enum { STRIDE = EV_LINE_VALUES };
    ev_value shared[2 * STRIDE] = {[STRIDE] = 100, 32000}, rooms[4][2 * STRIDE];
    ev_hot threads[2] = {{shared, rooms[0], rooms[1], STRIDE, 2, {0}},
                         {shared, rooms[2], rooms[3], STRIDE, 2, {0}}};
    for (int t = 0; t < 2; t++) {
        ev_hot_begin(threads + t);
        threads[t].copies[STRIDE] += (ev_value)(1 + 10 * t);
        threads[t].copies[STRIDE + 1] += 500;
    }
    for (int turn = 0; turn < 3; turn++) ev_hot_exchange(threads + turn % 2, 1);
    bool good = shared[STRIDE] == 112 && shared[STRIDE + 1] == INT16_MAX &&
                !memcmp(shared, threads[0].copies, sizeof shared);
    printf("hot rows: %s\n", good ? "ok" : "WRONG");
    return good;
}

int main(void) {
    bool good = exchanges_add_up();
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) good &= passes(&sixteen_lanes);
#endif
    for (size_t i = 0; ev_kernel_at(i); i++) good &= passes(ev_kernel_at(i));
    return !good;
}
