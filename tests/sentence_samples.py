"""Generated sentences about who chased whom, and small models that know them."""

import zlib
from itertools import product

import numpy as np
from conllu import Token, TokenList

from extvec.models.model import Model

ANIMALS = ["dog", "cat", "horse", "fox", "rabbit", "bear"]
PEOPLE = ["farmer", "doctor", "teacher", "girl", "boy", "soldier"]
VERBS = ["chased", "saw", "followed", "heard"]
WORDS = ["the", ".", *ANIMALS, *PEOPLE, *VERBS]
CONTEXTS = ["det_the", "punct_."] + [
    f"{label}{direction}_{word}"
    for label, direction, word in product(
        ("nsubj", "dobj", "det", "punct"), ("", "_inv"), WORDS[2:]
    )
]


def tree(rows):
    """From "form head label" triples, with commas between them."""
    triples = (row.split() for row in rows.split(","))
    return TokenList(
        [
            Token(id=id_, form=form, lemma="_", head=int(head), deprel=label)
            for id_, (form, head, label) in enumerate(triples, 1)
        ]
    )


def chases():
    """Trees, shuffled, and whether the subject is an animal. The words alone cannot tell."""
    rows = []
    for animal, person, verb in product(ANIMALS, PEOPLE, VERBS):
        for first, second, label in ((animal, person, "animal"), (person, animal, "person")):
            words = f"The 2 det, {first} 3 nsubj, {verb} 0 root, the 5 det, {second} 3 dobj"
            rows.append((tree(words + ", . 3 punct"), label))
    rows = [rows[i] for i in np.random.RandomState(0).permutation(len(rows))]
    return [parsed for parsed, _ in rows], [label for _, label in rows]


def text(parsed):
    return " ".join(token["form"] for token in parsed).replace(" .", ".")


def layer(name, keys, dim=16):
    """Fixed for good: the stored classifiers were trained on these numbers."""
    seeds = [zlib.crc32(f"{name} {key}".encode()) for key in keys]
    return np.array([np.random.RandomState(seed).randn(dim) for seed in seeds], np.float32)


def small_model(kind, words=WORDS, contexts=CONTEXTS, dim=16, **settings):
    contexts = [] if kind == "win5" else contexts
    keys = {"win5": (words, words), "lg": (words, contexts), "ext": (words + contexts,) * 2}[kind]
    return Model(
        settings={"model": kind, "dim": dim, **settings},
        word_keys=words,
        context_keys=contexts,
        word_counts=np.ones(len(words), np.int64),
        context_counts=np.ones(len(contexts), np.int64),
        embedding=layer("embedding", keys[0], dim),
        prediction=layer("prediction", keys[1], dim),
    )
