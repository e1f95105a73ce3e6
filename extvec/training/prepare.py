"""From what the user passed as a corpus to a Dataset: read, count, look up."""

import tempfile
from functools import partial

from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode, kept_corpus
from extvec.corpus.sources import CorpusSource
from extvec.corpus.trees import Trees
from extvec.errors import ExtvecError
from extvec.training.dataset import Dataset, count_vocabulary, write_symbols
from extvec.training.distributed.shares import SharedTrees, own_sentences, own_sources
from extvec.training.options import RunOptions, Settings
from extvec.training.resources import require_disk


def prepare(
    source: CorpusSource, settings: Settings, run: RunOptions, comm: Communicator = COMM_SELF
) -> tuple[Settings, Dataset]:
    """Also gives the settings, with the defaults that follow the corpus's size filled in."""
    corpus = _read_own_share(source, settings, run, comm)
    tokens = sum(comm.allgather(corpus.tokens))
    if not tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    settings = settings.for_corpus(tokens)
    require_disk(
        run.work_dir or tempfile.gettempdir(),
        corpus.tokens * (14 if settings.spec.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    trees = (
        SharedTrees(corpus, settings, comm, with_labels=settings.spec.needs_parse)
        if comm.size > 1
        else Trees(corpus, settings)
    )
    vocabulary = count_vocabulary(trees, settings, run, comm)
    if not all(vocabulary.rows) or not vocabulary.words:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return settings, write_symbols(trees, vocabulary, run, tokens)


def _read_own_share(
    source: CorpusSource, settings: Settings, run: RunOptions, comm: Communicator
) -> Corpus:
    layout = "pairs" if settings.spec.contexts == "listed" else run.input_format
    share = partial(own_sources, layout=layout, encoding=run.encoding, comm=comm)
    corpus = encode(
        source,
        fields=[settings.column],
        skip_invalid=run.skip_invalid,
        encoding=run.encoding,
        threads=run.threads,
        progress=not run.quiet,
        layout=layout,
        parse_needed_by=f"--model {settings.model}" if settings.spec.needs_parse else None,
        work_dir=run.work_dir,
        choose=share if comm.size > 1 else list,
    )
    return own_sentences(corpus, comm) if comm.size > 1 and kept_corpus(source) else corpus
