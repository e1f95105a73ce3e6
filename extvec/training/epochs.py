"""The loop over one seed's epochs, with its checkpoints and signals."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from extvec.progress import note
from extvec.system.signals import HeldSignals
from extvec.training.checkpointing import Checkpoints
from extvec.training.monitor import Monitor
from extvec.training.schedule import Schedule
from extvec.training.workers import WorkerPool

# After a signal, how long the jobs under way may take to finish before they are cut short.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Epochs:
    pool: WorkerPool
    schedule: Schedule
    monitor: Monitor
    checkpoints: Checkpoints | None
    between: Callable[[float], None]  # see Start.between_epochs
    quiet: bool

    def begin_epoch(self) -> bool:
        """Does nothing, and gives False, unless an epoch has just ended and another is to come."""
        position = self.pool.position
        if is_between := position > 0 and position % self.schedule.jobs_per_epoch == 0:
            self.between(1 - position / self.schedule.jobs)
        return is_between

    def run(self) -> None:
        pool, monitor, checkpoints = self.pool, self.monitor, self.checkpoints
        per_epoch, grace = self.schedule.jobs_per_epoch, _GRACE_SECONDS if checkpoints else 0

        def tick() -> None:
            monitor.update()
            if signals.received or (checkpoints and checkpoints.is_due()):
                pool.pause()
            if signals.received and time.monotonic() > signals.received_at + grace:
                pool.abort()

        def more_to_do() -> bool:
            return not (monitor.finished or signals.received or monitor.stopped)

        with HeldSignals() as signals:
            while more_to_do():
                self.begin_epoch()
                end = (pool.position // per_epoch + 1) * per_epoch
                pool.run(end, tick)
                if pool.position == end and not signals.received:
                    monitor.end_epoch()
                if checkpoints and more_to_do() and checkpoints.is_due(pool.position == end):
                    checkpoints.save(monitor.resume_point())
            # Half a job cannot be resumed, so the earlier checkpoint has to serve.
            if checkpoints and signals.received and pool.aborted:
                note(
                    "stopped within a long job; --resume goes on from the last checkpoint",
                    self.quiet,
                )
            elif checkpoints and signals.received:
                checkpoints.save(monitor.resume_point())
            if checkpoints:
                checkpoints.close(bool(signals.received) and not pool.aborted, self.quiet)
