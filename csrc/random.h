/* SplitMix64 (Steele, Lea and Flood 2014). Its n-th output needs no earlier one, so a draw can be
 * tied to a position in the corpus rather than to the thread that gets there. */
#pragma once

#include <stdint.h>

#define EV_GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

static inline uint64_t ev_mix(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

static inline uint64_t ev_random_next(uint64_t *state) { return ev_mix(*state += EV_GOLDEN_RATIO); }

static inline uint64_t ev_random_at(uint64_t seed, uint64_t position) {
    return ev_mix(seed + position * EV_GOLDEN_RATIO);
}

/* Maps 32 random bits to [0, bound). */
static inline uint32_t ev_below(uint32_t bits, uint32_t bound) {
    return (uint32_t)((uint64_t)bits * bound >> 32);
}
