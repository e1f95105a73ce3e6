"""Continued training: a run that starts from an earlier model, or from anyone's vectors.

Only the symbols of the new text are trained. What they learn is added to their earlier floats, so
a vector that learns nothing comes back exactly as it was.
"""

import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.sgns import scale_of
from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.loading import load_vectors
from extvec.model import Model, load_model
from extvec.training.dataset import Vocabulary
from extvec.training.layers import LARGEST, Layers, stride_of
from extvec.training.options import Settings, flag
from extvec.vectors.arrays import Matrix, key_lines, row_blocks
from extvec.vectors.spelling import spelled_as_contexts
from extvec.vectors.vectors import Vectors

Rows = NDArray[np.int64]

# About the length of a trained word's vector, whatever its dimension.
_USUAL_LENGTH = 2.5
_ROWS_AT_ONCE = 4096
# So that it forgets less, an earlier row moves only (1 + c / (c + count)) / 2 of the way to where
# training took it: half for a common word, and all for one with no count. This is c.
_RARE_COUNT = 50


class InitialVectors:
    def __init__(self, source: StrPath | Model | Vectors, chosen: Settings, encoding: str) -> None:
        """`settings` are then the run's: those that the user chose, and else the model's."""
        self.name = "the given vectors"
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            is_folder = Path(source).is_dir()
            source = load_model(source) if is_folder else load_vectors(source, encoding=encoding)
        if isinstance(source, Model):
            stored = Settings.from_stored(source.settings)
            fixed = ["model", *(name for name in TreeOptions.declared() if name != "tokenize")]
            self.settings = self._carry_over(chosen, stored, fixed)
            if source.summary.get("from_vector_file"):  # it has no epochs or cut-off to pass on
                settled = chosen.chosen | source.settings.keys() | {"replicas"}
                self.settings = replace(self.settings, chosen=settled)
            self._model = source
        elif isinstance(source, Vectors):
            given = replace(chosen, dim=source.dim)
            self.settings = replace(
                self._carry_over(chosen, given, []), chosen=chosen.chosen | {"dim", "replicas"}
            )
            self._model = model_from_vectors(source, self.settings)
        else:
            raise ExtvecError("init must be a Model, a Vectors, or the name of either's file")
        self.known = self._model.word_keys, self._model.context_keys
        self.tokens: int = self._model.summary.get("tokens", 0)
        # Training sees the embeddings times this, and the prediction layer over it.
        self._scale = float(self._model.summary.get("init_scale", 1))

    def _carry_over(self, chosen: Settings, stored: Settings, fixed: list[str]) -> Settings:
        fixed = ["dim", *fixed]
        given: dict[str, Any] = {name: getattr(chosen, name) for name in chosen.chosen}
        for name in fixed:
            if given.get(name, earlier := getattr(stored, name)) != earlier:
                raise ExtvecError(
                    f"{flag(name)} must be as in {self.name} ({earlier}); leave it out"
                    + (
                        " (--preset paper sets it too)"
                        if name == "dim"
                        else ", or start from the model's .vec file"
                    )
                )
        if given.get("replicas", 1) > 1:
            raise ExtvecError("--replicas cannot go with --init, as they would all start alike")
        settled = {"replicas", *(fixed if chosen.preset else stored.to_stored())}
        return replace(replace(stored, replicas=1, chosen=chosen.chosen | settled), **given)

    @cached_property
    def checksum(self) -> int:
        crc = zlib.crc32(key_lines(self._model.word_keys + self._model.context_keys))
        for layer in (self._model.embedding, self._model.prediction):
            for rows in row_blocks(layer):
                crc = zlib.crc32(layer[rows].tobytes(), crc)
        return crc

    def describe(self, vocabulary: Vocabulary) -> str:
        """Also refuses vectors that have nothing to do with the corpus."""
        found = np.split(self._earlier_symbols(vocabulary) >= 0, [len(vocabulary.words)])
        if not found[0].any():
            raise ExtvecError(f"none of the corpus's words is in {self.name}")
        shares = (
            f"{flags.sum():,} of the corpus's {len(flags):,} {noun}"
            for flags, noun in zip(found, ("words", "contexts"), strict=True)
            if len(flags)
        )
        return f"starting from {self.name}: found {' and '.join(shares)}"

    def fill(self, layers: Layers, vocabulary: Vocabulary) -> None:
        for layer, rows, _, integers in self._starting_rows(vocabulary, layers.scale):
            layers.both[layer][rows, : layers.dim] = integers

    def merged_with(self, trained: Model, vocabulary: Vocabulary) -> Model:
        """All the earlier keys and the new ones, commonest first. Overwrites `trained`."""
        earlier, factors = self._model, (self._scale, 1 / self._scale)
        scale = scale_of(stride_of(self.settings.dim))
        learnt = trained.embedding, trained.prediction
        for matrix, factor in zip(learnt, factors, strict=True):
            matrix /= np.float32(factor)
        counts = np.concatenate([earlier.word_counts, earlier.context_counts])
        shares = (1 + _RARE_COUNT / (_RARE_COUNT + counts[self._earlier_symbols(vocabulary)])) / 2
        for layer, rows, floats, integers in self._starting_rows(vocabulary, scale):
            share = shares[rows + layer * vocabulary.first_predicted, None]
            start = integers / np.float32(scale) / np.float32(factors[layer])
            learnt[layer][rows] = floats + share * (learnt[layer][rows] - start)

        words, word_counts, word_places = _unite(
            (earlier.word_keys, earlier.word_counts), (trained.word_keys, trained.word_counts)
        )
        contexts, context_counts, context_places = _unite(
            (earlier.context_keys, earlier.context_counts),
            (trained.context_keys, trained.context_counts),
        )
        shapes = vocabulary.spec.rows(len(words), len(contexts))
        embedding, prediction = (np.empty((n, self.settings.dim), np.float32) for n in shapes)
        for model, of_words, of_contexts in zip(
            (earlier, trained), word_places, context_places, strict=True
        ):
            places = of_words, of_contexts
            if vocabulary.spec.shared_vocabulary:
                places = (np.concatenate([of_words, len(words) + of_contexts]),) * 2
            embedding[places[0]], prediction[places[1]] = model.embedding, model.prediction
        tokens = trained.summary["tokens"] + self.tokens
        return replace(
            trained,
            word_keys=words,
            context_keys=contexts,
            word_counts=word_counts,
            context_counts=context_counts,
            embedding=embedding,
            prediction=prediction,
            summary=trained.summary | {"tokens": tokens, "init_scale": self._scale},
        )

    def _earlier_symbols(self, vocabulary: Vocabulary) -> Rows:
        """Each symbol's number in the earlier model, or -1."""
        numbers, first = [], 0
        for keys, symbols in zip(self.known, (vocabulary.words, vocabulary.contexts), strict=True):
            index = {key: number for number, key in enumerate(keys, first)}
            numbers += [index.get(name, -1) for name in symbols.names]
            first += len(keys)
        return np.array(numbers, np.int64)

    def _starting_rows(
        self, vocabulary: Vocabulary, scale: float
    ) -> Iterator[tuple[int, Rows, Matrix, Matrix]]:
        """In blocks: a layer, its rows with earlier values, and those as floats and integers."""
        earlier, symbols = self._model, self._earlier_symbols(vocabulary)
        first_predicted = sum(map(len, self.known)) - len(earlier.prediction)
        parts = (
            (earlier.embedding, symbols[: vocabulary.rows[0]], self._scale),
            (
                earlier.prediction,
                symbols[vocabulary.first_predicted :] - first_predicted,
                1 / self._scale,
            ),
        )
        for layer, (matrix, sources, factor) in enumerate(parts):
            found = np.flatnonzero(sources >= 0)
            for rows in np.array_split(found, len(found) // _ROWS_AT_ONCE + 1):
                floats = matrix[sources[rows]]
                if not np.isfinite(floats).all():
                    raise ExtvecError(f"{self.name} holds a number that is not finite")
                integers = np.rint(floats * np.float64(factor * scale)).clip(-LARGEST, LARGEST)
                yield layer, rows, floats, integers.astype(np.float32)


def _unite(
    *tables: tuple[list[str], NDArray[np.int64]],
) -> tuple[list[str], NDArray[np.int64], list[Rows]]:
    """The keys of all, commonest first; their summed counts; and where each table's rows go."""
    numbers: dict[str, int] = {}
    places = [
        np.array([numbers.setdefault(k, len(numbers)) for k in keys], int) for keys, _ in tables
    ]
    counts = np.zeros(len(numbers), np.int64)
    for rows, (_, own) in zip(places, tables, strict=True):
        np.add.at(counts, rows, own)
    order, keys = np.argsort(-counts, kind="stable"), list(numbers)
    ranks = np.argsort(order)
    return [keys[row] for row in order], counts[order], [ranks[rows] for rows in places]


def model_from_vectors(vectors: Vectors, settings: Settings) -> Model:
    """With counts of 0, and zeros for the rows that a file does not have."""
    keys, taken = list(vectors.keys), set(vectors.keys)
    is_context = spelled_as_contexts(keys) & settings.spec.needs_parse
    words, contexts = np.flatnonzero(~is_context), np.flatnonzero(is_context)
    for row in words:
        # `Paris` stands for the corpus's `paris`, unless the file has that too.
        if (word := settings.normalise(keys[row])) not in taken:
            keys[row] = word
            taken.add(word)
    lengths = np.linalg.norm(vectors.matrix[words[:10_000]].astype(np.float64), axis=1)
    scale = _USUAL_LENGTH / np.median(lengths[lengths > 0]) if lengths.any() else 1.0
    if settings.spec.shared_vocabulary:
        embedding = vectors.matrix[np.concatenate([words, contexts])]
        prediction = np.zeros(embedding.shape, np.float32)
    else:
        embedding, prediction = vectors.matrix[words], vectors.matrix[contexts]
    return Model(
        settings=settings.to_stored(),
        word_keys=[keys[row] for row in words],
        context_keys=[keys[row] for row in contexts],
        word_counts=np.zeros(len(words), np.int64),
        context_counts=np.zeros(len(contexts), np.int64),
        embedding=embedding,
        prediction=prediction,
        summary={"init_scale": float(scale)},
    )
