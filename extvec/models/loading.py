"""Opening vectors from wherever they are: a model folder, a vector file, a Model or Vectors."""

import os
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from extvec.errors import ExtvecError, check_choice
from extvec.models.folder import read_model
from extvec.models.model import Model
from extvec.storage.folders import damaged, verify_source
from extvec.storage.guard import note_input
from extvec.storage.reading import StrPath, display_name
from extvec.vectors.arrays import check_limit
from extvec.vectors.read import keep_rows, name_of_file, read_vectors
from extvec.vectors.spelling import spelled_as_contexts
from extvec.vectors.vectors import Vectors

Source: TypeAlias = StrPath | Model | Vectors


def load(
    source: Source, *, limit: int | None = None, encoding: str = "utf-8", verify: bool = True
) -> Model:
    """Any source as a Model, in which what the source lacks is None.

    `limit` and `encoding` are for a vector file. `verify` checks a folder against its checksums,
    which is for all but a query that reads a few rows.
    """
    if isinstance(source, str | os.PathLike) and not os.path.isdir(source):
        source = load_vectors(source, limit=limit, encoding=encoding)
    elif limit is not None:
        raise ExtvecError("here --limit applies only to a vector file")
    elif isinstance(source, str | os.PathLike):
        source = load_model(source)
    if not isinstance(source, Model | Vectors):
        raise ExtvecError(f"expected a path, a Model or Vectors, not {type(source).__name__}")
    if source.path:
        note_input(source.path)
    if verify:
        verify_source(source.path)
    return source if isinstance(source, Model) else _as_model(source)


def name_of(source: Source, otherwise: str) -> str:
    """For messages."""
    return display_name(source) if isinstance(source, str | os.PathLike) else otherwise


def load_model(folder: StrPath) -> Model:
    """Open a model's `folder`. Its matrices are mapped read-only, and not read until used.

    Examples
    --------
    >>> extvec.load_model("corpus.ext.extvec").settings["model"]
    'ext'
    """
    fields = read_model(Path(folder))
    try:
        return Model(**fields, path=Path(folder).absolute())
    except (ExtvecError, TypeError) as error:
        raise damaged(Path(folder), str(error)) from error


def load_vectors(
    path: StrPath | BinaryIO,
    *,
    limit: int | None = None,
    encoding: str = "utf-8",
    what: str | None = None,
) -> Vectors:
    """Open the `path` of a word2vec, fastText, GloVe, CSV or npy file, or of a model's folder.

    It may also be a zip archive, ARCHIVE.zip/FILE, or a file that is open in binary mode.

    Parameters
    ----------
    limit
        Take only so many first rows, which are usually the commonest.
    encoding
        That of a file's keys.
    what
        "words" or "contexts". The default is a model's words, or every row of a file. In a file
        that holds both, their spelling tells them apart.

    Examples
    --------
    >>> len(extvec.load_vectors("corpus.ext.vec", limit=20))
    20
    """
    check_limit(limit)
    check_choice("--what", what or "words", ("words", "contexts"))
    place = Path(path) if isinstance(path, str | os.PathLike) and path != "-" else None
    if place and os.path.isdir(place):
        whole = load_model(place).vectors(what or "words")
        first = {name: values[:limit] for name, values in whole.attributes.items()}
        return whole.replace(keys=whole.keys[:limit], matrix=whole.matrix[:limit], attributes=first)
    folder = f"{name_of_file(path)}.extvec"
    if place and not os.path.exists(place) and os.path.isdir(folder):
        # `train -o OUT` writes nothing that is called OUT.
        raise ExtvecError(f"{path}: no such file; did you mean {folder}?")
    keys, matrix, counts, ngrams = read_vectors(path, limit, encoding)
    attributes = {} if counts is None else {"count": counts}
    place = place and place.absolute()
    vectors = Vectors(keys, matrix, attributes=attributes, ngrams=ngrams, path=place)
    if what is None:
        return vectors
    rows = spelled_as_contexts(keys) == (what == "contexts")
    if not rows.any():
        raise ExtvecError(
            f"{name_of_file(path)}: holds no {what} (a context is spelled like dobj_inv_drink); "
            "a model folder, or its export with --what all, has words and contexts"
        )
    keys, matrix = keep_rows(keys, matrix, rows)
    spelling = replace(vectors.spelling, of_contexts=what == "contexts")
    attributes = {name: values[rows] for name, values in attributes.items()}
    return vectors.replace(keys=keys, matrix=matrix, attributes=attributes, spelling=spelling)


def _as_model(vectors: Vectors) -> Model:
    """The vectors become the embedding layer. In a file, contexts are told by their spelling."""
    only_words = vectors.spelling.is_recorded or vectors.ngrams is not None
    is_context = spelled_as_contexts(vectors.keys) & (not only_words)
    order, words = np.argsort(is_context, kind="stable"), np.count_nonzero(~is_context)
    keys, counts = [vectors.keys[row] for row in order], vectors.counts
    return Model(
        settings={"dim": vectors.dim, **vectors.spelling.options.to_stored()},
        word_keys=keys[:words],
        context_keys=keys[words:],
        embedding=vectors.matrix[order] if is_context[:words].any() else vectors.matrix,
        word_counts=None if counts is None else counts[order[:words]],
        context_counts=None if counts is None else counts[order[words:]],
        stability=vectors.attributes.get("stability"),
        refined=None if vectors.ngrams is None else vectors.matrix,
        ngrams=vectors.ngrams,
        phrases=vectors.spelling.phrases,
        path=vectors.path,
    )
