"""The columns that a concordance reads: of a corpus, an encoded corpus or a PropStore."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from extvec.corpus.columns import Columns, Corpus
from extvec.corpus.encode import encode, encoded_folder
from extvec.corpus.options import ReadOptions, TreeOptions
from extvec.corpus.selection import Selection
from extvec.corpus.sources import CorpusSource
from extvec.errors import ExtvecError
from extvec.sdsm.index import Index
from extvec.sdsm.store import PropStore
from extvec.storage.folders import file_checksum, read_manifest, verify_folder
from extvec.storage.kinds import kind_of


@dataclass(frozen=True)
class Text:
    corpus: Corpus
    turkic: bool
    folder: Path | None = None
    # Holds a stored column to its checksum. Checking a whole folder takes longer than a query.
    verify: Callable[[str], None] = lambda _: None

    def column(self, name: str) -> NDArray[Any]:
        self.verify(name)
        return self.corpus.columns[name]


def open_text(source: CorpusSource | PropStore, options: ReadOptions, words: TreeOptions) -> Text:
    if isinstance(source, PropStore):
        source = source.folder
    paths = source if isinstance(source, list | tuple) else [source]
    stores = [p for p in paths if isinstance(p, str | os.PathLike) and _is_store(Path(p))]
    if stores and len(paths) > 1:
        raise ExtvecError(f"{stores[0]} is a PropStore, which must be given on its own")
    if stores:
        text = _open_store(Path(stores[0]))
    elif folder := encoded_folder(source):
        corpus = Corpus.load(folder, verify=False)
        text = Text(corpus, words.turkic, folder, _verifier(folder, "corpus", corpus.columns, {}))
    else:
        columns = "lemma", "pos", "space"
        corpus = encode(source, options, words, columns=columns, with_fields=True)
        return Text(corpus, words.turkic)
    with_metadata = Selection(replace(options, where=None)).apply(text.corpus)
    return replace(text, corpus=with_metadata)


def _is_store(path: Path) -> bool:
    return os.path.isdir(path) and kind_of(path) == "propstore"


def _open_store(folder: Path) -> Text:
    index = Index(folder)
    names = {"form": "spelling", "lemma": "lemma", "pos": "pos"}
    strings = {name: index.tables[stored] for name, stored in names.items()}
    names |= {name: name for name in ("head", "space") if name in index.arrays}
    columns = {name: index.arrays[stored] for name, stored in names.items()}
    corpus = Corpus(index.arrays["offsets"].astype("int64"), columns, strings, index.documents())
    return Text(
        corpus, index.options.turkic, folder, _verifier(folder, "propstore", columns, names)
    )


def _verifier(
    folder: Path, kind: str, columns: Columns, stored_names: dict[str, str]
) -> Callable[[str], None]:
    """Checks all but the columns now, and gives the function that checks a column."""
    checksums, folder = read_manifest(folder, kind).get("checksums", {}), folder.absolute()

    def verify(name: str, checksum: Callable[[Path], int] = file_checksum) -> None:
        path = folder / name
        if name in checksums and (not path.is_file() or checksum(path) != checksums[name]):
            verify_folder(folder)  # which names the damage, and forgives other line ends

    @cache
    def verify_column(name: str) -> None:
        stem = stored_names.get(name, name)
        verify(f"{stem}.txt")
        verify(f"{stem}.npy", partial(_mapped_checksum, columns[name]))

    for name in ("offsets.npy", "documents.jsonl", "document_offsets.npy"):
        verify(name)
    return verify_column


def _mapped_checksum(array: NDArray[Any], path: Path) -> int:
    """Of the array's file, through the mapping that the query is about to read."""
    with open(path, "rb") as file:
        header = file.read(max(path.stat().st_size - array.nbytes, 0))
    return crc32(array.data, crc32(header))
