/* libFuzzer harness: any bytes through the readers, then what they accept through the collapser and
 * the generators. The first byte picks the options. */
#include <stdlib.h>

#include "contexts.h"
#include "tree.h"

static void require(bool condition) {
    if (!condition) abort();
}

/* Exactly the size asked for, so that the sanitizer sees any access past it. */
static void *array(size_t count, size_t size) { return malloc(count ? count * size : 1); }

static bool check_target(void *state, uint32_t target, const ev_context *contexts, size_t count) {
    uint32_t symbols = *(uint32_t *)state;
    require(count > 0 && target < symbols);
    for (size_t i = 0; i < count; i++) require(contexts[i].symbol < symbols);
    return true;
}

static void generate(const ev_block *block, bool conll, bool pairs) {
    static ev_scratch scratch;
    size_t tokens = block->ends[block->sentences - 1];
    int64_t *offsets = array(block->sentences + 1, sizeof *offsets);
    offsets[0] = 0;
    for (size_t s = 0; s < block->sentences; s++) offsets[s + 1] = block->ends[s];
    uint32_t symbols = block->strings[EV_FORM].count, keep = UINT32_MAX / 2;
    const uint32_t *forms = block->ids[EV_FORM];
    uint16_t *heads = array(tokens, sizeof *heads);
    uint32_t *labels = array(tokens, sizeof *labels), *markers = array(tokens, sizeof *markers);
    uint8_t *roles = array(block->strings[EV_LABEL].count, 1);

    if (conll) {
        require(ev_trees_valid(offsets, block->sentences, block->heads, tokens));
        for (size_t i = 0; i < block->strings[EV_LABEL].count; i++)
            roles[i] = (uint8_t)((i + 1) % 5);
        for (size_t s = 0; s < block->sentences; s++) {
            int64_t at = offsets[s];
            ev_collapse(&(ev_collapse_rules){roles, 0, 0}, (size_t)(offsets[s + 1] - at),
                        block->heads + at, block->ids[EV_LABEL] + at, forms + at, heads + at,
                        labels + at, markers + at);
        }
        require(ev_trees_valid(offsets, block->sentences, heads, tokens));
    }
    ev_generator first = pairs ? EV_LISTED : EV_WINDOW, last = conll ? EV_BAGS : first;
    for (ev_generator generator = first; model <= last; model++) {
        ev_symbols corpus = {model, offsets, block->sentences, forms, heads, forms, forms,
                             &keep, 1, 1, 3, false};
        for (int64_t start = 0, end; start < (int64_t)tokens; start = end) {
            end = start + 7 < (int64_t)tokens ? start + 7 : (int64_t)tokens;
            ev_generate(&corpus, start, end, 1, &scratch, check_target, &symbols);
        }
    }
    free(offsets), free(heads), free(markers), free(labels), free(roles);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size--) return 0;
    const char *text = (const char *)data + 1;
    bool conll = data[0] % 4 < 2, pairs = data[0] % 4 == 3;
    size_t capacity = ev_block_capacity(size, conll);
    ev_block block = {.skip_invalid = data[0] & 4};
    for (int f = 0; f < (conll ? EV_FIELDS : 1); f++)
        block.ids[f] = array(capacity, sizeof(uint32_t));
    block.heads = array(capacity, sizeof *block.heads);
    block.ends = array(capacity, sizeof *block.ends);

    bool whole =
        conll ? ev_read_conll(&block, text, size) : ev_read_text(&block, text, size, pairs);
    require(whole || block.fault);
    for (size_t t = 0; t < block.tokens; t++)
        require(block.ids[EV_FORM][t] < block.strings[EV_FORM].count);
    if (whole && block.sentences) generate(&block, conll, pairs);

    for (int f = 0; f < EV_FIELDS; f++) free(block.ids[f]), ev_interner_free(&block.strings[f]);
    free(block.heads), free(block.ends);
    return 0;
}
