# cython: cdivision=True
"""Ridge regression with sparse features and many outputs, by dual coordinate ascent."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef inline void add_scaled(
    float *total, float factor, const float *row, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        total[i] += factor * row[i]


def sweep(
    const int64_t[::1] examples not None,
    const int64_t[::1] indptr not None,
    const int32_t[::1] indices not None,
    const float[::1] values not None,
    const float[:, ::1] targets not None,
    float penalty,
    float[:, ::1] dual not None,
    float[:, ::1] solution not None,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """For each example i in turn, and the columns from `first` up to `last`:

        step = (targets[i] - x solution - penalty dual[i]) / (|x|² + penalty)
        dual[i] += step;  solution += outer(x, step)

    x is row i of a valid CSR matrix (indptr, indices, values) with a column for each row of
    `solution`.
    """
    if not (
        indptr.shape[0] - 1 == targets.shape[0] == dual.shape[0]
        and 0 <= first < last <= targets.shape[1] == dual.shape[1] == solution.shape[1]
    ):
        raise ValueError("the arrays do not fit together")
    cdef Py_ssize_t size = last - first, at, i, j, k
    cdef float[::1] buffer = np.empty(size, np.float32)
    cdef float *step = &buffer[0]
    cdef float curvature
    with nogil:
        for at in range(examples.shape[0]):
            i, curvature = examples[at], penalty
            for j in range(size):
                step[j] = targets[i, first + j] - penalty * dual[i, first + j]
            for k in range(indptr[i], indptr[i + 1]):
                add_scaled(step, -values[k], &solution[indices[k], first], size)
                curvature += values[k] * values[k]
            add_scaled(&dual[i, first], 1 / curvature, step, size)
            for k in range(indptr[i], indptr[i + 1]):
                add_scaled(&solution[indices[k], first], values[k] / curvature, step, size)
