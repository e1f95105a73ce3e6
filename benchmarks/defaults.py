"""The defaults on a 200,000-token treebank, against other settings. No test set is involved."""

import sys
from collections import Counter, defaultdict

import numpy as np

import extvec
from benchmarks.standard import MODELS, data, print_header, print_row
from extvec.corpus.columns import Corpus
from extvec.corpus.encode import encode
from extvec.corpus.options import normalise

CHANGES = {
    "the defaults": {},
    "those of 20M tokens": {"epochs": 5, "min_count": 10, "sample": 1e-4},
    "`--epochs 50`": {"epochs": 50},
    "`--min-count 2`": {"min_count": 2},
    "`--sample 1e-4`": {"sample": 1e-4},
}
NEIGHBOURS = 5


def usual_tags(corpus: Corpus) -> dict[str, str]:
    """The commonest part of speech of each word that comes ten times or more."""
    forms, tags = (corpus.strings[name].take(corpus.columns[name]) for name in ("form", "pos"))
    counts = defaultdict(Counter)
    for form, tag in zip(forms, tags, strict=True):
        counts[normalise(form)][tag] += 1
    return {word: seen.most_common(1)[0][0] for word, seen in counts.items() if seen.total() >= 10}


def tag_agreement(vectors: extvec.Vectors, tags: dict[str, str]) -> float:
    """The share of those words' nearest neighbours, among themselves, with the same tag."""
    found = extvec.Vectors(list(tags), vectors[list(tags)]).neighbors(list(tags), topn=NEIGHBOURS)
    same = [
        [tags[near] == tag for near, _ in row]
        for tag, row in zip(tags.values(), found, strict=True)
    ]
    return float(np.mean(same))


def main() -> None:
    treebank = data() / "ud" / "en_ewt-ud-train.conllu.xz"
    tags, models = usual_tags(encode(treebank, columns=["pos"])), sys.argv[1:] or MODELS
    print_header("Settings", *models)
    for name, changes in CHANGES.items():
        trained = (extvec.train(treebank, model, quiet=True, **changes) for model in models)
        print_row(name, *(tag_agreement(model.words, tags) for model in trained))


if __name__ == "__main__":
    main()
