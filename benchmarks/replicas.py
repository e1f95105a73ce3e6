"""How many of ten neighbours two models share, on a small corpus: single runs, and replicas."""

import sys

import numpy as np

import extvec
from benchmarks.standard import data, print_header, print_row

MIN_COUNT = 100


def shared_neighbors(one: extvec.Model, other: extvec.Model) -> np.ndarray:
    """For each word seen MIN_COUNT times or more. Its neighbours may be any words."""
    common = one.word_keys[: (one.word_counts >= MIN_COUNT).sum()]
    lists = (model.words.neighbors(common, topn=10) for model in (one, other))
    return np.array([len(dict(a).keys() & dict(b).keys()) for a, b in zip(*lists, strict=True)])


def main(model: str = "ext") -> None:
    treebank = data() / "ud" / "en_ewt-ud-train.conllu.xz"
    print_header("Replicas", "Shared neighbours of 10", "Correlation with a word's stability")
    for replicas in (1, 5):
        one, other = (
            extvec.train(treebank, model, replicas=replicas, seed=seed, threads=1, quiet=True)
            for seed in (1, 2)
        )
        shared = shared_neighbors(one, other)
        agreement = np.corrcoef(shared, one.stability[: len(shared)])[0, 1] if replicas > 1 else ""
        print_row(replicas, shared.mean(), agreement)


if __name__ == "__main__":
    main(*sys.argv[1:])
