"""From what the user passed as a corpus to a Dataset."""

import tempfile
from dataclasses import dataclass, field
from functools import partial

from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode, kept_corpus
from extvec.corpus.sources import CorpusSource
from extvec.corpus.trees import Trees
from extvec.corpus.vocabulary import Workshop
from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.training.dataset import Dataset, Listed, count_vocabulary, write_symbols
from extvec.training.distributed.shares import SharedTrees, own_sentences, own_sources
from extvec.training.resources import require_disk
from extvec.training.settings import Choices, Settings


@dataclass(frozen=True)
class Reading:
    skip_invalid: bool = False
    encoding: str = "utf-8"
    input_format: str | None = None
    work_dir: StrPath | None = None
    listed: Listed = field(default_factory=Listed)


def _read(
    source: CorpusSource, settings: Settings, reading: Reading, workshop: Workshop, quiet: bool
) -> Corpus:
    """This rank's share."""
    if reading.input_format not in (None, "conll", "text"):
        raise ExtvecError(f"--input-format must be conll or text, not {reading.input_format!r}")
    comm = workshop.comm
    layout = "pairs" if settings.model == "pairs" else reading.input_format
    share = partial(own_sources, layout=layout, encoding=reading.encoding, comm=comm)
    corpus = encode(
        source,
        fields=[settings.column],
        skip_invalid=reading.skip_invalid,
        encoding=reading.encoding,
        threads=workshop.threads,
        progress=not quiet,
        layout=layout,
        parse_needed_by=f"--model {settings.model}" if settings.needs_parse else None,
        work_dir=workshop.folder,
        choose=share if comm.size > 1 else list,
    )
    return own_sentences(corpus, comm) if comm.size > 1 and kept_corpus(source) else corpus


def prepare(
    source: CorpusSource,
    choices: Choices,
    reading: Reading,
    threads: int,
    quiet: bool,
    comm: Communicator = COMM_SELF,
) -> tuple[Settings, Dataset]:
    workshop = Workshop(threads, reading.work_dir, comm)
    corpus = _read(source, choices.before_reading, reading, workshop, quiet)
    tokens = sum(comm.allgather(corpus.tokens))
    if not tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    settings = choices.for_corpus(tokens)
    require_disk(
        workshop.folder or tempfile.gettempdir(),
        corpus.tokens * (14 if settings.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    trees = (
        SharedTrees(corpus, settings.tree_options, comm, with_labels=settings.needs_parse)
        if comm.size > 1
        else Trees(corpus, settings.tree_options)
    )
    cut_off = max(settings.min_count, 1)
    vocabulary = count_vocabulary(trees, settings.model, cut_off, reading.listed, workshop)
    if not vocabulary.words or not vocabulary.prediction_rows:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return settings, write_symbols(trees, vocabulary, workshop)
