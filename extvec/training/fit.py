"""Fits the two layers to a dataset, afresh or from a checkpoint."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from extvec.communicator import Communicator
from extvec.errors import ExtvecError, warn
from extvec.progress import note
from extvec.training.checkpoint import Checkpoints, Identity, Progress, read_checkpoint
from extvec.training.dataset import Dataset
from extvec.training.layers import Layers
from extvec.training.monitor import Monitor
from extvec.training.options import RunOptions, Settings
from extvec.training.schedule import Schedule, jobs_per_epoch
from extvec.training.signals import HeldSignals
from extvec.training.workers import Stats, WorkerPool

if TYPE_CHECKING:
    from extvec.training.distributed.mpi import MpiCommunicator

# After a signal, how long a job may take to finish before it is cut short.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Report:
    """What this run did, over all ranks, leaving out the work before a checkpoint."""

    tokens: float
    stats: Stats
    loss: float
    seconds: float  # without those of checkpoints
    checkpoint_seconds: float
    bytes_sent: int

    def __str__(self) -> str:
        return (
            f"trained {self.stats.pairs:,} pairs in {self.seconds:.1f} s "
            f"({self.tokens / self.seconds:,.0f} tokens/s), final loss {self.loss:.3f}"
            + (
                f", {self.checkpoint_seconds:.1f} s more for checkpoints"
                if self.checkpoint_seconds >= 0.05
                else ""
            )
            + (f", {self.bytes_sent / 1e6:,.0f} MB sent" if self.bytes_sent else "")
        )


def fit(
    settings: Settings,
    dataset: Dataset,
    layers: Layers,
    run: RunOptions,
    checkpoint: Path | None,
    comm: Communicator,
) -> Report:
    progress, checkpoints = _start(settings, dataset, layers, run, checkpoint, comm)
    schedule = Schedule(settings, dataset.tokens, progress.jobs_per_epoch, comm.rank, comm.size)
    pool = WorkerPool(dataset, layers, schedule, run.threads, progress.position)

    started = time.monotonic()
    try:
        with Monitor(schedule, progress.position, dataset.corpus_tokens, run.quiet) as monitor:
            if comm.size > 1:
                from extvec.training.distributed.rounds import Rounds

                rounds = Rounds(
                    cast("MpiCommunicator", comm), pool, schedule, layers, dataset.vocabulary
                )
                rounds.run(monitor, checkpoints, run.quiet)
            else:
                _run_epochs(pool, schedule, monitor, checkpoints, run.quiet)
        seconds = time.monotonic() - started
        stats = sum(comm.allgather(monitor.total), Stats())
        if not stats.pairs and not progress.position:
            raise ExtvecError("there was no pair to train on; lower --min-count, or use --sample 0")
    except ExtvecError:
        if checkpoints:
            checkpoints.discard()  # resuming would fail in the same way
        raise
    if not comm.rank:
        layers.warn_if_at_limit()
    waited = checkpoints.seconds if checkpoints else 0.0
    tokens = (schedule.jobs - progress.position) * dataset.corpus_tokens / schedule.jobs_per_epoch
    sent = sum(comm.allgather(comm.bytes_sent))
    return Report(tokens, stats, monitor.loss, seconds - waited, waited, sent)


def _start(
    settings: Settings,
    dataset: Dataset,
    layers: Layers,
    run: RunOptions,
    path: Path | None,
    comm: Communicator,
) -> tuple[Progress, Checkpoints | None]:
    """Fill the layers. Only rank 0 has a path, so the ranks need no shared disk."""
    largest_share = max(comm.allgather(dataset.tokens))
    progress = Progress(0, jobs_per_epoch(settings, largest_share))
    checkpoints = None
    if any(comm.allgather(path is not None)) and (run.resume or run.checkpoint_every):
        identity = Identity(settings, dataset.corpus_tokens, comm.allgather(dataset.checksum()))
    if path and run.resume and path.exists():
        progress = read_checkpoint(path, identity, layers, largest_share)
        epochs = progress.position / progress.jobs_per_epoch
        note(f"resuming after {epochs:.2f} of {settings.epochs} epochs", run.quiet)
    elif path and run.resume:
        warn(f"no checkpoint at {path} yet; starting afresh")
    elif path and path.exists():
        warn(f"{path} will be replaced; stop now and add --resume to go on from it instead")
    if path and run.checkpoint_every:
        checkpoints = Checkpoints(path, identity, layers, run.checkpoint_every)

    progress = comm.allgather(progress)[0]
    if progress.position:
        for matrix in layers.both:
            comm.broadcast(matrix)
    else:
        layers.randomise(settings.seed, run.threads)
    return progress, checkpoints


def _run_epochs(
    pool: WorkerPool,
    schedule: Schedule,
    monitor: Monitor,
    checkpoints: Checkpoints | None,
    quiet: bool,
) -> None:
    per_epoch = schedule.jobs_per_epoch

    def tick() -> None:
        monitor.update(pool.position, pool.take_stats())
        if signals.received or (checkpoints and checkpoints.is_due()):
            pool.pause()
        if signals.received and time.monotonic() > signals.received_at + _GRACE_SECONDS:
            pool.abort()

    with HeldSignals() as signals:
        while pool.position < schedule.jobs and not signals.received:
            pool.run((pool.position // per_epoch + 1) * per_epoch, tick)
            more_to_do = pool.position < schedule.jobs and not signals.received
            if checkpoints and more_to_do and checkpoints.is_due(pool.position % per_epoch == 0):
                checkpoints.save(Progress(pool.position, per_epoch))
        if checkpoints and signals.received:
            checkpoints.save(Progress(pool.position, per_epoch))
        if checkpoints:
            checkpoints.close(bool(signals.received), quiet)
