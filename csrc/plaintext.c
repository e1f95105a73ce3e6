#include <string.h>

#include "reader.h"

/* By table 3-7 of the Unicode standard: no overlong form, surrogate or value above U+10FFFF. */
size_t ev_invalid_utf8(const char *text, size_t at, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    while (at < size) {
        for (uint64_t w[4]; size - at >= sizeof w; at += sizeof w) {
            memcpy(w, bytes + at, sizeof w);
            if ((w[0] | w[1] | w[2] | w[3]) & UINT64_C(0x8080808080808080)) break;
        }
        for (size_t end = size - at > 32 ? at + 32 : size; at < end; at++) {
            unsigned lead = bytes[at];
            if (lead < 0x80) continue;
            size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
            if (lead < 0xC2 || lead > 0xF4 || size - at <= more) return at;
            unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
            unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
            for (size_t i = 1; i <= more; i++, low = 0x80, high = 0xBF)
                if (bytes[at + i] < low || bytes[at + i] > high) return at;
            at += more;
        }
    }
    return size;
}

static inline bool is_separator(char byte) {
    return (unsigned char)byte <= ' ' && (!byte || byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

/* The offset of the first separator from `at` on, or `size`. Looks at 8 bytes at a time. */
static inline size_t word_end(const char *text, size_t at, size_t size) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t bytes; size - at >= 8;) {
        memcpy(&bytes, text + at, 8);
        uint64_t low = (bytes - ('!' * ones)) & ~bytes & 0x80 * ones; /* its first bit is exact */
        at += low ? (size_t)__builtin_ctzll(low) / 8 : 8;
        if (low && is_separator(text[at])) return at;
        at += low != 0;
    }
    while (at < size && !is_separator(text[at])) at++;
    return at;
}

/* A line with a byte that is not UTF-8 loses its tokens. */
static bool end_line(ev_block *block, bool pairs, unsigned char bad_byte, size_t at) {
    size_t first = block->sentences ? block->ends[block->sentences - 1] : 0;
    size_t length = block->tokens - first;
    if (bad_byte || (pairs && length && length != 2)) {
        block->tokens = first;
        if (!(bad_byte ? ev_block_fault(block, EV_READ_NOT_UTF8, block->lines, bad_byte)
                       : ev_block_fault(block, EV_READ_NOT_A_PAIR, block->lines, length)))
            return false;
    }
    if (block->tokens > first || !block->sentences) {
        block->places[block->sentences] = (uint32_t)at;
        block->ends[block->sentences++] = (uint32_t)block->tokens;
    }
    return true;
}

static inline bool add_word(ev_block *block, const char *word, size_t length, bool padded) {
    uint32_t id = ev_intern_fast(&block->strings[EV_FORM], word, length, padded);
    if (id == EV_NONE) return ev_block_fault(block, EV_READ_NO_MEMORY, block->lines, 0);
    block->ids[EV_FORM][block->tokens++] = id;
    return true;
}

bool ev_read_text(ev_block *block, const char *text, size_t size, ev_line_kind kind) {
    bool pairs = kind == EV_LINE_PAIR, is_blank = true;
    if (!ev_intern_reserve(&block->strings[EV_FORM], size / 48))
        return ev_block_fault(block, EV_READ_NO_MEMORY, 0, 0);
    size_t invalid = ev_invalid_utf8(text, 0, size);
    for (size_t at = 0; at < size; at++) {
        if (size - at >= 3 && !memcmp(text + at, "\xEF\xBB\xBF", 3)) at += 3;
        size_t start = at, length = (at = word_end(text, at, size)) - start;
        if (length > EV_MAX_LINE) return ev_block_fault(block, EV_READ_LONG_WORD, block->lines, 0);
        if (length && at <= invalid && !add_word(block, text + start, length, size - at >= 8))
            return false;
        is_blank &= !length;
        if (at == size) break;
        if (!text[at]) return ev_block_fault(block, EV_READ_NUL, block->lines, 0);
        if (text[at] == '\r' && at + 1 < size && text[at + 1] == '\n') at++;
        if (text[at] == '\n' || text[at] == '\r') {
            unsigned char bad_byte = invalid < at ? (unsigned char)text[invalid] : 0;
            bool goes_on = kind == EV_LINE_WRAPPED && !is_blank && !bad_byte;
            if (!goes_on && !end_line(block, pairs, bad_byte, at)) return false;
            is_blank = true;
            if (invalid < at) invalid = ev_invalid_utf8(text, at, size);
            block->lines++;
        }
    }
    if (invalid == size) return !pairs || end_line(block, pairs, 0, size);
    return end_line(block, pairs, (unsigned char)text[invalid], size);
}
