"""One training run, from the corpus to the files."""

import time
from dataclasses import asdict, dataclass, replace

from extvec._native.sgns import MAX_JOB, Trainer
from extvec.corpus.sources import CorpusSource
from extvec.errors import ExtvecError, warn
from extvec.model import Model
from extvec.progress import note
from extvec.stored import damaged
from extvec.training.checkpoint import Checkpoints, Identity, Progress, fingerprint, read_checkpoint
from extvec.training.crew import Crew
from extvec.training.dataset import Dataset, Vocabulary
from extvec.training.layers import Layers, stride_of
from extvec.training.loop import run_epochs
from extvec.training.monitor import Monitor, divergence_error
from extvec.training.outputs import Outputs
from extvec.training.prepare import Reading, prepare
from extvec.training.resources import require_disk, require_memory
from extvec.training.sampling import chosen_kernel, keep_chances, noise_table, sharing
from extvec.training.schedule import Schedule, job_size
from extvec.training.settings import Choices, Settings, flag

_TEXT_BYTES_PER_VALUE = 13


@dataclass(frozen=True)
class Running:
    """How to run. None of it changes what is learnt, but for the order of threads' updates."""

    threads: int
    resume: bool = False
    checkpoint_every: float = 600.0  # seconds; 0 for no checkpoints
    quiet: bool = False


def run_training(
    source: CorpusSource,
    choices: Choices,
    reading: Reading,
    running: Running,
    outputs: Outputs | None,
) -> Model:
    started = time.monotonic()
    kernel = chosen_kernel()
    if not running.checkpoint_every >= 0:
        raise ExtvecError("--checkpoint-every must be a number of seconds, or 0 for never")
    if outputs:
        outputs.check()
        # Beside the output, as the system's temporary folder may be small or held in memory.
        reading = replace(reading, work_dir=reading.work_dir or outputs.folder.parent)
    elif running.resume:
        raise ExtvecError("resume needs an output, beside which the checkpoint is kept")

    settings, dataset = prepare(source, choices, reading, running.threads, running.quiet)
    vocabulary = dataset.vocabulary
    note(_describe(settings, dataset, running.threads, kernel), running.quiet)
    _require_room(settings, vocabulary, running, outputs)
    layers = Layers.zeros(vocabulary.embedding_rows, vocabulary.prediction_rows, settings.dim)
    summary = _train(settings, dataset, layers, kernel, running, outputs)
    model = Model(
        settings=asdict(settings),
        word_keys=vocabulary.words.names,
        context_keys=vocabulary.contexts.names,
        word_counts=vocabulary.words.counts,
        context_counts=vocabulary.contexts.counts,
        embedding=layers.embedding[:, : settings.dim],
        prediction=layers.prediction[:, : settings.dim],
        # Without timings, so that the same run gives the same folder.
        summary={"tokens": dataset.tokens, "sentences": len(dataset.offsets) - 1, "kernel": kernel},
    )
    if outputs:
        outputs.write(model, running.threads)
        note(f"wrote {', '.join(map(str, outputs.files))} and {outputs.folder}", running.quiet)
    note(f"{summary}; {time.monotonic() - started:.1f} s in all", running.quiet)
    return model


def _describe(settings: Settings, dataset: Dataset, threads: int, kernel: str) -> str:
    words, contexts = dataset.vocabulary.words, dataset.vocabulary.contexts
    shown = ("dim", "negative", "epochs", "min_count", "sample", "alpha")
    return (
        f"{settings.model}: {dataset.tokens:,} tokens, {len(words):,} words"
        + (f", {len(contexts):,} contexts" if contexts else "")
        + f"; {' '.join(f'{flag(name)} {getattr(settings, name):g}' for name in shown)}"
        + f" --threads {threads} ({kernel})"
    )


def _require_room(
    settings: Settings, vocabulary: Vocabulary, running: Running, outputs: Outputs | None
) -> None:
    rows = vocabulary.embedding_rows + vocabulary.prediction_rows
    matrices = rows * stride_of(settings.dim) * 4
    require_memory(matrices, rows, settings.dim)
    if outputs:
        # A checkpoint stays until its successor, or the model, is whole.
        own_checkpoint = running.checkpoint_every and not outputs.checkpoint.exists()
        text = len(vocabulary.words) * settings.dim * _TEXT_BYTES_PER_VALUE
        require_disk(
            outputs.folder.parent,
            matrices * (2 if own_checkpoint else 1) + text,
            "the model and its checkpoint" if own_checkpoint else "the model's files",
            "write elsewhere, raise --min-count or lower --dim",
        )


def _train(
    settings: Settings,
    dataset: Dataset,
    layers: Layers,
    kernel: str,
    running: Running,
    outputs: Outputs | None,
) -> str:
    progress = Progress(0, -(-dataset.tokens // job_size(settings, dataset.tokens)))
    checkpoints = None
    if outputs and (running.resume or running.checkpoint_every):
        path = outputs.checkpoint
        identity = Identity(settings, dataset.tokens, fingerprint(dataset))
        if running.resume and path.exists():
            progress = read_checkpoint(path, identity, layers)
            if progress.jobs_per_epoch * MAX_JOB < dataset.tokens:
                raise damaged(path, "bad position")
            epochs = progress.position / progress.jobs_per_epoch
            note(f"resuming after {epochs:.2f} of {settings.epochs} epochs", running.quiet)
        elif running.resume:
            warn(f"no checkpoint at {path} yet; starting afresh")
        elif path.exists():
            warn(f"{path} will be replaced; stop now and add --resume to go on from it instead")
        if running.checkpoint_every:
            checkpoints = Checkpoints(path, identity, layers, running.checkpoint_every)
    if not progress.position:
        layers.randomise(settings.seed, running.threads)

    vocabulary = dataset.vocabulary
    schedule = Schedule(settings, dataset.tokens, progress.jobs_per_epoch)
    keep = keep_chances(vocabulary.counts, dataset.occurrences, settings.sample)
    noise = noise_table(vocabulary.counts[vocabulary.first_predicted :])
    trainer = Trainer(
        kernel,
        *layers.both,
        vocabulary.first_predicted,
        noise,
        settings.negative,
        sharing(settings),
    )
    generator = dataset.generator(keep, settings.window)
    crew = Crew(trainer, generator, schedule, running.threads, progress.position)
    started = time.monotonic()
    with Monitor(schedule, progress.position, dataset.tokens, running.quiet) as monitor:
        run_epochs(crew, schedule, monitor, checkpoints, running.quiet)
    seconds = time.monotonic() - started - (checkpoints.seconds if checkpoints else 0)
    if not layers.are_sane():
        raise divergence_error(settings)
    if not monitor.total.pairs and not progress.position:
        raise ExtvecError("there was no pair to train on; lower --min-count, or use --sample 0")
    tokens = (schedule.jobs - progress.position) * dataset.tokens / schedule.jobs_per_epoch
    return (
        f"trained {monitor.total.pairs:,} pairs in {seconds:.1f} s "
        f"({tokens / seconds:,.0f} tokens/s), final loss {monitor.loss:.3f}"
    )
