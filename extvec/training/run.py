"""One training run, from the corpus to the files: prepare, fit, write."""

import time
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

from extvec.communicator import Communicator
from extvec.corpus.sources import CorpusSource
from extvec.errors import ExtvecError
from extvec.model import Model
from extvec.progress import note
from extvec.training.dataset import Dataset
from extvec.training.distributed.launch import join_ranks
from extvec.training.fit import Report, fit
from extvec.training.layers import Layers
from extvec.training.options import RunOptions, Settings, flag
from extvec.training.outputs import Outputs
from extvec.training.prepare import prepare
from extvec.training.resources import require_room
from extvec.training.sampling import chosen_kernel

_KEYWORDS = Settings.keywords() | RunOptions.keywords()


def train(corpus: CorpusSource, model: str | None = None, **keywords: Any) -> Model:
    """Train a model; the default is "ext". The keywords are the flags of `extvec train`.

    `corpus` is a file, a folder, a list of them, or an iterable of sentences, which is read once.
    With `output`, the run keeps a checkpoint and writes OUTPUT.vec and OUTPUT.extvec; without, it
    writes nothing.
    """
    if unknown := sorted(keywords.keys() - _KEYWORDS.keys()):
        raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
    settings = Settings.from_keywords({"model": model, **keywords})
    return run_training(corpus, settings, RunOptions.from_keywords(keywords))[0]


# For help() and completion. None stands for the flag's default.
train.__signature__ = signature(train).replace(  # type: ignore[attr-defined]
    parameters=[each for each in signature(train).parameters.values() if each.name != "keywords"]
    + [Parameter(k, Parameter.KEYWORD_ONLY, default=None) for k in _KEYWORDS if k != "model"]
)


def run_training(source: CorpusSource, settings: Settings, run: RunOptions) -> tuple[Model, Report]:
    outputs = None if run.output is None else Outputs(run)
    with join_ranks(run.distributed, writes_files=outputs is not None) as comm:
        if outputs:
            # Beside the output, as the system's temporary folder may be small or held in memory.
            beside = outputs.folder.parent if outputs.folder.parent.is_dir() else None
            run = replace(run, work_dir=run.work_dir or beside)
        elif run.resume:
            raise ExtvecError("resume needs an output, beside which the checkpoint is kept")
        if comm.rank:
            run, outputs = replace(run, quiet=True), None
        return _run(source, settings, run, outputs, comm)


def _run(
    source: CorpusSource,
    settings: Settings,
    run: RunOptions,
    outputs: Outputs | None,
    comm: Communicator,
) -> tuple[Model, Report]:
    started = time.monotonic()
    kernel = chosen_kernel()
    if outputs:
        outputs.check(source)
    settings, dataset = prepare(source, settings, run, comm)
    vocabulary = dataset.vocabulary
    note(f"{_describe(settings, dataset)} --threads {run.threads} ({kernel})", run.quiet)
    require_room(vocabulary, settings.dim, outputs, bool(run.checkpoint_every), comm.size)

    layers = Layers(*vocabulary.rows, settings.dim)
    report = fit(settings, dataset, layers, run, outputs.checkpoint if outputs else None, comm)
    embedding, prediction = layers.into_floats(run.threads)
    model = Model(
        settings=settings.to_stored(),
        word_keys=vocabulary.words.names,
        context_keys=vocabulary.contexts.names,
        word_counts=vocabulary.words.counts,
        context_counts=vocabulary.contexts.counts,
        embedding=embedding,
        prediction=prediction,
        # Without timings, so that the same run gives the same folder.
        summary={"tokens": dataset.corpus_tokens, "kernel": kernel},
    )
    if outputs:
        outputs.write(model)
        note(f"wrote {', '.join(map(str, outputs.files))} and {outputs.folder}", run.quiet)
    note(f"{report}; {time.monotonic() - started:.1f} s in all", run.quiet)
    return model, report


def _describe(settings: Settings, dataset: Dataset) -> str:
    words, contexts = dataset.vocabulary.words, dataset.vocabulary.contexts
    shown = ("dim", "negative", "epochs", "min_count", "sample", "alpha")
    return (
        f"{settings.model}: {dataset.corpus_tokens:,} tokens, {len(words):,} words"
        + (f", {len(contexts):,} contexts" if contexts else "")
        + f"; {' '.join(f'{flag(name)} {getattr(settings, name):g}' for name in shown)}"
    )
