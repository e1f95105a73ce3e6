"""A distributed run: rounds of training, each followed by a merge of the rows that are due."""

import math
import signal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from extvec.system.signals import HeldSignals
from extvec.training.dataset import Vocabulary
from extvec.training.distributed.merge import LayerMerger, typical_rows
from extvec.training.distributed.mpi import MpiCommunicator
from extvec.training.epochs import Epochs
from extvec.training.layers import Layers

_JOBS_PER_THREAD = 2  # in a round
_FEWEST_JOBS = 8  # in a round, or merging would be a large share of it
_FEWEST_ROUNDS = 32  # an epoch
# A word is merged every sqrt(this / n) rounds, where a rank trains it n times a round. The square
# root gives the least staleness for the traffic.
_EVERY_ROUND_AT = 500
# Dependency contexts are most of the rows, and matter less.
_CONTEXT_PATIENCE = 4


def merge_periods(per_round: NDArray[np.float64], words: int, rounds: int) -> NDArray[np.int32]:
    """For each symbol, the rounds between its merges: a power of two. The rarest word is merged
    twice an epoch, and the rarest context once."""
    wanted = np.sqrt(_EVERY_ROUND_AT / per_round)
    wanted[:words] = np.minimum(wanted[:words], rounds / 2)
    wanted[words:] *= _CONTEXT_PATIENCE
    return np.asarray(2 ** np.round(np.log2(np.clip(wanted, 1, rounds))), np.int32)


def rounds_per_epoch(jobs_per_epoch: int, threads: int) -> int:
    """A power of two, so that every period divides it."""
    wanted = max(jobs_per_epoch / max(_JOBS_PER_THREAD * threads, _FEWEST_JOBS), _FEWEST_ROUNDS)
    return 1 << math.floor(math.log2(min(wanted, jobs_per_epoch)))


class Rounds:
    def __init__(
        self,
        comm: MpiCommunicator,
        epochs: Epochs,
        layers: Layers,
        vocabulary: Vocabulary,
    ) -> None:
        pool, schedule = epochs.pool, epochs.schedule
        self._comm, self._epochs, self._pool, self._layers = comm, epochs, pool, layers
        threads = max(comm.allgather(len(pool.workers)))
        self._rounds = rounds_per_epoch(schedule.jobs_per_epoch, threads)
        counts = vocabulary.counts
        per_round = counts * pool.keep / (comm.size * self._rounds)
        periods = merge_periods(per_round, len(vocabulary.words), self._rounds)
        rows = slice(vocabulary.rows[0]), slice(vocabulary.first_predicted, None)
        self._periods = [periods[part] for part in rows]
        self._samples = [typical_rows(counts[part]) for part in rows]
        self._mergers = [LayerMerger(matrix, comm, threads) for matrix in layers.both]
        for _ in range(3):  # a resumed run starts with trained layers
            self._follow()

    def run(self) -> None:
        """Only rank 0 has checkpoints. All ranks decide together when to stop or save."""
        epochs, pool, comm = self._epochs, self._pool, self._comm
        monitor, checkpoints = epochs.monitor, epochs.checkpoints
        per_epoch = epochs.schedule.jobs_per_epoch
        number = -(-(pool.position + 1) * self._rounds // per_epoch)
        # The ranks have the cores; threads of the BLAS would only fight them.
        with HeldSignals() as signals, threadpool_limits(1, "blas"):
            while not (monitor.finished or comm.stopping or monitor.stopped):
                if epochs.begin_epoch():
                    for merger in self._mergers:
                        merger.restart()
                pool.run(number * per_epoch // self._rounds, monitor.update)
                unfinished = not monitor.finished
                due = checkpoints and unfinished and checkpoints.is_due(number % self._rounds == 0)
                received, wishes = zip(*comm.allgather((signals.received, due)), strict=True)
                comm.stopping = any(received)
                save = comm.stopping or any(wishes)
                self._merge(self._rounds if save else math.gcd(number, self._rounds))
                if checkpoints and save:
                    checkpoints.save(monitor.resume_point())
                if number % self._rounds == 0 and not comm.stopping:
                    monitor.end_epoch()
                number += 1
            if checkpoints:
                checkpoints.close(comm.stopping, epochs.quiet)
            # Also a barrier: the launcher ends every rank once one has left.
            signals.received = next(filter(None, comm.allgather(signals.received)), None)
            comm.stopping = signals.received in (signal.SIGINT, signal.SIGTERM)

    def _merge(self, longest_period: int) -> None:
        self._follow()
        for layer, merger in enumerate(self._mergers):
            merger.merge(self._pool.take_changed(layer, self._periods[layer] <= longest_period))

    def _follow(self) -> None:
        for layer, other in ((0, 1), (1, 0)):
            self._mergers[layer].follow(self._layers.both[other][self._samples[other]])
