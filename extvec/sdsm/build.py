"""From a parsed corpus to a PropStore folder."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.propstore import FIELDS, invert
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode
from extvec.corpus.options import ReadOptions, TreeOptions
from extvec.corpus.sources import CorpusSource
from extvec.corpus.strings import Strings
from extvec.corpus.trees import Trees
from extvec.corpus.words import normalised
from extvec.errors import ExtvecError, warn
from extvec.parallel import thread_count
from extvec.sdsm.index import SIDES, TOKEN_COLUMNS
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import (
    HOW_TO_INSTALL,
    PARTS,
    SUPERSENSES,
    WordNet,
    find_wordnet,
    part_of_speech,
)
from extvec.storage.folders import write_folder
from extvec.storage.reading import StrPath
from extvec.storage.writing import check_folder

MAX_TOKENS = 2**32 - 1
MAX_TAGS = 2**16 - 1
_NO_SUPERSENSE = 255
# Each index in the making takes up to 9 bytes a token, and more than this only wait for memory.
_MAX_INDEX_THREADS = 4


def build_propstore(
    source: CorpusSource,
    output: StrPath,
    *,
    wordnet: StrPath | None = None,
    skip_invalid: bool = False,
    encoding: str = "utf-8",
    fields: str | None = None,
    turkic: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> PropStore:
    """Index a parsed corpus in the folder `output`, and open it. `wordnet` is WordNet's folder."""
    check_folder(output, "propstore")
    lexicon = find_wordnet(wordnet)
    options = ReadOptions(
        skip_invalid=skip_invalid,
        encoding=encoding,
        fields=fields,
        threads=thread_count(threads),
        work_dir=Path(output).parent,
        quiet=not progress,
    )
    corpus = encode(source, options, columns=("lemma", "pos"), parse_needed_by="a PropStore")
    _check_size(corpus)
    if lexicon is None:
        warn(f"the store will have no supersenses; for them, {HOW_TO_INSTALL}")
    trees = Trees(corpus, TreeOptions(column="lemma", turkic=turkic))
    facts = {"tokens": corpus.tokens, "sentences": corpus.sentences}
    with write_folder(
        output, "propstore", facts | {"options": trees.options.to_stored()}
    ) as folder:
        tables = _write_columns(trees, lexicon, folder)
        _write_indexes(tables, folder, threads)
        for name, strings in tables.items():
            (folder / f"{name}.txt").write_bytes(strings.lines)
    for side, field, kind in product(SIDES, FIELDS, ("runs", "partners")):  # of a version 2 store
        Path(output, f"{side}_{field}_{kind}.npy").unlink(missing_ok=True)
    return PropStore(output)


def _check_size(corpus: Corpus) -> None:
    if not corpus.tokens:
        raise ExtvecError("the corpus is empty")
    corpus.require_parse("a PropStore")
    if corpus.tokens > MAX_TOKENS:
        raise ExtvecError(f"{corpus.tokens:,} tokens; a PropStore's limit is {MAX_TOKENS:,}")
    if len(corpus.strings["pos"]) > MAX_TAGS:
        raise ExtvecError(f"more than {MAX_TAGS:,} parts of speech: is column 4 the right one?")


def _supersenses(wordnet: WordNet | None, lemmas: Strings) -> NDArray[np.uint8]:
    """By lemma and part of speech: a column for each of PARTS, and a last one for other tags."""
    table = np.full((len(lemmas), len(PARTS) + 1), _NO_SUPERSENSE, np.uint8)
    for (row, lemma), (column, part) in product(enumerate(lemmas.tolist()), enumerate(PARTS)):
        if wordnet and (name := wordnet.supersense(lemma, part)):
            table[row, column] = SUPERSENSES.index(name)
    return table


def _write_columns(trees: Trees, wordnet: WordNet | None, folder: Path) -> dict[str, Strings]:
    """Write the token columns, a span at a time, and return the tables of their strings."""
    corpus = trees.corpus
    supersenses, tags = _supersenses(wordnet, trees.words), corpus.strings["pos"].tolist()
    parts = np.array([(*PARTS, None).index(part_of_speech(tag)) for tag in tags])
    with ExitStack() as stack:
        files = {n: stack.enter_context(open(folder / f"{n}.npy", "wb")) for n in TOKEN_COLUMNS}
        for name, dtype in TOKEN_COLUMNS.items():
            header = {"descr": np.dtype(dtype).str, "fortran_order": False}
            np.lib.format.write_array_header_1_0(files[name], header | {"shape": (corpus.tokens,)})
        for first, last in corpus.spans():
            chunk = trees.chunk(first, last)
            tokens = corpus.tokens_of(first, last)
            columns: dict[str, NDArray[Any]] = {
                "spelling": corpus.columns["form"][tokens],
                "lemma": chunk.words,
                "label": chunk.labels,
                "head": chunk.heads,
                "pos": corpus.columns["pos"][tokens],
                "sst": supersenses[chunk.words, parts[corpus.columns["pos"][tokens]]],
            }
            for name, dtype in TOKEN_COLUMNS.items():
                files[name].write(columns[name].astype(dtype, copy=False).data)
    forms, spelling_form = normalised(corpus.strings["form"], trees.options)
    np.save(folder / "spelling_form.npy", spelling_form)
    np.save(folder / "offsets.npy", corpus.offsets.astype(np.uint32))
    return {
        "spelling": corpus.strings["form"],
        "label": trees.labels,
        "form": forms,
        "lemma": trees.words,
        "pos": corpus.strings["pos"],
        "sst": Strings("".join(f"{name}\n" for name in SUPERSENSES if wordnet).encode()),
    }


def _write_indexes(tables: dict[str, Strings], folder: Path, threads: int | None) -> None:
    """Number the arcs, then list them under each value of each field, at either end."""
    arrays = {name: np.load(folder / f"{name}.npy", "r") for name in (*TOKEN_COLUMNS, "offsets")}
    forms = np.load(folder / "spelling_form.npy")
    label_starts, dependents = invert(arrays["label"], len(tables["label"]))
    lengths = np.diff(arrays["offsets"])
    sentences = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)[dependents]
    np.save(folder / "label_starts.npy", label_starts)
    np.save(folder / "arc_sentence.npy", sentences)
    is_root = arrays["head"][dependents] == 0
    heads = arrays["offsets"][sentences] + (arrays["head"][dependents] + is_root - 1)
    del sentences

    def write(side: str, field: str) -> None:
        tokens = heads if side == "head" else dependents
        keys = forms[arrays["spelling"][tokens]] if field == "form" else arrays[field][tokens]
        keys = keys.astype(np.uint32, copy=False)
        if side == "head":
            keys[is_root] = len(tables[field])  # which no list takes
        starts, arcs = invert(keys, len(tables[field]))
        np.save(folder / f"{side}_{field}_starts.npy", starts)
        np.save(folder / f"{side}_{field}_arcs.npy", arcs)

    with ThreadPoolExecutor(min(thread_count(threads), _MAX_INDEX_THREADS)) as pool:
        list(pool.map(write, *zip(*product(SIDES, FIELDS), strict=True)))
