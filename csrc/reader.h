/* Blocks of CoNLL-U, other tables of tokens or plain text to token columns. Blocks are independent
 * of each other, so threads can read them in any order. Any bytes are safe to pass, and only UTF-8
 * is let into the strings. */
#pragma once

#include <stdbool.h>

#include "intern.h"

enum { EV_MAX_SENTENCE = 10000, EV_MAX_ARCS = 20000, EV_MAX_LINE = 1 << 20, EV_MAX_COLUMNS = 64 };

/* The fields of a token. The first EV_STRINGS are kept as strings. */
enum { EV_FORM, EV_LEMMA, EV_POS, EV_DEPS, EV_LABEL, EV_STRINGS };
enum { EV_ID = EV_STRINGS, EV_HEAD, EV_MISC, EV_FIELDS };

typedef enum {
    EV_READ_OK,
    EV_READ_NO_MEMORY,
    EV_READ_NOT_UTF8, /* detail: the byte */
    EV_READ_COLUMNS,  /* detail: how many there are */
    EV_READ_BAD_ID,   /* detail: the ID that was due */
    EV_READ_EMPTY_FIELD,
    EV_READ_BAD_HEAD,
    EV_READ_HEAD_RANGE, /* detail: the sentence's length */
    EV_READ_CYCLE,
    EV_READ_NO_PARSE,
    EV_READ_BAD_DEPS,
    EV_READ_LONG_SENTENCE,
    EV_READ_MANY_ARCS,
    EV_READ_LONG_LINE,
    EV_READ_LONG_WORD,
    EV_READ_NUL,
    EV_READ_NOT_A_PAIR /* detail: how many fields there are */
} ev_read_fault;

/* Where a table has its fields, and how strictly it is read. */
typedef struct {
    int columns[EV_FIELDS]; /* from 0 and below `width`, or -1; the form must be there */
    size_t width;           /* 1 to EV_MAX_COLUMNS */
    bool wider;             /* a line may have more columns */
    bool predicted;         /* CoNLL-2009: a missing field is in the next column, below `width` */
    bool loose;             /* XML tags may stand between tokens, and IDs may start anywhere */
    bool parse_optional;    /* a sentence may lack heads or labels; its heads then mean nothing */
    bool check_deps;
} ev_table;

/* What a line of text is. */
typedef enum {
    EV_LINE_SENTENCE,
    EV_LINE_WRAPPED, /* part of a paragraph, which a blank line ends */
    EV_LINE_PAIR     /* two tokens or none; such lines are whole */
} ev_line_kind;

typedef struct {
    /* The caller zeroes the struct and sets these. Each array has room for ev_block_capacity()
     * entries. A field whose ids are NULL is not read; the form is always read. */
    uint32_t *ids[EV_STRINGS];
    uint16_t *heads; /* 1-based within the sentence; 0 is the root. Tables only. */
    uint8_t *spaces; /* whether a space follows each token; NULL if not wanted. Tables only. */
    uint32_t *ends;  /* for each sentence, the number of tokens up to its end */
    /* Offsets of bytes, from which the caller finds the documents: one within each sentence, and
     * the start of each `# newdoc` or `# meta::` comment and each <doc> or <text> tag. */
    uint32_t *places, *marks;
    bool skip_invalid;

    ev_interner strings[EV_STRINGS]; /* what the ids stand for; the caller frees them */
    size_t tokens, sentences, mark_count, lines, skipped;
    bool declares_columns; /* it has a "# global.columns" line */

    /* The first fault. Reading stops there unless skip_invalid lets it pass. */
    ev_read_fault fault;
    size_t fault_line, fault_detail; /* lines count from 0 */
} ev_block;

/* `width` is a table's, 2 for text, or EV_SHORTEST_MARK for `marks`. */
enum { EV_SHORTEST_MARK = 5 };
static inline size_t ev_block_capacity(size_t size, size_t width) { return size / width + 2; }

/* Both take under 4 GiB, accept "\n", "\r\n" and "\r", and return false if they stopped early. */

/* The block holds whole sentences. Those that are kept, and have a parse, are forests. */
bool ev_read_table(ev_block *block, const char *text, size_t size, const ev_table *table);

/* A sentence may go on in the next block: the last tokens then have no end, and that block's first
 * end may be 0. Tokens are parted by ASCII white space. */
bool ev_read_text(ev_block *block, const char *text, size_t size, ev_line_kind kind);

/* The offset of the first byte, from `at` on, that starts no valid UTF-8 sequence; or `size`. */
size_t ev_invalid_utf8(const char *text, size_t at, size_t size);

/* Keeps the block's first fault; returns whether reading may go on without that sentence. */
static inline bool ev_block_fault(ev_block *block, ev_read_fault fault, size_t line,
                                  size_t detail) {
    bool passable = block->skip_invalid && fault != EV_READ_NO_MEMORY && fault != EV_READ_NUL &&
                    fault != EV_READ_LONG_WORD;
    if (!block->fault || !passable) {
        block->fault = fault;
        block->fault_line = line;
        block->fault_detail = detail;
    }
    block->skipped += passable;
    return passable;
}
