"""One training run, from the corpus to the files."""

import time
from dataclasses import asdict, dataclass, replace

from extvec.communicator import Communicator
from extvec.corpus.sources import CorpusSource
from extvec.errors import ExtvecError
from extvec.model import Model
from extvec.progress import note
from extvec.training.dataset import Dataset
from extvec.training.distributed.launch import join_ranks
from extvec.training.fit import Report, Running, fit
from extvec.training.layers import Layers
from extvec.training.outputs import Outputs
from extvec.training.prepare import Reading, prepare
from extvec.training.resources import require_room
from extvec.training.sampling import chosen_kernel
from extvec.training.settings import Choices, Settings, flag


@dataclass(frozen=True)
class Outcome:
    model: Model
    report: Report


def run_training(
    source: CorpusSource,
    choices: Choices,
    reading: Reading,
    running: Running,
    outputs: Outputs | None,
) -> Outcome:
    with join_ranks(running.distributed, writes_files=outputs is not None) as comm:
        if outputs:
            # Beside the output, as the system's temporary folder may be small or held in memory.
            beside = outputs.folder.parent if outputs.folder.parent.is_dir() else None
            reading = replace(reading, work_dir=reading.work_dir or beside)
        elif running.resume:
            raise ExtvecError("resume needs an output, beside which the checkpoint is kept")
        if comm.rank:
            running, outputs = replace(running, quiet=True), None
        return _run(source, choices, reading, running, outputs, comm)


def _run(
    source: CorpusSource,
    choices: Choices,
    reading: Reading,
    running: Running,
    outputs: Outputs | None,
    comm: Communicator,
) -> Outcome:
    started = time.monotonic()
    kernel = chosen_kernel()
    if outputs:
        outputs.check(source, reading.listed)
    settings, dataset = prepare(source, choices, reading, running.threads, running.quiet, comm)
    vocabulary = dataset.vocabulary
    note(f"{_describe(settings, dataset)} --threads {running.threads} ({kernel})", running.quiet)
    require_room(vocabulary, settings.dim, outputs, bool(running.checkpoint_every), comm.size)

    layers = Layers(vocabulary.embedding_rows, vocabulary.prediction_rows, settings.dim)
    report = fit(settings, dataset, layers, running, outputs.checkpoint if outputs else None, comm)
    embedding, prediction = layers.into_floats(running.threads)
    model = Model(
        settings=asdict(settings),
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
        outputs.write(model, running.threads)
        note(f"wrote {', '.join(map(str, outputs.files))} and {outputs.folder}", running.quiet)
    note(f"{report}; {time.monotonic() - started:.1f} s in all", running.quiet)
    return Outcome(model, report)


def _describe(settings: Settings, dataset: Dataset) -> str:
    words, contexts = dataset.vocabulary.words, dataset.vocabulary.contexts
    shown = ("dim", "negative", "epochs", "min_count", "sample", "alpha")
    return (
        f"{settings.model}: {dataset.corpus_tokens:,} tokens, {len(words):,} words"
        + (f", {len(contexts):,} contexts" if contexts else "")
        + f"; {' '.join(f'{flag(name)} {getattr(settings, name):g}' for name in shown)}"
    )
