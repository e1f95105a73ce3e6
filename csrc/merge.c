#include "merge.h"

#include <string.h>

/* Every CPU uses eight lanes, so that parcels mean the same everywhere. */
#pragma GCC diagnostic ignored "-Wpsabi"
#define LANES 8
#define TARGET
#include "simd/vector.h"

enum { ROWS_AHEAD = 2, STIFF_QUADS = EV_STIFF_DIRECTIONS / 4 };

INLINE size_t parcel_size(size_t stride) { return stride / 2 + 1; }

INLINE vec *row_at(float *matrix, size_t stride, size_t row) {
    return (vec *)(matrix + row * stride);
}

INLINE size_t row_ahead(const ev_shipment *s, size_t i) {
    return (size_t)s->rows[i + ROWS_AHEAD < s->count ? i + ROWS_AHEAD : i];
}

/* Also prefetches a row. */
INLINE float squared_length(const vec *row, size_t length, const vec *soon) {
    vec even = {0}, odd = {0};
    for (size_t v = 0; v < length; v += 2) {
        __builtin_prefetch(soon + v);
        even += row[v] * row[v], odd += row[v + 1] * row[v + 1];
    }
    return total(sum_four(even, odd, (vec){0}, (vec){0}));
}

INLINE void pack_row(const vec *row, size_t length, uint32_t *parcel, const vec *soon) {
    float unit = __builtin_sqrtf(squared_length(row, length, soon) + 1e-30f) / 32700;
    for (size_t v = 0; v < length; v += 2, parcel += LANES) {
        uvec low = (uvec)(row[v] * (1 / unit) + TO_INTEGER);
        uvec both = (low & 0xFFFF) | (uvec)(row[v + 1] * (1 / unit) + TO_INTEGER) << 16;
        memcpy(parcel, &both, sizeof both);
    }
    memcpy(parcel, &unit, sizeof unit);
}

INLINE void unpack_row(vec *row, size_t length, const uint32_t *parcel, const vec *soon) {
    float unit;
    memcpy(&unit, parcel + length * LANES / 2, sizeof unit);
    for (size_t v = 0; v < length; v += 2, parcel += LANES) {
        __builtin_prefetch(soon + v);
        uvec both;
        memcpy(&both, parcel, sizeof both);
        row[v] = unit * __builtin_convertvector((ivec)(both << 16) >> 16, vec);
        row[v + 1] = unit * __builtin_convertvector((ivec)both >> 16, vec);
    }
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

/* Gives `row` its new value. */
INLINE void combine_row(vec *row, const vec *base, size_t length, const ev_owner *o,
                        const uint8_t *changed, size_t step, const vec *soon) {
    const vec *stiff = (const vec *)o->stiff;
    vec change[length], sum[length];
    quad along[STIFF_QUADS], sum_along[STIFF_QUADS] = {{0}};
    float squares = 0, squares_along = 0;
    memset(sum, 0, sizeof sum);
    for (size_t rank = 0; rank < o->ranks; rank++) {
        if (!changed[rank * step]) continue;
        const vec *value = row;
        if (rank != o->rank) {
            unpack_row(change, length, o->next[rank], base);
            o->next[rank] += parcel_size(length * LANES);
            value = change;
        }
        for (size_t v = 0; v < length; v++) sum[v] += change[v] = value[v] - base[v];
        squares += squared_length(change, length, base);
        project(change, length, stiff, along);
        squares_along += squared_along(along);
        UNROLL for (int q = 0; q < STIFF_QUADS; q++) sum_along[q] += along[q];
    }
    float summed_along = squared_along(sum_along), summed = squared_length(sum, length, soon);
    float scale = scale_for(squares - squares_along, summed - summed_along);
    float stiff_scale = scale_for(squares_along, summed_along);
    for (size_t v = 0; v < length; v++) row[v] = base[v] + scale * sum[v];
    for (int first = 0; first < EV_STIFF_DIRECTIONS; first += 8, stiff += 8 * length) {
        vec more[8];
        UNROLL for (int k = 0; k < 8; k++)
            more[k] = splat((stiff_scale - scale) * sum_along[(first + k) / 4][k % 4]);
        for (size_t v = 0; v < length; v++) {
            vec value = row[v];
            UNROLL for (size_t k = 0; k < 8; k++) value += more[k] * stiff[k * length + v];
            row[v] = value;
        }
    }
}

typedef enum { PACK, UNPACK, COMBINE } task;

INLINE void do_rows(task what, const ev_shipment *s, const ev_owner *o) {
    size_t stride = s->stride, length = stride / LANES;
    for (size_t i = 0; i < s->count; i++) {
        uint32_t *parcel = s->parcels + i * parcel_size(stride);
        vec *row = row_at(s->matrix, stride, (size_t)s->rows[i]);
        const vec *soon = row_at(s->matrix, stride, row_ahead(s, i));
        if (what == PACK) pack_row(row, length, parcel, soon);
        if (what == UNPACK) unpack_row(row, length, parcel, soon);
        if (what != COMBINE) continue;

        vec *base = row_at(o->merged, stride, (size_t)s->rows[i] / o->ranks);
        combine_row(row, base, length, o, o->changed + i, s->count, soon);
        pack_row(row, length, parcel, row_at(o->merged, stride, row_ahead(s, i) / o->ranks));
        /* The owner keeps the rounded value too, or every rank would take it for a change. */
        unpack_row(row, length, parcel, row);
        memcpy(base, row, stride * sizeof(float));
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
