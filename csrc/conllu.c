#include <string.h>

#include "reader.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "extvec's formats are little-endian");

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    const char *start;
    size_t length;
} span;

typedef struct {
    span whole; /* without white space at its end, but for the tabs that the table needs */
    size_t columns;
    uint32_t starts[EV_MAX_COLUMNS + 66]; /* from whole.start, past a tab; with a window to spare */
} line;

typedef struct {
    size_t length, first_id;
    size_t headless, headless_line; /* how many tokens lack a HEAD, and where the last one is */
    size_t arcs, last_dep, last_dep_line; /* of DEPS: the arcs, and the highest head */
    bool started, invalid, labelled;
    span range;            /* what is left of the form of a range such as 3-4, after its tokens */
    bool space_after_range;
} sentence;

typedef struct {
    ev_block *block;
    bool parse_optional;
    const char *start, *end;
    sentence open;
    uint32_t lines[EV_MAX_SENTENCE]; /* of the open sentence's tokens */
} reader;

typedef signed char bytes16 __attribute__((vector_size(16)));

/* A bit for each byte of a comparison's result. */
static inline uint64_t bits_of(bytes16 matches) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)matches);
#else
    uint64_t halves[2]; /* the product adds up each half's eight weights in its top byte */
    const uint64_t weights = UINT64_C(0x8040201008040201), ones = UINT64_C(0x0101010101010101);
    memcpy(halves, &matches, 16);
    return (halves[0] & weights) * ones >> 56 | (halves[1] & weights) * ones >> 56 << 8;
#endif
}

/* Splits the line at `from`, and returns where it ends. Tabs and line ends are found 64 bytes at a
 * time: a branch per byte would cost more than all else. */
INLINE const char *split_line(const char *from, const char *limit, size_t width, line *out) {
    /* Files joined with cat have byte order marks in the middle. */
    if (limit - from >= 3 && !memcmp(from, "\xEF\xBB\xBF", 3)) from += 3;
    size_t length = 0, columns = 1;
    for (uint64_t ends = 0; !ends; length += ends ? (size_t)__builtin_ctzll(ends) : 64) {
        const char *window = from + length;
        char padded[64];
        if (limit - window < 64)
            window = memcpy(memset(padded, '\n', 64), window, (size_t)(limit - window));
        uint64_t tabs = 0;
        for (int i = 0; i < 64; i += 16) {
            bytes16 bytes;
            memcpy(&bytes, window + i, 16);
            tabs |= bits_of(bytes == '\t') << i;
            ends |= bits_of((bytes == '\n') | (bytes == '\r')) << i;
        }
        uint32_t *start = out->starts + (columns <= EV_MAX_COLUMNS ? columns : EV_MAX_COLUMNS + 1);
        for (tabs &= ends ^ (ends - 1); tabs; tabs &= tabs - 1, columns++)
            *start++ = (uint32_t)length + 1 + (uint32_t)__builtin_ctzll(tabs);
    }
    const char *end = from + length;
    for (; length && (unsigned char)from[length - 1] <= ' '; length--) {
        if (from[length - 1] == '\t' && columns > width) columns--;
        else if (from[length - 1] != ' ') break;
    }
    out->starts[0] = 0;
    if (columns <= EV_MAX_COLUMNS) out->starts[columns] = (uint32_t)length + 1;
    out->whole = (span){from, length};
    out->columns = columns;
    return end;
}

static inline bool starts_with(span s, const char *prefix) {
    return s.length >= strlen(prefix) && !memcmp(s.start, prefix, strlen(prefix));
}

static inline bool is_missing(span s) {
    return !s.length || (s.length == 1 && *s.start == '_');
}

static inline bool is_minus_one(span s) { return s.length == 2 && starts_with(s, "-1"); }

static inline span column(const line *l, int index) {
    return (span){l->whole.start + l->starts[index], l->starts[index + 1] - l->starts[index] - 1};
}

/* Of a line with enough columns. */
INLINE span field(const ev_table *table, const line *l, int name) {
    int index = table->columns[name];
    if (index < 0) return (span){"_ padding", 1}; /* see ev_intern_fast */
    span s = column(l, index);
    bool use_next = table->predicted && name != EV_FORM && name != EV_ID &&
                    (is_missing(s) || (name == EV_HEAD && is_minus_one(s)));
    return use_next ? column(l, index + 1) : s;
}

/* Returns how many digits `s` starts with. The value stops growing far above any limit. */
static inline size_t leading_number(span s, size_t *value) {
    size_t digits = 0;
    *value = 0;
    for (; digits < s.length && s.start[digits] >= '0' && s.start[digits] <= '9'; digits++)
        if (*value < UINT32_MAX) *value = *value * 10 + (size_t)(s.start[digits] - '0');
    return digits;
}

/* The same. Most IDs and HEADs have one or two digits, and which of the two is hard to predict. */
static inline size_t leading_small_number(span s, size_t *value) {
    if (s.length - 1 >= 2) return leading_number(s, value);
    size_t first = (size_t)(s.start[0] - '0'), last = (size_t)(s.start[s.length - 1] - '0');
    if (first > 9 || last > 9) return leading_number(s, value);
    *value = first * 10 * (s.length - 1) + last;
    return s.length;
}

static inline span after(span s, size_t bytes) { return (span){s.start + bytes, s.length - bytes}; }

static inline span without_indent(span s) {
    while (s.length && (*s.start == ' ' || *s.start == '\t')) s = after(s, 1);
    return s;
}

/* The 0-based position of a token on a cycle, or -1. Heads are in range. */
static ptrdiff_t find_cycle(const uint16_t *heads, size_t length) {
    /* Pointer jumping, which has no branch to mispredict: each round at least doubles how far above
     * a token its entry points, so in the end that is 0, or on a cycle. */
    uint16_t above[EV_MAX_SENTENCE + 1], any = 1;
    above[0] = 0;
    memcpy(above + 1, heads, length * sizeof *heads);
    for (size_t reach = 1; any && reach < 2 * length; reach *= 2) {
        any = 0;
        for (size_t node = 1; node <= length; node++) any |= above[node] = above[above[node]];
    }
    for (size_t node = 1; any && node <= length; node++)
        if (above[node]) return above[node] - 1;
    return -1;
}

static bool end_sentence(reader *r) {
    ev_block *block = r->block;
    sentence s = r->open;
    r->open = (sentence){0};
    if (s.invalid || !s.length) return true;
    if (s.last_dep > s.length) return ev_block_fault(block, EV_READ_BAD_DEPS, s.last_dep_line, 0);
    if (s.arcs > EV_MAX_ARCS) return ev_block_fault(block, EV_READ_MANY_ARCS, r->lines[0], 0);

    /* Taggers fill HEAD with `_` or with dummy numbers, and DEPREL with `_`. */
    bool unparsed = s.headless == s.length || (!s.labelled && s.length > 1);
    if (!unparsed && !s.headless) {
        const uint16_t *heads = block->heads + block->tokens;
        for (size_t i = 0; i < s.length; i++)
            if (heads[i] > s.length)
                return ev_block_fault(block, EV_READ_HEAD_RANGE, r->lines[i], s.length);
        ptrdiff_t on_cycle = find_cycle(heads, s.length);
        if (on_cycle >= 0) return ev_block_fault(block, EV_READ_CYCLE, r->lines[on_cycle], 0);
    } else if (!r->parse_optional) {
        return unparsed ? ev_block_fault(block, EV_READ_NO_PARSE, r->lines[0], 0)
                        : ev_block_fault(block, EV_READ_BAD_HEAD, s.headless_line, 0);
    }
    block->tokens += s.length;
    block->ends[block->sentences++] = (uint32_t)block->tokens;
    return true;
}

/* Whether DEPS is like 2:nsubj|4.1:obj, with no arc from the token to itself. */
static bool check_deps(reader *r, span deps) {
    sentence *s = &r->open;
    while (!is_missing(deps)) {
        size_t head, empty_node, at = leading_number(deps, &head);
        if (!at) return false;
        if (at < deps.length && deps.start[at] == '.') {
            at += 1 + leading_number(after(deps, at + 1), &empty_node);
        } else {
            if (head == s->length + 1) return false;
            if (head > s->last_dep) s->last_dep = head, s->last_dep_line = r->block->lines;
            s->arcs++;
        }
        const char *bar = memchr(deps.start, '|', deps.length);
        size_t end = bar ? (size_t)(bar - deps.start) : deps.length;
        if (at + 1 >= end || deps.start[at] != ':') return false;
        deps = after(deps, end + (bar != NULL));
    }
    return true;
}

/* A loose table's HEAD, counted from 1 in the sentence. A root may be its own head. */
static size_t loose_head(const sentence *s, size_t head, span label) {
    bool is_root = label.length == 4 && (starts_with(label, "root") || starts_with(label, "ROOT"));
    if (head == s->first_id + s->length && (is_root || s->first_id != 1)) return 0;
    return head >= s->first_id ? head - s->first_id + 1 : head ? UINT16_MAX : 0;
}

static bool has_space_after(span misc) {
    for (; misc.length; misc = after(misc, 1))
        if (*misc.start == 'S' && starts_with(misc, "SpaceAfter=No")) return false;
    return true;
}

/* Tokens that spell their range, as "do" and "n't" do, have no space between them. */
static bool space_follows(sentence *s, span form, span misc) {
    if (s->range.length < form.length || memcmp(s->range.start, form.start, form.length)) {
        s->range.length = 0;
        return has_space_after(misc);
    }
    s->range = after(s->range, form.length);
    return !s->range.length && s->space_after_range && has_space_after(misc);
}

INLINE ev_read_fault add_token(reader *r, const ev_table *table, const line *l) {
    ev_block *block = r->block;
    sentence *s = &r->open;
    if (s->length == EV_MAX_SENTENCE) return EV_READ_LONG_SENTENCE;
    span form = field(table, l, EV_FORM), label = field(table, l, EV_LABEL);
    span text = field(table, l, EV_HEAD);
    if (!form.length || (!label.length && !r->parse_optional)) return EV_READ_EMPTY_FIELD;
    s->labelled |= !is_missing(label);

    size_t head, digits = leading_small_number(text, &head), token = block->tokens + s->length;
    if (digits && digits == text.length) {
        if (table->loose) head = loose_head(s, head, label);
    } else if (!is_missing(text) && !is_minus_one(text)) {
        return EV_READ_BAD_HEAD;
    } else if (s->first_id || !is_minus_one(text)) { /* with IDs from 0, -1 marks a root */
        s->headless++, s->headless_line = block->lines;
    }
    block->heads[token] = head > UINT16_MAX ? UINT16_MAX : (uint16_t)head;
    if (table->check_deps && !check_deps(r, field(table, l, EV_DEPS))) return EV_READ_BAD_DEPS;

    bool padded = r->end - (l->whole.start + l->whole.length) >= 8;
#pragma GCC unroll 5
    for (int f = 0; f < EV_STRINGS; f++) {
        if (!block->ids[f]) continue;
        span value = f == EV_FORM ? form : f == EV_LABEL ? label : field(table, l, f);
        if (f == EV_LEMMA && is_missing(value)) value = form;
        uint32_t id = ev_intern_fast(&block->strings[f], value.start, value.length, padded);
        if ((block->ids[f][token] = id) == EV_NONE) return EV_READ_NO_MEMORY;
    }
    if (block->spaces) block->spaces[token] = space_follows(s, form, field(table, l, EV_MISC));
    if (!s->length) block->places[block->sentences] = (uint32_t)(l->whole.start - r->start);
    r->lines[s->length++] = (uint32_t)block->lines;
    return EV_READ_OK;
}

/* Whether the tag opens or closes a sentence or something larger, as <s> does and <g/> does not. */
static bool parts_sentences(span tag) {
    static const char *const names[] = {"s", "sentence", "p", "text", "doc"};
    tag = after(tag, starts_with(tag, "</") ? 2 : 1);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (starts_with(tag, names[i]) && memchr("> /", tag.start[strlen(names[i])], 3))
            return true;
    return false;
}

/* `bad_byte` is the line's first byte that is not UTF-8, or 0. */
INLINE bool read_line(reader *r, const ev_table *table, const line *l, unsigned char bad_byte) {
    ev_block *block = r->block;
    sentence *s = &r->open;
    span content = without_indent(l->whole);
    if (!content.length) return end_sentence(r);

    int id_column = table->columns[EV_ID];
    bool fits = l->columns == table->width || (table->wider && l->columns > table->width);
    bool is_tag = table->loose && *content.start == '<' && l->columns == 1 && content.length > 2 &&
                  content.start[content.length - 1] == '>';
    bool is_comment = *content.start == '#' &&
                      (id_column == 0 || !fits || starts_with(content, "# "));
    if (is_tag && parts_sentences(content) && !end_sentence(r)) return false;
    if (is_comment || is_tag) {
        span name = without_indent(after(content, 1));
        block->declares_columns |= is_comment && starts_with(name, "global.columns");
        if (is_tag ? starts_with(name, "doc") || starts_with(name, "text")
                   : starts_with(name, "newdoc") || starts_with(name, "meta::"))
            block->marks[block->mark_count++] = (uint32_t)(content.start - r->start);
    }

    /* A first column's ID is found even in a broken line, which may start a sentence. */
    span id_text = {0};
    if (id_column >= 0 && fits && !is_tag) id_text = without_indent(column(l, id_column));
    else if (id_column == 0) id_text = content;
    size_t id, digits = leading_small_number(id_text, &id), detail = 0;
    char after_id = digits && digits < id_text.length ? id_text.start[digits] : '\t';
    bool is_other_node = digits && (after_id == '-' || after_id == '.'); /* a range, an empty node */
    if (id <= 1 && s->started && digits && !is_comment && memchr("\t -", after_id, 3)) {
        bool starts_again = !table->loose ? id == 1 : !s->length ? !id : id <= s->first_id;
        if (starts_again && !end_sentence(r)) return false;
    }
    if (s->invalid) return true;
    if (!s->length) s->first_id = table->loose && digits ? id : 1;

    ev_read_fault fault;
    if (l->whole.length > EV_MAX_LINE) {
        fault = EV_READ_LONG_LINE;
    } else if (bad_byte) {
        fault = EV_READ_NOT_UTF8, detail = bad_byte;
    } else if (is_comment || is_tag) {
        return true;
    } else if (!fits) {
        fault = EV_READ_COLUMNS, detail = l->columns;
    } else if (is_other_node) {
        if (block->spaces && after_id == '-') {
            s->range = field(table, l, EV_FORM);
            s->space_after_range = has_space_after(field(table, l, EV_MISC));
        }
        return true;
    } else if (id_column >= 0 &&
               (!digits || digits != id_text.length || id != s->first_id + s->length)) {
        fault = EV_READ_BAD_ID, detail = s->first_id + s->length;
    } else if (!(fault = add_token(r, table, l))) {
        return s->started = true;
    }
    /* A line with no token costs no sentence. The block may even end between it and its sentence. */
    if (block->skip_invalid && (is_comment || is_tag || (is_other_node && !s->length))) return true;
    s->invalid = s->started = true;
    return ev_block_fault(block, fault, block->lines, detail);
}

INLINE bool read_lines(reader *r, const ev_table *table, const char *text, size_t size) {
    size_t invalid = ev_invalid_utf8(text, 0, size);
    for (size_t at = 0; at < size; at++, r->block->lines++) {
        line l;
        at = (size_t)(split_line(text + at, text + size, table->width, &l) - text);
        if (!read_line(r, table, &l, invalid < at ? (unsigned char)text[invalid] : 0)) return false;
        if (invalid < at) invalid = ev_invalid_utf8(text, at, size);
        if (at + 1 < size && text[at] == '\r' && text[at + 1] == '\n') at++;
    }
    return end_sentence(r);
}

bool ev_read_table(ev_block *block, const char *text, size_t size, const ev_table *table) {
    static const ev_table conllu = {.columns = {1, 2, 3, 8, 7, 0, 6, 9}, .width = 10};
    reader r;
    r.block = block, r.parse_optional = table->parse_optional;
    r.start = text, r.end = text + size;
    r.open = (sentence){0};
    if (!ev_intern_reserve(&block->strings[EV_FORM], size / 128))
        return ev_block_fault(block, EV_READ_NO_MEMORY, 0, 0);
    /* The same code, compiled once more with CoNLL-U's columns as constants. */
    if (table->width == 10 && !table->wider && !table->predicted && !table->loose &&
        !table->check_deps && !memcmp(table->columns, conllu.columns, sizeof conllu.columns))
        return read_lines(&r, &conllu, text, size);
    return read_lines(&r, table, text, size);
}
