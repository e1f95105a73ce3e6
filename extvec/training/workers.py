"""The training threads. They run jobs in C without the GIL; all else is plain Python."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec._native.sgns import Trainer, Worker
from extvec.training.dataset import Dataset
from extvec.training.layers import Layers
from extvec.training.sampling import chosen_kernel, keep_chances, noise_table, sharing
from extvec.training.schedule import Schedule

_TICK_SECONDS = 0.1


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
        self, dataset: Dataset, layers: Layers, schedule: Schedule, threads: int, position: int = 0
    ) -> None:
        settings, vocabulary = schedule.settings, dataset.vocabulary
        predicted_counts = vocabulary.counts[vocabulary.first_predicted :]
        threads = min(threads, schedule.jobs_per_epoch)
        self.position = position  # the next job to start
        self.keep = keep_chances(vocabulary.counts, dataset.occurrences, settings.sample)
        self._generator = dataset.generator(self.keep, settings.window)
        self._trainer = Trainer(
            chosen_kernel(),
            *layers.both,
            vocabulary.first_predicted,
            noise_table(predicted_counts),
            settings.negative,
            sharing(settings, schedule.first_rate, predicted_counts, threads),
        )
        self._schedule = schedule
        self.workers = [Worker(self._trainer, schedule.ranks > 1) for _ in range(threads)]
        self._lock = threading.Lock()
        self._end = position
        self._stats = Stats()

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
        self._trainer.stop()

    def take_stats(self) -> Stats:
        """The work finished since the last call."""
        with self._lock:
            stats, self._stats = self._stats, Stats()
        return stats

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
                self._stats += stats
