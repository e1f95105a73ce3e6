from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t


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
    ctypedef struct ev_bucket:
        pass
    ctypedef struct ev_postings:
        const uint32_t *starts
        ev_set arcs
        const ev_bucket *buckets
        size_t bucket_count
        const uint8_t *partners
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
    void ev_store_runs(
        const ev_store *, const uint32_t *, uint32_t, const uint32_t *, ev_bucket *, size_t
    )
    int ev_store_arcs(const ev_store *, ev_term, bint, int64_t, ev_set *)
    void ev_store_prefetch(const ev_store *, ev_term, uint32_t, ev_term)
    int64_t ev_store_join(const ev_store *, const ev_term *, const ev_set *, uint32_t *)
    int64_t ev_store_count(
        const ev_store *, ev_set, const ev_term *, size_t, ev_field, uint32_t, ev_cell **
    )


cdef extern from "intern.h" nogil:
    const uint32_t EV_NONE
    ctypedef struct ev_interner:
        pass
    uint32_t ev_interned(const ev_interner *, const char *, size_t)
    void ev_prefetch_interned(const ev_interner *, const char *, size_t)
    size_t ev_intern_lines(ev_interner *, const char *, size_t, uint32_t *, size_t)
    void ev_interner_free(ev_interner *)


cdef inline ev_field as_field(unsigned field) except *:
    if field >= EV_FIELDS:
        raise ValueError("no such field")
    return <ev_field>field


cdef class Index:
    cdef ev_store store
    cdef ev_interner lemmas
    cdef dict arrays
    cdef object damaged

    cdef int64_t checked(self, int64_t result) except -1
    cdef bytes sentences(self, ev_term head, uint32_t label, ev_term dependent)
    cdef bytes cells(
        self, bytes sentences, const ev_term *terms, size_t size, ev_field field, uint32_t window
    )
