"""From key to row in 8 bytes a key. A dict takes ten times that, and longer to build."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

_ROW = (1 << 32) - 1


class KeyIndex:
    """Sorted entries, each the high half of a key's hash and then its row."""

    def __init__(self, keys: Sequence[str]) -> None:
        entries = np.fromiter(map(hash, keys), np.int64, len(keys))
        entries &= ~_ROW
        entries |= np.arange(len(keys), dtype=np.uint32)
        entries.sort()
        self._keys, self._entries = keys, entries.data

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process hashes strings differently.
        return KeyIndex, (self._keys,)

    def get(self, key: str) -> int | None:
        """The first row that has this key, or None."""
        entries, lowest = self._entries, hash(key) & ~_ROW
        at = bisect_left(entries, lowest)
        while at < len(entries) and (row := entries[at] - lowest) <= _ROW:
            if self._keys[row] == key:
                return row
            at += 1
        return None

    def repeated_rows(self) -> list[int]:
        """The rows whose key came earlier too, in order."""
        entries = np.asarray(self._entries)
        suspects = entries[1:][(entries[1:] ^ entries[:-1]) >> 32 == 0] & _ROW
        return [row for row in sorted(suspects.tolist()) if self.get(self._keys[row]) != row]
