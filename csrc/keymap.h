/* A fixed-size map from 64-bit keys to 32-bit values, in memory that the caller owns. */
#pragma once

#include "intern.h"

#define EV_NO_KEY UINT64_MAX

typedef struct {
    uint64_t key, value;
} ev_keymap_slot;

/* slot_count is a power of two above `count`. The keys are distinct, and none is EV_NO_KEY. */
void ev_keymap_build(ev_keymap_slot *slots, size_t slot_count, const uint64_t *keys,
                     const uint32_t *values, size_t count);

/* Absent keys, EV_NO_KEY among them, give EV_NONE. */
void ev_keymap_get(const ev_keymap_slot *slots, size_t slot_count, const uint64_t *keys,
                   uint32_t *values, size_t count);
