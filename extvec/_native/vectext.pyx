# distutils: sources = csrc/vectext.c
"""Rows of vectors to and from text."""

from libc.string cimport memchr, memcpy

import numpy as np


cdef extern from "vectext.h" nogil:
    enum: EV_NUMBER_ROOM
    ctypedef struct ev_parsed:
        size_t rows, lines, bytes, key_bytes
    size_t ev_format_row(const float *row, size_t dim, char *out)
    ev_parsed ev_parse_rows(
        const char *text, size_t size, size_t dim, size_t max_rows, float *matrix, char *keys
    )


def format_rows(bytes keys not None, const float[:, ::1] matrix not None):
    """The lines of these rows, as an array of bytes. Each key is followed by a newline."""
    cdef size_t rows = matrix.shape[0], dim = matrix.shape[1], row, length, used = 0
    if not dim or <size_t>keys.count(b"\n") != rows:
        raise ValueError("each row needs a key and at least one number")
    text = np.empty(len(keys) + rows * dim * EV_NUMBER_ROOM, np.uint8)
    cdef unsigned char[::1] out = text
    cdef const char *key = keys
    cdef const char *end = key + len(keys)
    with nogil:
        for row in range(rows):
            length = <const char *>memchr(key, 10, end - key) - key
            memcpy(&out[used], key, length)
            key += length + 1
            used += length
            length = ev_format_row(&matrix[row, 0], dim, <char *>&out[used])
            if not length:
                raise ValueError("a number is not finite")
            used += length
    return text[:used]


def parse_rows(const unsigned char[::1] text not None, size_t dim):
    """Read rows up to the first faulty line: (keys, matrix, lines passed, bytes passed)."""
    cdef size_t size = text.shape[0]
    if not 0 < dim < 2**31 or not size or text[size - 1] != 10:
        raise ValueError("needs a dimension, and text that ends with a newline")
    # A number and its space take two bytes or more. The spare row is for a faulty line.
    cdef size_t room = size // (2 * dim) + 1
    matrix = np.empty((room, dim), np.float32)
    cdef float[:, ::1] values = matrix
    cdef unsigned char[::1] key_buffer = np.empty(size, np.uint8)
    cdef char *keys = <char *>&key_buffer[0]
    cdef ev_parsed done
    with nogil:
        done = ev_parse_rows(<const char *>&text[0], size, dim, room, &values[0, 0], keys)
    return keys[:done.key_bytes], matrix[:done.rows], done.lines, done.bytes
