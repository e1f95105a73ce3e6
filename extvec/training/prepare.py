"""From a corpus as it was read to a Dataset: transform, then count."""

import tempfile

from extvec.communicator import Communicator
from extvec.corpus.punctuation import attached_punctuation
from extvec.corpus.trees import Trees
from extvec.corpus.words import Words
from extvec.errors import ExtvecError, warn
from extvec.specs import model_names
from extvec.training.dataset import Dataset, Known, count_vocabulary, write_symbols
from extvec.training.inputs import Input
from extvec.training.options import RunOptions, Settings
from extvec.training.resources import require_disk


def transform(text: Input, settings: Settings, run: RunOptions, comm: Communicator) -> Words:
    """Tokens become words and, for a dependency model, trees are collapsed."""
    choices = settings.relations, settings.drop_relations, settings.enhanced or None
    if not settings.spec.needs_parse and any(choice is not None for choice in choices):
        raise ExtvecError(
            "--relations, --drop-relations and --enhanced choose arcs, so they need "
            f"--model {model_names(needs_parse=True)}"
        )
    if not text.tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    corpus = text.corpus
    require_disk(
        run.work_dir or tempfile.gettempdir(),
        corpus.tokens * (20 if settings.spec.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    if settings.spec.needs_parse:
        trees = Trees(corpus, settings, comm)
        trees.check_relations()
        return trees
    is_as_typed = settings.spec.contexts == "words" and (text.is_encoded or not settings.tokenize)
    if is_as_typed and not comm.rank and (example := attached_punctuation(corpus)):
        how = "`extvec encode --tokenize`" if text.is_encoded else "--tokenize"
        warn(
            f"the text has punctuation attached, so {example!r:.40} would be a word of its own; "
            f"{how} splits it off"
        )
    return Words(corpus, settings, comm)


def count(words: Words, settings: Settings, run: RunOptions, known: Known = ((), ())) -> Dataset:
    """Keep the words and contexts that reach the cut-off, and look each token up among them."""
    tokens = sum(words.comm.allgather(words.corpus.tokens))
    vocabulary = count_vocabulary(words, settings, run, known)
    if not all(vocabulary.rows) or not vocabulary.words:
        raise ExtvecError(
            f"no {'context' if vocabulary.words else 'word'} among the corpus's {tokens:,} "
            f"tokens reaches the cut-off of {settings.min_count:,}; lower --min-count"
        )
    return write_symbols(words, vocabulary, tokens)
