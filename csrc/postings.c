#include "postings.h"

/* From these ratios of the sets' sizes, a binary search for each id beats merging. */
enum { PORTABLE_SEARCH_RATIO = 8, AVX2_SEARCH_RATIO = 128 };
enum { BATCH = 16, AHEAD = 512 }; /* ids searched for in step, and ids prefetched */

void ev_lower_bounds(ev_set set, const uint32_t *ids, size_t count, size_t *below) {
    for (size_t k = 0; k < count; k++) below[k] = 0;
    /* The searches run in step, so that their cache misses overlap. */
    for (size_t width = set.size; width; width /= 2)
        for (size_t k = 0, step = width - width / 2; k < count; k++) {
            __builtin_prefetch(set.ids + below[k] + step / 2);
            __builtin_prefetch(set.ids + below[k] + step + width / 4);
            below[k] += step * (set.ids[below[k] + step - 1] < ids[k]);
        }
}

static size_t search(ev_set small, ev_set large, uint32_t *out) {
    size_t found = 0, at[BATCH];
    for (size_t i = 0; i < small.size; i += BATCH) {
        size_t count = small.size - i < BATCH ? small.size - i : BATCH;
        ev_lower_bounds(large, small.ids + i, count, at);
        for (size_t k = 0; k < count; k++)
            if (at[k] < large.size && large.ids[at[k]] == small.ids[i + k])
                out[found++] = small.ids[i + k];
    }
    return found;
}

static size_t merge(ev_set small, ev_set large, uint32_t *out) {
    size_t found = 0;
    for (size_t i = 0, j = 0; i < small.size && j < large.size;) {
        uint32_t x = small.ids[i], y = large.ids[j];
        if (x == y) out[found++] = x;
        i += x <= y;
        j += y <= x;
    }
    return found;
}

#if defined(__x86_64__)
#include <immintrin.h>
#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i load(const uint32_t *ids) { return _mm256_loadu_si256((void *)ids); }

/* Whether any of y[0..16) has the low 16 bits of any of x[0..8): half the work of whole ids. */
AVX2 static inline int alike(const uint32_t *x, const uint32_t *y) {
    __m256i halves = _mm256_blend_epi16(load(y), _mm256_slli_epi32(load(y + 8), 16), 0xAA);
    __m256i any = _mm256_setzero_si256();
    for (size_t k = 0; k < 8; k++)
        any = _mm256_or_si256(any, _mm256_cmpeq_epi16(halves, _mm256_set1_epi16((short)x[k])));
    return _mm256_movemask_epi8(any);
}

/* Compare 8 ids with 32, then pass the half blocks that end first. */
AVX2 static size_t merge_blocks(ev_set small, ev_set large, uint32_t *out) {
    size_t found = 0, i = 0, j = 0;
    while (i + 8 <= small.size && j + 32 <= large.size) {
        const uint32_t *x = small.ids + i, *y = large.ids + j;
        for (size_t k = 0; k < 32; k += 16) /* as an integer, since it may lie past the end */
            __builtin_prefetch((void *)((uintptr_t)(y + k) + AHEAD * sizeof *y));
        if (alike(x, y) | alike(x, y + 16))
            for (size_t k = 0; k < 8 && found < small.size; k++) {
                __m256i id = _mm256_set1_epi32((int)x[k]), any = _mm256_setzero_si256();
                for (size_t at = 0; at < 32; at += 8)
                    any = _mm256_or_si256(any, _mm256_cmpeq_epi32(load(y + at), id));
                bool is_new = !found || out[found - 1] < x[k]; /* successive blocks overlap */
                out[found] = x[k];
                found += is_new & !_mm256_testz_si256(any, any);
            }
        i += 4 * (size_t)((x[3] <= y[31]) + (x[7] <= y[31]));
        j += 16 * (size_t)((y[15] <= x[7]) + (y[31] <= x[7]));
    }
    while (found && i < small.size && small.ids[i] <= out[found - 1]) i++;
    ev_set left = {small.ids + i, small.size - i}, right = {large.ids + j, large.size - j};
    if (found > i) return found; /* a set is unsorted, and `out` may be full */
    return found + ev_intersect(left, right, out + found, true);
}
#endif

size_t ev_intersect(ev_set a, ev_set b, uint32_t *out, bool portable) {
    if (a.size > b.size) return ev_intersect(b, a, out, portable);
#if defined(__x86_64__)
    if (!portable && b.size / AVX2_SEARCH_RATIO < a.size && __builtin_cpu_supports("avx2")) {
        for (size_t k = 0; k < AHEAD && k < a.size; k += 16) __builtin_prefetch(a.ids + k);
        for (size_t k = 0; k < AHEAD && k < b.size; k += 16) __builtin_prefetch(b.ids + k);
        return merge_blocks(a, b, out);
    }
#else
    (void)portable;
#endif
    return (b.size / PORTABLE_SEARCH_RATIO < a.size ? merge : search)(a, b, out);
}

void ev_invert(const uint32_t *keys, size_t size, uint32_t lists, uint32_t *starts, uint32_t *out) {
    /* ends[k] is first list k's size, then its start, and ends up as its end. */
    uint32_t *ends = starts + 1, total = 0;
    for (size_t i = 0; i < size; i++)
        if (keys[i] < lists) ends[keys[i]]++;
    for (size_t k = 0; k < lists; k++) {
        uint32_t count = ends[k];
        ends[k] = total;
        total += count;
    }
    for (size_t i = 0; i < size; i++)
        if (keys[i] < lists) out[ends[keys[i]]++] = (uint32_t)i;
}
