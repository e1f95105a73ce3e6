#include "layer.h"

#include <string.h>

ev_layer ev_layer_of(ev_matrix m, size_t stride, uint8_t *changed, float share, void *memory) {
    size_t size = stride * sizeof(ev_value);
    uintptr_t shared = (uintptr_t)m.values, copies = (uintptr_t)memory;
    return (ev_layer){
        .shared = m,
        .row_size = size,
        .changed = changed,
        .ends = {m.hot_words, m.words, m.words + m.hot_contexts},
        .origins = {copies, shared, copies - (m.words - m.hot_words) * size, shared},
        .copies = memory,
        .bases = (ev_value *)memory + (m.hot_words + m.hot_contexts) * stride,
        .share = share,
    };
}

static size_t copy_count(const ev_layer *layer) {
    return layer->shared.hot_words + layer->shared.hot_contexts;
}

static ev_value *row_of(const ev_layer *layer, ev_value *rows, size_t index) {
    return rows + index * layer->row_size / sizeof *rows;
}

static ev_value *shared_row(const ev_layer *layer, size_t copy) {
    const ev_matrix *m = &layer->shared;
    return row_of(layer, m->values, copy < m->hot_words ? copy : m->words + copy - m->hot_words);
}

static void exchange(const ev_layer *layer, size_t index) {
    ev_value *restrict shared = shared_row(layer, index);
    ev_value *restrict copy = row_of(layer, layer->copies, index);
    ev_value *restrict base = row_of(layer, layer->bases, index);
    enum { SHARE_BITS = 14, ONE = 1 << SHARE_BITS }; /* the most with which 1 fits 16 bits */
    int16_t share = (int16_t)(layer->share * ONE);
    for (size_t i = 0, stride = layer->row_size / sizeof *copy; i < stride; i++) {
        int32_t change = (copy[i] * share - base[i] * share + ONE / 2) >> SHARE_BITS;
        shared[i] = copy[i] = base[i] = ev_saturate(shared[i] + change);
    }
}

void ev_layer_begin(ev_layer *layer) {
    layer->pending = SIZE_MAX;
    for (size_t i = 0; i < copy_count(layer); i++) {
        memcpy(row_of(layer, layer->bases, i), shared_row(layer, i), layer->row_size);
        memcpy(row_of(layer, layer->copies, i), row_of(layer, layer->bases, i), layer->row_size);
    }
}

void ev_layer_exchange(ev_layer *layer, const ev_value *row) {
    if (layer->pending != SIZE_MAX) exchange(layer, layer->pending);
    size_t index = ((uintptr_t)row - (uintptr_t)layer->copies) / layer->row_size;
    layer->pending = index < copy_count(layer) ? index : SIZE_MAX;
    for (size_t at = 0; layer->pending != SIZE_MAX && at < layer->row_size; at += EV_CACHE_LINE)
        EV_PREFETCH_LINE((const char *)shared_row(layer, index) + at);
}

void ev_layer_end(ev_layer *layer) {
    for (size_t i = 0; i < copy_count(layer); i++) exchange(layer, i);
}
