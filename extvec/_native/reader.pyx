# distutils: sources = csrc/conllu.c csrc/plaintext.c csrc/intern.c
"""Blocks of text to token columns, and strings to ids."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np


cdef extern from "reader.h" nogil:
    enum: EV_STRINGS, EV_FIELDS, EV_SHORTEST_MARK, EV_READ_NO_MEMORY
    enum: EV_MAX_SENTENCE, EV_MAX_ARCS, EV_MAX_LINE, EV_MAX_COLUMNS

    ctypedef enum ev_line_kind:
        EV_LINE_SENTENCE, EV_LINE_WRAPPED, EV_LINE_PAIR

    ctypedef struct ev_interner:
        char *text
        size_t text_size
        uint64_t *starts
        uint32_t count

    ctypedef struct ev_table:
        int columns[EV_FIELDS]
        size_t width
        bint wider, predicted, loose, parse_optional, check_deps

    ctypedef struct ev_block:
        uint32_t *ids[EV_STRINGS]
        uint16_t *heads
        uint8_t *spaces
        uint32_t *ends
        uint32_t *places
        uint32_t *marks
        bint skip_invalid, declares_columns
        ev_interner strings[EV_STRINGS]
        size_t tokens, sentences, mark_count, lines, skipped
        int fault
        size_t fault_line, fault_detail

    uint32_t ev_interned(const ev_interner *, const char *, size_t)
    size_t ev_intern_lines(ev_interner *, const char *, size_t, uint32_t *, size_t)
    void ev_interner_free(ev_interner *)
    size_t ev_block_capacity(size_t, size_t)
    bint ev_read_table(ev_block *, const char *, size_t, const ev_table *)
    bint ev_read_text(ev_block *, const char *, size_t, ev_line_kind)


MAX_SENTENCE, MAX_ARCS, MAX_LINE = EV_MAX_SENTENCE, EV_MAX_ARCS, EV_MAX_LINE

# In the order of the enums in reader.h. A file's DEPREL is the corpus's label.
_COLUMNS = ("form", "lemma", "pos", "deps", "label")
_FIELDS = ("form", "lemma", "pos", "deps", "deprel", "id", "head", "misc")
_FAULTS = (
    None, "no memory", "not utf-8", "columns", "bad id", "empty field", "bad head", "head range",
    "cycle", "no parse", "bad deps", "long sentence", "many arcs", "long line", "long word", "nul",
    "not a pair",
)


cdef ev_table table_of(layout, bint parse_optional, bint check_deps) except *:
    cdef ev_table table
    fields = layout.fields
    overruns = layout.predicted and fields[len(fields) - 1] != "_"
    if "form" not in fields or len(fields) > EV_MAX_COLUMNS or overruns:
        raise ValueError("not a table's fields")
    table.columns = [fields.index(name) if name in fields else -1 for name in _FIELDS]
    table.width, table.wider = len(fields), layout.loose or layout.predicted
    table.predicted, table.loose = layout.predicted, layout.loose
    table.parse_optional, table.check_deps = parse_optional, check_deps
    return table


cdef bytes text_of(ev_interner *table):
    return table.text[:table.text_size] if table.count else b""


def take(const uint32_t[::1] table not None, const uint32_t[::1] ids not None):
    result = np.empty(ids.shape[0], np.uint32)
    cdef uint32_t[::1] values = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            if ids[i] >= table.shape[0]:
                raise IndexError("an id is out of range")
            values[i] = table[ids[i]]
    return result


def expand(const uint32_t[::1] table not None, const uint32_t[::1] ids not None,
           const uint32_t[::1] ends not None, const uint32_t[::1] starts not None,
           const uint32_t[::1] tokens not None, const uint8_t[::1] spaces not None):
    cdef const uint32_t[::1] chunks = take(table, ids)
    before = np.zeros(len(ids) + 1, np.uint32)
    cdef uint32_t[::1] firsts = before
    cdef Py_ssize_t i, at
    cdef uint32_t token
    with nogil:
        for i in range(chunks.shape[0]):
            firsts[i + 1] = firsts[i] + starts[chunks[i] + 1] - starts[chunks[i]]
    result = np.empty(before[len(ids)], np.uint32), np.empty(before[len(ids)], np.uint8)
    cdef uint32_t[::1] forms = result[0]
    cdef uint8_t[::1] followed = result[1]
    with nogil:
        for i in range(chunks.shape[0]):
            token = starts[chunks[i]]
            for at in range(firsts[i], firsts[i + 1]):
                forms[at], followed[at] = tokens[token], spaces[token]
                token += 1
    return *result, take(before, ends)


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

    def get(self, name, default):
        cdef bytes text = name.encode(errors="surrogatepass")
        cdef uint32_t found = ev_interned(&self.table, text, len(text))
        return found if found < self.table.count else default

    def take(self, ids):
        if len(ids) and not 0 <= np.min(ids) <= np.max(ids) < self.table.count:
            raise IndexError("an id is out of range")
        starts = self.table.starts
        return b"".join([self.table.text[starts[i]:starts[i + 1]] for i in ids.tolist()])

    @property
    def size(self):
        return self.table.text_size

    def lines(self, size_t start=0):
        return self.table.text[start:self.table.text_size] if start < self.table.text_size else b""


cdef class Block:
    cdef readonly dict columns, strings
    cdef readonly object ends, places, marks, fault
    cdef readonly size_t tokens, lines, skipped, fault_line, fault_detail
    cdef readonly bint complete, declares_columns

    def __init__(self, bytes data not None, layout, names, *, bint skip_invalid=False,
                 bint parse_optional=False, bint check_deps=False):
        cdef ev_block block
        cdef const char *text = data
        cdef size_t size = len(data)
        cdef bint conll = layout.kind == "conll"
        cdef ev_line_kind kind = EV_LINE_WRAPPED if layout.wrapped else EV_LINE_SENTENCE
        cdef uint8_t[::1] spaces
        cdef ev_table table
        cdef uint32_t[::1] ids
        cdef uint16_t[::1] heads
        cdef int f
        if size >> 32:
            raise ValueError("a block holds under 4 GiB")
        if conll:
            table = table_of(layout, parse_optional, check_deps)
        elif layout.kind == "pairs":
            kind = EV_LINE_PAIR
        capacity = ev_block_capacity(size, table.width if conll else 2)
        memset(&block, 0, sizeof(block))
        block.skip_invalid = skip_invalid

        columns = {}
        for name in {"form", *names} - {"head", "space"} if conll else {"form"}:
            f = _COLUMNS.index(name)
            ids = columns[name] = np.empty(capacity, np.uint32)
            block.ids[f] = &ids[0]
        if conll:
            heads = columns["head"] = np.empty(capacity, np.uint16)
            block.heads = &heads[0]
        if conll and "space" in names:
            spaces = columns["space"] = np.empty(capacity, np.uint8)
            block.spaces = &spaces[0]
        ids = ends = np.empty(capacity, np.uint32)
        block.ends = &ids[0]
        ids = places = np.empty(capacity, np.uint32)
        block.places = &ids[0]
        ids = marks = np.empty(ev_block_capacity(size, EV_SHORTEST_MARK), np.uint32)
        block.marks = &ids[0]

        try:
            with nogil:
                if conll:
                    self.complete = ev_read_table(&block, text, size, &table)
                else:
                    self.complete = ev_read_text(&block, text, size, kind)
            if block.fault == EV_READ_NO_MEMORY:
                raise MemoryError("out of memory while reading the corpus")
            self.strings = {}
            for f in range(EV_STRINGS):
                if block.ids[f]:
                    self.strings[_COLUMNS[f]] = text_of(&block.strings[f])
        finally:
            for f in range(EV_STRINGS):
                ev_interner_free(&block.strings[f])

        # Copies, so that a block waiting its turn holds no spare capacity.
        self.columns = {name: column[:block.tokens].copy() for name, column in columns.items()}
        self.ends, self.places = ends[:block.sentences].copy(), places[:block.sentences].copy()
        self.marks = marks[:block.mark_count].tolist()
        self.tokens, self.lines, self.skipped = block.tokens, block.lines, block.skipped
        self.fault, self.declares_columns = _FAULTS[block.fault], block.declares_columns
        self.fault_line, self.fault_detail = block.fault_line, block.fault_detail
