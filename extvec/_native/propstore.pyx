# distutils: sources = csrc/propstore.c csrc/cells.c csrc/postings.c
"""A PropStore's inverted indexes. The contracts are in csrc/postings.h and csrc/propstore.h.

Sentences and cells travel as the bytes of uint32: making arrays would double a query's time.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc

import numpy as np

from extvec.storage.folders import damaged

FIELDS = ("form", "lemma", "pos", "sst")


cdef extern from "propstore.h" nogil:
    enum:
        EV_FIELDS, EV_STORE_NO_MEMORY
    ctypedef struct ev_set:
        const uint32_t *ids
        size_t size
    ctypedef struct ev_term:
        uint32_t field, value
    ctypedef struct ev_postings:
        const uint32_t *starts
        ev_set arcs
    ctypedef struct ev_cell:
        pass
    ctypedef struct ev_cells:
        ev_cell *slots
        size_t capacity, size
    ctypedef struct ev_query:
        ev_set sentences
        const ev_term *terms
        size_t term_count
        int64_t pos
        uint32_t field, window
        bint count_arcs
    ctypedef struct ev_store:
        size_t tokens, sentences, spellings, labels
        uint32_t values[4]
        const uint32_t *offsets
        const uint32_t *spelling_form
        const uint32_t *label_starts
        const uint32_t *arc_sentence
        const uint32_t *spelling
        const uint32_t *lemma
        const uint32_t *label
        const uint16_t *head
        const uint16_t *pos
        const uint8_t *supersense
        ev_postings by_dependent[4]
        ev_postings by_head[4]
    size_t ev_intersect(ev_set, ev_set, uint32_t *, bint)
    void ev_invert(const uint32_t *, size_t, uint32_t, uint32_t *, uint32_t *)
    int ev_store_arcs(const ev_store *, ev_term, bint, uint32_t, ev_set *)
    int64_t ev_store_join(const ev_store *, ev_set, ev_set, uint32_t *)
    int ev_store_count(const ev_store *, ev_query, ev_cells *)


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


cdef const uint32_t *address(array, size_t length, dtype=np.uint32) except? NULL:
    if array.dtype != dtype or array.shape != (length,):
        raise ValueError("the arrays do not fit together")
    cdef const uint8_t[::1] view = array.view(np.uint8)
    return <const uint32_t *>&view[0]


cdef ev_term as_term(uint32_t field, uint32_t value) except *:
    if field >= EV_FIELDS:
        raise ValueError("no such field")
    return ev_term(field, value)


cdef class Searcher:
    cdef ev_store store
    cdef object arrays, folder

    def __cinit__(self, arrays, folder):
        self.arrays, self.folder = dict(arrays), folder
        cdef ev_store *s = &self.store
        s.tokens, s.spellings = len(arrays["lemma"]), len(arrays["spelling_form"])
        s.sentences, s.labels = len(arrays["offsets"]) - 1, len(arrays["label_starts"]) - 1
        s.offsets = address(arrays["offsets"], s.sentences + 1)
        s.spelling_form = address(arrays["spelling_form"], s.spellings)
        s.label_starts = address(arrays["label_starts"], s.labels + 1)
        s.arc_sentence = address(arrays["arc_sentence"], s.tokens)
        s.spelling = address(arrays["spelling"], s.tokens)
        s.lemma = address(arrays["lemma"], s.tokens)
        s.label = address(arrays["label"], s.tokens)
        s.head = <const uint16_t *>address(arrays["head"], s.tokens, np.uint16)
        s.pos = <const uint16_t *>address(arrays["pos"], s.tokens, np.uint16)
        s.supersense = <const uint8_t *>address(arrays["sst"], s.tokens, np.uint8)
        cdef ev_postings *postings
        for field, name in enumerate(FIELDS):
            s.values[field] = len(arrays[f"head_{name}_starts"]) - 1
            for side in ("head", "dependent"):
                postings = &s.by_head[field] if side == "head" else &s.by_dependent[field]
                arcs = arrays[f"{side}_{name}_arcs"]
                postings.starts = address(arrays[f"{side}_{name}_starts"], s.values[field] + 1)
                postings.arcs = ev_set(address(arcs, len(arcs)), len(arcs))

    cdef int64_t checked(self, int64_t result) except -1:
        if result == EV_STORE_NO_MEMORY:
            raise MemoryError
        if result < 0:
            raise damaged(self.folder, "an id is out of range")
        return result

    cdef ev_set arcs(self, uint32_t field, uint32_t value, bint as_head, uint32_t label) except *:
        cdef ev_set arcs
        self.checked(ev_store_arcs(&self.store, as_term(field, value), as_head, label, &arcs))
        return arcs

    def join(self, tuple term, uint32_t relation, tuple neighbour):
        cdef ev_set a = self.arcs(term[0], term[1], not relation & 1, relation >> 1)
        cdef ev_set b = self.arcs(neighbour[0], neighbour[1], relation & 1, relation >> 1)
        cdef bytearray out = bytearray(4 * min(a.size, b.size))
        cdef char *start = out
        cdef int64_t found
        with nogil:
            found = ev_store_join(&self.store, a, b, <uint32_t *>start)
        return start[: 4 * self.checked(found)]

    def count(self, bytes sentences not None, tuple terms, field, window, arcs, pos=-1):
        field = as_term(field, 0).field
        cdef ev_term *selected = <ev_term *>malloc((len(terms) + 1) * sizeof(ev_term))
        if not selected:
            raise MemoryError
        cdef ev_set within = ev_set(<const uint32_t *><char *>sentences, len(sentences) // 4)
        cdef ev_query query = ev_query(within, selected, len(terms), pos, field, window, arcs)
        cdef ev_cells cells = ev_cells(NULL, 0, 0)
        try:
            for t, (term_field, value) in enumerate(terms):
                selected[t] = as_term(term_field, value)
            with nogil:
                status = ev_store_count(&self.store, query, &cells)
            self.checked(status)
            return (<char *>cells.slots)[: cells.size * sizeof(ev_cell)]
        finally:
            free(selected)
            free(cells.slots)

    def totals(self, const uint32_t[:, :] cells, uint32_t field):
        cdef int64_t[::1] out = np.empty(len(cells), np.int64)
        for i in range(len(cells)):
            out[i] = self.arcs(field, cells[i, 1], cells[i, 0] & 1, cells[i, 0] >> 1).size
        return out.base
