#include "postings.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* Ratios of the sets' sizes at which the next method is the faster one. */
enum { PORTABLE_GALLOP_RATIO = 4, SKIP_RATIO = 64, GALLOP_RATIO = 256 };
enum { BATCH = 32, AHEAD = 512 }; /* ids searched for in step, and ids prefetched */
enum { FEW = 8, WAYS = 8 };       /* a search for so few ids divides its range this many ways */

/* An intersection under way. */
typedef struct {
    ev_set small, large;
    size_t i, j, found;
    uint32_t *out;      /* ids, or positions in `small` */
    uint32_t *in_large; /* NULL when ids are wanted */
} walk;

INLINE void emit(walk *w, size_t i, size_t j) {
    if (w->in_large) w->in_large[w->found] = (uint32_t)j;
    w->out[w->found++] = w->in_large ? (uint32_t)i : w->small.ids[i];
}

INLINE void merge(walk *w) {
    while (w->i < w->small.size && w->j < w->large.size && w->found < w->small.size) {
        uint32_t x = w->small.ids[w->i], y = w->large.ids[w->j];
        if (x == y) emit(w, w->i, w->j);
        w->i += x <= y;
        w->j += y <= x;
    }
}

/* Move each at[k] on by `width` at most, to the first of `large` that is not below ids[k]. The
 * searches run in step, and may try several places at once, so that their cache misses overlap. */
INLINE void search(const uint32_t *large, size_t width, const uint32_t *ids, size_t count,
                   size_t ways, size_t *at) {
    while (width) {
        size_t step = (width + 1) / ways, tries = step ? ways - 1 : width;
        step += !step;
        for (size_t k = 0; k < count; k++) {
            size_t below = 0;
            for (size_t i = 1; i <= tries; i++) below += large[at[k] + i * step - 1] < ids[k];
            at[k] += below * step;
        }
        width -= tries * step;
    }
}

void ev_rank(ev_set set, const uint32_t bounds[2], size_t below[2]) {
    below[0] = below[1] = 0;
    search(set.ids, set.size, bounds, 2, WAYS, below);
}

/* Gallop past a batch of the small set's ids, then search for all of them. */
INLINE void gallop(walk *w) {
    const uint32_t *large = w->large.ids;
    while (w->i < w->small.size && w->j < w->large.size) {
        size_t left = w->small.size - w->i, batch = left < BATCH ? left : BATCH, at[BATCH];
        const uint32_t *ids = w->small.ids + w->i;
        size_t room = w->large.size - w->j, reach = batch < left ? room / left * batch + 1 : room;
        while (reach < room && large[w->j + reach - 1] < ids[batch - 1]) reach *= 2;
        reach = reach < room ? reach : room;
        for (size_t k = 0; k < batch; k++) at[k] = w->j;
        if (batch <= FEW)
            search(large, reach - 1, ids, batch, WAYS, at);
        else
            search(large, reach - 1, ids, batch, 2, at);
        for (size_t k = 0; k < batch; k++)
            if (large[at[k]] == ids[k]) emit(w, w->i + k, at[k]);
        w->i += batch;
        w->j = at[batch - 1];
    }
}

#if defined(__x86_64__)
#define AVX2 __attribute__((target("avx2")))

AVX2 INLINE __m256i load(const uint32_t *ids) { return _mm256_loadu_si256((const void *)ids); }

AVX2 INLINE __m256i equal(__m256i block, uint32_t id) {
    return _mm256_cmpeq_epi32(block, _mm256_set1_epi32((int)id));
}

AVX2 INLINE unsigned lanes(__m256i mask) {
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(mask));
}

/* Bit k says whether ids[k] is `id`, for 16 ids. */
AVX2 INLINE unsigned find16(const uint32_t *ids, uint32_t id) {
    return lanes(equal(load(ids), id)) | lanes(equal(load(ids + 8), id)) << 8;
}

/* A prefetch past the end is harmless, but C forbids such a pointer. */
INLINE void prefetch_ahead(const uint32_t *ids) {
    __builtin_prefetch((const void *)((uintptr_t)ids + AHEAD * sizeof *ids));
}

/* Which of y[0..16) have the low 16 bits of any of x[0..8): y[k] is the low half of lane k, and
 * y[8 + k] the high half. That is half the work of comparing them whole. */
AVX2 INLINE __m256i alike(const uint32_t *x, const uint32_t *y) {
    __m256i shifted = _mm256_loadu_si256((const void *)((const char *)(y + 8) - 2));
    __m256i halves = _mm256_blend_epi16(load(y), shifted, 0xAA), any = _mm256_setzero_si256();
    for (size_t k = 0; k < 8; k++) {
        int16_t low;
        memcpy(&low, x + k, sizeof low);
        any = _mm256_or_si256(any, _mm256_cmpeq_epi16(halves, _mm256_set1_epi16(low)));
    }
    return any;
}

AVX2 INLINE unsigned in_order(__m256i halves) {
    return lanes(_mm256_slli_epi32(halves, 16)) | lanes(halves) << 8;
}

/* Emit those of y[0..32) that have a bit in `suspects`, and are among x[0..8). */
AVX2 INLINE void settle(walk *w, const uint32_t *x, const uint32_t *y, unsigned suspects) {
    for (; suspects; suspects &= suspects - 1) {
        const uint32_t *id = y + __builtin_ctz(suspects);
        unsigned hit = lanes(equal(load(x), *id));
        if (!hit) continue;
        size_t i = (size_t)(x + __builtin_ctz(hit) - w->small.ids);
        if (i < w->i) continue; /* the last blocks overlap those before them */
        emit(w, i, (size_t)(id - w->large.ids));
        w->i = i + 1;
    }
}

/* `*last <= top ? last + 1 : ids`. Compilers would make that a branch. */
INLINE const uint32_t *pass(const uint32_t *ids, const uint32_t *last, uint32_t top) {
    __asm__("cmp %2, %3; cmovae %1, %0" : "+r"(ids) : "r"(last + 1), "rm"(*last), "r"(top) : "cc");
    return ids;
}

/* Merge 8 ids against 32 at a time. Only a match costs a branch that is hard to predict. */
AVX2 INLINE void merge_blocks(walk *w) {
    const uint32_t *x = w->small.ids, *last_x = x + w->small.size - 8;
    const uint32_t *y = w->large.ids, *last_y = y + w->large.size - 32;
    while (x < last_x + 8 && y < last_y + 32) {
        x = x < last_x ? x : last_x;
        y = y < last_y ? y : last_y;
        do {
            prefetch_ahead(x);
            prefetch_ahead(y);
            prefetch_ahead(y + 16);
            __m256i first = alike(x, y), second = alike(x, y + 16);
            if (__builtin_expect(_mm256_movemask_epi8(_mm256_or_si256(first, second)) != 0, 0))
                settle(w, x, y, in_order(first) | in_order(second) << 16);
            uint32_t top_x = x[7], top_y = y[31];
            x = pass(pass(x, x + 3, top_y), x + 7, top_y);
            y = pass(pass(y, y + 15, top_x), y + 31, top_x);
        } while (x <= last_x && y <= last_y);
    }
}

/* For each id of the small set, skip 64 ids at a time, then test the 16 that may hold it. */
AVX2 INLINE void skip_blocks(walk *w) {
    size_t last = w->large.size - 64;
    for (; w->i < w->small.size && w->found < w->small.size; w->i++) {
        uint32_t id = w->small.ids[w->i];
        while (w->j < last && w->large.ids[w->j + 63] < id) {
            for (size_t k = 0; k < 64; k += 16) prefetch_ahead(w->large.ids + w->j + k);
            w->j += 64;
        }
        w->j = w->j < last ? w->j : last;
        const uint32_t *y = w->large.ids + w->j;
        size_t block = 16 * (size_t)((y[15] < id) + (y[31] < id) + (y[47] < id));
        unsigned hit = find16(y + block, id);
        if (hit) emit(w, w->i, w->j + block + (size_t)__builtin_ctz(hit));
    }
}

/* The large set has 64 ids or more. */
AVX2 static size_t finish_avx2(walk w) {
    if (w.small.size >= 8 && w.large.size / SKIP_RATIO < w.small.size)
        merge_blocks(&w);
    else
        skip_blocks(&w);
    return w.found;
}
#endif

static size_t finish(walk w, bool portable) {
#if defined(__x86_64__)
    if (!portable && w.large.size >= 64 && w.large.size / GALLOP_RATIO < w.small.size &&
        __builtin_cpu_supports("avx2"))
        return finish_avx2(w);
#else
    (void)portable;
#endif
    if (w.large.size / PORTABLE_GALLOP_RATIO >= w.small.size)
        gallop(&w);
    else
        merge(&w);
    return w.found;
}

void ev_prefetch_set(ev_set set) {
    for (size_t k = 0; k < AHEAD && k < set.size; k += 16) __builtin_prefetch(set.ids + k);
}

size_t ev_match(ev_set a, ev_set b, uint32_t *in_a, uint32_t *in_b, bool portable) {
    if (a.size > b.size) return ev_match(b, a, in_b, in_a, portable);
    return finish((walk){.small = a, .large = b, .out = in_a, .in_large = in_b}, portable);
}

size_t ev_intersect(ev_set a, ev_set b, uint32_t *out, bool portable) {
    if (a.size > b.size) return ev_intersect(b, a, out, portable);
    return finish((walk){.small = a, .large = b, .out = out}, portable);
}

void ev_overlap(ev_sparse a, ev_sparse b, size_t layers, uint32_t *scratch, double *products,
                double *minima) {
    uint32_t *in_a = scratch;
    uint32_t *in_b = scratch + (a.cells.size < b.cells.size ? a.cells.size : b.cells.size);
    size_t common = ev_match(a.cells, b.cells, in_a, in_b, false);
    for (size_t layer = 0; layer < layers; layer++) {
        double product = 0, minimum = 0;
        for (size_t k = 0; k < common; k++) {
            double x = a.values[in_a[k] * layers + layer], y = b.values[in_b[k] * layers + layer];
            product += x * y;
            minimum += x < y ? x : y;
        }
        products[layer] = product;
        minima[layer] = minimum;
    }
}

void ev_group(const uint32_t *keys, size_t size, uint32_t groups, uint32_t *starts, uint32_t *out) {
    /* ends[k] is first group k's size, then its start, and ends up as its end. */
    uint32_t *ends = starts + 1, total = 0;
    memset(starts, 0, ((size_t)groups + 1) * sizeof *starts);
    for (size_t i = 0; i < size; i++)
        if (keys[i] < groups) ends[keys[i]]++;
    for (size_t k = 0; k < groups; k++) {
        uint32_t count = ends[k];
        ends[k] = total;
        total += count;
    }
    for (size_t i = 0; i < size; i++)
        if (keys[i] < groups) out[ends[keys[i]]++] = (uint32_t)i;
}
