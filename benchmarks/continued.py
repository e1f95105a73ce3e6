"""Tuning win5 with no flags: what it keeps of the earlier vectors, and what it learns."""

import argparse
import random
from collections import Counter

import numpy as np

import extvec
from benchmarks.defaults import tag_agreement, usual_tags
from benchmarks.standard import data, plain_text_corpus, print_header, print_row, scores
from extvec.corpus.encode import encode

SENTENCES_IN_THREE_SHARDS = 223_316
SEEN = slice(74_000, 81_400)  # 200,000 tokens of the second shard
# The method was chosen on the first six, and on the development sets.
RENAMED = {True: ["church", "army", "island", "album", "water", "language"], False: ["river"]}


def renamed(sentences: list[list[str]], words: list[str]) -> list[list[str]]:
    return [[f"new-{each}" if each in words else each for each in line] for line in sentences]


def rank(vectors: extvec.Vectors, word: str) -> int:
    """Of the word, among the neighbours of its renamed twin."""
    cosines = vectors.most_similar(f"new-{word}", topn=None)
    return int((cosines > cosines[vectors.index(word)]).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--development", action="store_true", help="the sets to tune on")
    args = parser.parse_args()
    shards = sorted((data() / "wiki").glob("*.xz"))
    treebank = data() / "ud/en_ewt-ud-train.conllu.xz"
    with open(plain_text_corpus(), encoding="utf-8") as file:
        sentences = [next(file).split() for _ in range(SENTENCES_IN_THREE_SHARDS)]

    def train(corpus: object, **options: object) -> extvec.Model:
        return extvec.train(corpus, "win5", seed=args.seed, quiet=True, **options)

    def starts(model: extvec.Model) -> dict[str, object]:
        """Vectors with neither counts nor a prediction layer are what a file gives."""
        return {"folder": model, "file": extvec.Vectors(model.word_keys, model.words.matrix)}

    def score(name: str, model: extvec.Model) -> extvec.Model:
        found = scores(model.words, args.development)
        print_row(name, found["analogy"], found["mean"])
        return model

    print_header("Trained on", "Analogy", "Mean")
    three = score("three shards, 100 dimensions", train(shards[:3], dim=100))
    for kind, start in starts(three).items():
        score(f"then 200,000 of those tokens, from the {kind}", train(sentences[SEEN], init=start))
    for kind, start in starts(score("five shards", train(shards[:5]))).items():
        score(f"then the other five, from the {kind}", train(shards[5:], init=start))
    whole = score("all ten", train(shards))
    tuned = {"Wikipedia": whole, "EWT alone": train(treebank)}
    for kind, start in starts(whole).items():
        name = f"then EWT, from the {kind}"
        tuned[name] = score(name, train(treebank, init=start))

    counts = Counter(word for line in sentences[SEEN] for word in line)
    usual = sorted(word for word, count in counts.items() if 5 <= count < 200 and word.isalpha())
    many, single = random.Random(args.seed).sample(usual, 200), RENAMED[args.development]
    print_header("Start", *(f"Rank of {word}" for word in single), "Of 200 others, in the first 10")
    for kind, start in starts(three).items():
        ranks = []
        for word in single:
            text = renamed([line for line in sentences if word in line][:540], [word])
            ranks.append(rank(train(text, init=start).words, word))
        words = train(renamed(sentences[SEEN], many), init=start).words
        print_row(kind, *ranks, float(np.mean([rank(words, w) <= 10 for w in many if w in words])))

    tags = usual_tags(encode(treebank, columns=["pos"]))
    known = {word: tag for word, tag in tags.items() if word in whole.words}
    print_header("Model", "Neighbours with an EWT word's part of speech")
    for name, model in tuned.items():
        print_row(name, tag_agreement(model.words, known))
    print_header("A word that only EWT has", "Its neighbours, from the file")
    words = tuned["then EWT, from the file"].words
    for word in [key for key in words.keys if key.isalpha() and key not in whole.words][:12]:
        print_row(word, ", ".join(key for key, _ in words.most_similar(word, topn=6)))


if __name__ == "__main__":
    main()
