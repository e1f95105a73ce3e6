"""Node and sentence vectors: equations 10 to 15 of Komninos and Manandhar (2016)."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from extvec.corpus.contexts import token_contexts
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions
from extvec.corpus.trees import Trees
from extvec.errors import ExtvecError, check_choice, warn
from extvec.files import StrPath
from extvec.loading import load_vectors
from extvec.model import Model, load_model
from extvec.sentences.choices import DEPENDENCY_FEATURES, ENSEMBLE_FEATURES, FEATURES
from extvec.sentences.sentence import Sentence
from extvec.vectors.arrays import Matrix
from extvec.vectors.spelling import label_of, labels_in
from extvec.vectors.vectors import Vectors

VectorSource = StrPath | Model | Vectors

# spaCy's English labels and UD's differ on about an eighth of all arcs.
_FOREIGN_LABEL_SHARE = 0.05
_FEW_KNOWN_WORDS = 0.5


@dataclass(frozen=True)
class Coverage:
    """The shares of the occurrences of words, and of contexts if used, that have a vector."""

    words: float
    contexts: float | None


@dataclass(frozen=True)
class Encoded:
    """Sentences as sums of the rows of one small table, so that no node's vector is stored.

    Sentence s has the nodes `offsets[s] : offsets[s + 1]`. `counts` has one or two matrices of
    nodes by table rows: the words, the contexts, or the words in the prediction layer.
    """

    offsets: NDArray[np.int64]
    table: Matrix
    counts: list[sparse.csr_array]
    concatenated: bool
    coverage: Coverage

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def width(self) -> int:
        return int(self.table.shape[1]) * (2 if self.concatenated else 1)

    def node_weights(self) -> list[sparse.csr_array]:
        """Each of these times the table gives a part of the nodes' vectors, left to right."""
        return self._combine(self.counts)

    def sentence_vectors(self) -> Matrix:
        """Words and contexts are each averaged over the whole sentence, and then combined."""
        nodes = int(self.offsets[-1])
        members = sparse.csr_array(
            (np.ones(nodes, np.float32), np.arange(nodes), self.offsets), (len(self), nodes)
        )
        parts = self._combine([members @ counts for counts in self.counts])
        return np.hstack([weights @ self.table for weights in parts], dtype=np.float32)

    def _combine(self, counts: list[sparse.csr_array]) -> list[sparse.csr_array]:
        means = [each.multiply(1 / np.maximum(each.sum(axis=1), 1)[:, None]) for each in counts]
        if len(means) == 2 and not self.concatenated:
            means = [(means[0] + means[1]) / 2]
        return [sparse.csr_array(mean, dtype=np.float32) for mean in means]


class Encoder:
    """One kind of features from one model. None means conc, or words if there are no contexts."""

    def __init__(self, vectors: VectorSource, features: str | None = None) -> None:
        source = open_vectors(vectors)
        model = source.settings["model"] if isinstance(source, Model) else None
        self.features = features = features or ("conc" if model in ("lg", "ext") else "words")
        check_choice("--features", self.features, FEATURES)
        if self.features in ENSEMBLE_FEATURES and model not in ("win5", "ext"):
            raise ExtvecError(
                f"--features {features} needs words in both layers: a win5 or ext model's folder"
            )
        if self.features in DEPENDENCY_FEATURES and model == "win5":
            raise ExtvecError(
                f"--features {features} needs dependency contexts, which a win5 model lacks; "
                "use words, avge or conce, or an lg or ext model"
            )
        if isinstance(source, Model):
            self.words = source.words
            self.second = source.contexts
            if self.features in ENSEMBLE_FEATURES:
                self.second = source.vectors("words", "prediction")
            self.options = TreeOptions(
                source.words.keep_case,
                source.settings.get("column", "form"),
                source.settings.get("collapse", True),
            )
        else:
            self.words = self.second = source
            self.options = TreeOptions(source.keep_case)
        if self.features in DEPENDENCY_FEATURES and not self._labels:
            raise ExtvecError(
                f"--features {features} needs dependency contexts, and these vectors hold only "
                "words; give the model's folder (OUT.extvec)"
            )

    @property
    def needs_parse(self) -> bool:
        return self.features in DEPENDENCY_FEATURES or self.options.column == "lemma"

    def encode(self, sentences: Sequence[Sentence]) -> Encoded:
        words, contexts, word_names, context_names = self._occurrences(sentences)
        nodes, offsets = _nodes(sentences)
        words, contexts = words[nodes], contexts[nodes]
        blocks = [_look_up(words, word_names, self.words)]
        coverage = Coverage(_share(blocks[0][0], words), None)
        if self.features in DEPENDENCY_FEATURES:
            blocks.append(_look_up(contexts, context_names, self.second))
            coverage = Coverage(coverage.words, _share(blocks[1][0], contexts))
            self._check_labels(context_names, contexts.sum(axis=0))
        elif self.features in ENSEMBLE_FEATURES:
            blocks.append(_look_up(words, word_names, self.second))
        if coverage.words < _FEW_KNOWN_WORDS:
            warn(f"the vectors know only {coverage.words:.0%} of the words in these sentences")
        if self.features == "dep":
            del blocks[0]
        counts = sparse.csr_array(sparse.block_diag([counts for counts, _ in blocks]))
        return Encoded(
            offsets,
            np.vstack([rows for _, rows in blocks]),
            [counts[i * len(nodes) : (i + 1) * len(nodes)] for i in range(len(blocks))],
            self.features in ("conc", "conce"),
            coverage,
        )

    def _occurrences(self, sentences: Sequence[Sentence]) -> tuple[Any, Any, list[str], list[str]]:
        """Tokens by words, tokens by contexts, and the names of both, as in training."""
        if not any(sentence.forms for sentence in sentences):
            return sparse.csr_array((0, 0)), sparse.csr_array((0, 0)), [], []
        corpus = encode(map(Sentence.tokens, sentences), fields=[self.options.column], threads=1)
        trees = Trees(corpus, self.options)
        found = token_contexts(trees)
        return (
            _count_matrix(found.words, np.arange(len(found.words) + 1), len(trees.words)),
            _count_matrix(found.ids, found.offsets, len(found.names)),
            trees.words.tolist(),
            found.names,
        )

    @cached_property
    def _labels(self) -> set[str]:
        return labels_in(self.second.keys)

    def _check_labels(self, names: list[str], occurrences: NDArray[Any]) -> None:
        foreign: Counter[str] = Counter()
        for label, count in zip(map(label_of, names), occurrences.tolist(), strict=True):
            if count and label not in self._labels:
                foreign[label] += count
        share = foreign.total() / max(occurrences.sum(), 1)
        if share > _FOREIGN_LABEL_SHARE:
            examples = ", ".join(label for label, _ in foreign.most_common(4))
            warn(
                f"{share:.0%} of the contexts have labels that the model lacks ({examples}): it "
                "may have been trained on another label scheme, such as UD against spaCy's. "
                "Parse the corpus and the sentences with the same parser"
            )


def open_vectors(source: VectorSource) -> Model | Vectors:
    if isinstance(source, Model | Vectors):
        return source
    return load_model(source) if os.path.isdir(source) else load_vectors(source)


def _nodes(sentences: Sequence[Sentence]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tokens that stand for the sentences (all, or the nominals' path), and their offsets."""
    nodes: list[int] = []
    offsets, before = [0], -1
    for sentence in sentences:
        ids = sentence.path() if sentence.nominals else range(1, len(sentence.forms) + 1)
        nodes += [before + id_ for id_ in ids]
        offsets.append(len(nodes))
        before += len(sentence.forms)
    return np.array(nodes, np.int64), np.array(offsets, np.int64)


def _count_matrix(ids: NDArray[Any], offsets: NDArray[Any], columns: int) -> sparse.csr_array:
    ones = np.ones(len(ids), np.float32)
    return sparse.csr_array((ones, ids.astype(np.int64), offsets), (len(offsets) - 1, columns))


def _look_up(
    counts: sparse.csr_array, names: list[str], vectors: Vectors
) -> tuple[sparse.csr_array, Matrix]:
    """The columns whose names have a vector, and those vectors."""
    used = np.unique(counts.indices).tolist()
    rows = {column: row for column in used if (row := vectors.find(names[column])) is not None}
    return counts[:, np.array(list(rows), np.int64)], vectors.matrix[list(rows.values())]


def _share(known: sparse.csr_array, counts: sparse.csr_array) -> float:
    total = counts.data.sum(dtype=np.float64)
    return float(known.data.sum(dtype=np.float64) / total) if total else 1.0
