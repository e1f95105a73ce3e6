"""The files in a zip archive. One of them is named as ARCHIVE.zip/FILE."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from extvec.errors import ExtvecError
from extvec.storage.guard import note_input
from extvec.storage.reading import open_file

MAX_MEMBERS = 1000


def archive_of(path: Path) -> Path | None:
    """The zip archive that `path` is, or that it leads into."""
    file = next((each for each in (path, *path.parents) if os.path.isfile(each)), path)
    with suppress(OSError):
        if file.is_file():
            with open(file, "rb") as stream:
                return file if stream.read(4) == b"PK\x03\x04" else None
    return None


def members_of(archive: Path) -> list[str]:
    with _opened(archive) as opened:
        names = [each.filename for each in opened.infolist() if not each.is_dir()]
    return [name for name in names if not name.startswith("__MACOSX/")]


@contextmanager
def open_member(archive: Path, member: str) -> Iterator[BinaryIO]:
    with (
        _opened(archive) as opened,
        opened.open(member) as file,
        open_file(file, f"{archive}/{member}") as stream,
    ):
        yield stream


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    note_input(archive)
    try:
        with zipfile.ZipFile(archive) as opened:
            yield opened
    except ExtvecError:
        raise
    # A RuntimeError stands for a password, or for a method of compression that Python lacks.
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError) as error:
        raise ExtvecError(f"{archive}: cannot read this zip archive ({error})") from error
