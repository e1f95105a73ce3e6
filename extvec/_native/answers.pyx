# distutils: sources = csrc/propstore.c csrc/postings.c csrc/intern.c
# cython: nonecheck=True
"""The parts of PropStore and Expectations in which Python would take longer than the query."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject, PyTypeObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint32_t

from extvec._native.propstore cimport (
    EV_FIELDS, EV_LEMMA, EV_NONE, Index, as_field, ev_cell, ev_field, ev_interned,
    ev_prefetch_interned, ev_store_prefetch, ev_term,
)

import numpy as np

cdef object empty = np.empty, new_object = object.__new__
cdef object INT64 = np.dtype(np.int64)
cdef tuple NO_ARGUMENTS = ()


cdef void *contents(array) except? NULL:
    """Of an array that the caller holds. A memoryview would take several times as long."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef void *start = view.buf
    PyBuffer_Release(&view)
    return start


cdef class Answer:
    cdef readonly Composer _store
    cdef readonly bytes _sentences, _cells
    cdef readonly int _field
    cdef readonly bint _ppmi
    cdef tuple terms  # None for two `lemmas`
    cdef uint32_t lemmas[2]
    cdef object made

    def __init__(self, store, terms, sentences, cells, field, ppmi):
        self._store, self.terms, self._sentences, self._cells = store, terms, sentences, cells
        self._field, self._ppmi = as_field(field), ppmi

    @property
    def _terms(self):
        return self.terms or ((<int>EV_LEMMA, self.lemmas[0]), (<int>EV_LEMMA, self.lemmas[1]))

    @property
    def matrix(self):
        """A SciPy sparse array of `relations` by `columns`."""
        if self.made is None:
            matrix = self._store.as_matrix(self._cells, self._field)
            if self._ppmi:
                matrix.data = self._values()
                matrix.eliminate_zeros()
            self.made = matrix
        return self.made

    @matrix.setter
    def matrix(self, matrix):
        self.made = matrix

    @matrix.deleter
    def matrix(self):
        self.made = None


cdef class Composer:
    cdef readonly Index _index
    cdef readonly dict _rows
    cdef dict fields
    cdef type kind
    cdef list blanks  # for each field: SciPy's class, and the attributes of an empty matrix

    def __init__(self, index, rows, fields, kind):
        self._index, self._rows, self.fields, self.kind = index, rows, fields, kind
        self.blanks = [None] * EV_FIELDS

    @classmethod
    def __class_getitem__(cls, kind):
        return cls

    def compose_pair(self, head, relation, dependent, *, columns="lemma", weight="count"):
        """The union of both terms' matrices, within the sentences where one arc joins them."""
        answer = None
        if type(head) is str and type(relation) is str and type(dependent) is str:
            try:
                answer = self.compose_lemmas(<str>head, relation, <str>dependent, columns, weight)
            except UnicodeEncodeError:
                pass
        if answer is None:
            return self._compose_terms(head, relation, dependent, columns, weight)
        return answer

    cdef Answer compose_lemmas(self, str head, relation, str dependent, columns, weight):
        """None unless the terms are bare lemmas, and every name is known as it is spelled.

        Most of the time goes in waiting for memory, so Python's part is done during the waits.
        """
        cdef Index index = self._index
        cdef Py_ssize_t sizes[2]
        cdef const char *names[2]
        names[0] = PyUnicode_AsUTF8AndSize(head, &sizes[0])
        names[1] = PyUnicode_AsUTF8AndSize(dependent, &sizes[1])
        for end in range(2):
            ev_prefetch_interned(&index.lemmas, names[end], sizes[end])
        found_row, found_field = self._rows.get(relation), self.fields.get(columns)
        cdef bint ppmi = weight != "count"
        if found_row is None or found_field is None or ppmi and weight != "ppmi":
            return None
        if "=" in head or "=" in dependent:
            return None
        cdef uint32_t row = found_row
        cdef ev_field field = as_field(found_field)
        cdef ev_term terms[2]
        for end in range(2):
            terms[end] = ev_term(EV_LEMMA, ev_interned(&index.lemmas, names[end], sizes[end]))
            if terms[end].value == EV_NONE:
                return None
        ev_store_prefetch(&index.store, terms[row & 1], row >> 1, terms[~row & 1])
        cdef Answer answer = <Answer>(<PyTypeObject *>self.kind).tp_new(
            self.kind, <PyObject *>NO_ARGUMENTS, NULL
        )
        answer._store, answer._field, answer._ppmi = self, field, ppmi
        answer.lemmas[0], answer.lemmas[1] = terms[0].value, terms[1].value
        answer._sentences = index.sentences(terms[row & 1], row >> 1, terms[~row & 1])
        answer._cells = index.cells(answer._sentences, terms, 2, field, 0)
        return answer

    cdef object as_matrix(self, bytes cells, int field):
        cdef const ev_cell *cell = <const ev_cell *><const char *>cells
        cdef size_t size = len(cells) // sizeof(ev_cell), rows = 2 * self._index.store.labels
        cdef size_t row = 0, i, k
        data, indices, indptr = empty(size, INT64), empty(size, INT64), empty(rows + 1, INT64)
        cdef int64_t *counts = <int64_t *>contents(data)
        cdef int64_t *columns = <int64_t *>contents(indices)
        cdef int64_t *starts = <int64_t *>contents(indptr)
        for i in range(size):
            counts[i], columns[i] = cell[i].count, cell[i].column
            for k in range(row, min(cell[i].row, rows) + 1):
                starts[k] = i
            row = min(cell[i].row, rows) + 1
        for k in range(row, rows + 1):
            starts[k] = size
        # SciPy's constructor, and even copy.copy, take longer than most queries.
        if self.blanks[field] is None:
            from scipy.sparse import csr_array

            shape = rows, self._index.store.values[field]
            self.blanks[field] = csr_array, vars(csr_array(shape))
        kind, blank = self.blanks[field]
        cdef dict attributes = (<dict>blank).copy()
        attributes["data"], attributes["indices"], attributes["indptr"] = data, indices, indptr
        matrix = new_object(kind)
        matrix.__dict__ = attributes
        return matrix
