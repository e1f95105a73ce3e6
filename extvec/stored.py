"""What every stored folder has in common: a versioned JSON manifest and mapped .npy arrays."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from extvec.errors import ExtvecError
from extvec.files import kind_of as kind_of
from extvec.guard import note_input
from extvec.parallel import ordered_map


@dataclass(frozen=True)
class Format:
    """One kind of stored folder, such as Format("model", 1), whose manifest is model.json."""

    kind: str
    version: int

    @property
    def manifest(self) -> str:
        return f"{self.kind}.json"

    def write_manifest(self, folder: Path, fields: Mapping[str, Any]) -> None:
        """Write it last, as it holds the checksums of the folder's other files."""
        files = sorted(folder.iterdir())
        checksums = dict(zip((f.name for f in files), ordered_map(_crc32, files, 4), strict=True))
        content = {"format": f"extvec-{self.kind}", "version": self.version, **fields}
        (folder / self.manifest).write_bytes(_manifest_bytes(content | {"checksums": checksums}))

    def read_manifest(self, folder: Path, **required: type) -> dict[str, Any]:
        """Read the manifest, which must hold the `required` fields with the given types."""
        path = folder / self.manifest
        if not folder.exists():
            raise ExtvecError(f"{folder}: no such folder")
        if not path.is_file():
            other = kind_of(folder)
            cause = f"it is an extvec {other}" if other else f"no {self.manifest}"
            raise ExtvecError(f"{folder}: not an extvec {self.kind} ({cause})")
        for entry in (folder, path):
            note_input(entry)
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise damaged(path, str(error)) from error
        if not isinstance(content, dict) or content.get("format") != f"extvec-{self.kind}":
            raise ExtvecError(f"{folder}: not an extvec {self.kind}")
        if content.get("version") not in range(1, self.version + 1):
            raise ExtvecError(
                f"{folder}: format version {content.get('version')}, but this extvec reads up to "
                f"version {self.version}; upgrade extvec"
            )
        for name, expected in required.items():
            if not isinstance(content.get(name), expected):
                raise damaged(path, f"no valid {name!r}")
        return content


def verify_folder(folder: Path) -> bool:
    """Raise if any byte has changed. False if the folder is too old to have checksums."""
    path = folder / f"{kind_of(folder)}.json"
    content = json.loads(path.read_bytes())
    if content.pop("manifest_checksum", None) is None and "checksums" not in content:
        return False
    if _manifest_bytes(content) != path.read_bytes():
        raise damaged(path, "its checksum is wrong")
    for name, expected in content["checksums"].items():
        if not (folder / name).is_file() or _crc32(folder / name) != expected:
            raise damaged(folder / name, "its checksum is wrong")
    return True


def _manifest_bytes(content: dict[str, Any]) -> bytes:
    checksum = zlib.crc32(json.dumps(content).encode())
    return json.dumps(content | {"manifest_checksum": checksum}, indent=1).encode() + b"\n"


def _crc32(path: Path) -> int:
    crc = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc


def map_array(path: Path, dtype: DTypeLike, shape: tuple[int | None, ...]) -> NDArray[Any]:
    """Map a .npy file, read-only. It must have this type and shape; None is any length."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise damaged(path, str(error)) from error
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits or not array.flags.c_contiguous:
        raise damaged(path, f"{array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
    return np.asarray(array)


def damaged(path: Path, cause: str) -> ExtvecError:
    return ExtvecError(f"{path}: damaged or incomplete ({cause})")
