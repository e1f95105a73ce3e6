#include <string.h>

#include "reader.h"

static inline bool is_separator(char byte) {
    return (unsigned char)byte <= ' ' && (!byte || byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

static bool end_line(ev_block *block, bool pairs) {
    size_t first = block->sentences ? block->ends[block->sentences - 1] : 0;
    size_t length = block->tokens - first;
    if (pairs && length && length != 2) {
        block->tokens = first;
        return ev_block_fault(block, EV_READ_NOT_A_PAIR, block->lines, length);
    }
    if (length || !block->sentences) block->ends[block->sentences++] = (uint32_t)block->tokens;
    return true;
}

static bool add_word(ev_block *block, const char *word, size_t length) {
    if (length > EV_MAX_LINE) return ev_block_fault(block, EV_READ_LONG_WORD, block->lines, 0);
    uint32_t id = ev_intern(&block->strings[EV_FORM], word, length);
    if (id == EV_NONE) return ev_block_fault(block, EV_READ_NO_MEMORY, block->lines, 0);
    block->ids[EV_FORM][block->tokens++] = id;
    return true;
}

bool ev_read_text(ev_block *block, const char *text, size_t size, bool pairs) {
    for (size_t at = 0; at < size; at++) {
        if (size - at >= 3 && !memcmp(text + at, "\xEF\xBB\xBF", 3)) at += 3;
        size_t start = at;
        while (at < size && !is_separator(text[at])) at++;
        if (at > start && !add_word(block, text + start, at - start)) return false;
        if (at == size) break;
        if (!text[at]) return ev_block_fault(block, EV_READ_NUL, block->lines, 0);
        if (text[at] == '\r' && at + 1 < size && text[at + 1] == '\n') at++;
        if (text[at] == '\n' || text[at] == '\r') {
            if (!end_line(block, pairs)) return false;
            block->lines++;
        }
    }
    return !pairs || end_line(block, pairs);
}
