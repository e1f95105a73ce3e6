# distutils: sources = csrc/tree.c csrc/keymap.c csrc/intern.c
"""Checking and collapsing trees, and making and looking up their contexts."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np


cdef extern from "tree.h" nogil:
    enum: EV_ROLE_NOMINAL, EV_ROLE_CASE, EV_ROLE_FIXED, EV_ROLE_PREPOSITION, EV_ROLE_OBJECT

    ctypedef struct ev_interner:
        char *text
        uint64_t *starts
        uint32_t count

    ctypedef struct ev_collapse_rules:
        const uint8_t *roles
        uint32_t label_count, case_label, nmod_label

    ctypedef struct ev_graphs:
        size_t sentences
        const int64_t *offsets
        const int64_t *arc_offsets
        const uint16_t *heads
        const uint16_t *dependents

    void ev_interner_free(ev_interner *)
    bint ev_graphs_valid(const ev_graphs *, size_t, size_t)
    bint ev_collapse(const ev_collapse_rules *, size_t, const uint16_t *, const uint32_t *,
                     const uint32_t *, uint16_t *, uint32_t *, ev_interner *)
    void ev_context_keys(const ev_graphs *, const uint32_t *, const uint32_t *, uint64_t *,
                         uint64_t *)

cdef extern from "keymap.h" nogil:
    ctypedef struct ev_keymap_slot:
        pass

    void ev_keymap_build(ev_keymap_slot *, size_t, const uint64_t *, const uint32_t *, size_t)
    void ev_keymap_get(const ev_keymap_slot *, size_t, const uint64_t *, uint32_t *, size_t)


NOMINAL, CASE, FIXED = EV_ROLE_NOMINAL, EV_ROLE_CASE, EV_ROLE_FIXED
PREPOSITION, OBJECT = EV_ROLE_PREPOSITION, EV_ROLE_OBJECT


cdef ev_graphs graphs_of(const int64_t[::1] offsets, const uint16_t[::1] heads,
                         const int64_t[::1] arc_offsets, const uint16_t[::1] dependents):
    if dependents is None:
        return ev_graphs(offsets.shape[0] - 1, &offsets[0], &offsets[0], &heads[0], NULL)
    return ev_graphs(offsets.shape[0] - 1, &offsets[0], &arc_offsets[0], &heads[0], &dependents[0])


def valid(const int64_t[::1] offsets not None, const uint16_t[::1] heads not None,
          const int64_t[::1] arc_offsets=None, const uint16_t[::1] dependents=None):
    if not len(offsets):
        return False
    if dependents is not None and (len(arc_offsets), len(dependents)) != (len(offsets), len(heads)):
        return False
    cdef ev_graphs graphs = graphs_of(offsets, heads, arc_offsets, dependents)
    cdef bint result
    with nogil:
        result = ev_graphs_valid(&graphs, offsets[graphs.sentences], heads.shape[0])
    return result


def collapse(const int64_t[::1] offsets not None, const uint16_t[::1] heads not None,
             const uint32_t[::1] labels not None, const uint32_t[::1] forms not None,
             const uint8_t[::1] roles not None, uint32_t case_label, uint32_t nmod_label):
    cdef Py_ssize_t s, at, tokens = heads.shape[0]
    if not labels.shape[0] == forms.shape[0] == tokens or not valid(offsets, heads):
        raise ValueError("not a set of trees")
    if tokens and np.max(labels) >= roles.shape[0]:
        raise ValueError("a label has no role")
    result = np.empty(tokens, np.uint16), np.empty(tokens, np.uint32)
    cdef uint16_t[::1] new_heads = result[0]
    cdef uint32_t[::1] new_labels = result[1]
    cdef ev_collapse_rules rules = ev_collapse_rules(&roles[0], len(roles), case_label, nmod_label)
    cdef ev_interner marked
    memset(&marked, 0, sizeof(marked))
    try:
        with nogil:
            for s in range(offsets.shape[0] - 1):
                at = offsets[s]
                if not ev_collapse(&rules, offsets[s + 1] - at, &heads[at], &labels[at], &forms[at],
                                   &new_heads[at], &new_labels[at], &marked):
                    raise MemoryError()
        keys = [marked.text[marked.starts[s]:marked.starts[s + 1] - 1] for s in range(marked.count)]
    finally:
        ev_interner_free(&marked)
    return *result, keys


def context_keys(const uint32_t[::1] words not None, const uint32_t[::1] labels not None,
                 const int64_t[::1] offsets not None, const uint16_t[::1] heads not None,
                 const int64_t[::1] arc_offsets=None, const uint16_t[::1] dependents=None):
    if not valid(offsets, heads, arc_offsets, dependents):
        raise ValueError("not a set of graphs")
    if len(labels) != len(heads) or len(words) != offsets[len(offsets) - 1]:
        raise ValueError("the columns differ in length")
    result = np.empty((2, len(heads)), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef ev_graphs graphs = graphs_of(offsets, heads, arc_offsets, dependents)
    with nogil:
        ev_context_keys(&graphs, &words[0], &labels[0], &keys[0, 0], &keys[1, 0])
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
