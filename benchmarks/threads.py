"""Two threads against one. Short runs alternate, as a shared machine drifts over minutes."""

import statistics
import time

from benchmarks.standard import SETTINGS, print_header, print_row, uncompressed_corpus
from extvec.team import ALONE
from extvec.training.fit import Running, fit
from extvec.training.layers import Layers
from extvec.training.prepare import Reading, prepare
from extvec.training.settings import Choices

ROUNDS = 7


def main() -> None:
    choices = Choices(model="win5", **SETTINGS | {"epochs": 1})
    settings, dataset = prepare(uncompressed_corpus(), choices, Reading(), 2, quiet=True)
    rows = dataset.vocabulary.embedding_rows

    def epoch(threads: int) -> tuple[float, float]:
        layers, started = Layers.zeros(rows, rows, settings.dim), time.process_time()
        report = fit(settings, dataset, layers, Running(threads, quiet=True), None, ALONE)
        return report.seconds, time.process_time() - started

    print_header("Round", "1 thread, s", "2 threads, s", "Their CPU time, s", "Ratio")
    ratios = []
    for number in range(1, ROUNDS + 1):
        (one, _), (two, cpu) = epoch(1), epoch(2)
        ratios.append(one / two)
        print_row(number, *(f"{value:.2f}" for value in (one, two, cpu, one / two)))
    print_row("median", "", "", "", f"{statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
