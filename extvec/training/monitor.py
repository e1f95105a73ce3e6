"""Watches a run: the progress bar, and the loss for signs of divergence."""

import math
from collections import deque
from types import TracebackType

from extvec.errors import ExtvecError
from extvec.progress import progress_bar
from extvec.training.options import Settings
from extvec.training.schedule import Schedule
from extvec.training.workers import Stats

_RECENT_UPDATES = 20
# Untrained vectors lose log 2 on each context and negative. A sound run stays below that.
_DIVERGED_RATIO = 3.0


def _divergence_error(settings: Settings) -> ExtvecError:
    return ExtvecError(
        f"training diverged at --alpha {settings.alpha:g}; try --alpha {settings.alpha / 4:.2g}"
    )


class Monitor:
    def __init__(self, schedule: Schedule, position: int, tokens: int, quiet: bool) -> None:
        """`tokens` are those of an epoch."""
        self.total = Stats()
        self._schedule = schedule
        self._tokens = tokens
        self._recent: deque[Stats] = deque(maxlen=_RECENT_UPDATES)
        self._bar = progress_bar(
            "training",
            quiet,
            total=self._tokens_at(schedule.jobs),
            initial=self._tokens_at(position),
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}, {rate_noinv_fmt}{postfix}",
        )

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._bar.close()

    @property
    def loss(self) -> float:
        """For each pair with its negatives, of late."""
        return sum(self._recent, Stats()).mean_loss

    def update(self, position: int, stats: Stats) -> None:
        schedule, settings = self._schedule, self._schedule.settings
        self.total += stats
        if stats.loss_pairs:
            self._recent.append(stats)
        loss = self.loss
        if not loss <= _DIVERGED_RATIO * (settings.negative + 1) * math.log(2):
            raise _divergence_error(settings)
        epoch = min(position // schedule.jobs_per_epoch + 1, settings.epochs)
        rate = schedule.job(position).rate
        status = f"epoch {epoch}/{settings.epochs}, loss {loss:.3f}, rate {rate:.4f}"
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(self._tokens_at(position) - self._bar.n)

    def _tokens_at(self, position: int) -> int:
        return position * self._tokens // self._schedule.jobs_per_epoch
