"""Reading and counting prose in JSON Lines, against the same text already tokenised."""

import json
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from benchmarks.standard import THREADS, WORK, print_header, print_row, uncompressed_corpus
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions
from extvec.corpus.words import Words
from extvec.training.dataset import count_vocabulary
from extvec.training.options import RunOptions, Settings

# The standard corpus does not record its spaces, so these are taken out.
SPACE_BY_PUNCTUATION = re.compile(r" (?=[-.,;:!?)%]|'s\b|n't\b)|(?<=[-($]) ")
TURNS = 3


def write_inputs() -> None:
    corpus = encode(uncompressed_corpus(), with_fields=True)
    forms = np.array(corpus.strings["form"].tolist(), object)[corpus.columns["form"]]
    lines = [" ".join(line) for line in np.split(forms, corpus.offsets[1:-1])]
    (WORK / "tokens.txt").write_text("\n".join(lines) + "\n", "utf-8")
    prose = [SPACE_BY_PUNCTUATION.sub("", line) for line in lines]
    ends = corpus.documents.offsets
    articles = ["\n".join(prose[a:b]) for a, b in pairwise(ends)]
    tables = {
        "articles": articles,
        "articles-tenth": articles[::10],
        "short": islice(prose * 2, 1_000_000),
        "short-tenth": prose[:100_000],
    }
    for name, texts in tables.items():
        with open(WORK / f"{name}.jsonl", "w", encoding="utf-8") as file:
            for number, text in enumerate(texts):
                print(json.dumps({"year": 1900 + number % 100, "text": text}), file=file)


def read_and_count(path: Path, with_fields: bool) -> tuple[float, int, int, int]:
    run, started = RunOptions(threads=THREADS, quiet=True), time.perf_counter()
    corpus = encode(path, run, with_fields=with_fields)
    count_vocabulary(Words(corpus, TreeOptions()), Settings(model="win5"), run)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return time.perf_counter() - started, corpus.tokens, len(corpus.documents), peak


def apart(function, *arguments):
    """In a process of its own, for its peak of memory."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    if not (WORK / "short-tenth.jsonl").exists():
        apart(write_inputs)
    print_header("File", "Tokens", "Documents kept", "Seconds", "Share of the first's speed", "MB")
    files = [("tokens.txt", False), ("articles.jsonl", False)]
    files += [(f"{n}{size}.jsonl", True) for n in ("articles", "short") for size in ("-tenth", "")]
    first = 0.0
    for name, with_fields in files:
        turns = sorted(apart(read_and_count, WORK / name, with_fields) for _ in range(TURNS))
        seconds, tokens, documents, peak = turns[TURNS // 2]
        first = first or tokens / seconds
        print_row(name, f"{tokens:,}", f"{documents:,}", seconds, tokens / seconds / first, peak)


if __name__ == "__main__":
    main()
