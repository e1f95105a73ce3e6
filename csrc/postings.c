#include "postings.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* Ratios of the sets' sizes at which the next method is the faster one. */
enum { PORTABLE_GALLOP_RATIO = 4, SKIP_RATIO = 64, GALLOP_RATIO = 1024 };
enum { BATCH = 32, AHEAD = 512 }; /* ids searched for in step, and ids prefetched */

/* An intersection under way. Each method takes it as far as it can, and the next goes on. */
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

/* Gallop past a batch of the small set's ids, then search for all of them in step: searches that
 * do not wait for each other overlap their cache misses. */
INLINE void gallop(walk *w) {
    const uint32_t *large = w->large.ids;
    while (w->i < w->small.size && w->j < w->large.size) {
        size_t left = w->small.size - w->i, batch = left < BATCH ? left : BATCH;
        const uint32_t *ids = w->small.ids + w->i, *at[BATCH];
        size_t room = w->large.size - w->j, reach = room / left * batch + 1;
        while (reach < room && large[w->j + reach - 1] < ids[batch - 1]) reach *= 2;
        for (size_t k = 0; k < batch; k++) at[k] = large + w->j;
        for (reach = reach < room ? reach : room; reach > 1; reach -= reach / 2)
            for (size_t k = 0; k < batch; k++)
                at[k] += -(size_t)(at[k][reach / 2 - 1] < ids[k]) & reach / 2;
        for (size_t k = 0; k < batch; k++)
            if (*at[k] == ids[k]) emit(w, w->i + k, (size_t)(at[k] - large));
        w->i += batch;
        w->j = (size_t)(at[batch - 1] - large);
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

/* The low 16 bits of 8 ids, in no order. None is 0, which would end SSE4.2's strings. */
AVX2 INLINE __m128i halves(const uint32_t *ids) {
    __m128i shifted = _mm_loadu_si128((const void *)((const char *)(ids + 4) - 2));
    __m128i both = _mm_blend_epi16(_mm_loadu_si128((const void *)ids), shifted, 0xAA);
    return _mm_max_epu16(both, _mm_set1_epi16(1));
}

/* Not 0 if any of x[0..8) has the low 16 bits of any of y[0..16). That is much less work than
 * comparing them whole, and is a false alarm once in 500 times. */
AVX2 INLINE __m128i alike(const uint32_t *x, const uint32_t *y) {
    enum { ANY = _SIDD_UWORD_OPS | _SIDD_CMP_EQUAL_ANY };
    return _mm_or_si128(_mm_cmpistrm(halves(x), halves(y), ANY),
                        _mm_cmpistrm(halves(x), halves(y + 8), ANY));
}

/* Emit what the small set's next 8 ids share with the large set's 16 from `j`. */
AVX2 INLINE void match_block(walk *w, size_t j) {
    const uint32_t *x = w->small.ids + w->i, *y = w->large.ids + j;
    __m256i low = load(y), high = load(y + 8);
    __m256i in_low = equal(low, x[0]), in_high = equal(high, x[0]);
    for (int k = 1; k < 8; k++) {
        in_low = _mm256_or_si256(in_low, equal(low, x[k]));
        in_high = _mm256_or_si256(in_high, equal(high, x[k]));
    }
    unsigned hits = lanes(in_low) | lanes(in_high) << 8;
    for (; hits && w->found < w->small.size; hits &= hits - 1) {
        size_t k = (size_t)__builtin_ctz(hits);
        if (w->in_large)
            emit(w, w->i + (size_t)__builtin_ctz(lanes(equal(load(x), y[k]))), j + k);
        else
            w->out[w->found++] = y[k];
    }
}

/* Merge 8 ids against 32 at a time. Only a match costs a branch that is hard to predict. */
AVX2 INLINE void merge_blocks(walk *w) {
    while (w->i + 8 <= w->small.size && w->j + 32 <= w->large.size) {
        const uint32_t *x = w->small.ids + w->i, *y = w->large.ids + w->j;
        prefetch_ahead(x);
        prefetch_ahead(y);
        prefetch_ahead(y + 16);
        __m128i first = alike(x, y), second = alike(x, y + 16);
        if (__builtin_expect(_mm_cvtsi128_si32(_mm_or_si128(first, second)) != 0, 0)) {
            size_t half = _mm_cvtsi128_si32(first) ? 0 : 16;
            match_block(w, w->j + half);
            if (!half & (_mm_cvtsi128_si32(second) != 0)) match_block(w, w->j + 16);
        }
        /* The sign of a difference, because compilers turn a comparison into a branch. */
        uint64_t last_x = x[7], last_y = y[31];
        w->i += (last_x - last_y - 1) >> 63 << 3;
        w->j += (last_y - last_x - 1) >> 63 << 5;
    }
    /* The next method may step back in the large set, and must not find these again. */
    while (w->j && w->i < w->small.size && w->small.ids[w->i] <= w->large.ids[w->j - 1]) w->i++;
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
    for (size_t k = 0; k < AHEAD && k < w.large.size; k += 16) {
        __builtin_prefetch(w.large.ids + k);
        if (k < w.small.size) __builtin_prefetch(w.small.ids + k);
    }
    if (w.large.size / SKIP_RATIO < w.small.size) merge_blocks(&w);
    /* The blocks leave a few ids of one set, perhaps against many of the other. */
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
