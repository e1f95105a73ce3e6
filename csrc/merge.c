#include "merge.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wpsabi"
#define LANES 8
#define TARGET
#include "simd/vector.h"

enum { ROWS_AHEAD = 4, STIFF_QUADS = EV_STIFF_DIRECTIONS / 4 };

INLINE size_t row_ahead(const ev_shipment *s, size_t i) {
    return (size_t)s->rows[i + ROWS_AHEAD < s->count ? i + ROWS_AHEAD : i];
}

/* Also prefetches a row. */
INLINE void copy_row(ev_value *to, const ev_value *from, size_t stride, const ev_value *soon) {
    for (size_t i = 0; i < stride; i += EV_LINE_VALUES) {
        __builtin_prefetch(soon + i);
        memcpy(to + i, from + i, sizeof(ev_value[EV_LINE_VALUES]));
    }
}

INLINE float squared_length(const vec *row, size_t length) {
    vec even = {0}, odd = {0};
    for (size_t v = 0; v < length; v += 2) even += row[v] * row[v], odd += row[v + 1] * row[v + 1];
    return total(sum_four(even, odd, (vec){0}, (vec){0}));
}

INLINE void project(const vec *change, size_t length, const vec *stiff, quad *along) {
    for (int first = 0; first < EV_STIFF_DIRECTIONS; first += 8, stiff += 8 * length) {
        vec s[8] = {{0}};
        for (size_t v = 0; v < length; v++) {
            UNROLL for (size_t k = 0; k < 8; k++) s[k] += change[v] * stiff[k * length + v];
        }
        *along++ = sum_four(s[0], s[1], s[2], s[3]);
        *along++ = sum_four(s[4], s[5], s[6], s[7]);
    }
}

INLINE float squared_along(const quad *along) {
    quad squares = {0};
    UNROLL for (int q = 0; q < STIFF_QUADS; q++) squares += along[q] * along[q];
    return total(squares);
}

INLINE float scale_for(float separately, float summed) {
    return separately >= summed ? 1 : separately > 0 ? separately / summed : 0;
}

INLINE void combine_row(ev_value *result, const ev_value *base, const ev_value *const *versions,
                        size_t count, size_t stride, const vec *stiff) {
    size_t length = stride / LANES;
    vec change[length], sum[length];
    quad along[STIFF_QUADS], sum_along[STIFF_QUADS] = {{0}};
    float squares = 0, squares_along = 0;
    memset(sum, 0, sizeof sum);
    for (size_t n = 0; n < count; n++) {
        for (size_t i = 0; i < stride; i++)
            ((float *)change)[i] = (float)(versions[n][i] - base[i]);
        for (size_t v = 0; v < length; v++) sum[v] += change[v];
        squares += squared_length(change, length);
        project(change, length, stiff, along);
        squares_along += squared_along(along);
        UNROLL for (int q = 0; q < STIFF_QUADS; q++) sum_along[q] += along[q];
    }
    float summed_along = squared_along(sum_along), summed = squared_length(sum, length);
    float scale = scale_for(squares - squares_along, summed - summed_along);
    float stiff_scale = scale_for(squares_along, summed_along);
    for (size_t v = 0; v < length; v++) sum[v] *= scale;
    for (int first = 0; first < EV_STIFF_DIRECTIONS; first += 8, stiff += 8 * length) {
        vec more[8];
        UNROLL for (int k = 0; k < 8; k++)
            more[k] = splat((stiff_scale - scale) * sum_along[(first + k) / 4][k % 4]);
        for (size_t v = 0; v < length; v++) {
            vec value = sum[v];
            UNROLL for (size_t k = 0; k < 8; k++) value += more[k] * stiff[k * length + v];
            sum[v] = value;
        }
    }
    for (size_t i = 0; i < stride; i++) {
        int32_t nearest = (int32_t)(((float *)sum)[i] + TO_INTEGER) - (int32_t)TO_INTEGER;
        result[i] = ev_in_range(base[i] + nearest);
    }
}

typedef enum { PACK, UNPACK, COMBINE } task;

INLINE void do_rows(task what, const ev_shipment *s, const ev_owner *o) {
    size_t stride = s->stride;
    const ev_value *versions[o ? o->ranks : 1];
    for (size_t i = 0; i < s->count; i++) {
        ev_value *parcel = s->parcels + i * stride, *row = s->matrix + (size_t)s->rows[i] * stride;
        const ev_value *soon = s->matrix + row_ahead(s, i) * stride;
        if (what == PACK) copy_row(parcel, row, stride, soon);
        if (what == UNPACK) copy_row(row, parcel, stride, soon);
        if (what != COMBINE) continue;

        size_t count = 0;
        for (size_t rank = 0; rank < o->ranks; rank++) {
            if (!o->changed[rank * s->count + i]) continue;
            versions[count++] = rank == o->rank ? row : o->next[rank];
            if (rank != o->rank) o->next[rank] += stride;
        }
        ev_value *base = o->merged + (size_t)s->rows[i] / o->ranks * stride;
        if (count == 1) copy_row(parcel, versions[0], stride, parcel);
        else combine_row(parcel, base, versions, count, stride, (const vec *)o->stiff);
        copy_row(row, parcel, stride, soon);
        copy_row(base, parcel, stride, o->merged + row_ahead(s, i) / o->ranks * stride);
    }
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static void do_rows_avx2(task what, const ev_shipment *s,
                                                             const ev_owner *o) {
    do_rows(what, s, o);
}
#endif

static void run(task what, const ev_shipment *s, const ev_owner *o) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        do_rows_avx2(what, s, o);
        return;
    }
#endif
    do_rows(what, s, o);
}

void ev_merge_pack(const ev_shipment *shipment) { run(PACK, shipment, NULL); }
void ev_merge_unpack(const ev_shipment *shipment) { run(UNPACK, shipment, NULL); }

void ev_merge_combine(const ev_shipment *shipment, const ev_owner *owner) {
    run(COMBINE, shipment, owner);
}
