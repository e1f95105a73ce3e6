"""A corpus made ready for one model: its vocabulary, and columns of symbols for the generator."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.keymap import KeyMap
from extvec._native.sgns import Generator
from extvec.communicator import Communicator
from extvec.corpus.columns import ColumnWriter, column_type
from extvec.corpus.contexts import arcs
from extvec.corpus.encode import encode
from extvec.corpus.trees import Trees
from extvec.corpus.vocabulary import (
    MAX_COUNTING_THREADS,
    NO_SYMBOLS,
    Symbols,
    count_words,
    frequent_contexts,
    frequent_words,
    word_chunks,
)
from extvec.files import StrPath
from extvec.parallel import ordered_map
from extvec.specs import ModelSpec
from extvec.training.options import RunOptions, Settings
from extvec.vectors.arrays import key_lines

_ALWAYS = _NO_SYMBOL = 2**32 - 1
_TARGETS, _CONTEXTS = slice(0, None, 2), slice(1, None, 2)  # in a file of pairs


@dataclass(frozen=True)
class Vocabulary:
    """Symbols are numbered through the words, then the contexts."""

    spec: ModelSpec
    words: Symbols
    contexts: Symbols

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.concatenate([self.words.counts, self.contexts.counts])

    @property
    def rows(self) -> tuple[int, int]:
        """Of the embedding layer and the prediction layer."""
        return self.spec.rows(len(self.words), len(self.contexts))

    @property
    def first_predicted(self) -> int:
        """The symbol in the prediction layer's first row."""
        return len(self.words) + len(self.contexts) - self.rows[1]


@dataclass(frozen=True)
class Dataset:
    """This rank's share of the corpus, and the vocabulary of the whole."""

    vocabulary: Vocabulary
    offsets: NDArray[np.int64]
    columns: dict[str, NDArray[Any]]
    corpus_tokens: int

    @property
    def tokens(self) -> int:
        return len(self.columns["words"])

    @property
    def occurrences(self) -> int:
        """What a symbol's frequency is a share of: tokens, or the lines of a file of pairs."""
        return self.corpus_tokens // (2 if self.vocabulary.spec.contexts == "listed" else 1)

    def checksum(self) -> int:
        """Of the corpus as training sees it, whatever files or encoding it came in."""
        crc = zlib.crc32(key_lines(self.vocabulary.words.names + self.vocabulary.contexts.names))
        for array in (self.offsets, *(self.columns[name] for name in sorted(self.columns))):
            crc = zlib.crc32(array.data, crc)
        return crc

    def generator(
        self, keep: NDArray[np.float64], window: int, full_window: bool = False
    ) -> Generator:
        """`keep` is each symbol's chance of surviving subsampling."""
        thresholds = np.minimum(keep * 2**32, _ALWAYS).astype(np.uint32)
        return Generator(
            self.vocabulary.spec.generator,
            self.offsets,
            keep=thresholds,
            word_count=len(self.vocabulary.words),
            window=window,
            full_window=full_window,
            **self.columns,
        )


def count_vocabulary(
    trees: Trees, settings: Settings, run: RunOptions, comm: Communicator
) -> Vocabulary:
    spec, min_count = settings.spec, max(settings.min_count, 1)

    def words(tokens: slice, list_file: StrPath | None = run.word_list) -> Symbols:
        counts = count_words(trees, comm, tokens)
        if list_file:
            keys = encode(list_file, layout="pairs", encoding=run.encoding, work_dir=run.work_dir)
            lines = Trees(keys, replace(trees.options, column="form"))
            allowed = set(lines.words.take(lines.word_ids(0, keys.tokens)[_TARGETS]))
            counts *= [word in allowed for word in trees.words.tolist()]
        return frequent_words(trees.words, counts, min_count)

    if spec.contexts == "listed":
        return Vocabulary(spec, words(_TARGETS), words(_CONTEXTS, run.context_list))
    if spec.contexts == "words":
        return Vocabulary(spec, words(slice(None)), NO_SYMBOLS)
    contexts = frequent_contexts(trees, min_count, run, comm)
    return Vocabulary(spec, words(slice(None)), contexts)


def write_symbols(
    trees: Trees, vocabulary: Vocabulary, run: RunOptions, corpus_tokens: int
) -> Dataset:
    """Look every token up once, so that no epoch has to."""
    word_symbols = _symbols_by_word_id(trees, vocabulary.words, 0)
    if vocabulary.spec.needs_parse:
        columns = _tree_columns(trees, vocabulary, word_symbols, run)
    else:
        context_symbols = _symbols_by_word_id(trees, vocabulary.contexts, len(vocabulary.words))
        column = ColumnWriter(np.uint32, run.work_dir)
        for words in word_chunks(trees):
            symbols = word_symbols.take(words)
            if vocabulary.spec.contexts == "listed":
                symbols[_CONTEXTS] = context_symbols.take(words[_CONTEXTS])
            column.append(symbols)
        columns = {"words": column.finish()}
    return Dataset(vocabulary, trees.corpus.offsets, columns, corpus_tokens)


def _symbols_by_word_id(trees: Trees, symbols: Symbols, first: int) -> NDArray[np.uint32]:
    table = np.full(len(trees.words), _NO_SYMBOL, np.uint32)
    table[symbols.keys] = np.arange(first, first + len(symbols))
    return table


def _tree_columns(
    trees: Trees,
    vocabulary: Vocabulary,
    word_symbols: NDArray[np.uint32],
    run: RunOptions,
) -> dict[str, NDArray[Any]]:
    numbers = len(vocabulary.words) + np.arange(len(vocabulary.contexts), dtype=np.uint32)
    context_symbols = KeyMap(vocabulary.contexts.keys, numbers)
    writers = {
        name: ColumnWriter(np.uint32, run.work_dir) for name in ("words", "of_head", "of_dependent")
    }
    writers["heads"] = ColumnWriter(column_type("head"), run.work_dir)

    def look_up(span: tuple[int, int]) -> dict[str, NDArray[Any]]:
        chunk = trees.chunk(*span)
        found = arcs(chunk)
        return {
            "words": word_symbols.take(chunk.words),
            "heads": chunk.heads,
            "of_head": context_symbols.get(found.of_head),
            "of_dependent": context_symbols.get(found.of_dependent),
        }

    for columns in ordered_map(
        look_up, trees.corpus.spans(), min(run.threads, MAX_COUNTING_THREADS)
    ):
        for name, values in columns.items():
            writers[name].append(values)
    return {name: writer.finish() for name, writer in writers.items()}
