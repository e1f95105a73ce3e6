/* libFuzzer harness: any bytes through the readers, then what they accept through the collapser and
 * the generators. The first byte picks the options, and the second a table's layout. */
#include <stdlib.h>

#include "contexts.h"
#include "tree.h"

/* Columns of the form, lemma, part of speech, DEPS, label, ID, head and MISC. */
static const ev_table tables[] = {
    {.columns = {1, 2, 3, 8, 7, 0, 6, 9}, .width = 10},
    {.columns = {1, 2, 3, -1, 6, 0, 5, -1}, .width = 7},
    {.columns = {1, 2, 4, -1, 10, 0, 8, -1}, .width = 12, .wider = true, .predicted = true},
    {.columns = {1, 2, 3, 8, 7, 0, 6, -1}, .width = 9, .wider = true, .loose = true},
    {.columns = {0, -1, -1, 4, 3, 1, 2, -1}, .width = 5, .wider = true, .loose = true},
    {.columns = {0, -1, -1, -1, 2, -1, 1, -1}, .width = 3, .wider = true, .loose = true},
    {.columns = {0, -1, -1, -1, -1, -1, -1, -1}, .width = 1, .wider = true, .loose = true},
    {.columns = {EV_MAX_COLUMNS - 1, -1, -1, -1, 2, 0, 1, -1}, .width = EV_MAX_COLUMNS},
};

static void require(bool condition) {
    if (!condition) abort();
}

/* Exactly the size asked for, so that the sanitizer sees any access past it. */
static void *array(size_t count, size_t size) { return malloc(count ? count * size : 1); }

static bool check_block(void *state, const ev_pair_block *block) {
    uint32_t symbols = *(uint32_t *)state;
    size_t at = 0;
    for (const ev_target *t = block->targets; t < block->targets + block->target_count; t++) {
        size_t pairs = 0;
        for (size_t end = at + t->contexts; at < end; pairs += block->times[at++])
            require(block->contexts[at] < symbols);
        require(t->symbol < symbols && pairs > 0 && pairs == t->pairs);
    }
    require(at == block->context_count);
    return true;
}

static void generate(ev_generator generator, const ev_block *block, const ev_graphs *graphs) {
    static ev_scratch scratch;
    uint32_t symbols = block->strings[EV_FORM].count, keep = UINT32_MAX / 2;
    const uint32_t *forms = block->ids[EV_FORM];
    ev_symbols corpus = {.generator = generator, .offsets = graphs->offsets, .words = forms,
                         .sentences = graphs->sentences, .heads = graphs->heads, .of_head = forms,
                         .of_dependent = forms, .keep = &keep, .rare_words = 1, .rare_contexts = 1,
                         .window = 3, .arc_offsets = graphs->arc_offsets,
                         .dependents = graphs->dependents};
    for (int64_t start = 0, tokens = graphs->offsets[graphs->sentences]; start < tokens; start += 7)
        ev_generate(&corpus, start, start + 7 < tokens ? start + 7 : tokens, 1, &scratch,
                    check_block, &symbols);
}

static void use_trees(const ev_block *block, ev_graphs graphs, size_t tokens) {
    uint32_t label_count = block->strings[EV_LABEL].count, *labels = array(tokens, sizeof *labels);
    uint16_t *heads = array(tokens, sizeof *heads), *dependents = array(tokens, sizeof *dependents);
    uint64_t *keys = array(2 * tokens, sizeof *keys);
    uint8_t *roles = array(label_count, 1);
    ev_interner marked = {0};
    require(ev_graphs_valid(&graphs, tokens, tokens));
    for (size_t i = 0; i < label_count; i++) roles[i] = (uint8_t)((i + 1) % (EV_ROLE_OBJECT + 1));
    for (size_t s = 0; s < graphs.sentences; s++) {
        size_t at = (size_t)graphs.offsets[s], length = (size_t)graphs.offsets[s + 1] - at;
        require(ev_collapse(&(ev_collapse_rules){roles, label_count, 0, 0}, length,
                            block->heads + at, block->ids[EV_LABEL] + at, block->ids[EV_FORM] + at,
                            heads + at, labels + at, &marked));
        /* Any dependents make a graph, with cycles and parallel arcs. */
        for (size_t t = at; t < at + length; t++)
            dependents[t] = (uint16_t)(1 + block->ids[EV_FORM][t] % length);
    }
    graphs.heads = heads;
    require(ev_graphs_valid(&graphs, tokens, tokens));
    for (int round = 0; round < 2 && ev_graphs_valid(&graphs, tokens, tokens); round++) {
        ev_context_keys(&graphs, block->ids[EV_FORM], labels, keys, keys + tokens);
        generate(EV_ARCS, block, &graphs);
        generate(EV_BAGS, block, &graphs);
        graphs.dependents = dependents;
    }
    ev_interner_free(&marked);
    free(labels), free(heads), free(dependents), free(keys), free(roles);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const char *text = (const char *)data + 2;
    size -= 2;
    bool is_table = data[0] % 4 < 2, pairs = data[0] % 4 == 3, variant = data[0] & 8;
    ev_table table = tables[data[1] % (sizeof tables / sizeof *tables)];
    table.parse_optional = variant, table.check_deps = data[0] & 1;
    size_t capacity = ev_block_capacity(size, is_table ? table.width : 2);
    ev_block block = {.skip_invalid = data[0] & 4};
    for (int f = 0; f < (is_table ? EV_STRINGS : 1); f++)
        block.ids[f] = array(capacity, sizeof(uint32_t));
    block.heads = array(capacity, sizeof *block.heads);
    block.ends = array(capacity, sizeof *block.ends);
    block.places = array(capacity, sizeof *block.places);
    block.spaces = array(capacity, sizeof *block.spaces);
    block.marks = array(ev_block_capacity(size, EV_SHORTEST_MARK), sizeof *block.marks);
    ev_line_kind kind = pairs ? EV_LINE_PAIR : variant ? EV_LINE_WRAPPED : EV_LINE_SENTENCE;

    bool whole = is_table ? ev_read_table(&block, text, size, &table)
                          : ev_read_text(&block, text, size, kind);
    require(whole || block.fault);
    for (size_t t = 0; t < block.tokens; t++)
        require(block.ids[EV_FORM][t] < block.strings[EV_FORM].count);
    for (int f = 0; f < EV_STRINGS; f++) {
        size_t length = block.strings[f].text_size;
        require(ev_invalid_utf8(block.strings[f].text, 0, length) == length);
    }
    if (whole && block.sentences) {
        int64_t *offsets = array(block.sentences + 1, sizeof *offsets);
        offsets[0] = 0;
        for (size_t s = 0; s < block.sentences; s++) offsets[s + 1] = block.ends[s];
        ev_graphs graphs = {block.sentences, offsets, offsets, block.heads, NULL};
        generate(pairs ? EV_LISTED : EV_WINDOW, &block, &graphs);
        if (is_table && !table.parse_optional) use_trees(&block, graphs, block.tokens);
        free(offsets);
    }

    for (int f = 0; f < EV_STRINGS; f++) free(block.ids[f]), ev_interner_free(&block.strings[f]);
    free(block.heads), free(block.ends), free(block.places), free(block.spaces), free(block.marks);
    return 0;
}
