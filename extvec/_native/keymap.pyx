# distutils: sources = csrc/keymap.c
"""Looking up many 64-bit keys at once."""

from libc.stdint cimport uint32_t, uint64_t

import numpy as np


cdef extern from "keymap.h" nogil:
    ctypedef struct ev_keymap_slot:
        pass

    void ev_keymap_build(ev_keymap_slot *, size_t, const uint64_t *, const uint32_t *, size_t)
    void ev_keymap_get(const ev_keymap_slot *, size_t, const uint64_t *, uint32_t *, size_t)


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
