"""Vectors from wherever they are kept: a model folder or a file."""

from pathlib import Path

import numpy as np

from extvec.errors import ExtvecError
from extvec.files import StrPath, display_name
from extvec.model import load_model
from extvec.vectors.read import keep_rows, read_vectors
from extvec.vectors.spelling import spelled_as_contexts
from extvec.vectors.vectors import ContextVectors, Vectors


def load_vectors(
    path: StrPath, *, limit: int | None = None, encoding: str = "utf-8", what: str | None = None
) -> Vectors:
    """Every row of a word2vec, fastText, GloVe or npy file, or the words of a model folder.

    `limit` takes only the first rows. `what` is "words" or "contexts": in a file that holds
    both, their spelling tells them apart. `encoding` is that of a file's keys.
    """
    if limit is not None and limit < 1:
        raise ExtvecError(f"the row limit must be 1 or more, not {limit}")
    if what not in (None, "words", "contexts"):
        raise ExtvecError(f"cannot load {what!r}; choose words or contexts")
    if Path(path).is_dir():
        whole = load_model(path).vectors(what or "words")
        if limit is None:
            return whole
        return type(whole)(whole.keys[:limit], whole.matrix[:limit], keep_case=whole.keep_case)
    keys, matrix = read_vectors(path, limit, encoding)
    if what is None:
        return Vectors(keys, matrix)
    rows = np.flatnonzero(spelled_as_contexts(keys) == (what == "contexts"))
    if not len(rows):
        raise ExtvecError(
            f"{display_name(path)}: holds no {what} (a context is spelled like dobj_inv_drink)"
        )
    return (Vectors if what == "words" else ContextVectors)(*keep_rows(keys, matrix, rows))
