"""Fits the two layers to a dataset, one seed at a time, afresh or from a checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from extvec.errors import warn
from extvec.progress import note
from extvec.training.checkpoint import Identity, ResumePoint, read_checkpoint
from extvec.training.checkpointing import Checkpoints
from extvec.training.dataset import Dataset
from extvec.training.epochs import Epochs
from extvec.training.layers import Layers
from extvec.training.monitor import Monitor, TrainingError
from extvec.training.options import RunOptions, Settings
from extvec.training.ranks import Ranks
from extvec.training.schedule import Schedule, jobs_per_epoch
from extvec.training.start import Start
from extvec.training.workers import Stats, WorkerPool
from extvec.vectors.arrays import Matrix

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
    losses: list[float | None]  # of each epoch
    is_finished: bool  # all the epochs have run
    is_stopped: bool  # by the callback
    replicas: int = 1
    stability: Matrix | None = None


class Fitter:
    """Only rank 0 has a `checkpoint` path, so the ranks need no shared disk."""

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        start: Start,
        run: RunOptions,
        checkpoint: Path | None,
        ranks: Ranks,
    ) -> None:
        self.settings, self.vocabulary, self.report = settings, dataset.vocabulary, TrainingReport()
        self._dataset, self._start, self._run = dataset, start, run
        self._checkpoint, self._ranks, self._comm = checkpoint, ranks, ranks.comm
        checksums = self._comm.allgather(dataset.checksum() ^ start.checksum)
        self._identity = Identity(settings, dataset.corpus_tokens, checksums)
        largest_share = max(self._comm.allgather(dataset.tokens))
        self._point = ResumePoint(0, jobs_per_epoch(settings, largest_share))
        self._layers: Layers | None = None
        self._others: Sequence[NDArray[Any]] = ()

    def resume(self, others: Sequence[NDArray[Any]] = ()) -> int:
        """Read any checkpoint, and give how many seeds are done. It holds `others` too."""
        layers = self._layers = Layers(*self.vocabulary.rows, self.settings.dim)
        self._others, path = others, self._checkpoint
        if path and self._run.resume and path.exists():
            self._point = read_checkpoint(path, self._identity, layers, others)
            done, epochs = self._point.epochs_done(self.settings), self.settings.epochs
            note(
                f"resuming after {done:.2f} of {self.settings.replicas * epochs} epochs",
                self._run.quiet,
            )
        elif path and self._run.resume:
            warn(f"no checkpoint at {path} yet; starting afresh")
        self._point = self._comm.allgather(self._point)[0]
        if self._point.position or self._point.replica:
            for array in (*layers.both, *others):
                self._comm.broadcast(array)
        return self._point.replica

    def fit(self, seed: int) -> Fitted:
        """Initialise the layers, unless they were resumed, and run the epochs."""
        point, run, comm = self._point, self._run, self._comm
        layers = self._layers or Layers(*self.vocabulary.rows, self.settings.dim)
        self._point, self._layers = ResumePoint(0, point.jobs_per_epoch, point.replica + 1), None
        if not point.position:
            self._start.initialise(layers, seed, run.threads)
        checkpoints = self._checkpoints(layers, point)
        settings, dataset = replace(self.settings, seed=seed), self._dataset
        schedule = Schedule(settings, dataset.tokens, point.jobs_per_epoch, comm.rank, comm.size)
        pool = WorkerPool(dataset, layers, schedule, run.threads, point.position, point.losses)
        between, started = partial(self._start.between_epochs, layers), time.monotonic()
        try:
            with Monitor(
                pool, schedule, point.replica, dataset.corpus_tokens, run, comm
            ) as monitor:
                epochs = Epochs(pool, schedule, monitor, checkpoints, between, run.quiet)
                self._ranks.run_epochs(epochs, layers, self.vocabulary)
            monitor.check_final_loss()
            self.report.stats = sum(comm.allgather(pool.total), self.report.stats)
            if not self.report.stats.pairs and not point.position:
                raise TrainingError(
                    "there was no pair to train on; lower --min-count, or use --sample 0"
                )
        except TrainingError:
            if checkpoints:
                checkpoints.discard()
            raise
        finally:
            if checkpoints:  # a write must not outlast the run's lock
                checkpoints.close(False, run.quiet)
        report, waited = self.report, checkpoints.seconds if checkpoints else 0.0
        report.seconds += time.monotonic() - started - waited
        report.checkpoint_seconds += waited
        report.tokens += (
            (pool.position - point.position) * dataset.corpus_tokens / point.jobs_per_epoch
        )
        report.loss, report.bytes_sent = pool.recent_loss, sum(comm.allgather(comm.bytes_sent))
        if not comm.rank:
            layers.warn_if_at_limit(run.threads)
        floats = layers.into_floats(run.threads)
        return Fitted(floats, monitor.losses(), monitor.finished, monitor.stopped)

    def _checkpoints(self, layers: Layers, point: ResumePoint) -> Checkpoints | None:
        if not self._checkpoint or not (interval := self._run.checkpoint_every):
            return None
        overlap = self._run.threads > 1 and self._comm.size == 1
        arrays = [*layers.both, *self._others]
        checkpoints = Checkpoints(self._checkpoint, self._identity, arrays, interval, overlap)
        if point.replica and self.report.seconds > _SECONDS_WORTH_SAVING:
            checkpoints.save(point)
        return checkpoints
