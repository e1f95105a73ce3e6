# distutils: sources = csrc/postings.c
"""Sorted sets of ids. The contracts are in csrc/postings.h."""

cimport cython
from cpython.buffer cimport PyBUF_ND, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from "postings.h" nogil:
    ctypedef struct ev_set:
        const uint32_t *ids
        size_t size
    ctypedef struct ev_sparse:
        ev_set cells
        const double *values
    void ev_prefetch_set(ev_set)
    size_t ev_intersect(ev_set, ev_set, uint32_t *, bint)
    size_t ev_match(ev_set, ev_set, uint32_t *, uint32_t *, bint)
    void ev_overlap(ev_sparse, ev_sparse, size_t, uint32_t *, double *, double *)
    void ev_group(const uint32_t *, size_t, uint32_t, uint32_t *, uint32_t *)

cdef enum:
    SMALL = 4096  # ids: a smaller set is not worth a malloc, or releasing the GIL

cdef object empty = np.empty
cdef object ID = np.dtype(np.uint32)


cdef inline ev_set as_set(const uint32_t[::1] ids) noexcept nogil:
    return ev_set(&ids[0], ids.shape[0])


cdef int borrow(array, Py_buffer *view, ev_set *ids) except -1:
    """Memoryviews, which parse a format string, would take longer than most intersections."""
    PyObject_GetBuffer(array, view, PyBUF_ND)
    if view.itemsize != 4:
        raise ValueError("ids must have 32 bits")
    ids[0] = ev_set(<uint32_t *>view.buf, <size_t>view.len // 4)
    ev_prefetch_set(ids[0])
    return 0


cdef object as_array(const uint32_t *ids, size_t size):
    cdef Py_buffer view
    array = empty(size, ID)
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    memcpy(view.buf, ids, 4 * size)
    PyBuffer_Release(&view)
    return array


@cython.binding(False)
def intersect(a, b, bint portable=False):
    cdef Py_buffer views[2]
    cdef uint32_t nearby[SMALL]
    cdef uint32_t *out = nearby
    cdef ev_set first, second
    cdef size_t found
    memset(views, 0, sizeof(views))
    try:
        borrow(a, &views[0], &first)
        borrow(b, &views[1], &second)
        if min(first.size, second.size) <= SMALL:
            return as_array(out, ev_intersect(first, second, out, portable))
        out = <uint32_t *>malloc(4 * min(first.size, second.size))
        if not out:
            raise MemoryError
        with nogil:
            found = ev_intersect(first, second, out, portable)
        return as_array(out, found)
    finally:
        if out != nearby:
            free(out)
        PyBuffer_Release(&views[0])
        PyBuffer_Release(&views[1])


def match(const uint32_t[::1] a, const uint32_t[::1] b, bint portable=False):
    result = empty((2, min(a.shape[0], b.shape[0])), ID)
    cdef uint32_t[:, ::1] out = result
    cdef size_t found
    with nogil:
        found = ev_match(as_set(a), as_set(b), &out[0, 0], &out[1, 0], portable)
    return result[:, :found]


def overlaps(
    const int64_t[::1] starts,
    const uint32_t[::1] cells,
    const double[:, ::1] values,
    const int64_t[:, ::1] pairs,
):
    sizes = np.diff(starts)
    rows = np.asarray(pairs)
    if (
        starts.shape[0] == 0 or starts[0] != 0 or (sizes < 0).any()
        or not starts[starts.shape[0] - 1] == cells.shape[0] == values.shape[0]
        or pairs.shape[1] != 2 or ((rows < 0) | (rows >= len(sizes))).any()
    ):
        raise ValueError("the arrays do not fit together")
    result = empty((2, pairs.shape[0], values.shape[1]))
    cdef double[:, :, ::1] out = result
    cdef uint32_t[::1] scratch = empty(2 * sizes.max(initial=0), ID)
    cdef ev_sparse sides[2]
    cdef Py_ssize_t pair, side
    cdef int64_t first
    with nogil:
        for pair in range(pairs.shape[0]):
            for side in range(2):
                first = starts[pairs[pair, side]]
                sides[side].cells = ev_set(&cells[first], starts[pairs[pair, side] + 1] - first)
                sides[side].values = &values[first, 0]
            ev_overlap(
                sides[0], sides[1], values.shape[1], &scratch[0], &out[0, pair, 0], &out[1, pair, 0]
            )
    return result


def group(const uint32_t[::1] keys, uint32_t groups):
    if keys.shape[0] >> 32:
        raise ValueError("too many keys")
    starts_array, out_array = empty(<size_t>groups + 1, ID), empty(keys.shape[0], ID)
    cdef uint32_t[::1] starts = starts_array, out = out_array
    with nogil:
        ev_group(&keys[0], keys.shape[0], groups, &starts[0], &out[0])
    return starts_array, out_array[: starts[groups]]
