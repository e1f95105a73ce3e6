"""One training run, from the corpus to the files: prepare, fit, write."""

import time
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

from extvec.communicator import Communicator
from extvec.corpus.sources import CorpusSource
from extvec.errors import ExtvecError
from extvec.guard import guarded
from extvec.model import Model, load_model
from extvec.progress import note
from extvec.training.checkpoint import stored_rules
from extvec.training.continued import InitialVectors
from extvec.training.dataset import Dataset
from extvec.training.distributed.launch import join_ranks
from extvec.training.fit import TrainingReport, fit
from extvec.training.options import RunOptions, Settings, flag
from extvec.training.outputs import Outputs
from extvec.training.prepare import prepare, read_own_share
from extvec.training.raw_text import parsed
from extvec.training.resources import require_room
from extvec.training.sampling import chosen_kernel

_KEYWORDS = [*Settings.keywords(), *RunOptions.keywords(), "callback"]
_SMALL_CORPUS_TOKENS = 2_000_000


def train(corpus: CorpusSource, model: str | None = None, **keywords: Any) -> Model:
    """Train a model; the default is "ext". The keywords are the flags of `extvec train`.

    `corpus` is a file, a folder, a list of them, or an iterable of sentences, which is read once.
    With `output`, the run keeps a checkpoint and writes OUTPUT.vec and OUTPUT.extvec; without, it
    writes nothing. `init` may also be a Model or a Vectors. `callback(epoch, loss)` is called after
    each epoch, and ends the run there by returning True.
    """
    if unknown := sorted(keywords.keys() - _KEYWORDS):
        raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
    settings = Settings.from_keywords({"model": model, **keywords})
    run = RunOptions.from_keywords(keywords)
    result = run_training(corpus, settings, run)
    return result[0] if result else load_model(Outputs(run).folder)


# For help() and completion. None stands for the flag's default.
train.__signature__ = signature(train).replace(  # type: ignore[attr-defined]
    parameters=[each for each in signature(train).parameters.values() if each.name != "keywords"]
    + [Parameter(k, Parameter.KEYWORD_ONLY, default=None) for k in _KEYWORDS if k != "model"]
)


def run_training(
    source: CorpusSource, settings: Settings, run: RunOptions, default_name: str | None = None
) -> tuple[Model, TrainingReport] | None:
    """None if asked to resume a finished run. An unnamed output is DEFAULT_NAME.MODEL."""
    with guarded(), join_ranks(run.distributed, bool(run.output or default_name)) as comm:
        initial = None if run.init is None else InitialVectors(run.init, settings, run.encoding)
        if initial:
            settings = initial.settings
            if comm.size > 1 and len(set(comm.allgather(initial.checksum))) > 1:
                raise ExtvecError("the ranks see different vectors in --init; each needs the same")
        if default_name and not run.output:
            run = replace(run, output=f"{default_name}.{settings.model}")
        outputs = None if run.output is None else Outputs(run)
        if outputs:
            # Beside the output, as the system's temporary folder may be small or held in memory.
            beside = outputs.folder.parent if outputs.folder.parent.is_dir() else None
            run = replace(run, work_dir=run.work_dir or beside)
        elif run.resume:
            raise ExtvecError("resume needs an output, beside which the checkpoint is kept")
        if comm.rank:
            run, outputs = replace(run, quiet=True), None
        if outputs:
            outputs.check(source)
        if comm.allgather(outputs and run.resume and outputs.is_finished())[0]:
            tokens = None  # to parse the text again would take too long
            if not run.parser:
                tokens = sum(comm.allgather(read_own_share(source, settings, run, comm).tokens))
                tokens += initial.tokens if initial else 0
            if outputs:
                outputs.keep_finished(settings, tokens)
            return None
        if run.parser and comm.size > 1:
            raise ExtvecError(
                "--parser is for one process, as every rank would parse the whole text; "
                "run `extvec parse` first, and train on its output"
            )
        checkpoint = outputs.checkpoint if outputs else None
        if run.resume:  # a run goes on by the rules that it began with
            rules = comm.allgather(checkpoint and stored_rules(checkpoint))[0]
            settings = replace(settings, rules=rules or settings.rules)
        with parsed(source, settings, run, checkpoint) as (corpus, run):
            return _run(corpus, settings, initial, run, outputs, comm)


def _run(
    source: CorpusSource,
    settings: Settings,
    initial: InitialVectors | None,
    run: RunOptions,
    outputs: Outputs | None,
    comm: Communicator,
) -> tuple[Model, TrainingReport]:
    started = time.monotonic()
    kernel = chosen_kernel()
    settings, dataset = prepare(source, settings, run, comm, initial.known if initial else ((), ()))
    vocabulary = dataset.vocabulary
    if outputs:
        outputs.check(source)  # the files within folders are known by now
    note(f"{_describe(settings, dataset)} --threads {run.threads} ({kernel})", run.quiet)
    if initial:
        note(initial.describe(vocabulary), run.quiet)
    earlier_keys = sum(map(len, initial.known)) if initial else 0
    require_room(vocabulary, settings, earlier_keys, outputs, bool(run.checkpoint_every), comm.size)

    fitted = fit(settings, dataset, initial, run, outputs.checkpoint if outputs else None, comm)
    model = Model(
        settings=replace(settings, replicas=fitted.replicas).to_stored(),
        word_keys=vocabulary.words.names,
        context_keys=vocabulary.contexts.names,
        word_counts=vocabulary.words.counts,
        context_counts=vocabulary.contexts.counts,
        embedding=fitted.layers[0],
        prediction=fitted.layers[1],
        stability=fitted.stability,
        # Without timings, so that the same run gives the same folder.
        summary={"tokens": dataset.corpus_tokens, "kernel": kernel, "losses": fitted.losses},
    )
    if initial:
        model = initial.merged_with(model, vocabulary)
    if settings.subwords:
        model = model._refined(run.threads)
    if outputs:
        outputs.write(model)
        outputs.checkpoint.unlink(missing_ok=True)
        note(f"wrote {', '.join(map(str, outputs.files))} and {outputs.folder}", run.quiet)
    note(f"{fitted.report}; {time.monotonic() - started:.1f} s in all", run.quiet)
    is_default = not settings.chosen & {"replicas", "preset"}
    if is_default and dataset.corpus_tokens < _SMALL_CORPUS_TOKENS:
        note(
            "on a corpus this small, neighbours change with the seed; "
            "--replicas 5 or --preset best makes them stable",
            run.quiet,
        )
    return model, fitted.report


def _describe(settings: Settings, dataset: Dataset) -> str:
    words, contexts = dataset.vocabulary.words, dataset.vocabulary.contexts
    shown = ("dim", "negative", "epochs", "min_count", "sample", "alpha")
    return (
        f"{settings.model}: {dataset.corpus_tokens:,} tokens, {len(words):,} words"
        + (f", {len(contexts):,} contexts" if contexts else "")
        + f"; {' '.join(f'{flag(name)} {getattr(settings, name):g}' for name in shown)}"
        + (f" --replicas {settings.replicas}" if settings.replicas > 1 else "")
        + (" --subwords" if settings.subwords else "")
    )
