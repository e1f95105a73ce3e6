"""Telling what is at a path from its content. A file is replaced only by one of its own kind."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from extvec.errors import ExtvecError
from extvec.storage.guard import not_as_input
from extvec.storage.reading import open_input

_FOLDER_KINDS = ("model", "corpus", "propstore", "classifier", "coref")
_OUR_FORMAT = re.compile(rb'"format"\s*:\s*"extvec-')
_START_BYTES = 1 << 20


@dataclass(frozen=True)
class FileKind:
    name: str  # completes "it is not ..."
    test: Callable[[Path], object]

    def includes(self, path: Path) -> bool:
        with suppress(ExtvecError, OSError), not_as_input():
            return bool(self.test(path))
        return False


# For a name that only extvec uses, as in a cache.
ANY_FILE = FileKind("a file", lambda _: True)


def start_of(path: Path) -> bytes:
    with open_input(path) as stream:
        return stream.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf")


def starting_with(name: str, pattern: bytes) -> FileKind:
    return FileKind(name, lambda path: re.match(pattern, start_of(path), re.IGNORECASE))


def is_manifest(path: Path) -> bool:
    """Whether extvec wrote this JSON file. Users have a model.json or corpus.json of their own."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return bool(_OUR_FORMAT.search(file.read(_START_BYTES)))


def kind_of(folder: Path) -> str | None:
    """Which of extvec's stored folders this is, if any."""
    return next((kind for kind in _FOLDER_KINDS if is_manifest(folder / f"{kind}.json")), None)
