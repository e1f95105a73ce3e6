"""Vectors from wherever they are kept: a model folder or a file."""

import os
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError, check_choice
from extvec.files import StrPath, display_name
from extvec.model import Model, load_model
from extvec.vectors.arrays import check_limit
from extvec.vectors.read import keep_rows, read_vectors
from extvec.vectors.relations import count_arcs
from extvec.vectors.spelling import spelled_as_contexts
from extvec.vectors.vectors import ContextVectors, Ranking, Vectors


def load_vectors(
    path: StrPath, *, limit: int | None = None, encoding: str = "utf-8", what: str | None = None
) -> Vectors:
    """Every row of a word2vec, fastText, GloVe or npy file, or the words of a model folder.

    `limit` takes only the first rows. `what` is "words" or "contexts": in a file that holds
    both, their spelling tells them apart. `encoding` is that of a file's keys.
    """
    check_limit(limit)
    check_choice("what", what or "words", ("words", "contexts"))
    if Path(path).is_dir():
        model = load_model(path)
        whole = model.contexts if what == "contexts" else model.words
        return whole if limit is None else whole._first(limit)
    folder = f"{os.fspath(path)}.extvec"
    if path != "-" and not os.path.exists(path) and os.path.isdir(folder):
        # `train -o OUT` writes nothing that is called OUT.
        raise ExtvecError(f"{path}: no such file; did you mean {folder}?")
    keys, matrix = read_vectors(path, limit, encoding)
    if what is None:
        return Vectors(keys, matrix)
    kind = Vectors if what == "words" else ContextVectors
    return kind(*keep_rows(keys, matrix, _rows_of(what, keys, path)))


@dataclass
class MixedFile:
    """Words and contexts from one file. It has no prediction layer, so cosine stands in."""

    words: Vectors
    contexts: Vectors

    def predict_contexts(self, word: str, topn: int, *, min_count: int) -> Ranking:
        return self.contexts.neighbors(self.words[word], topn, min_count=min_count)[0]

    def predict_words(self, context: str, topn: int, *, min_count: int) -> Ranking:
        return self.words.neighbors(self.contexts[context], topn, min_count=min_count)[0]

    def count_arcs(self, store: Any, word: str, context: str) -> int:
        return count_arcs(store, self.words, self.contexts, word, context)


def load_predictor(path: StrPath, limit: int | None, encoding: str) -> Model | MixedFile:
    if Path(path).is_dir():
        if limit is not None:
            raise ExtvecError("here --limit applies only to a vector file")
        return load_model(path)
    every = load_vectors(path, limit=limit, encoding=encoding)
    keys, matrix = every.keys, every.matrix
    is_word, is_context = _rows_of("words", keys, path), _rows_of("contexts", keys, path)
    words = Vectors(list(compress(keys, is_word)), matrix[is_word])
    return MixedFile(words, ContextVectors(*keep_rows(keys, matrix, is_context)))


def _rows_of(what: str, keys: list[str], path: StrPath) -> NDArray[np.bool_]:
    rows = spelled_as_contexts(keys) if what == "contexts" else ~spelled_as_contexts(keys)
    if not rows.any():
        raise ExtvecError(
            f"{display_name(path)}: holds no {what} (a context is spelled like dobj_inv_drink); "
            "a model folder, or its export with --what all, has words and contexts"
        )
    return rows
