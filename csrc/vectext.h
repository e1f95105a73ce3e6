/* Rows of float32 numbers to and from text, whatever the locale. */
#pragma once

#include <stddef.h>

/* The room that ev_format_row needs for each number; it may scribble on all of it. */
#define EV_NUMBER_ROOM 32

/* Writes a space and a number for each value, then a newline. Each number reads back as the same
 * float32, whether or not the reader goes through a double, and has the fewest digits that do so
 * (one more at some powers of two and ties). `out` has room for dim * EV_NUMBER_ROOM bytes and
 * dim >= 1. Returns the length, or 0 if a value is not finite. */
size_t ev_format_row(const float *row, size_t dim, char *out);

typedef struct {
    size_t rows;      /* stored */
    size_t lines;     /* passed, blank ones included */
    size_t bytes;     /* of text passed */
    size_t key_bytes; /* written to `keys` */
} ev_parsed;

/* Reads lines of a key and `dim` >= 1 finite numbers, parted by spaces or tabs. The key is all
 * that comes before the last `dim` fields, so it may hold spaces. If that is only blanks, the key
 * is all but the last of them. Blank lines are passed over, but a row with a blank key may not
 * follow one: its real key is likely a line break.
 *
 * `text` ends with a newline; if not, nothing is read. `matrix` has room for max_rows * dim
 * values, and `keys` for `size` bytes: it gets each key and a newline. Reading stops at the end,
 * after max_rows rows, or at the start of the first line that is not such a row. */
ev_parsed ev_parse_rows(const char *text, size_t size, size_t dim, size_t max_rows, float *matrix,
                        char *keys);
