"""From a corpus as it was read to a Dataset: transform, then count."""

import tempfile
from collections.abc import Sequence

from extvec.communicator import Communicator
from extvec.corpus.phrases import Phrase, find_phrases
from extvec.corpus.tokenizer import is_prose
from extvec.corpus.trees import Trees
from extvec.corpus.words import Words
from extvec.errors import ExtvecError
from extvec.progress import note
from extvec.specs import model_names
from extvec.training.dataset import Dataset, Known, count_vocabulary, write_symbols
from extvec.training.inputs import Input
from extvec.training.options import RunOptions, Settings
from extvec.training.resources import require_disk


def transform(
    text: Input,
    settings: Settings,
    run: RunOptions,
    comm: Communicator,
    earlier: Sequence[Phrase] = (),
) -> tuple[Words, list[Phrase] | None]:
    """Phrases are joined, tokens become words and, for a dependency model, trees are collapsed."""
    choices = settings.relations, settings.drop_relations, settings.enhanced or None
    if not settings.spec.needs_parse and any(choice is not None for choice in choices):
        raise ExtvecError(
            "--relations, --drop-relations and --enhanced choose arcs, so they need "
            f"--model {model_names(needs_parse=True)}"
        )
    if not text.tokens:
        raise ExtvecError("the corpus is empty, so no word can reach --min-count")
    corpus, phrases = text.corpus, None
    if settings.phrases:
        if settings.enhanced or settings.spec.contexts == "listed":
            raise ExtvecError("--phrases goes with neither --enhanced nor a file of pairs")
        corpus, phrases = find_phrases(corpus, settings, settings.min_count, earlier)
        note(f"found {len(phrases):,} phrases", run.quiet)
    corpus = text.own_share(corpus)
    require_disk(
        run.work_dir or tempfile.gettempdir(),
        corpus.tokens * (20 if settings.spec.needs_parse else 4),
        "the working files",
        "name another folder with --work-dir",
    )
    if settings.spec.needs_parse:
        trees = Trees(corpus, settings, comm)
        trees.check_relations()
        return trees, phrases
    if text.is_encoded and not (corpus.parsed or corpus.is_tokenized or settings.no_tokenize):
        sample = corpus.strings["form"].take(corpus.columns["form"][:20_000])
        if is_prose(" ".join(sample).encode()):
            raise ExtvecError(
                "the encoded corpus is prose that was not tokenised; encode it again, "
                "or add --no-tokenize to train on it as it is"
            )
    return Words(corpus, settings, comm), phrases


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
