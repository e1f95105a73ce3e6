# distutils: sources = csrc/tree.c csrc/keymap.c
"""Checking and collapsing trees, and looking up their contexts."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

import numpy as np


cdef extern from "tree.h" nogil:
    enum: EV_ROLE_NOMINAL, EV_ROLE_CASE, EV_ROLE_PREPOSITION, EV_ROLE_OBJECT

    ctypedef struct ev_collapse_rules:
        const uint8_t *roles
        uint32_t case_label, nmod_label

    bint ev_trees_valid(const int64_t *, size_t, const uint16_t *, size_t)
    void ev_collapse(const ev_collapse_rules *, size_t, const uint16_t *, const uint32_t *,
                     const uint32_t *, uint16_t *, uint32_t *, uint32_t *)

cdef extern from "keymap.h" nogil:
    ctypedef struct ev_keymap_slot:
        pass

    void ev_keymap_build(ev_keymap_slot *, size_t, const uint64_t *, const uint32_t *, size_t)
    void ev_keymap_get(const ev_keymap_slot *, size_t, const uint64_t *, uint32_t *, size_t)


NOMINAL, CASE = EV_ROLE_NOMINAL, EV_ROLE_CASE
PREPOSITION, OBJECT = EV_ROLE_PREPOSITION, EV_ROLE_OBJECT


def valid(const int64_t[::1] offsets not None, const uint16_t[::1] heads not None):
    cdef bint result = False
    if offsets.shape[0]:
        with nogil:
            result = ev_trees_valid(&offsets[0], offsets.shape[0] - 1, &heads[0], heads.shape[0])
    return result


def collapse(const int64_t[::1] offsets not None, const uint16_t[::1] heads not None,
             const uint32_t[::1] labels not None, const uint32_t[::1] forms not None,
             const uint8_t[::1] roles not None, uint32_t case_label, uint32_t nmod_label):
    cdef Py_ssize_t s, at, tokens = heads.shape[0]
    if not labels.shape[0] == forms.shape[0] == tokens or not valid(offsets, heads):
        raise ValueError("not a set of trees")
    if tokens and np.max(labels) >= roles.shape[0]:
        raise ValueError("a label has no role")
    result = np.empty(tokens, np.uint16), np.empty(tokens, np.uint32), np.empty(tokens, np.uint32)
    cdef uint16_t[::1] new_heads = result[0]
    cdef uint32_t[::1] new_labels = result[1], markers = result[2]
    cdef ev_collapse_rules rules = ev_collapse_rules(&roles[0], case_label, nmod_label)
    with nogil:
        for s in range(offsets.shape[0] - 1):
            at = offsets[s]
            ev_collapse(&rules, offsets[s + 1] - at, &heads[at], &labels[at], &forms[at],
                        &new_heads[at], &new_labels[at], &markers[at])
    return result


cdef class KeyMap:
    cdef uint64_t[:, ::1] slots

    def __cinit__(self, const uint64_t[::1] keys not None, const uint32_t[::1] values not None):
        if keys.shape[0] != values.shape[0]:
            raise ValueError("keys and values differ in length")
        self.slots = np.empty((2 << len(keys).bit_length(), 2), np.uint64)
        with nogil:
            ev_keymap_build(<ev_keymap_slot *>&self.slots[0, 0], self.slots.shape[0], &keys[0],
                            &values[0], keys.shape[0])

    def get(self, const uint64_t[::1] keys not None):
        result = np.empty(keys.shape[0], np.uint32)
        cdef uint32_t[::1] values = result
        with nogil:
            ev_keymap_get(<ev_keymap_slot *>&self.slots[0, 0], self.slots.shape[0], &keys[0],
                          &values[0], keys.shape[0])
        return result
