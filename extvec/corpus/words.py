"""From the forms of a corpus to its words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from extvec._native.reader import Interner, take
from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Columns, Corpus, write_columns
from extvec.corpus.options import TreeOptions
from extvec.corpus.strings import Strings, union
from extvec.errors import ExtvecError


def normalised(
    strings: Strings, options: TreeOptions, comm: Communicator = COMM_SELF
) -> tuple[Strings, NDArray[np.uint32]]:
    """The distinct normalised strings, and each given string's id among them."""
    return union([options.word_of(batch.decode()).encode() for batch in strings.batches()], comm)


class Words:
    """Each token's word. Under MPI the corpus is a rank's share, and ids are common to all."""

    def __init__(
        self, corpus: Corpus, options: TreeOptions, comm: Communicator = COMM_SELF
    ) -> None:
        self.corpus, self.options, self.comm = corpus, options, comm
        self._column = corpus.columns[options.column]
        self.words, self._word_ids = normalised(corpus.strings[options.column], options, comm)
        if options.with_pos:
            if not any(comm.allgather(corpus.has("pos"))):
                raise ExtvecError("--with-pos needs parts of speech, and the corpus has none")
            corpus.require_throughout("pos", "--with-pos needs parts of speech")
            tagged = Interner()
            self._column = write_columns(self._with_pos(tagged), corpus.work_dir)["word"]
            self.words, self._word_ids = union(list(Strings(tagged.lines()).batches()), comm)

    def word_ids(self, first: int, last: int) -> NDArray[np.uint32]:
        """The words of sentences first to last, exclusive."""
        return take(self._word_ids, self._column[self.corpus.tokens_of(first, last)])

    def _with_pos(self, tagged: Interner) -> Iterator[Columns]:
        """Each token's id in `tagged`, span by span. Words such as run_VERB are added to it."""
        corpus = self.corpus

        def distinct(first: int, last: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
            tags = corpus.columns["pos"][corpus.tokens_of(first, last)]
            keys = self.word_ids(first, last).astype(np.int64) << 32 | tags
            return np.unique(keys, return_inverse=True)

        for keys, inverse in corpus.map_spans(distinct):
            words, tags = self.words.take(keys >> 32), corpus.strings["pos"].take(keys & 0xFFFFFFFF)
            lines = "".join(f"{word}_{tag}\n" for word, tag in zip(words, tags, strict=True))
            yield {"word": tagged.add(lines.replace(" ", "_").encode())[inverse]}
