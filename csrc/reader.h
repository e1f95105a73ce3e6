/* Blocks of CoNLL-U, CoNLL-X or plain text to token columns. Blocks are independent of each other,
 * so threads can read them in any order. Any bytes are safe to pass. */
#ifndef EV_READER_H
#define EV_READER_H

#include <stdbool.h>

#include "intern.h"

enum { EV_MAX_SENTENCE = 10000, EV_MAX_LINE = 1 << 20 };

enum { EV_FORM, EV_LEMMA, EV_POS, EV_LABEL, EV_FIELDS };

typedef enum {
    EV_READ_OK,
    EV_READ_NO_MEMORY,
    EV_READ_COLUMNS, /* detail: how many there are */
    EV_READ_BAD_ID,  /* detail: the ID that was due */
    EV_READ_EMPTY_FIELD,
    EV_READ_BAD_HEAD,
    EV_READ_HEAD_RANGE, /* detail: the sentence's length */
    EV_READ_CYCLE,
    EV_READ_LONG_SENTENCE,
    EV_READ_LONG_LINE,
    EV_READ_LONG_WORD,
    EV_READ_NUL,
    EV_READ_NOT_A_PAIR /* detail: how many fields there are */
} ev_read_fault;

typedef struct {
    /* The caller zeroes the struct and sets these. Each array has room for ev_block_capacity()
     * entries. A field whose ids are NULL is not read; the form is always read. */
    uint32_t *ids[EV_FIELDS];
    uint16_t *heads; /* 1-based within the sentence; 0 is the root. CoNLL only. */
    uint32_t *ends;  /* for each sentence, the number of tokens up to its end */
    bool skip_invalid;

    ev_interner strings[EV_FIELDS]; /* what the ids stand for; the caller frees them */
    size_t tokens, sentences, lines, skipped;

    /* The first fault. Reading stops there unless skip_invalid lets it pass. */
    ev_read_fault fault;
    size_t fault_line, fault_detail; /* lines count from 0 */
} ev_block;

static inline size_t ev_block_capacity(size_t size, bool conll) {
    return size / (conll ? 10 : 2) + 2;
}

/* Both take under 4 GiB, accept "\n", "\r\n" and "\r", and return false if they stopped early. */

/* The block holds whole sentences. Those that are kept are forests. */
bool ev_read_conll(ev_block *block, const char *text, size_t size);

/* A line is a sentence and may go on in the next block: the last tokens then have no end, and that
 * block's first end may be 0. With `pairs`, lines are whole and hold two tokens or none. */
bool ev_read_text(ev_block *block, const char *text, size_t size, bool pairs);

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

#endif
