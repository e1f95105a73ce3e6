# distutils: sources = csrc/postings.c
"""Sorted sets of ids. The contracts are in csrc/postings.h."""

from libc.stdint cimport uint32_t

import numpy as np


cdef extern from "postings.h" nogil:
    ctypedef struct ev_set:
        const uint32_t *ids
        size_t size
    size_t ev_intersect(ev_set, ev_set, uint32_t *, bint)
    void ev_invert(const uint32_t *, size_t, uint32_t, uint32_t *, uint32_t *)


def intersect(const uint32_t[::1] a, const uint32_t[::1] b, bint portable=False):
    room = np.empty(min(len(a), len(b)), np.uint32)
    cdef uint32_t[::1] out = room
    cdef ev_set first = ev_set(&a[0], len(a)), second = ev_set(&b[0], len(b))
    with nogil:
        found = ev_intersect(first, second, &out[0], portable)
    return room[:found].copy()


def invert(const uint32_t[::1] keys, uint32_t lists):
    if len(keys) >> 32:
        raise ValueError("too many keys")
    cdef uint32_t[::1] starts = np.zeros(<size_t>lists + 1, np.uint32)
    cdef uint32_t[::1] out = np.empty(len(keys), np.uint32)
    with nogil:
        ev_invert(&keys[0], len(keys), lists, &starts[0], &out[0])
    return starts.base, out.base[: starts[lists]]
