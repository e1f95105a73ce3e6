"""Exact counts of more distinct 64-bit keys than memory holds: sorted runs on disk, merged."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.columns import ColumnWriter
from extvec.files import StrPath

Counts = tuple[NDArray[np.uint64], NDArray[np.int64]]

BUCKET_ENTRIES = 1 << 19

# Multiplying by an odd number permutes the keys, and spreads them evenly over the buckets.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_UNSCRAMBLE = np.uint64(pow(int(_SCRAMBLE), -1, 2**64))


def count_run(keys: NDArray[np.uint64]) -> Counts:
    """One chunk's counts, in the form that Runs takes."""
    ordered = np.sort(keys * _SCRAMBLE)
    firsts = _group_starts(ordered)
    return ordered[firsts], np.diff(firsts, append=len(ordered))


def merge(parts: list[Counts], min_count: int) -> Counts:
    """The keys, as first given, whose total over these parts of one bucket reaches min_count."""
    keys = np.concatenate([np.empty(0, np.uint64), *(part[0] for part in parts)])
    counts = np.concatenate([np.empty(0, np.int64), *(part[1] for part in parts)])
    order = np.argsort(keys)
    firsts = _group_starts(keys[order])
    totals = np.add.reduceat(counts[order], firsts)
    frequent = totals >= min_count
    return keys[order[firsts[frequent]]] * _UNSCRAMBLE, totals[frequent]


class Runs:
    def __init__(self, runs: Iterable[Counts], work_dir: StrPath | None) -> None:
        keys, counts = ColumnWriter(np.uint64, work_dir), ColumnWriter(np.uint32, work_dir)
        self._bounds = [0]
        for run_keys, run_counts in runs:
            keys.append(run_keys)
            counts.append(run_counts)
            self._bounds.append(keys.length)
        self._keys, self._counts = keys.finish(), counts.finish()

    def __len__(self) -> int:
        return len(self._keys)

    def bucket(self, index: int, buckets: int) -> list[Counts]:
        """Each run's part of one of `buckets` equal ranges of keys."""
        lowest = np.uint64(-(-(index << 64) // buckets))
        highest = np.uint64(-(-(index + 1 << 64) // buckets) - 1)
        parts = []
        for start, end in pairwise(self._bounds):
            run = self._keys[start:end]
            part = slice(
                start + run.searchsorted(lowest), start + run.searchsorted(highest, "right")
            )
            parts.append((self._keys[part], self._counts[part]))
        return parts


def _group_starts(ordered: NDArray[np.uint64]) -> NDArray[np.int64]:
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_first)
