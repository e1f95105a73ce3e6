"""The standard run's speed and quality for each model, and an epoch's time on each kernel."""

import os
import time
from unittest.mock import patch

from benchmarks.standard import (
    MODELS,
    SETTINGS,
    THREADS,
    WORK,
    print_header,
    print_row,
    processor,
    scores,
    uncompressed_corpus,
)
from extvec import Model
from extvec._native.sgns import kernels
from extvec.training.fit import TrainingReport
from extvec.training.options import RunOptions, Settings
from extvec.training.run import run_training


def train(model: str, keep: bool = False, **changes: object) -> tuple[Model, TrainingReport]:
    settings = Settings.from_keywords({"model": model, **SETTINGS, **changes})
    run = RunOptions(threads=THREADS, quiet=True, output=WORK / model if keep else None)
    return run_training(uncompressed_corpus(), settings, run)


def main() -> None:
    uncompressed_corpus()
    print(f"{processor()}, {kernels()[0]}")
    for model in MODELS:
        started = time.perf_counter()
        trained, run = train(model, keep=True)
        times = run.seconds / SETTINGS["epochs"], time.perf_counter() - started
        found = scores(trained.words)
        if model == MODELS[0]:
            print_header("Model", "Seconds an epoch", "Whole run, s", *found)
        print_row(model, *(f"{seconds:.1f}" for seconds in times), *found.values())

    print_header("Kernel", "Seconds for an epoch of win5")
    for kernel in kernels():
        with patch.dict(os.environ, EXTVEC_KERNEL=kernel):
            print_row(kernel, f"{train('win5', epochs=1)[1].seconds:.1f}")


if __name__ == "__main__":
    main()
