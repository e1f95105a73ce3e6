"""A corpus made ready for one model: its vocabulary, and columns of symbols for the generator."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.keymap import KeyMap
from extvec._native.sgns import Generator
from extvec.corpus.columns import ColumnWriter, column_type
from extvec.corpus.contexts import arcs
from extvec.corpus.encode import encode
from extvec.corpus.trees import Trees
from extvec.corpus.vocabulary import (
    NO_SYMBOLS,
    Symbols,
    Workshop,
    count_words,
    frequent_contexts,
    frequent_words,
    word_chunks,
)
from extvec.files import StrPath
from extvec.vectors.arrays import key_lines

_ALWAYS = _NO_SYMBOL = 2**32 - 1
_TARGETS, _CONTEXTS = slice(0, None, 2), slice(1, None, 2)  # in a file of pairs


@dataclass(frozen=True)
class Vocabulary:
    """Symbols are numbered through the words, then the contexts."""

    model: str
    words: Symbols
    contexts: Symbols

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.concatenate([self.words.counts, self.contexts.counts])

    @property
    def embedding_rows(self) -> int:
        return len(self.words) + (len(self.contexts) if self.model == "ext" else 0)

    @property
    def first_predicted(self) -> int:
        """The symbol in the prediction layer's first row."""
        return len(self.words) if self.model in ("lg", "pairs") else 0

    @property
    def prediction_rows(self) -> int:
        return len(self.words) + len(self.contexts) - self.first_predicted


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
        return self.corpus_tokens // (2 if self.vocabulary.model == "pairs" else 1)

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
            self.vocabulary.model,
            self.offsets,
            keep=thresholds,
            word_count=len(self.vocabulary.words),
            window=window,
            full_window=full_window,
            **self.columns,
        )


@dataclass(frozen=True)
class Listed:
    """word2vec's vocabulary files, a key and a count a line. Keys not listed are left out."""

    words: StrPath | None = None
    contexts: StrPath | None = None
    encoding: str = "utf-8"


def count_vocabulary(
    trees: Trees, model: str, min_count: int, listed: Listed, workshop: Workshop
) -> Vocabulary:
    work_dir = workshop.folder

    def words(tokens: slice, list_file: StrPath | None = listed.words) -> Symbols:
        counts = count_words(trees, workshop.comm, tokens)
        if list_file:
            keys = encode(list_file, layout="pairs", encoding=listed.encoding, work_dir=work_dir)
            lines = Trees(keys, replace(trees.options, column="form"))
            allowed = set(lines.words.take(lines.word_ids(0, keys.tokens)[_TARGETS]))
            counts *= [word in allowed for word in trees.words.tolist()]
        return frequent_words(trees.words, counts, min_count)

    if model == "pairs":
        return Vocabulary(model, words(_TARGETS), words(_CONTEXTS, listed.contexts))
    if model == "win5":
        return Vocabulary(model, words(slice(None)), NO_SYMBOLS)
    contexts = frequent_contexts(trees, min_count, workshop)
    return Vocabulary(model, words(slice(None)), contexts)


def write_symbols(trees: Trees, vocabulary: Vocabulary, workshop: Workshop) -> Dataset:
    """Look every token up once, so that no epoch has to."""
    word_symbols = _symbols_by_word_id(trees, vocabulary.words, 0)
    if vocabulary.model in ("lg", "ext"):
        columns = _tree_columns(trees, vocabulary, word_symbols, workshop)
    else:
        context_symbols = _symbols_by_word_id(trees, vocabulary.contexts, len(vocabulary.words))
        column = ColumnWriter(np.uint32, workshop.folder)
        for words in word_chunks(trees):
            symbols = word_symbols.take(words)
            if vocabulary.model == "pairs":
                symbols[_CONTEXTS] = context_symbols.take(words[_CONTEXTS])
            column.append(symbols)
        columns = {"words": column.finish()}
    corpus_tokens = sum(workshop.comm.allgather(trees.corpus.tokens))
    return Dataset(vocabulary, trees.corpus.offsets, columns, corpus_tokens)


def _symbols_by_word_id(trees: Trees, symbols: Symbols, first: int) -> NDArray[np.uint32]:
    table = np.full(len(trees.words), _NO_SYMBOL, np.uint32)
    table[symbols.keys] = np.arange(first, first + len(symbols))
    return table


def _tree_columns(
    trees: Trees,
    vocabulary: Vocabulary,
    word_symbols: NDArray[np.uint32],
    workshop: Workshop,
) -> dict[str, NDArray[Any]]:
    numbers = len(vocabulary.words) + np.arange(len(vocabulary.contexts), dtype=np.uint32)
    context_symbols = KeyMap(vocabulary.contexts.keys, numbers)
    writers = {
        name: ColumnWriter(np.uint32, workshop.folder)
        for name in ("words", "of_head", "of_dependent")
    }
    writers["heads"] = ColumnWriter(column_type("head"), workshop.folder)

    def look_up(span: tuple[int, int]) -> dict[str, NDArray[Any]]:
        chunk = trees.chunk(*span)
        found = arcs(chunk)
        return {
            "words": word_symbols.take(chunk.words),
            "heads": chunk.heads,
            "of_head": context_symbols.get(found.of_head),
            "of_dependent": context_symbols.get(found.of_dependent),
        }

    for columns in workshop.map(look_up, trees.corpus.spans()):
        for name, values in columns.items():
            writers[name].append(values)
    return {name: writer.finish() for name, writer in writers.items()}
