"""Reading word2vec's binary rows: a key, a space, little-endian float32, perhaps a newline."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from extvec.errors import ExtvecError
from extvec.vectors.arrays import Matrix

MAX_KEY_BYTES = 1 << 16

_BLOCK_BYTES = 1 << 20


def binary_rows(
    name: str, head: bytes, stream: BinaryIO, promised: int, dim: int
) -> Iterator[tuple[list[bytes], Matrix]]:
    """The rows of `head`, and then of `stream`, a block at a time."""
    data, done, width = head, 0, 4 * dim
    while True:
        keys, values, start, view = [], [], 0, memoryview(data)
        while 0 < (end := data.find(b" ", start) + 1) <= len(data) - width:
            key = data[start : end - 1].lstrip(b"\r\n")
            # Rows of another width put pieces of vectors where the keys should be.
            if b"\n" in key or b"\0" in key:
                break
            keys.append(key)
            start = end + width
            values.append(view[end:start])
        matrix = np.frombuffer(b"".join(values), "<f4").reshape(-1, dim)
        finite = np.isfinite(matrix).all(axis=1)
        good = len(keys) if finite.all() else int(finite.argmin())
        yield keys[:good], matrix[:good]

        done += good
        place = f"{name}, row {done + 1} of the binary vectors"
        header = f"the header says {promised} rows of {dim} dimensions"
        if good < len(keys):
            raise ExtvecError(f"{place}: a number is not finite ({header})")
        if 0 < end <= len(data) - width:
            raise ExtvecError(f"{place}: damaged, or of another length ({header})")
        if len(data) - start > MAX_KEY_BYTES + width:
            raise ExtvecError(f"{place}: a key is over the limit of {MAX_KEY_BYTES:,} bytes")
        more = stream.read(_BLOCK_BYTES)
        data = data[start:] + more
        if not more:
            if data.strip():
                raise ExtvecError(f"{place}: cut short after {done} whole rows ({header})")
            return
