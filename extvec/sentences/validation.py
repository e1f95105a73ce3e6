"""Holding sentences out, so that no score comes from texts that were trained or tuned on."""

import hashlib
import warnings
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import normalize

from extvec.sentences.features import Encoded
from extvec.sentences.sentence import Sentence
from extvec.storage.tables import clean

FOLDS = 3

Ids = NDArray[np.int64]
Scorer = Callable[[Ids, Ids], float]


class Trials(NamedTuple):
    """The classes that each setting gave the held-out `rows`. Of equal settings the first wins."""

    rows: Ids
    predictions: dict[float, Ids]


class Answers(NamedTuple):
    gold: list[Any]
    predicted: list[Any]
    distinct_texts: int


def text_digests(sentences: list[Sentence], encoded: Encoded) -> Ids:
    """Two for each sentence, blind to case and spacing: of its text, and of its known words."""
    is_known = np.split(np.diff(encoded.parts[0][0].indptr) > 0, encoded.offsets[1:-1])
    digests = []
    for sentence, mask in zip(sentences, is_known, strict=True):
        words = [sentence.forms[id_ - 1] for id_ in sentence.nodes()]
        text = [*sentence.forms, *(words if sentence.nominals else ())]
        # The few known words of a mostly unknown text do not identify it.
        known = list(compress(words, mask)) if 2 * mask.sum() > len(mask) else text
        digests.append([_digest(clean("".join(each)).casefold()) for each in (text, known)])
    return np.array(digests, np.int64)


def feature_digests(encoded: Encoded) -> Ids:
    """One for each sentence, of the shares in which its keys are averaged."""
    counts = sparse.hstack(encoded.sentence_counts(), "csr").astype(np.float64)
    shares = normalize(counts, "l1").tolil()
    return np.array([_digest(repr(row)) for row in zip(shares.rows, shares.data, strict=True)])


def are_new(digests: Ids, seen: Ids) -> NDArray[np.bool_]:
    return np.asarray(~np.isin(digests, seen).any(1))


def equal_groups(digests: Ids) -> Ids:
    """A number for each row, the same for rows that share any digest."""
    ids = np.unique(digests, return_inverse=True)[1].reshape(digests.shape)
    links = ids[:, 0].repeat(digests.shape[1]), ids.ravel()
    graph = sparse.coo_array((np.ones(ids.size), links), (ids.size, ids.size))
    return np.asarray(connected_components(graph, directed=False)[1][ids[:, 0]], np.int64)


def assign_folds(classes: Ids, groups: Ids, count: int, seed: int) -> Ids:
    """Each row's fold. A group stays whole, and is stratified by the class of its first row."""
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    folds = np.zeros(len(first), np.int64)
    if len(first) > 1:
        kind = StratifiedKFold if np.bincount(classes[first]).max() >= count else KFold
        splitter = kind(min(count, len(first)), shuffle=True, random_state=seed % 2**32)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            for fold, (_, held_out) in enumerate(splitter.split(first, classes[first])):
                folds[held_out] = fold
    return folds[members]


def held_out_answers(trials: Trials, classes: Ids, groups: Ids, score: Scorer, seed: int) -> Ids:
    """Each fold's answers from the setting that did best on the other folds.

    The best setting's own score is too high, as it won partly by luck on these very rows.
    """
    gold, candidates = classes[trials.rows], list(trials.predictions.values())
    folds, answers = assign_folds(gold, groups[trials.rows], FOLDS, seed), candidates[0].copy()
    for fold in np.unique(folds) if folds.any() else ():
        others = folds != fold
        scores = [score(gold[others], each[others]) for each in candidates]
        answers[~others] = candidates[np.argmax(scores)][~others]
    return answers


def _digest(text: str) -> int:
    digest = hashlib.sha256(text.replace(" ", "").encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], "little", signed=True)
