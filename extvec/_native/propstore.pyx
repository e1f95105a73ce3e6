# distutils: sources = csrc/propstore.c csrc/cells.c csrc/postings.c
"""Queries on a PropStore's arrays. The contracts are in csrc/propstore.h.

Sets of sentences and lists of cells travel as bytes: most queries take a few microseconds, and
making a NumPy array or a memoryview costs one.
"""

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc

import numpy as np


cdef extern from "propstore.h" nogil:
    ctypedef enum ev_field:
        EV_LEMMA, EV_FIELDS
    enum:
        EV_STORE_NO_MEMORY
    ctypedef struct ev_set:
        const uint32_t *ids
        size_t size
    ctypedef struct ev_term:
        ev_field field
        uint32_t value
    ctypedef struct ev_postings:
        const uint32_t *starts
        ev_set arcs
    ctypedef struct ev_cell:
        uint32_t row, column, count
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
    int ev_store_keys(const ev_store *, ev_field, bint, uint32_t *, uint32_t *)
    int ev_store_arcs(const ev_store *, ev_term, bint, int64_t, ev_set *)
    int64_t ev_store_join(const ev_store *, ev_term, uint32_t, ev_term, uint32_t **)
    int64_t ev_store_count(
        const ev_store *, ev_set, const ev_term *, size_t, ev_field, uint32_t, ev_cell **
    )

FIELDS = ("form", "lemma", "pos", "sst")


cdef const void *address(array, dtype, size_t length) except? NULL:
    if array.dtype != dtype or array.shape != (length,):
        raise ValueError("the arrays do not fit together")
    cdef const uint8_t[::1] view = array.view(np.uint8)
    return &view[0]


cdef const uint32_t *ids(array, size_t length) except? NULL:
    return <const uint32_t *>address(array, np.uint32, length)


cdef ev_field as_field(unsigned field) except *:
    if field >= EV_FIELDS:
        raise ValueError("no such field")
    return <ev_field>field


cdef ev_term as_term(tuple term) except *:
    field, value = term
    return ev_term(as_field(field), value)


cdef int set_columns(ev_store *s, dict arrays) except -1:
    s.tokens = len(arrays["lemma"])
    s.sentences = max(len(arrays["offsets"]) - 1, 0)
    s.spellings = len(arrays["spelling_form"])
    s.labels = max(len(arrays["label_starts"]) - 1, 0)
    s.offsets = ids(arrays["offsets"], s.sentences + 1)
    s.spelling_form = ids(arrays["spelling_form"], s.spellings)
    s.label_starts = ids(arrays["label_starts"], s.labels + 1)
    s.spelling = ids(arrays["spelling"], s.tokens)
    s.lemma = ids(arrays["lemma"], s.tokens)
    s.label = ids(arrays["label"], s.tokens)
    s.head = <const uint16_t *>address(arrays["head"], np.uint16, s.tokens)
    s.pos = <const uint16_t *>address(arrays["pos"], np.uint16, s.tokens)
    s.supersense = <const uint8_t *>address(arrays["sst"], np.uint8, s.tokens)
    return 0


def arc_keys(dict arrays, field, bint of_head):
    cdef ev_store store
    arrays = arrays.copy()
    set_columns(&store, arrays)
    cdef ev_field wanted = EV_FIELDS if field is None else as_field(field)
    result = np.empty(store.tokens, np.uint32)
    cdef uint32_t[::1] next = arrays["label_starts"].copy(), keys = result
    cdef int status
    with nogil:
        status = ev_store_keys(&store, wanted, of_head, &next[0], &keys[0])
    if status:
        raise ValueError("the arrays do not fit together")
    return result


def compressed_rows(bytes cells not None, size_t rows):
    cdef const ev_cell *cell = <const ev_cell *><const char *>cells
    cdef size_t size = len(cells) // sizeof(ev_cell), i, row = 0
    memory = PyByteArray_FromStringAndSize(NULL, (2 * size + rows + 1) * sizeof(int64_t))
    cdef int64_t *out = <int64_t *><char *>memory
    for i in range(size):
        out[i], out[size + i] = cell[i].count, cell[i].column
        while row <= min(cell[i].row, rows):
            out[2 * size + row] = i
            row += 1
    for row in range(row, rows + 1):
        out[2 * size + row] = size
    whole = np.frombuffer(memory, np.int64)
    return whole[:size], whole[size : 2 * size], whole[2 * size :]


cdef class Index:
    cdef ev_store store
    cdef dict arrays
    cdef object damaged

    def __cinit__(self, arrays, damaged):
        self.arrays = arrays = dict(arrays)
        self.damaged = damaged
        cdef ev_store *s = &self.store
        set_columns(s, arrays)
        s.arc_sentence = ids(arrays["arc_sentence"], s.tokens)
        cdef ev_postings *postings
        for field, name in enumerate(FIELDS):
            s.values[field] = max(len(arrays[f"head_{name}_starts"]) - 1, 0)
            for side in ("head", "dependent"):
                postings = &s.by_head[field] if side == "head" else &s.by_dependent[field]
                arcs = arrays[f"{side}_{name}_arcs"]
                postings.starts = ids(arrays[f"{side}_{name}_starts"], s.values[field] + 1)
                postings.arcs = ev_set(ids(arcs, len(arcs)), len(arcs))

    cdef int64_t checked(self, int64_t result) except -1:
        if result == EV_STORE_NO_MEMORY:
            raise MemoryError
        if result < 0:
            raise self.damaged()
        return result

    def arcs(self, tuple term, bint as_head, int64_t label=-1):
        cdef ev_set arcs
        self.checked(ev_store_arcs(&self.store, as_term(term), as_head, label, &arcs))
        return PyBytes_FromStringAndSize(<const char *>arcs.ids, 4 * arcs.size)

    def join(self, tuple head, uint32_t label, tuple dependent):
        cdef ev_term above = as_term(head), below = as_term(dependent)
        cdef uint32_t *out
        cdef int64_t found
        with nogil:
            found = ev_store_join(&self.store, above, label, below, &out)
        try:
            return PyBytes_FromStringAndSize(<char *>out, 4 * self.checked(found))
        finally:
            free(out)

    def count(self, bytes sentences not None, tuple terms not None, columns, uint32_t window=0):
        cdef ev_set within = ev_set(<const uint32_t *><const char *>sentences, len(sentences) // 4)
        cdef ev_field field = as_field(columns)
        cdef size_t term_count = len(terms), t
        cdef ev_term *selected = <ev_term *>malloc((term_count + 1) * sizeof(ev_term))
        cdef ev_cell *cells = NULL
        cdef int64_t found = EV_STORE_NO_MEMORY
        try:
            if selected:
                for t in range(term_count):
                    selected[t] = as_term(terms[t])
                with nogil:
                    found = ev_store_count(
                        &self.store, within, selected, term_count, field, window, &cells
                    )
            return PyBytes_FromStringAndSize(<char *>cells, sizeof(ev_cell) * self.checked(found))
        finally:
            free(selected)
            free(cells)

    def totals(self, const uint32_t[:] rows, const uint32_t[:] values, columns):
        if rows.shape[0] != values.shape[0]:
            raise ValueError("the arrays do not fit together")
        result = np.empty(rows.shape[0], np.int64)
        cdef int64_t[::1] out = result
        cdef ev_term term = ev_term(as_field(columns), 0)
        cdef ev_set arcs
        cdef Py_ssize_t i
        for i in range(rows.shape[0]):
            term.value = values[i]
            self.checked(ev_store_arcs(&self.store, term, rows[i] & 1, rows[i] >> 1, &arcs))
            out[i] = arcs.size
        return result


cdef class Answer:
    cdef readonly object _store
    cdef readonly tuple _terms
    cdef readonly bytes _sentences, _cells
    cdef readonly int _field
    cdef readonly bint _ppmi

    def __init__(self, store, terms, sentences, cells, field, ppmi):
        self._store, self._terms, self._sentences, self._cells = store, terms, sentences, cells
        self._field, self._ppmi = field, ppmi


cdef class LemmaPairs:
    cdef Index index
    cdef dict lemmas, rows, fields
    cdef object blank, kind

    def __cinit__(
        self, Index index not None, dict lemmas not None, dict rows not None, dict fields not None,
        kind,
    ):
        self.index, self.lemmas, self.rows, self.fields = index, lemmas, rows, fields
        self.blank, self.kind = kind.__new__, kind

    def compose(self, store, head, relation, dependent, columns, weight):
        if not (type(head) is str and type(relation) is str and type(dependent) is str):
            return None
        first, second = self.lemmas.get(head), self.lemmas.get(dependent)
        found_row, found_field = self.rows.get(relation), self.fields.get(columns)
        cdef bint ppmi = weight != "count"
        if (
            first is None or second is None or found_row is None or found_field is None
            or "=" in <str>head or "=" in <str>dependent or ppmi and weight != "ppmi"
        ):
            return None
        cdef ev_term terms[2]
        terms[0], terms[1] = ev_term(EV_LEMMA, first), ev_term(EV_LEMMA, second)
        cdef uint32_t row = found_row
        cdef ev_field field = as_field(found_field)
        cdef const ev_store *s = &self.index.store
        cdef uint32_t *sentences
        cdef ev_cell *cells = NULL
        cdef int64_t found, size = 0
        cdef Answer answer = self.blank(self.kind)
        with nogil:
            found = ev_store_join(s, terms[row & 1], row >> 1, terms[~row & 1], &sentences)
            if found > 0:
                size = ev_store_count(s, ev_set(sentences, found), terms, 2, field, 0, &cells)
        try:
            answer._sentences = PyBytes_FromStringAndSize(
                <char *>sentences, 4 * self.index.checked(found)
            )
            answer._cells = PyBytes_FromStringAndSize(
                <char *>cells, sizeof(ev_cell) * self.index.checked(size)
            )
        finally:
            free(sentences)
            free(cells)
        answer._terms = (<int>EV_LEMMA, first), (<int>EV_LEMMA, second)
        answer._store, answer._field, answer._ppmi = store, field, ppmi
        return answer
