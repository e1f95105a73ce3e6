"""Thin Cython bridges to csrc/: they check arrays, release the GIL and raise."""
