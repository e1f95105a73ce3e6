"""`extvec.train`. Its keywords are the options of options.py, and a test holds the two together."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec

from extvec.corpus.sources import CorpusSource
from extvec.models.loading import Source, load_model
from extvec.models.model import Model
from extvec.storage.reading import StrPath
from extvec.training.options import RunOptions, Settings
from extvec.training.outputs import Outputs
from extvec.training.run import run_training

P = ParamSpec("P")

_GENSIMS_NAMES = {
    **dict.fromkeys(["vector_size", "size"], "dim="),
    **dict.fromkeys(["sentences", "corpus_file"], "corpus="),
    "sg": 'model="win5" for skip-gram, or model="cbow"',
    **{"workers": "threads=", "iter": "epochs=", "callbacks": "callback=", "hs": "negative="},
}


def _omitted_as_none(function: Callable[P, Model]) -> Callable[P, Model]:
    """A preset or `init` overrides a default but not a choice, so the two must be told apart."""
    declared = signature(function)

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Model:
        if theirs := next((name for name in keywords if name in _GENSIMS_NAMES), None):
            raise TypeError(f"train() has no {theirs}=; use {_GENSIMS_NAMES[theirs]}")
        given = declared.bind(*args, **keywords).arguments
        return function(**dict.fromkeys(declared.parameters) | given)  # type: ignore[arg-type,call-arg]

    return call


@_omitted_as_none
def train(
    corpus: CorpusSource,
    model: str = "ext",
    *,
    output: StrPath | None = None,
    preset: str | None = None,
    dim: int = 300,
    negative: int = 15,
    window: int = 5,
    epochs: int | None = None,
    min_count: int | None = None,
    sample: float | None = None,
    alpha: float | None = None,
    seed: int = 1,
    exact: bool = False,
    replicas: int = 1,
    subwords: bool = False,
    init: Source | None = None,
    freeze: bool = False,
    keep_case: bool = False,
    turkic: bool = False,
    column: str = "form",
    with_pos: bool = False,
    tokenize: bool | None = None,
    no_tokenize: bool = False,
    phrases: bool = False,
    no_collapse: bool = False,
    enhanced: bool = False,
    relations: str | Iterable[str] | None = None,
    drop_relations: str | Iterable[str] | None = None,
    text_field: str = "text",
    metadata: Any = None,
    where: str | Iterable[str] | None = None,
    parser: StrPath | None = None,
    layout: str | None = None,
    encoding: str = "utf-8",
    input_format: str | None = None,
    fields: str | Iterable[str] | None = None,
    skip_invalid: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = 600.0,
    work_dir: StrPath | None = None,
    threads: int | None = None,
    distributed: bool = False,
    quiet: bool = False,
    callback: Callable[[int, float], object] | None = None,
) -> Model:
    """Train a model. Each keyword is a flag of `extvec train`; docs/options.md lists them all.

    Parameters
    ----------
    corpus
        A file, a folder, a list of them, a DataFrame or a Series of texts, or an iterable of
        dicts or of sentences, which is read once.
    model
        "ext" or "lg" for parsed text, "win5" or "cbow" for any text, or "pairs".
    output
        Keep a checkpoint, and write OUTPUT.vec and OUTPUT.extvec. By default nothing is written.
    preset, dim, negative, window, epochs, min_count, sample, alpha, seed, exact, replicas, subwords
        What to learn. None stands for a default that follows the model or the corpus's size.
    init, freeze
        A model folder, vector file, Model or Vectors to go on from, and whether its rows stay.
    keep_case, turkic, column, with_pos, tokenize, no_tokenize, phrases
        How text becomes words. By default, prose is tokenised and other text is not.
    no_collapse, enhanced, relations, drop_relations
        How arcs become contexts.
    text_field, metadata, where
        A table's column of texts, a table of further fields, and conditions such as "year>=1900".
    parser, layout, encoding, input_format, fields, skip_invalid
        How the corpus is read.
    resume, overwrite, checkpoint_every, work_dir, threads, distributed, quiet
        How the run goes.
    callback
        Gets each epoch's number and loss, and ends the run there by returning True.

    Examples
    --------
    >>> trained = extvec.train("corpus.conllu", "win5", dim=50, quiet=True)
    >>> trained.words["coffee"].shape
    (50,)
    """
    keywords = dict(locals())
    run = RunOptions.from_keywords(keywords)
    result = run_training(corpus, Settings.from_keywords(keywords), run)
    return result[0] if result else load_model(Outputs(run, output or "").folder)
