"""The epochs of one run, with its checkpoints."""

import time

from extvec.progress import note
from extvec.training.checkpoint import Checkpoints, Progress
from extvec.training.crew import Crew
from extvec.training.monitor import Monitor
from extvec.training.schedule import Schedule
from extvec.training.signals import HeldSignals

# After a signal, how long a job may take to finish before it is cut short.
_GRACE_SECONDS = 0.5


def run_epochs(
    crew: Crew, schedule: Schedule, monitor: Monitor, checkpoints: Checkpoints | None, quiet: bool
) -> None:
    per_epoch = schedule.jobs_per_epoch

    def tick() -> None:
        monitor.update(crew.position, crew.take_tally())
        if signals.received or (checkpoints and checkpoints.is_due()):
            crew.pause()
        if signals.received and time.monotonic() > signals.received_at + _GRACE_SECONDS:
            crew.abort()

    with HeldSignals() as signals:
        while crew.position < schedule.jobs and not signals.received:
            crew.run((crew.position // per_epoch + 1) * per_epoch, tick)
            more_to_do = crew.position < schedule.jobs and not signals.received
            if checkpoints and more_to_do and checkpoints.is_due(crew.position % per_epoch == 0):
                checkpoints.save(Progress(crew.position, per_epoch))
        if checkpoints and signals.received:
            checkpoints.save(Progress(crew.position, per_epoch))
        if checkpoints and checkpoints.wait() and signals.received:
            note(f"wrote {checkpoints.path}; the same command with --resume goes on", quiet)
