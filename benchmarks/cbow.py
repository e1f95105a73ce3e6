"""CBOW at gensim's defaults, beside gensim's."""

import argparse
import statistics
import time

from gensim.models import Word2Vec

import extvec
from benchmarks.standard import (
    GENSIM_DEFAULTS,
    THREADS,
    plain_text_corpus,
    print_header,
    print_row,
    scores,
)
from extvec.training.options import RunOptions, Settings
from extvec.training.run import run_training


def ours(seed: int) -> tuple[float, extvec.Vectors]:
    settings = Settings.from_keywords({"model": "cbow", "seed": seed, **GENSIM_DEFAULTS})
    run = RunOptions(threads=THREADS, quiet=True)
    model, report = run_training(plain_text_corpus(), settings, run)
    return report.seconds / settings.epochs, model.words


def gensims(epochs: int) -> tuple[float, extvec.Vectors]:
    """In corpus_file mode, its fastest, without the time to build the vocabulary."""
    text, model = str(plain_text_corpus()), Word2Vec(workers=THREADS)
    model.build_vocab(corpus_file=text)
    started = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=epochs)
    seconds = time.perf_counter() - started
    return seconds / epochs, extvec.Vectors(model.wv.index_to_key, model.wv.vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gensim-epochs", type=int, default=5, help="1 is enough for its speed")
    epochs = parser.parse_args().gensim_epochs
    # A shared machine drifts, so extvec runs before gensim and after it.
    runs = {"extvec, seed 1": ours(1), f"gensim, {epochs} epochs": gensims(epochs)}
    runs["extvec, seed 2"] = ours(2)
    found = {name: scores(vectors) for name, (_, vectors) in runs.items()}
    print_header("Trainer", "Seconds an epoch", *found["extvec, seed 1"])
    for name, (seconds, _) in runs.items():
        print_row(name, f"{seconds:.2f}", *found[name].values())
    before, gensim, after = (seconds for seconds, _ in runs.values())
    print(f"\n{gensim / statistics.mean([before, after]):.1f} times gensim's speed")


if __name__ == "__main__":
    main()
