"""From what the user passed as a corpus to a Dataset."""

import tempfile
from dataclasses import dataclass, field

from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode
from extvec.corpus.sources import CorpusSource
from extvec.corpus.trees import Trees
from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.training.dataset import Dataset, Listed, count_vocabulary, write_symbols
from extvec.training.resources import require_disk
from extvec.training.settings import Choices, Settings


@dataclass(frozen=True)
class Reading:
    skip_invalid: bool = False
    encoding: str = "utf-8"
    input_format: str | None = None
    work_dir: StrPath | None = None
    listed: Listed = field(default_factory=Listed)


def read_corpus(
    source: CorpusSource, settings: Settings, reading: Reading, threads: int, quiet: bool
) -> Corpus:
    if reading.input_format not in (None, "conll", "text"):
        raise ExtvecError(f"--input-format must be conll or text, not {reading.input_format!r}")
    needs_parse = settings.model in ("lg", "ext")
    return encode(
        source,
        fields=[settings.column],
        skip_invalid=reading.skip_invalid,
        encoding=reading.encoding,
        threads=threads,
        progress=not quiet,
        layout="pairs" if settings.model == "pairs" else reading.input_format,
        parse_needed_by=f"--model {settings.model}" if needs_parse else None,
        work_dir=reading.work_dir,
    )


def prepare(
    source: CorpusSource, choices: Choices, reading: Reading, threads: int, quiet: bool
) -> tuple[Settings, Dataset]:
    corpus = read_corpus(source, choices.before_reading, reading, threads, quiet)
    if not corpus.tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    settings = choices.for_corpus(corpus.tokens)
    require_disk(
        reading.work_dir or tempfile.gettempdir(),
        corpus.tokens * (14 if settings.model in ("lg", "ext") else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    trees = Trees(corpus, settings.tree_options)
    vocabulary = count_vocabulary(
        trees, settings.model, max(settings.min_count, 1), reading.listed, threads, reading.work_dir
    )
    if not vocabulary.words or not vocabulary.prediction_rows:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {corpus.tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return settings, write_symbols(trees, vocabulary, threads, reading.work_dir)
