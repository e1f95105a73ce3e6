# distutils: sources = csrc/merge.c
"""The arithmetic of merging ranks' changes."""

from libc.stdint cimport int16_t, int64_t, uint8_t, uintptr_t

import numpy as np


cdef extern from "merge.h" nogil:
    enum: EV_CACHE_LINE, EV_COMPONENTS, EV_LINE_VALUES

    ctypedef struct ev_message:
        int16_t *matrix
        size_t stride
        const int64_t *rows
        size_t count
        int16_t *buffer
        size_t first, end

    ctypedef struct ev_owner:
        int16_t *merged
        size_t rank, ranks
        const uint8_t *changed
        const int16_t **next
        const float *components

    void ev_merge_copy(const ev_message *, bint)
    void ev_merge_combine(const ev_message *, const ev_owner *)


COMPONENTS = EV_COMPONENTS


cdef check_matrix(matrix, size_t rows, size_t stride):
    if matrix.shape[0] < rows or matrix.shape[1] != stride or stride % EV_LINE_VALUES:
        raise ValueError("a matrix has the wrong shape")


cdef ev_message message(int16_t[:, ::1] matrix, const int64_t[::1] rows,
                        int16_t[:, ::1] buffer, size_t part, size_t parts) except *:
    if part >= parts:
        raise ValueError("no such part")
    cdef size_t count = rows.shape[0], first = count * part // parts, i
    cdef size_t end = count * (part + 1) // parts
    check_matrix(matrix, 0, matrix.shape[1])
    for i in range(first, end):
        if not 0 <= rows[i] < matrix.shape[0]:
            raise IndexError("a row is out of range")
    if buffer.shape[0] != rows.shape[0] or buffer.shape[1] != matrix.shape[1]:
        raise ValueError("the buffer does not fit the rows")
    return ev_message(matrix=&matrix[0, 0], stride=matrix.shape[1], rows=&rows[0], count=count,
                      buffer=&buffer[0, 0], first=first, end=end)


def pack(int16_t[:, ::1] matrix not None, const int64_t[::1] rows not None,
         int16_t[:, ::1] buffer not None, size_t part=0, size_t parts=1):
    cdef ev_message c = message(matrix, rows, buffer, part, parts)
    with nogil:
        ev_merge_copy(&c, True)


def unpack(int16_t[:, ::1] matrix not None, const int64_t[::1] rows not None,
           int16_t[:, ::1] buffer not None, size_t part=0, size_t parts=1):
    cdef ev_message c = message(matrix, rows, buffer, part, parts)
    with nogil:
        ev_merge_copy(&c, False)


def combine(int16_t[:, ::1] matrix not None, const int64_t[::1] rows not None,
            int16_t[:, ::1] buffer not None, int16_t[:, ::1] merged not None, size_t rank,
            const uint8_t[:, ::1] changed not None, const int16_t[:, ::1] received not None,
            const float[:, ::1] components not None, size_t part=0, size_t parts=1):
    cdef ev_message c = message(matrix, rows, buffer, part, parts)
    cdef size_t ranks = changed.shape[0], sender, i, count = 0
    if rank >= ranks or <size_t>changed.shape[1] != c.count:
        raise ValueError("the flags do not fit the rows")
    check_matrix(merged, (matrix.shape[0] + ranks - 1) // ranks, c.stride)
    check_matrix(components, EV_COMPONENTS, c.stride)
    if <uintptr_t>&components[0, 0] % EV_CACHE_LINE:
        raise ValueError("the components must be aligned to cache lines")
    cdef uintptr_t[::1] starts = np.empty(ranks, np.uintp)
    with nogil:
        for sender in range(ranks):
            for i in range(c.count if sender != rank else 0):
                if i == c.first:
                    starts[sender] = <uintptr_t>&received[count, 0]
                count += changed[sender, i] != 0
    if <size_t>received.shape[0] != count or received.shape[1] != buffer.shape[1]:
        raise ValueError("the received rows do not fit the flags")
    cdef ev_owner owner = ev_owner(
        merged=&merged[0, 0], rank=rank, ranks=ranks, changed=&changed[0, 0],
        next=<const int16_t **>&starts[0], components=&components[0, 0])
    with nogil:
        ev_merge_combine(&c, &owner)
