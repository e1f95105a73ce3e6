"""From what the user passed as a corpus to a Dataset: read, count, look up."""

import tempfile
from dataclasses import replace
from functools import partial

from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode, encoded_folder
from extvec.corpus.sources import CorpusSource
from extvec.corpus.trees import Trees, Words
from extvec.errors import ExtvecError
from extvec.training.dataset import Dataset, count_vocabulary, write_symbols
from extvec.training.distributed.shares import own_sentences, own_sources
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
        corpus.tokens * (18 if settings.spec.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    text = (Trees if settings.spec.needs_parse else Words)(corpus, settings, comm)
    vocabulary = count_vocabulary(text, settings, run)
    if not all(vocabulary.rows) or not vocabulary.words:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return settings, write_symbols(text, vocabulary, tokens)


def _read_own_share(
    source: CorpusSource, settings: Settings, run: RunOptions, comm: Communicator
) -> Corpus:
    if settings.spec.contexts == "listed":
        run = replace(run, input_format="pairs")
    share = partial(own_sources, layout=run.input_format, encoding=run.encoding, comm=comm)
    corpus = encode(
        source,
        run,
        columns=[settings.column],
        parse_needed_by=f"--model {settings.model}" if settings.spec.needs_parse else None,
        choose=share if comm.size > 1 else list,
    )
    return own_sentences(corpus, comm) if comm.size > 1 and encoded_folder(source) else corpus
