"""What every stored folder has in common: a versioned JSON manifest and mapped .npy arrays."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from extvec.errors import ExtvecError
from extvec.files import is_manifest

_KINDS = ("model", "corpus", "propstore", "classifier", "coref")


def kind_of(folder: Path) -> str | None:
    """Which of extvec's stored folders this is, if any."""
    return next((kind for kind in _KINDS if is_manifest(folder / f"{kind}.json")), None)


@dataclass(frozen=True)
class Format:
    """One kind of stored folder, such as Format("model", 1), whose manifest is model.json."""

    kind: str
    version: int

    @property
    def manifest(self) -> str:
        return f"{self.kind}.json"

    def write_manifest(self, folder: Path, fields: Mapping[str, Any]) -> None:
        content = {"format": f"extvec-{self.kind}", "version": self.version, **fields}
        (folder / self.manifest).write_text(json.dumps(content, indent=1) + "\n", "utf-8")

    def read_manifest(self, folder: Path, **required: type) -> dict[str, Any]:
        """Read the manifest, which must hold the `required` fields with the given types."""
        path = folder / self.manifest
        if not folder.exists():
            raise ExtvecError(f"{folder}: no such folder")
        if not path.is_file():
            other = kind_of(folder)
            cause = f"it is an extvec {other}" if other else f"no {self.manifest}"
            raise ExtvecError(f"{folder}: not an extvec {self.kind} ({cause})")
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
