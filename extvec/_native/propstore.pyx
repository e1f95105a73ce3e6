# distutils: sources = csrc/propstore.c csrc/neighbours.c csrc/cells.c csrc/postings.c csrc/intern.c
"""Queries on a PropStore's arrays. The contracts are in csrc/propstore.h.

Sets of sentences and lists of cells travel as bytes: most queries take a few microseconds, and
making a NumPy array or a memoryview costs one.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free, malloc

import numpy as np

FIELDS = ("form", "lemma", "pos", "sst")

cdef enum:
    # Up to these, a malloc or releasing the GIL would be much of the work.
    FEW_ARCS = 2048
    FEW_SENTENCES = 64

cdef size_t ARCS_A_BUCKET = 256  # which leaves room for nearly every run of 8 or more


cdef const void *address(array, dtype, size_t length) except? NULL:
    if array.dtype != dtype or array.shape != (length,):
        raise ValueError("the arrays do not fit together")
    cdef const uint8_t[::1] view = array.view(np.uint8)
    return &view[0]


cdef const uint32_t *ids(array, size_t length) except? NULL:
    return <const uint32_t *>address(array, np.uint32, length)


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


def group_runs(
    const uint32_t[::1] label_starts, const uint32_t[::1] starts, const uint32_t[::1] arcs
):
    cdef ev_store store
    store.labels, store.label_starts = len(label_starts) - 1, &label_starts[0]
    cdef size_t values = len(starts) - 1
    cdef size_t buckets = min(<size_t>len(arcs) // ARCS_A_BUCKET, values * store.labels) + 1
    result = np.zeros(buckets * sizeof(ev_bucket) // 4, np.uint32)
    cdef uint32_t[::1] out = result
    with nogil:
        ev_store_runs(&store, &starts[0], values, &arcs[0], <ev_bucket *>&out[0], buckets)
    return result


cdef class Index:
    def __cinit__(self, arrays, bytes lemmas not None, damaged):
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
                runs = arrays.get(f"{side}_{name}_runs")
                if runs is not None:
                    postings.buckets = <const ev_bucket *>ids(runs, len(runs))
                    postings.bucket_count = <size_t>runs.nbytes // sizeof(ev_bucket)
                partners = arrays.get(f"{side}_{name}_partners")
                if partners is not None:
                    postings.partners = <const uint8_t *>address(partners, np.uint8, len(arcs))
        cdef size_t count = lemmas.count(b"\n")
        cdef uint32_t[::1] numbers = np.empty(count, np.uint32)
        if ev_intern_lines(&self.lemmas, lemmas, len(lemmas), &numbers[0], count) < count:
            raise MemoryError

    def __dealloc__(self):
        ev_interner_free(&self.lemmas)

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

    def lemma(self, name):
        cdef bytes text = name.encode(errors="surrogatepass")
        cdef uint32_t found = ev_interned(&self.lemmas, text, len(text))
        return None if found == EV_NONE else found

    cdef bytes sentences(self, ev_term head, uint32_t label, ev_term dependent):
        cdef uint32_t nearby[2 * FEW_ARCS]
        cdef ev_term terms[2]
        terms[0], terms[1] = head, dependent
        cdef ev_set ends[2]
        self.checked(ev_store_arcs(&self.store, head, True, label, &ends[0]))
        self.checked(ev_store_arcs(&self.store, dependent, False, label, &ends[1]))
        cdef size_t room = min(ends[0].size, ends[1].size)
        cdef int64_t found = EV_STORE_NO_MEMORY
        if room <= FEW_ARCS:
            found = ev_store_join(&self.store, terms, ends, nearby)
            return PyBytes_FromStringAndSize(<char *>nearby, 4 * self.checked(found))
        cdef uint32_t *out = <uint32_t *>malloc(2 * 4 * room)
        try:
            if out:
                with nogil:
                    found = ev_store_join(&self.store, terms, ends, out)
            return PyBytes_FromStringAndSize(<char *>out, 4 * self.checked(found))
        finally:
            free(out)

    def join(self, tuple head, uint32_t label, tuple dependent):
        return self.sentences(as_term(head), label, as_term(dependent))

    cdef bytes cells(
        self, bytes sentences, const ev_term *terms, size_t size, ev_field field, uint32_t window
    ):
        cdef ev_set within = ev_set(<const uint32_t *><const char *>sentences, len(sentences) // 4)
        cdef ev_cell *cells
        cdef int64_t found
        if within.size <= FEW_SENTENCES:
            found = ev_store_count(&self.store, within, terms, size, field, window, &cells)
        else:
            with nogil:
                found = ev_store_count(&self.store, within, terms, size, field, window, &cells)
        try:
            return PyBytes_FromStringAndSize(<char *>cells, sizeof(ev_cell) * self.checked(found))
        finally:
            free(cells)

    def count(self, bytes sentences not None, tuple terms not None, columns, uint32_t window=0):
        cdef ev_term *selected = <ev_term *>malloc((len(terms) + 1) * sizeof(ev_term))
        if not selected:
            raise MemoryError
        try:
            for t in range(len(terms)):
                selected[t] = as_term(terms[t])
            return self.cells(sentences, selected, len(terms), as_field(columns), window)
        finally:
            free(selected)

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
