/* Trains win5 with the standard settings on random words, and prints the number of pairs.
 * Arguments: the kernel, and how many tokens to train on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sgns.h"

enum { STRIDE = 320, WORDS = 1000, TOKENS = 4000 };

static _Alignas(64) ev_value layers[2][WORDS * STRIDE];
static uint32_t words[TOKENS], keep[WORDS];
static ev_noise_cell noise[WORDS];

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const ev_kernel *kernel;
    for (size_t i = 0; (kernel = ev_kernel_at(i)) && strcmp(kernel->name, arguments[1]);) i++;
    if (!kernel) return 2;
    uint64_t random = 1;
    for (size_t i = 0; i < WORDS * STRIDE; i++) {
        uint64_t bits = ev_random_next(&random);
        layers[0][i] = (int16_t)bits / 32, layers[1][i] = (int16_t)(bits >> 16) / 32;
    }
    for (size_t t = 0; t < TOKENS; t++) words[t] = (uint32_t)(ev_random_next(&random) % WORDS);
    for (uint32_t word = 0; word < WORDS; word++) noise[word].alias = word, keep[word] = UINT32_MAX;

    int64_t offsets[] = {0, TOKENS};
    ev_symbols corpus = {.offsets = offsets, .sentences = 1, .words = words, .window = 5};
    corpus.keep = keep;
    ev_sgns sgns = {.kernel = kernel,
                    .embedding = {.values = layers[0], .rows = WORDS, .words = WORDS},
                    .prediction = {.values = layers[1], .rows = WORDS, .words = WORDS},
                    .stride = STRIDE,
                    .noise = noise,
                    .negative = 15,
                    .sharing = {.step_pairs = 16,
                                .negatives_per_pair = 3,
                                .batch_weight = 300,
                                .batch_repeats = 4,
                                .score_change = 4,
                                .max_score_change = 5,
                                .pooled_pairs = 4}};
    ev_job job = {.end = atoi(arguments[2]), .rate = 0.025f};
    ev_train_stats stats = {0};
    ev_train(ev_worker_new(&sgns, NULL, NULL), &corpus, &job, &stats);
    printf("%llu\n", (unsigned long long)stats.pairs);
}
