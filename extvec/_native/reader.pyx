# distutils: sources = csrc/conllu.c csrc/plaintext.c csrc/intern.c
"""Blocks of text to token columns, and strings to ids."""

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memset

import numpy as np


cdef extern from "reader.h" nogil:
    enum: EV_FIELDS, EV_MAX_SENTENCE, EV_MAX_LINE, EV_READ_NO_MEMORY

    ctypedef struct ev_interner:
        char *text
        size_t text_size
        uint32_t count

    ctypedef struct ev_block:
        uint32_t *ids[EV_FIELDS]
        uint16_t *heads
        uint32_t *ends
        bint skip_invalid
        ev_interner strings[EV_FIELDS]
        size_t tokens, sentences, lines, skipped
        int fault
        size_t fault_line, fault_detail

    size_t ev_intern_lines(ev_interner *, const char *, size_t, uint32_t *, size_t)
    void ev_interner_free(ev_interner *)
    size_t ev_block_capacity(size_t, bint)
    bint ev_read_conll(ev_block *, const char *, size_t)
    bint ev_read_text(ev_block *, const char *, size_t, bint)


MAX_SENTENCE = EV_MAX_SENTENCE
MAX_LINE = EV_MAX_LINE

# In the order of the enums in reader.h.
_FIELDS = ("form", "lemma", "pos", "label")
_FAULTS = (
    None, "no memory", "columns", "bad id", "empty field", "bad head", "head range", "cycle",
    "long sentence", "long line", "long word", "nul", "not a pair",
)


cdef bytes text_of(ev_interner *table):
    return table.text[:table.text_size] if table.count else b""


cdef class Interner:
    cdef ev_interner table

    def __dealloc__(self):
        ev_interner_free(&self.table)

    def __len__(self):
        return self.table.count

    def add(self, bytes lines not None):
        cdef size_t done, count = lines.count(b"\n"), size = len(lines)
        cdef const char *text = lines
        ids = np.empty(count + 1, np.uint32)
        cdef uint32_t[::1] view = ids
        with nogil:
            done = ev_intern_lines(&self.table, text, size, &view[0], count)
        if done < count:
            raise MemoryError("out of memory for the corpus's distinct strings")
        return ids[:count]

    def lines(self):
        return text_of(&self.table)


cdef class Block:
    cdef readonly dict columns, strings
    cdef readonly object ends, fault
    cdef readonly size_t tokens, lines, skipped, fault_line, fault_detail
    cdef readonly bint complete

    def __init__(self, bytes data not None, str layout, fields, bint skip_invalid):
        cdef ev_block block
        cdef const char *text = data
        cdef size_t size = len(data)
        cdef bint conll = layout == "conll", pairs = layout == "pairs"
        cdef uint32_t[::1] ids
        cdef uint16_t[::1] heads
        cdef int f
        if size >> 32:
            raise ValueError("a block holds under 4 GiB")
        capacity = ev_block_capacity(size, conll)
        memset(&block, 0, sizeof(block))
        block.skip_invalid = skip_invalid

        columns = {}
        for name in {"form", "label", *fields} if conll else {"form"}:
            f = _FIELDS.index(name)
            ids = columns[name] = np.empty(capacity, np.uint32)
            block.ids[f] = &ids[0]
        if conll:
            heads = columns["head"] = np.empty(capacity, np.uint16)
            block.heads = &heads[0]
        ids = ends = np.empty(capacity, np.uint32)
        block.ends = &ids[0]

        try:
            with nogil:
                if conll:
                    self.complete = ev_read_conll(&block, text, size)
                else:
                    self.complete = ev_read_text(&block, text, size, pairs)
            if block.fault == EV_READ_NO_MEMORY:
                raise MemoryError("out of memory while reading the corpus")
            self.strings = {}
            for f in range(EV_FIELDS):
                if block.ids[f]:
                    self.strings[_FIELDS[f]] = text_of(&block.strings[f])
        finally:
            for f in range(EV_FIELDS):
                ev_interner_free(&block.strings[f])

        # Copies, so that a block waiting its turn holds no spare capacity.
        self.columns = {name: column[:block.tokens].copy() for name, column in columns.items()}
        self.ends = ends[:block.sentences].copy()
        self.tokens, self.lines, self.skipped = block.tokens, block.lines, block.skipped
        self.fault = _FAULTS[block.fault]
        self.fault_line, self.fault_detail = block.fault_line, block.fault_detail
