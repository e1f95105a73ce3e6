"""Writing vector files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extvec._native.vectext import format_rows
from extvec.errors import ExtvecError, check_choice, warn
from extvec.parallel import ordered_map, thread_count
from extvec.storage.kinds import FileKind
from extvec.storage.reading import COMPRESSION_SUFFIXES, StrPath, without_compression_suffix
from extvec.storage.tables import as_cell
from extvec.storage.writing import atomic_file, open_output
from extvec.vectors import arrays
from extvec.vectors.arrays import Matrix, key_lines
from extvec.vectors.model2vec import write_model2vec
from extvec.vectors.read import VECTOR_FILE
from extvec.vectors.spelling import Spelling

Part: TypeAlias = tuple[Sequence[str], Matrix]

FORMATS = ("vec", "bin", "glove", "tsv", "csv", "npy", "projector", "model2vec")


def write_vectors(
    path: StrPath,
    parts: Sequence[Part],
    format: str | None,
    threads: int | None = None,
    spelling: Spelling | None = None,
) -> None:
    """Write runs of rows as one file, or to `-`. With no format, the name's ending decides."""
    streamed, path = path == "-", Path(path)
    if format is None:
        ending = without_compression_suffix(path).suffix[1:].lower()
        format = ending if ending in FORMATS else "vec"
    check_choice("the format", format, FORMATS)
    if format == "npy" and path.suffix != ".npy":
        raise ExtvecError(f"cannot write {path}: the npy format needs a name that ends in .npy")
    if format == "projector" and (streamed or path.suffix in COMPRESSION_SUFFIXES):
        raise ExtvecError(f"cannot write {path}: the projector reads two plain files; try x.tsv")
    if format == "model2vec" and (streamed or spelling is None or spelling.of_contexts):
        raise ExtvecError(f"cannot write {path}: the model2vec format is a folder of words alone")
    if format == "bin":
        parts = _without_spaces(parts)

    every_key = [key for keys, _ in parts for key in keys]
    kept = arrays.first_of_each(every_key)
    shape = (int(kept.sum()), parts[0][1].shape[1])
    blocks = _blocks(parts, kept)
    if format == "model2vec" and spelling:
        matrices = (matrix for _, matrix in blocks)
        write_model2vec(path, list(compress(every_key, kept)), shape[1], matrices, spelling)
    elif format == "npy":
        its_keys = FileKind(f"the keys of {path}", lambda _: VECTOR_FILE.includes(path))
        with (
            atomic_file(path, VECTOR_FILE) as npy,
            atomic_file(path.with_suffix(".keys.txt"), its_keys) as keys_file,
        ):
            keys_file.write_bytes(key_lines(list(compress(every_key, kept))))
            arrays.write_npy(npy, shape, (matrix for _, matrix in blocks))
    elif format == "projector":
        metadata = path.with_name(path.name.removesuffix(".tsv") + ".metadata.tsv")
        its_keys = FileKind(f"the keys of {path}", partial(_labels_rows_of, path))
        with open_output(path, VECTOR_FILE) as file, atomic_file(metadata, its_keys) as keys_file:
            keys_file.write_bytes(key_lines([*map(_projector_label, compress(every_key, kept))]))
            file.writelines(b"\n".join([*_numbers(matrix, b"\t"), b""]) for _, matrix in blocks)
    else:
        with open_output("-" if streamed else path, VECTOR_FILE) as file:
            if format in ("vec", "bin"):
                file.write(b"%d %d\n" % shape)
            encode = _ROW_WRITERS.get(format, _text_rows)
            threads = min(thread_count(threads), arrays.MOST_THREADS)
            file.writelines(ordered_map(encode, blocks, threads))
    if not kept.all():
        warn(
            f"{path}: left out {(~kept).sum():,} rows spelled like an earlier key, such as "
            f"{every_key[kept.argmin()]!r}; words come before contexts, so the word wins"
        )


def _labels_rows_of(numbers: Path, labels: Path) -> bool:
    with open(numbers, "rb") as rows:
        written = labels.read_bytes()
        return b"\t" not in written and written.count(b"\n") == sum(1 for _ in rows)


def _without_spaces(parts: Sequence[Part]) -> Sequence[Part]:
    """A space ends a key in the binary format."""
    if not (spaced := [key for keys, _ in parts for key in keys if " " in key]):
        return parts
    originals: dict[str, str] = {}
    for key in (key for keys, _ in parts for key in keys):
        if (other := originals.setdefault(key.replace(" ", "_"), key)) != key:
            raise ExtvecError(
                f"the binary format has _ for a space, so {other!r} and {key!r} would be one key; "
                "write another format"
            )
    warn(f"in the binary format, {len(spaced):,} keys such as {spaced[0]!r} are written with _")
    return [([key.replace(" ", "_") for key in keys], matrix) for keys, matrix in parts]


def _blocks(parts: Sequence[Part], kept: NDArray[np.bool_]) -> Iterator[Part]:
    for part_keys, matrix in parts:
        part_kept, kept = np.split(kept, [len(matrix)])
        for span in arrays.row_blocks(matrix):
            keys, block = part_keys[span], np.ascontiguousarray(matrix[span], np.float32)
            if not part_kept[span].all():
                keys, block = list(compress(keys, part_kept[span])), block[part_kept[span]]
            if not np.isfinite(block).all():
                key = keys[int(np.isfinite(block).all(axis=1).argmin())]
                raise ExtvecError(f"the vector of {key!r} is not finite, so it cannot be written")
            yield keys, block


def _text_rows(block: Part) -> memoryview:
    keys, matrix = block
    return format_rows(key_lines(keys), matrix).data


def _binary_rows(block: Part) -> memoryview:
    keys, matrix = block
    rows = zip(key_lines(keys).split(b"\n"), matrix.astype("<f4", copy=False), strict=False)
    return memoryview(b"".join([b"%s %s\n" % (key, row.tobytes()) for key, row in rows]))


def _table_rows(delimiter: str, block: Part) -> memoryview:
    keys, matrix = block
    cells = key_lines([as_cell(key, delimiter) + delimiter for key in keys]).split(b"\n")
    rows = zip(cells, _numbers(matrix, delimiter.encode()), strict=False)
    return memoryview(b"".join([b"%s%s\n" % row for row in rows]))


def _numbers(matrix: Matrix, delimiter: bytes) -> list[bytes]:
    lines = format_rows(b"\n" * len(matrix), matrix).tobytes().splitlines()
    return [line.strip().replace(b" ", delimiter) for line in lines]


def _projector_label(key: str) -> str:
    """The projector skips a blank line and splits at a tab, either of which would shift labels."""
    return key if key.strip().strip("\ufeff") and not {*"\t\n\r"} & {*key} else ascii(key)


_ROW_WRITERS: dict[str, Callable[[Part], memoryview]] = {
    "bin": _binary_rows,
    "tsv": partial(_table_rows, "\t"),
    "csv": partial(_table_rows, ","),
}
