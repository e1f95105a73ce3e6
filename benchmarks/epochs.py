"""Each model against win5, and two threads against one. A shared machine drifts within seconds, so
whole standard runs take turns, a quarter of an epoch at a time."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.standard import MODELS, SETTINGS, print_header, print_row, uncompressed_corpus
from extvec.training.layers import Layers
from extvec.training.options import RunOptions, Settings
from extvec.training.prepare import prepare
from extvec.training.schedule import Schedule, jobs_per_epoch
from extvec.training.workers import WorkerPool

TURNS = 4 * SETTINGS["epochs"]
TIMES = ("lg", "ext", "win5", "win5, 1 thread", "Two such at once")
RATIOS = ("lg / win5", "ext / win5", "2 threads against 1", "Two runs against one")


class Run:
    def __init__(self, settings, dataset, threads):
        layers = Layers(*dataset.vocabulary.rows, settings.dim)
        layers.randomise(settings.seed, threads)
        self.schedule = Schedule(settings, dataset.tokens, jobs_per_epoch(settings, dataset.tokens))
        self.pool = WorkerPool(dataset, layers, self.schedule, threads)
        self.seconds_an_epoch = 0.0

    def take_turn(self, turn):
        started = time.perf_counter()
        self.pool.run(self.schedule.jobs * turn // TURNS, lambda: None)
        self.seconds_an_epoch += (time.perf_counter() - started) / SETTINGS["epochs"]


def measure(prepared):
    runs = [Run(*prepared[model], 2) for model in ("lg", "ext", "win5")]
    runs.append(Run(*prepared["win5"], 1))
    # Runs that share no row show how much of a second core the machine really gives.
    pair = [Run(*prepared["win5"], 1) for _ in range(2)]
    for turn in range(1, TURNS + 1):
        for run in runs:
            run.take_turn(turn)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(Run.take_turn, pair, [turn] * 2))
    lg, ext, win5, alone = (run.seconds_an_epoch for run in runs)
    apart = statistics.harmonic_mean(run.seconds_an_epoch for run in pair)
    return lg, ext, win5, alone, apart, lg / win5, ext / win5, alone / win5, 2 * alone / apart


def main(repeats=3):
    run = RunOptions(threads=2, quiet=True)
    prepared = {
        model: prepare(
            uncompressed_corpus(), Settings.from_keywords({"model": model, **SETTINGS}), run
        )
        for model in MODELS
    }
    print_header("Seconds an epoch", *TIMES, *RATIOS)
    for number in range(1, repeats + 1):
        print_row(number, *(f"{value:.2f}" for value in measure(prepared)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
