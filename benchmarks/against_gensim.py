"""Speed and quality beside gensim's, with the same settings and the same plain text."""

import argparse
import statistics
import time

from gensim.models import Word2Vec

import extvec
from benchmarks.standard import (
    GENSIM_DEFAULTS,
    SETTINGS,
    THREADS,
    plain_text_corpus,
    print_header,
    print_row,
    scores,
)
from extvec.training.options import RunOptions, Settings
from extvec.training.run import run_training

RUNS = {
    "standard": {"model": "win5", **SETTINGS},
    "skip-gram": {"model": "win5", **GENSIM_DEFAULTS},
    "cbow": {"model": "cbow", **GENSIM_DEFAULTS},
}


def ours(run: str, seed: int) -> tuple[float, extvec.Vectors]:
    settings = Settings.from_keywords(RUNS[run] | {"seed": seed})
    options = RunOptions(threads=THREADS, quiet=True)
    model, report = run_training(plain_text_corpus(), settings, options)
    return report.seconds / settings.epochs, model.words


def gensims(run: str, epochs: int) -> tuple[float, extvec.Vectors]:
    """In corpus_file mode, its fastest, without the time to build the vocabulary."""
    text, settings = str(plain_text_corpus()), RUNS[run]
    model = Word2Vec(
        sg=settings["model"] != "cbow",
        vector_size=settings["dim"],
        workers=THREADS,
        **{name: settings[name] for name in ("negative", "min_count", "sample")},
    )
    model.build_vocab(corpus_file=text)
    started = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=epochs)
    seconds = time.perf_counter() - started
    return seconds / epochs, extvec.Vectors(model.wv.index_to_key, model.wv.vectors)


def compare(run: str, epochs: int) -> None:
    # A shared machine drifts, so extvec runs before gensim and after it.
    runs = {"extvec, seed 1": ours(run, 1), f"gensim, {epochs} epochs": gensims(run, epochs)}
    runs["extvec, seed 2"] = ours(run, 2)
    found = {name: scores(vectors) for name, (_, vectors) in runs.items()}
    print_header(run, "Seconds an epoch", *found["extvec, seed 1"])
    for name, (seconds, _) in runs.items():
        print_row(name, f"{seconds:.2f}", *found[name].values())
    before, gensim, after = (seconds for seconds, _ in runs.values())
    print(f"\n{gensim / statistics.mean([before, after]):.1f} times gensim's speed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--gensim-epochs", type=int, default=5, help="1 is enough for its speed")
    args = parser.parse_args()
    for run in args.runs:
        compare(run, args.gensim_epochs)


if __name__ == "__main__":
    main()
