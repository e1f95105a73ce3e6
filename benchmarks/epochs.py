"""Each model against win5, and two threads against one. Single epochs take turns, since a shared
machine drifts over minutes."""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.standard import MODELS, SETTINGS, print_header, print_row, uncompressed_corpus
from extvec.team import ALONE
from extvec.training.fit import Running, fit
from extvec.training.layers import Layers
from extvec.training.prepare import Reading, prepare
from extvec.training.settings import Choices

TIMES = ("win5, s", "lg, s", "ext, s", "win5, 1 thread, s", "Two such at once, s")
RATIOS = ("lg / win5", "ext / win5", "2 threads against 1", "Two runs against one")


def main(rounds: int = 9) -> None:
    prepared = {
        model: prepare(
            uncompressed_corpus(),
            Choices(model=model, **SETTINGS | {"epochs": 1}),
            Reading(),
            threads=2,
            quiet=True,
        )
        for model in MODELS
    }

    def epoch(model: str, threads: int = 1) -> float:
        settings, dataset = prepared[model]
        vocabulary = dataset.vocabulary
        layers = Layers(vocabulary.embedding_rows, vocabulary.prediction_rows, settings.dim)
        return fit(settings, dataset, layers, Running(threads, quiet=True), None, ALONE).seconds

    print_header("Round", *TIMES, *RATIOS)
    rows = []
    for number in range(1, rounds + 1):
        lg, ext, win5, alone = epoch("lg", 2), epoch("ext", 2), epoch("win5", 2), epoch("win5")
        # Runs that share no row show how much of a second core the machine really gives.
        with ThreadPoolExecutor(2) as pool:
            apart = statistics.harmonic_mean(pool.map(epoch, ["win5"] * 2))
        ratios = lg / win5, ext / win5, alone / win5, 2 * alone / apart
        rows.append((win5, lg, ext, alone, apart, *ratios))
        print_row(number, *(f"{value:.2f}" for value in rows[-1]))
    columns = zip(*rows, strict=True)
    print_row("median", *(f"{statistics.median(column):.2f}" for column in columns))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
