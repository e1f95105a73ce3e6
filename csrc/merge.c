#include "merge.h"

#include <string.h>

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

static float squared_length(const float *row, size_t stride) {
    quad sums[4] = {{0}};
    for (const quad *line = (const quad *)row; line < (const quad *)(row + stride); line += 4)
        for (int i = 0; i < 4; i++) sums[i] += line[i] * line[i];
    quad sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static float *merged_row(const ev_merge *m, size_t place) {
    return m->merged + (size_t)m->rows[place] * m->stride;
}

void ev_merge_changes(const ev_merge *m, float *received, const int64_t *places, size_t count,
                      float *squares, float *total_squares) {
    memset(m->totals, 0, m->count * m->stride * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        const float *restrict before = merged_row(m, (size_t)places[i]);
        const float *soon = merged_row(m, (size_t)places[i + 2 < count ? i + 2 : i]);
        float *restrict change = received + i * m->stride;
        float *restrict total = m->totals + (size_t)places[i] * m->stride;
        for (size_t d = 0; d < m->stride; d += 16) __builtin_prefetch(soon + d);
        for (size_t d = 0; d < m->stride; d++) total[d] += change[d] -= before[d];
        squares[i] = squared_length(change, m->stride);
    }
    for (size_t p = 0; p < m->count; p++)
        total_squares[p] = squared_length(m->totals + p * m->stride, m->stride);
}

void ev_merge_apply(const ev_merge *m, const float *scales, float *results) {
    for (size_t p = 0; p < m->count; p++) {
        const float *restrict total = m->totals + p * m->stride, scale = scales[p];
        float *restrict row = merged_row(m, p), *restrict result = results + p * m->stride;
        for (size_t d = 0; d < m->stride; d++) result[d] = row[d] += result[d] + scale * total[d];
    }
}
