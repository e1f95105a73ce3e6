"""The training threads. They run jobs in C without the GIL; all else is plain Python."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec._native.sgns import Trainer, Worker
from extvec.training.dataset import Dataset
from extvec.training.layers import Layers
from extvec.training.sampling import chosen_kernel, hot_rows, keep_chances, noise_table, sharing
from extvec.training.schedule import Schedule

_TICK_SECONDS = 0.1
_RECENT_JOBS = 64


@dataclass(frozen=True)
class Stats:
    """Work done, as csrc/sgns.h counts it."""

    pairs: int = 0
    products: int = 0
    loss: float = 0.0
    loss_pairs: float = 0.0

    def __add__(self, other: "Stats") -> "Stats":
        return Stats(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def mean_loss(self) -> float:
        return self.loss / self.loss_pairs if self.loss_pairs else 0.0


class WorkerPool:
    def __init__(
        self,
        dataset: Dataset,
        layers: Layers,
        schedule: Schedule,
        threads: int,
        position: int = 0,
        loss_sums: Sequence[tuple[float, float]] = (),
    ) -> None:
        settings, vocabulary = schedule.settings, dataset.vocabulary
        counts = vocabulary.counts + dataset.earlier_counts
        predicted_counts = counts[vocabulary.first_predicted :]
        threads = min(threads, schedule.jobs_per_epoch)
        self.position = position  # the next job to start
        self.aborted = False
        self.total = Stats()
        self.loss_sums = list(loss_sums)  # each epoch's loss and loss_pairs
        self.keep = keep_chances(counts, dataset.occurrences, settings.sample)
        self._generator = dataset.generator(self.keep, settings.window, settings.spec.streams)
        words, rate = len(vocabulary.words), schedule.first_rate
        occurrences = vocabulary.counts * self.keep * settings.epochs / schedule.ranks
        self._trainer = Trainer(
            chosen_kernel(),
            *layers.both,
            words,
            vocabulary.first_predicted,
            noise_table(predicted_counts),
            settings.negative,
            sharing(settings, rate, predicted_counts),
            cbow=settings.spec.cbow,
            **hot_rows(occurrences, words, rate, threads, schedule.jobs),
        )
        self._schedule = schedule
        self.workers = [Worker(self._trainer, schedule.ranks > 1) for _ in range(threads)]
        self._lock = threading.Lock()
        self._end = position
        self._recent: deque[Stats] = deque(maxlen=_RECENT_JOBS)

    def run(self, end: int, tick: Callable[[], None]) -> None:
        """Run the jobs before `end`, calling `tick` ten times a second. No job is left running."""
        self._end = end
        with ThreadPoolExecutor(len(self.workers)) as executor:
            try:
                running = {executor.submit(self._work, worker) for worker in self.workers}
                while running:
                    done, running = wait(running, _TICK_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    tick()
            except BaseException:
                self.abort()
                raise

    def pause(self) -> None:
        """Make `run` return once the jobs under way are done."""
        self._end = 0

    def abort(self) -> None:
        """Cut those jobs short too. The pool cannot run again."""
        self.pause()
        self.aborted = True
        self._trainer.stop()

    @property
    def recent_loss(self) -> float:
        """For each pair with its negatives, over the last jobs."""
        with self._lock:
            return sum(self._recent, Stats()).mean_loss

    def epoch_loss(self, epoch: int) -> float | None:
        """None if it had no pair, or came before a checkpoint that kept no losses."""
        loss, pairs = self.loss_sums[epoch]
        return loss / pairs if pairs else None

    def take_changed(self, layer: int, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of these rows have changed since they were last taken. Call it between runs."""
        changed, others = np.zeros_like(among), ~among
        for worker in self.workers:
            changed |= worker.changed[layer]
            np.logical_and(worker.changed[layer], others, out=worker.changed[layer])
        return changed & among

    def _work(self, worker: Worker) -> None:
        while True:
            with self._lock:
                number = self.position
                if number >= self._end:
                    return
                self.position += 1
            stats = Stats(*worker.train(self._generator, *self._schedule.job(number)))
            with self._lock:
                self._record(number // self._schedule.jobs_per_epoch, stats)

    def _record(self, epoch: int, stats: Stats) -> None:
        self.total += stats
        if stats.loss_pairs:
            self._recent.append(stats)
        self.loss_sums += [(0.0, 0.0)] * (epoch + 1 - len(self.loss_sums))
        loss, pairs = self.loss_sums[epoch]
        self.loss_sums[epoch] = loss + stats.loss, pairs + stats.loss_pairs
