"""Fits the two layers to a dataset, afresh or from a checkpoint."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import NDArray

from extvec.communicator import Communicator
from extvec.errors import warn
from extvec.progress import note
from extvec.training.checkpoint import Checkpoints, Identity, ResumePoint, read_checkpoint
from extvec.training.continued import InitialVectors
from extvec.training.dataset import Dataset
from extvec.training.layers import Layers
from extvec.training.monitor import Monitor, TrainingError
from extvec.training.options import RunOptions, Settings
from extvec.training.replicas import ReplicaMean, replica_seed
from extvec.training.schedule import Schedule, jobs_per_epoch
from extvec.training.signals import HeldSignals
from extvec.training.workers import Stats, WorkerPool
from extvec.vectors.arrays import Matrix

if TYPE_CHECKING:
    from extvec.training.distributed.mpi import MpiCommunicator

# After a signal, how long the jobs under way may take to finish before they are cut short.
_GRACE_SECONDS = 2.0
_SECONDS_WORTH_SAVING = 5.0


@dataclass
class TrainingReport:
    """What this run did, over all ranks, leaving out the work before a checkpoint."""

    tokens: float = 0
    stats: Stats = field(default_factory=Stats)
    loss: float = 0
    seconds: float = 0  # without those of checkpoints
    checkpoint_seconds: float = 0
    bytes_sent: int = 0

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


@dataclass(frozen=True)
class Fitted:
    layers: list[Matrix]
    stability: Matrix | None
    replicas: int  # fewer than asked for, if the callback stopped the run
    losses: list[float | None]  # of each epoch
    report: TrainingReport


def fit(
    settings: Settings,
    dataset: Dataset,
    initial: InitialVectors | None,
    run: RunOptions,
    checkpoint: Path | None,
    comm: Communicator,
) -> Fitted:
    """Only rank 0 has a `checkpoint` path, so the ranks need no shared disk."""
    vocabulary, report, identity = dataset.vocabulary, TrainingReport(), None
    mean = ReplicaMean(vocabulary, settings) if settings.replicas > 1 else None
    layers = Layers(*vocabulary.rows, settings.dim)

    def state() -> list[NDArray[Any]]:
        return [*layers.both, *([mean.state] if mean else [])]

    largest_share = max(comm.allgather(dataset.tokens))
    progress = ResumePoint(0, jobs_per_epoch(settings, largest_share))
    if any(comm.allgather(checkpoint is not None)) and (run.resume or run.checkpoint_every):
        checksum = dataset.checksum() ^ (initial.checksum if initial else 0)
        identity = Identity(settings, dataset.corpus_tokens, comm.allgather(checksum))
    if checkpoint and identity and run.resume and checkpoint.exists():
        progress = read_checkpoint(checkpoint, identity, layers, largest_share, state()[2:])
        epochs = progress.replica * settings.epochs + progress.position / progress.jobs_per_epoch
        note(
            f"resuming after {epochs:.2f} of {settings.replicas * settings.epochs} epochs",
            run.quiet,
        )
    elif checkpoint and run.resume:
        warn(f"no checkpoint at {checkpoint} yet; starting afresh")
    elif checkpoint and checkpoint.exists():
        warn(f"{checkpoint} will be replaced; stop now and add --resume to go on from it instead")
    progress = comm.allgather(progress)[0]
    if progress.position or progress.replica:
        for array in state():
            comm.broadcast(array)

    while True:
        seeded = replace(settings, seed=replica_seed(settings.seed, progress.replica))
        if not progress.position:
            layers.randomise(seeded.seed, run.threads)
            if initial:
                initial.fill(layers, vocabulary)
        checkpoints = None
        if checkpoint and identity and run.checkpoint_every:
            overlap = run.threads > 1 and comm.size == 1
            checkpoints = Checkpoints(checkpoint, identity, state(), run.checkpoint_every, overlap)
            if progress.replica and report.seconds > _SECONDS_WORTH_SAVING:
                checkpoints.save(progress)
        monitor = _train(seeded, dataset, layers, progress, run, checkpoints, comm, report)
        if not mean:
            return Fitted(layers.into_floats(run.threads), None, 1, monitor.losses(), report)
        done = progress.replica
        if monitor.finished or not done:  # half a replica would spoil whole ones
            mean.add(done, layers.into_floats(run.threads))
            done += 1
        if monitor.stopped or done == settings.replicas:
            return Fitted(*mean.finish(done), done, monitor.losses(), report)
        progress = ResumePoint(0, progress.jobs_per_epoch, done)
        layers = Layers(*vocabulary.rows, settings.dim)


def _train(
    settings: Settings,
    dataset: Dataset,
    layers: Layers,
    start: ResumePoint,
    run: RunOptions,
    checkpoints: Checkpoints | None,
    comm: Communicator,
    report: TrainingReport,
) -> Monitor:
    """Run the epochs of one seed, and add the work to the report."""
    schedule = Schedule(settings, dataset.tokens, start.jobs_per_epoch, comm.rank, comm.size)
    pool = WorkerPool(dataset, layers, schedule, run.threads, start.position, start.losses)
    started = time.monotonic()
    try:
        with Monitor(pool, schedule, start.replica, dataset.corpus_tokens, run, comm) as monitor:
            if comm.size > 1:
                from extvec.training.distributed.rounds import Rounds

                mpi = cast("MpiCommunicator", comm)
                rounds = Rounds(mpi, pool, schedule, layers, dataset.vocabulary)
                rounds.run(monitor, checkpoints, run.quiet)
            else:
                _run_epochs(pool, schedule, monitor, checkpoints, run.quiet)
        monitor.check_final_loss()
        report.stats = sum(comm.allgather(pool.total), report.stats)
        if not report.stats.pairs and not start.position:
            raise TrainingError(
                "there was no pair to train on; lower --min-count, or use --sample 0"
            )
    except TrainingError:
        if checkpoints:
            checkpoints.discard()
        raise
    waited = checkpoints.seconds if checkpoints else 0.0
    report.seconds += time.monotonic() - started - waited
    report.checkpoint_seconds += waited
    report.tokens += (pool.position - start.position) * dataset.corpus_tokens / start.jobs_per_epoch
    report.loss, report.bytes_sent = pool.recent_loss, sum(comm.allgather(comm.bytes_sent))
    if not comm.rank:
        layers.warn_if_at_limit(run.threads)
    return monitor


def _run_epochs(
    pool: WorkerPool,
    schedule: Schedule,
    monitor: Monitor,
    checkpoints: Checkpoints | None,
    quiet: bool,
) -> None:
    per_epoch = schedule.jobs_per_epoch
    grace = _GRACE_SECONDS if checkpoints else 0

    def tick() -> None:
        monitor.update()
        if signals.received or (checkpoints and checkpoints.is_due()):
            pool.pause()
        if signals.received and time.monotonic() > signals.received_at + grace:
            pool.abort()

    def more_to_do() -> bool:
        return pool.position < schedule.jobs and not signals.received and not monitor.stopped

    with HeldSignals() as signals:
        while more_to_do():
            end = (pool.position // per_epoch + 1) * per_epoch
            pool.run(end, tick)
            if pool.position == end and not signals.received:
                monitor.end_epoch()
            if checkpoints and more_to_do() and checkpoints.is_due(pool.position == end):
                checkpoints.save(monitor.resume_point())
        # Half a job cannot be resumed, so the earlier checkpoint has to serve.
        if checkpoints and signals.received and pool.aborted:
            note("stopped within a long job; --resume goes on from the last checkpoint", quiet)
        elif checkpoints and signals.received:
            checkpoints.save(monitor.resume_point())
        if checkpoints:
            checkpoints.close(bool(signals.received) and not pool.aborted, quiet)
