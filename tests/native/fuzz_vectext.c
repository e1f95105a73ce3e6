/* Parses any bytes into buffers of the exact size; what parses must be written and read back. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "vectext.h"

static void check_round_trip(const float *row, size_t dim) {
    char *line = malloc(1 + dim * EV_NUMBER_ROOM);
    line[0] = 'k';
    size_t size = 1 + ev_format_row(row, dim, line + 1);
    char *keys = malloc(size);
    float *again = malloc(dim * sizeof *again);
    ev_parsed done = ev_parse_rows(line, size, dim, 1, again, keys);
    if (done.rows != 1 || done.bytes != size || memcmp(row, again, dim * sizeof *row)) abort();
    free(again);
    free(keys);
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    size_t dim = 1 + (data[0] & 3), max_rows = 1 + (data[0] >> 2);
    size--;
    float *matrix = malloc(max_rows * dim * sizeof *matrix);
    char *keys = malloc(size);
    ev_parsed done = ev_parse_rows((const char *)data + 1, size, dim, max_rows, matrix, keys);
    if (done.rows > max_rows || done.rows > done.lines || done.bytes > size) abort();
    size_t key_count = 0;
    for (size_t i = 0; i < done.key_bytes; i++) key_count += keys[i] == '\n';
    if (key_count != done.rows) abort();
    for (size_t row = 0; row < done.rows; row++) check_round_trip(matrix + row * dim, dim);
    free(keys);
    free(matrix);
    return 0;
}
