#include "hot.h"

#include <string.h>

void ev_hot_begin(ev_hot *hot) {
    size_t size = hot->count * hot->stride * sizeof(ev_value);
    memcpy(hot->bases, hot->shared, size);
    memcpy(hot->copies, hot->bases, size);
    memset(hot->pairs, 0, sizeof hot->pairs);
}

void ev_hot_exchange(ev_hot *hot, uint32_t row) {
    size_t stride = hot->stride, at = row * stride;
    ev_value *restrict shared = hot->shared + at, *restrict copy = hot->copies + at;
    ev_value *restrict base = hot->bases + at;
    for (size_t i = 0; i < stride; i++)
        shared[i] = copy[i] = base[i] = ev_saturate(shared[i] + copy[i] - base[i]);
}
