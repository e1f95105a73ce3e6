"""Speed and quality on the standard run, beside gensim and fastText. Draws docs/speed.svg."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from unittest.mock import patch

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.peers import fasttext_speed, gensim_speed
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

HERE = Path(__file__).parent


def train(model: str, keep: bool = False, **changes: object) -> tuple[Model, TrainingReport]:
    settings = Settings.from_keywords({"model": model, **SETTINGS, **changes})
    run = RunOptions(threads=THREADS, quiet=True, output=WORK / model if keep else None)
    return run_training(uncompressed_corpus(), settings, run)


def peak_gflops() -> float:
    program = WORK / "peak"
    flags = ["-O2", "-march=native", "-ffp-contract=fast"]
    subprocess.run(["cc", *flags, HERE / "peak.c", "-o", program], check=True)
    return float(subprocess.check_output(program))


def draw(ratios: dict[str, float]) -> None:
    figure = Figure(figsize=(7, 2.6), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f6fb2" if name.startswith("extvec") else "#999999" for name in ratios]
    bars = axes.barh(list(ratios), list(ratios.values()), color=colours)
    axes.bar_label(bars, fmt="{:.1f}×", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"tokens per second, relative to gensim ({THREADS} threads, {kernels()[0]})")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "extvec"}):
        figure.savefig(HERE.parent / "docs" / "speed.svg", metadata={"Date": None})


def main() -> None:
    uncompressed_corpus()
    peak = peak_gflops()
    print(f"{processor()}, {kernels()[0]}, peak {peak:.0f} GFLOP/s a core")
    # A shared machine drifts, so win5 runs before gensim, after it and last, and the median counts.
    earliest = train("win5")[1]
    gensim = gensim_speed()
    speeds = {"gensim skip-gram": gensim}
    if shutil.which("fasttext"):
        speeds["fastText skip-gram"] = fasttext_speed()
    print_header("Trainer", "Tokens/s", "× gensim", "Seconds an epoch", "Share of peak")

    def report(name: str, run: TrainingReport, **changes: int) -> float:
        settings, speed = SETTINGS | changes, run.tokens / run.seconds
        share = 2e-9 * settings["dim"] * run.stats.products / run.seconds / (THREADS * peak)
        ratio = "" if "dim" in changes else f"{speed / gensim:.1f}"
        epoch = run.seconds / settings["epochs"]
        print_row(name, f"{speed:,.0f}", ratio, f"{epoch:.1f}", f"{share:.0%}")
        return speed

    for name, speed in speeds.items():
        print_row(name, f"{speed:,.0f}", f"{speed / gensim:.1f}", "", "")
    quality, commands = {}, {}
    for model in MODELS:
        started = time.perf_counter()
        trained, run = train(model, keep=True)
        commands[model] = time.perf_counter() - started, run
        speeds[f"extvec {model}"] = report(f"extvec {model}", run)
        quality[model] = scores(trained.words)
    speeds["extvec win5"] = statistics.median(
        [
            report("win5, before gensim", earliest),
            speeds["extvec win5"],
            report("win5, last", train("win5")[1]),
        ]
    )
    for kernel in kernels()[1:]:
        with patch.dict(os.environ, EXTVEC_KERNEL=kernel):
            report(f"win5, {kernel} kernel", train("win5", epochs=1)[1], epochs=1)
    report("win5, 100 dimensions, 5 negatives", train("win5", dim=100, negative=5)[1], dim=100)
    draw({name: speed / gensim for name, speed in speeds.items()})

    print_header("Model", *quality["win5"])
    for model, found in quality.items():
        print_row(model, *found.values())
    print_header("Whole run", "Seconds", "Training", "Checkpoints", "Not training")
    for model, (seconds, run) in commands.items():
        parts = (f"{part:.1f}" for part in (seconds, run.seconds, run.checkpoint_seconds))
        print_row(model, *parts, f"{1 - run.seconds / seconds:.0%}")


if __name__ == "__main__":
    main()
