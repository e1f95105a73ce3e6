#include "keymap.h"

#include "random.h"

enum { PREFETCH_DISTANCE = 16 };

static inline size_t find(const ev_keymap_slot *slots, size_t mask, uint64_t key) {
    size_t at = (size_t)ev_mix(key) & mask;
    while (slots[at].key != key && slots[at].key != EV_NO_KEY) at = (at + 1) & mask;
    return at;
}

void ev_keymap_build(ev_keymap_slot *slots, size_t slot_count, const uint64_t *keys,
                     const uint32_t *values, size_t count) {
    for (size_t i = 0; i < slot_count; i++) slots[i] = (ev_keymap_slot){EV_NO_KEY, EV_NONE};
    for (size_t i = 0; i < count; i++)
        slots[find(slots, slot_count - 1, keys[i])] = (ev_keymap_slot){keys[i], values[i]};
}

void ev_keymap_get(const ev_keymap_slot *slots, size_t slot_count, const uint64_t *keys,
                   uint32_t *values, size_t count) {
    size_t mask = slot_count - 1;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&slots[ev_mix(keys[i + PREFETCH_DISTANCE]) & mask]);
        values[i] = (uint32_t)slots[find(slots, mask, keys[i])].value;
    }
}
