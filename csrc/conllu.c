#include <string.h>

#include "reader.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "extvec's formats are little-endian");

enum { ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC, COLUMNS };

typedef struct {
    const char *start;
    size_t length;
} span;

/* Finds tabs and line ends 64 bytes at a time: a branch per byte would cost more than all else. */
typedef struct {
    const char *text;
    size_t size, window;
    uint64_t marks; /* bit i: byte window + i is a control byte not yet returned */
} scanner;

typedef struct {
    span whole;
    size_t columns;
    size_t starts[COLUMNS + 1]; /* offsets from whole.start; one past a separator */
} line;

typedef struct {
    size_t length;
    bool invalid;
    uint32_t lines[EV_MAX_SENTENCE];
} sentence;

static uint64_t control_bytes(const char *text, size_t available) {
    const uint64_t ones = UINT64_C(0x0101010101010101), high = 0x80 * ones;
    char padded[64];
    if (available < 64) {
        memset(padded, ' ', 64);
        text = memcpy(padded, text, available);
    }
    uint64_t marks = 0;
    for (int i = 0; i < 8; i++) {
        uint64_t bytes;
        memcpy(&bytes, text + 8 * i, 8);
        uint64_t low = ~(((bytes & ~high) + (0x7F - '\r') * ones) | bytes) & high;
        marks |= ((low >> 7) * UINT64_C(0x0102040810204080) >> 56) << 8 * i;
    }
    return marks;
}

/* The offset of the next byte up to '\r', or the size of the text. */
static inline size_t next_control(scanner *s) {
    while (!s->marks) {
        if (s->window + 64 >= s->size) return s->size;
        s->window += 64;
        s->marks = control_bytes(s->text + s->window, s->size - s->window);
    }
    size_t at = s->window + (size_t)__builtin_ctzll(s->marks);
    s->marks &= s->marks - 1;
    return at;
}

/* Splits the line that starts at `from`, and returns where the next one starts. */
static inline size_t split_line(scanner *s, size_t from, line *out) {
    /* Files joined with cat have byte order marks in the middle. */
    if (s->size - from >= 3 && !memcmp(s->text + from, "\xEF\xBB\xBF", 3)) from += 3;
    size_t at, columns = 1;
    out->starts[0] = 0;
    while ((at = next_control(s)) < s->size) {
        if (s->text[at] == '\t') {
            if (columns <= COLUMNS) out->starts[columns] = at + 1 - from;
            columns++;
        } else if (s->text[at] == '\n' || s->text[at] == '\r') {
            break;
        }
    }
    out->whole = (span){s->text + from, at - from};
    for (size_t end = at; columns > COLUMNS && s->text[end - 1] == '\t'; end--) columns--;
    out->columns = columns;
    if (at + 1 < s->size && s->text[at] == '\r' && s->text[at + 1] == '\n') at = next_control(s);
    return at + 1;
}

/* Any column but the last. */
static inline span column(const line *l, int index) {
    return (span){l->whole.start + l->starts[index], l->starts[index + 1] - l->starts[index] - 1};
}

/* Returns how many digits `s` starts with. The value stops growing far above any limit. */
static inline size_t leading_number(span s, size_t *value) {
    size_t digits = 0;
    *value = 0;
    for (; digits < s.length && s.start[digits] >= '0' && s.start[digits] <= '9'; digits++)
        if (*value < UINT32_MAX) *value = *value * 10 + (size_t)(s.start[digits] - '0');
    return digits;
}

static span without_indent(span s) {
    while (s.length && (*s.start == ' ' || *s.start == '\t')) s.start++, s.length--;
    return s;
}

/* The 0-based position of a token on a cycle, or -1. */
static ptrdiff_t find_cycle(const uint16_t *heads, size_t length) {
    uint16_t first_walk[EV_MAX_SENTENCE + 1];
    memset(first_walk, 0, (length + 1) * sizeof *first_walk);
    for (uint16_t walk = 1; walk <= length; walk++) {
        uint16_t node = walk;
        for (; node && !first_walk[node]; node = heads[node - 1]) first_walk[node] = walk;
        if (node && first_walk[node] == walk) return node - 1;
    }
    return -1;
}

static bool end_sentence(ev_block *block, sentence *open) {
    size_t length = open->invalid ? 0 : open->length;
    open->length = 0;
    open->invalid = false;
    if (!length) return true;
    const uint16_t *heads = block->heads + block->tokens;
    for (size_t i = 0; i < length; i++)
        if (heads[i] > length)
            return ev_block_fault(block, EV_READ_HEAD_RANGE, open->lines[i], length);
    ptrdiff_t on_cycle = find_cycle(heads, length);
    if (on_cycle >= 0) return ev_block_fault(block, EV_READ_CYCLE, open->lines[on_cycle], 0);
    block->tokens += length;
    block->ends[block->sentences++] = (uint32_t)block->tokens;
    return true;
}

static inline ev_read_fault add_token(ev_block *block, sentence *open, const line *l) {
    if (open->length == EV_MAX_SENTENCE) return EV_READ_LONG_SENTENCE;
    span fields[EV_FIELDS] = {column(l, FORM), column(l, LEMMA), column(l, UPOS),
                              column(l, DEPREL)};
    if (!fields[EV_FORM].length || !fields[EV_LABEL].length) return EV_READ_EMPTY_FIELD;
    span lemma = fields[EV_LEMMA];
    if (!lemma.length || (lemma.length == 1 && *lemma.start == '_'))
        fields[EV_LEMMA] = fields[EV_FORM];

    size_t head, digits = leading_number(column(l, HEAD), &head);
    if (!digits || digits != column(l, HEAD).length) return EV_READ_BAD_HEAD;

    size_t token = block->tokens + open->length;
    block->heads[token] = head > UINT16_MAX ? UINT16_MAX : (uint16_t)head;
    for (int f = 0; f < EV_FIELDS; f++) {
        if (!block->ids[f]) continue;
        block->ids[f][token] = ev_intern(&block->strings[f], fields[f].start, fields[f].length);
        if (block->ids[f][token] == EV_NONE) return EV_READ_NO_MEMORY;
    }
    open->lines[open->length++] = (uint32_t)block->lines;
    return EV_READ_OK;
}

static inline bool read_line(ev_block *block, sentence *open, const line *l) {
    span content = without_indent(l->whole);
    size_t id, digits = leading_number(content, &id), detail = 0;
    char after_id = digits && digits < content.length ? content.start[digits] : 0;
    if (!content.length) return end_sentence(block, open);
    if (id == 1 && (after_id == '\t' || after_id == ' ') && !end_sentence(block, open))
        return false;
    if (open->invalid) return true;

    ev_read_fault fault;
    if (l->whole.length > EV_MAX_LINE) {
        fault = EV_READ_LONG_LINE;
    } else if (*content.start == '#') {
        return true;
    } else if (l->columns != COLUMNS) {
        fault = EV_READ_COLUMNS, detail = l->columns;
    } else if (after_id == '-' || after_id == '.') {
        return true; /* a multiword range or an empty node */
    } else if (after_id != '\t' || id != open->length + 1 || !column(l, ID).length) {
        fault = EV_READ_BAD_ID, detail = open->length + 1;
    } else if (!(fault = add_token(block, open, l))) {
        return true;
    }
    open->invalid = true;
    return ev_block_fault(block, fault, block->lines, detail);
}

bool ev_read_conll(ev_block *block, const char *text, size_t size) {
    if (!size) return true;
    scanner s = {text, size, 0, control_bytes(text, size)};
    sentence open;
    open.length = 0;
    open.invalid = false;
    for (size_t at = 0; at < size; block->lines++) {
        line l;
        at = split_line(&s, at, &l);
        if (!read_line(block, &open, &l)) return false;
    }
    return end_sentence(block, &open);
}
