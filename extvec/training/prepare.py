"""From what the user passed as a corpus to a Dataset: read, count, look up."""

import tempfile
from dataclasses import replace
from functools import partial

from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode, encoded_folder
from extvec.corpus.punctuation import attached_punctuation
from extvec.corpus.sources import CorpusSource
from extvec.corpus.trees import Trees
from extvec.corpus.words import Words
from extvec.errors import ExtvecError, warn
from extvec.specs import model_names
from extvec.training.dataset import Dataset, Known, count_vocabulary, write_symbols
from extvec.training.distributed.shares import own_sentences, own_sources
from extvec.training.options import RunOptions, Settings
from extvec.training.resources import require_disk


def prepare(
    source: CorpusSource,
    settings: Settings,
    run: RunOptions,
    comm: Communicator = COMM_SELF,
    known: Known = ((), ()),
) -> tuple[Settings, Dataset]:
    """Also gives the settings, with the defaults that follow the corpus's size filled in."""
    choices = settings.relations, settings.drop_relations, settings.enhanced or None
    if not settings.spec.needs_parse and any(choice is not None for choice in choices):
        raise ExtvecError(
            "--relations, --drop-relations and --enhanced choose arcs, so they need "
            f"--model {model_names(needs_parse=True)}"
        )
    corpus = read_own_share(source, settings, run, comm)
    tokens = sum(comm.allgather(corpus.tokens))
    if not tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    settings = settings.for_corpus(tokens)
    require_disk(
        run.work_dir or tempfile.gettempdir(),
        corpus.tokens * (20 if settings.spec.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    text = (Trees if settings.spec.needs_parse else Words)(corpus, settings, comm)
    if isinstance(text, Trees):
        text.check_relations()
    elif settings.spec.contexts == "words" and not comm.rank:
        _warn_of_punctuation(corpus, settings, is_encoded=bool(encoded_folder(source)))
    vocabulary = count_vocabulary(text, settings, run, known)
    if not all(vocabulary.rows) or not vocabulary.words:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return settings, write_symbols(text, vocabulary, tokens)


def _warn_of_punctuation(corpus: Corpus, settings: Settings, is_encoded: bool) -> None:
    if (is_encoded or not settings.tokenize) and (example := attached_punctuation(corpus)):
        how = "`extvec encode --tokenize`" if is_encoded else "--tokenize"
        warn(
            f"the text has punctuation attached, so {example!r:.40} would be a word of its own; "
            f"{how} splits it off"
        )


def read_own_share(
    source: CorpusSource, settings: Settings, run: RunOptions, comm: Communicator
) -> Corpus:
    if settings.spec.contexts == "listed":
        run = replace(run, input_format="pairs")
    needs_trees = settings.spec.needs_parse and not settings.enhanced
    corpus = encode(
        source,
        run,
        columns=settings.columns,
        arcs=needs_trees,
        parse_needed_by=f"--model {settings.model}" if needs_trees else None,
        enhanced=settings.enhanced,
        tokenize=settings.tokenize,
        choose=partial(own_sources, comm=comm) if comm.size > 1 else None,
    )
    return own_sentences(corpus, comm) if comm.size > 1 and encoded_folder(source) else corpus
