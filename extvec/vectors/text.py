"""Reading vectors as text: word2vec, fastText and GloVe."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import BinaryIO

import numpy as np

from extvec._native.vectext import parse_rows
from extvec.errors import ExtvecError, warn
from extvec.parallel import ordered_map, thread_count
from extvec.vectors.arrays import Matrix

MAX_LINE_BYTES = 16 << 20
MAX_DIM = 100_000

_BLOCK_BYTES = 1 << 18
# Past this, the one thread that reads the file is the limit.
_MOST_THREADS = 8
_SAMPLE_ROWS = 50
_BLANK = re.compile(rb"[ \t\r]")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
# Keys such as `windows 7` and `web 2.0` exist; none has a word such as `0.0412` or `1e-05`.
_COORDINATE = re.compile(rb"[ \t\r][-+]?(?:\d*\.\d\d|[\d.]+e[-+]\d)", re.I)


def _is_number(field: bytes) -> bool:
    return bool(_NUMBER.fullmatch(field))


@dataclass
class TextRows:
    """The rows of `head`, and then of `stream`, a block at a time, in order."""

    name: str
    head: bytes
    stream: BinaryIO
    first_line: int
    header_dim: int | None

    def __iter__(self) -> Iterator[tuple[list[bytes], Matrix]]:
        self.head = self._to_line_end(self.head)
        dim, line = self._dim(), self.first_line
        small = len(self.head) < _BLOCK_BYTES // 2
        threads = 1 if small else min(thread_count(None), _MOST_THREADS)
        parsed = ordered_map(lambda text: (text, *parse_rows(text, dim)), self._blocks(), threads)
        warned = False
        for text, key_text, matrix, lines, used in parsed:
            keys = key_text.split(b"\n")[:-1]
            spaced = (
                [row for row, key in enumerate(keys) if _BLANK.search(key)]
                if _BLANK.search(key_text)
                else []
            )
            good = next((row for row in spaced if _COORDINATE.search(keys[row])), len(keys))
            unsure = (row for row in spaced if row < good and _may_be_long(keys[row], matrix[row]))
            if not warned and (row := next(unsure, None)) is not None:
                warned = True
                warn(
                    f"{self.name}, line {line + _line_of_row(text, row)}: took "
                    f"{_shown(keys[row])} as the key, but the row may have too many numbers"
                )
            # The good rows go first: a fault past the caller's row limit is no fault.
            yield keys[:good], matrix[:good]
            if good < len(keys) or used < len(text):
                index = _line_of_row(text, good)
                cause = self._fault(text.split(b"\n")[index], dim)
                raise ExtvecError(f"{self.name}, line {line + index}: {cause}")
            line += lines

    def _blocks(self) -> Iterator[bytes]:
        yield self.head
        while block := self.stream.read(_BLOCK_BYTES):
            yield self._to_line_end(block)

    def _to_line_end(self, block: bytes) -> bytes:
        rest = self.stream.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES:
            raise ExtvecError(f"{self.name}: a line is over the limit of {MAX_LINE_BYTES:,} bytes")
        return block + (rest if rest.endswith(b"\n") else rest + b"\n")

    def _dim(self) -> int:
        """The header's word, or else the commonest number of numbers in the first rows."""
        lines = [line for line in self.head.split(b"\n", _SAMPLE_ROWS)[:-1] if line.strip()]
        counts = Counter(trailing_numbers(line) for line in lines)
        if self.header_dim:
            if counts and min(counts) > self.header_dim:
                raise ExtvecError(
                    f"{self.name}: the header says {self.header_dim} dimensions, "
                    f"but the rows have {min(counts)}"
                )
            return self.header_dim
        dim = max(counts, key=lambda count: (counts[count], count), default=0)
        if not dim:
            raise ExtvecError(
                f"{self.name}: not a vector file; a line is a key and numbers such as -0.25, "
                f"parted by spaces or tabs, but the file opens with {_shown(self.head)}"
            )
        if dim > MAX_DIM:
            raise ExtvecError(f"{self.name}: over the limit of {MAX_DIM:,} dimensions")
        return dim

    def _fault(self, line: bytes, dim: int) -> str:
        fields = line.split()[1:]
        source = "the header says" if self.header_dim else "other rows have"
        if len(fields) >= dim:
            for field in fields[-dim:]:
                if not _is_number(field):
                    return f"{_shown(field)} is not a number; {source} {dim} after the key"
                if not abs(float(field)) < 3.4028235677973366e38:
                    return f"{_shown(field)} is not a finite float32 number"
        return f"{sum(map(_is_number, fields))} numbers, but {source} {dim}"


def trailing_numbers(line: bytes) -> int:
    fields = line.rsplit(None, MAX_DIM + 1)
    return sum(1 for _ in takewhile(_is_number, reversed(fields[1:])))


def _may_be_long(key: bytes, vector: Matrix) -> bool:
    """Whether the key ends in a number, and the row's own numbers are as round as that."""
    ends_in_number = _is_number(_BLANK.split(key)[-1])
    return ends_in_number and np.allclose(vector, vector.astype(float).round(1), 1e-6)


def _line_of_row(text: bytes, row: int) -> int:
    return [index for index, line in enumerate(text.split(b"\n")) if line.strip(b" \t\r")][row]


def _shown(text: bytes) -> str:
    return repr(text[:200].partition(b"\n")[0].decode("utf-8", "replace")[:40])
