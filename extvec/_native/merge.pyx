# distutils: sources = csrc/merge.c
"""The passes over whole rows in a merge of ranks' changes."""

from libc.stdint cimport int64_t

import numpy as np


cdef extern from "merge.h" nogil:
    ctypedef struct ev_merge:
        float *merged
        const int64_t *rows
        size_t count, stride
        float *totals

    void ev_merge_changes(const ev_merge *, float *, const int64_t *, size_t, float *, float *)
    void ev_merge_apply(const ev_merge *, const float *, float *)


cdef check_indices(const int64_t[::1] indices, Py_ssize_t limit):
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not 0 <= indices[i] < limit:
            raise IndexError("a row is out of range")


cdef class Merge:
    cdef ev_merge c
    cdef object arrays

    def __cinit__(self, float[:, ::1] merged not None, const int64_t[::1] rows not None,
                  float[:, ::1] totals not None):
        self.arrays = merged, rows, totals
        self.c = ev_merge(&merged[0, 0], &rows[0], rows.shape[0], merged.shape[1], &totals[0, 0])
        check_indices(rows, merged.shape[0])
        self.check_shape(totals, rows.shape[0])

    cdef check_shape(self, float[:, ::1] matrix, Py_ssize_t rows):
        if self.c.stride % 16 or matrix.shape[0] != rows or <size_t>matrix.shape[1] != self.c.stride:
            raise ValueError("a matrix has the wrong shape")

    def changes(self, float[:, ::1] received not None, const int64_t[::1] places not None):
        check_indices(places, self.c.count)
        self.check_shape(received, places.shape[0])
        result = np.empty(places.shape[0], np.float32), np.empty(self.c.count, np.float32)
        cdef float[::1] squares = result[0], total_squares = result[1]
        ev_merge_changes(&self.c, &received[0, 0], &places[0], places.shape[0], &squares[0],
                         &total_squares[0])
        return result

    def apply(self, const float[::1] scales not None, float[:, ::1] results not None):
        self.check_shape(results, self.c.count)
        self.check_shape(results, scales.shape[0])
        ev_merge_apply(&self.c, &scales[0], &results[0, 0])
