"""The standard run's speed and quality by the number of threads, and how often they collide."""

import argparse
import os
import time

from benchmarks.standard import SETTINGS, print_header, print_row, scores, uncompressed_corpus
from extvec.training.inputs import Input
from extvec.training.options import RunOptions, Settings
from extvec.training.prepare import count, transform
from extvec.training.ranks import Ranks
from extvec.training.run import run_training
from extvec.training.sampling import hot_rows, keep_chances
from extvec.training.schedule import jobs_per_epoch

STEPS_IN_USE = 20  # from a row's prefetch to its last write


def collisions(settings, dataset, threads):
    """An estimate, from the counts, of the share of a thread's uses of rows in which another thread
    writes the same row: without copies of the hot rows, and with them."""
    vocabulary, words = dataset.vocabulary, len(dataset.vocabulary.words)
    counts = vocabulary.counts
    kept = counts * keep_chances(counts, dataset.occurrences, settings.sample)
    jobs = settings.epochs * jobs_per_epoch(settings, dataset.tokens)
    hot = hot_rows(kept * settings.epochs, words, settings.alpha, threads, jobs)
    uses = kept / kept.sum()
    shared_uses = uses.copy()
    if hot:  # only an exchange uses the shared row
        exchanges = min(settings.spec.pairs_per_target(settings.window) / hot["hot_pairs"], 1)
        shared_uses[: hot["hot_words"]] *= exchanges
        shared_uses[words : words + hot["hot_contexts"]] *= exchanges
    return [p @ (1 - (1 - p) ** (STEPS_IN_USE * (threads - 1))) for p in (uses, shared_uses)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", nargs="*", type=int, help="default: 1, 2, 4 ... up to the CPUs")
    parser.add_argument("--model", default="win5")
    parser.add_argument("--no-training", action="store_true", help="only estimate the collisions")
    args = parser.parse_args()
    counts = args.threads or [2**n for n in range((os.cpu_count() or 1).bit_length())]
    corpus, settings = (
        uncompressed_corpus(),
        Settings.from_keywords({"model": args.model, **SETTINGS}),
    )
    run = RunOptions(quiet=True)
    words, _ = transform(Input(corpus, settings, run, Ranks()), settings, run, Ranks.comm)
    dataset = count(words, settings, run)
    print_header("Threads", "Collisions without copies", "With them")
    for threads in counts:
        print_row(threads, *(f"{share:.1%}" for share in collisions(settings, dataset, threads)))
    if args.no_training:
        return

    print_header("Threads", "Seconds an epoch", "Speed-up", "Whole command", "Mean of four")
    epochs = []
    for threads in counts:
        started = time.perf_counter()
        model, report = run_training(corpus, settings, RunOptions(threads=threads, quiet=True))
        whole = time.perf_counter() - started
        epochs.append(report.seconds / SETTINGS["epochs"])
        times = (f"{value:.2f}" for value in (epochs[-1], epochs[0] / epochs[-1], whole))
        print_row(threads, *times, scores(model.words)["mean"])


if __name__ == "__main__":
    main()
