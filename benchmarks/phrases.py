"""Finding and joining phrases in two rounds, against gensim's Phrases. Reading is not timed."""

import time
from itertools import islice

from gensim.models.phrases import Phrases

from benchmarks.documents import apart
from benchmarks.standard import (
    THREADS,
    WORK,
    plain_text_corpus,
    print_header,
    print_row,
    uncompressed_corpus,
)
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions
from extvec.corpus.phrases import ROUNDS, THRESHOLD, find_phrases
from extvec.training.options import RunOptions

MIN_COUNT = 10


def ours(path):
    corpus = encode(path, RunOptions(threads=THREADS, quiet=True))
    started = time.perf_counter()
    found = find_phrases(corpus, TreeOptions(), MIN_COUNT)[1]
    return corpus.tokens, len(found), time.perf_counter() - started


def gensims(path):
    with open(path, encoding="utf-8") as file:
        sentences = [line.split() for line in file]
    tokens, found, started = sum(map(len, sentences)), 0, time.perf_counter()
    for _ in ROUNDS:
        frozen = Phrases(sentences, MIN_COUNT, THRESHOLD, scoring="npmi").freeze()
        sentences = [frozen[sentence] for sentence in sentences]
        found += len(frozen.phrasegrams)
    return tokens, found, time.perf_counter() - started


def main() -> None:
    text, tenth = plain_text_corpus(), WORK / "wiki-tenth.txt"
    with open(text, "rb") as file:
        tenth.write_bytes(b"".join(islice(file, 0, None, 10)))
    print_header("Finder", "Tokens", "Phrases", "Seconds", "× gensim")
    peer = 0.0
    for name, finder, path in (
        ("gensim", gensims, text),
        ("extvec", ours, text),
        ("extvec, a tenth of the text", ours, tenth),
        ("extvec, with the trees", ours, uncompressed_corpus()),
    ):
        tokens, found, seconds = apart(finder, path)
        peer = peer or tokens / seconds
        print_row(name, f"{tokens:,}", f"{found:,}", seconds, f"{tokens / seconds / peer:.0f}")


if __name__ == "__main__":
    main()
