#include "intern.h"

#include <stdlib.h>

#include "random.h"

enum { FIRST_SLOT_COUNT = 1024 };

static inline uint64_t load(const char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* Overlapping loads cover a short string without reading past it. */
static inline uint64_t digest_of(const char *s, size_t length) {
    if (length > 8) {
        uint64_t hash = 0;
        for (size_t at = 0; at + 8 < length; at += 8) hash = ev_mix(hash ^ load(s + at, 8));
        return ev_mix(hash + load(s + length - 8, 8));
    }
    if (length >= 4) return load(s, 4) | load(s + length - 4, 4) << 8 * (length - 4);
    if (length == 0) return 0;
    return load(s, 1) | load(s + length / 2, 1) << 8 * (length / 2) |
           load(s + length - 1, 1) << 8 * (length - 1);
}

bool ev_intern_reserve(ev_interner *table, size_t strings) {
    size_t slot_count = FIRST_SLOT_COUNT;
    while (slot_count / 2 < strings) slot_count *= 2;
    if (slot_count <= table->slot_count) return true;
    uint64_t *starts = realloc(table->starts, (slot_count / 2 + 1) * sizeof *starts);
    if (!starts) return false;
    table->starts = starts;
    starts[0] = 0;
    ev_intern_slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots) return false;
    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].id_plus_one) continue;
        size_t at = ev_intern_home(table->slots[old].digest, slot_count);
        while (slots[at].id_plus_one) at = (at + 1) & (slot_count - 1);
        slots[at] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    return true;
}

static bool append_text(ev_interner *table, const char *string, size_t length) {
    size_t needed = table->text_size + length + 1;
    if (needed > table->text_capacity) {
        char *text = realloc(table->text, 2 * needed);
        if (!text) return false;
        table->text = text;
        table->text_capacity = 2 * needed;
    }
    memcpy(table->text + table->text_size, string, length);
    table->text[needed - 1] = '\n';
    table->starts[table->count + 1] = table->text_size = needed;
    return true;
}

/* The string's slot, or the free one that it would take. */
static inline ev_intern_slot *find(const ev_interner *table, const char *string, size_t length,
                                   uint64_t digest) {
    size_t at = ev_intern_home(digest, table->slot_count);
    for (;; at = (at + 1) & (table->slot_count - 1)) {
        ev_intern_slot *slot = &table->slots[at];
        if (!slot->id_plus_one) return slot;
        uint32_t id = slot->id_plus_one - 1;
        if (slot->digest == digest && slot->length == length &&
            (length <= 8 || !memcmp(table->text + table->starts[id], string, length)))
            return slot;
    }
}

uint32_t ev_interned(const ev_interner *table, const char *string, size_t length) {
    if (!table->count) return EV_NONE;
    return find(table, string, length, digest_of(string, length))->id_plus_one - 1;
}

uint32_t ev_intern(ev_interner *table, const char *string, size_t length) {
    if (table->count >= table->slot_count / 2 &&
        (table->count > INT32_MAX || !ev_intern_reserve(table, table->count + 1)))
        return EV_NONE;
    uint64_t digest = digest_of(string, length);
    ev_intern_slot *slot = find(table, string, length, digest);
    if (slot->id_plus_one) return slot->id_plus_one - 1;
    if (length > UINT32_MAX || !append_text(table, string, length)) return EV_NONE;
    *slot = (ev_intern_slot){digest, (uint32_t)length, ++table->count};
    return table->count - 1;
}

size_t ev_intern_lines(ev_interner *table, const char *text, size_t size, uint32_t *ids,
                       size_t count) {
    size_t done = 0;
    for (size_t at = 0; done < count && at < size; done++) {
        const char *newline = memchr(text + at, '\n', size - at);
        if (!newline) break;
        size_t length = (size_t)(newline - text) - at;
        if ((ids[done] = ev_intern(table, text + at, length)) == EV_NONE) break;
        at += length + 1;
    }
    return done;
}

void ev_interner_free(ev_interner *table) {
    free(table->text);
    free(table->starts);
    free(table->slots);
    *table = (ev_interner){0};
}
