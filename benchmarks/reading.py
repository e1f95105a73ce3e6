"""Reading and counting, against `conllu.parse_incr` reading alone."""

import time
from itertools import islice

import conllu

from benchmarks.standard import THREADS, data, print_header, print_row, uncompressed_corpus
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions
from extvec.corpus.trees import Trees
from extvec.corpus.words import Words
from extvec.training.dataset import count_vocabulary
from extvec.training.options import RunOptions, Settings

PEER_SENTENCES = 20_000


def main() -> None:
    path = uncompressed_corpus()
    with open(path, encoding="utf-8") as file:
        started = time.perf_counter()
        tokens = sum(map(len, islice(conllu.parse_incr(file), PEER_SENTENCES)))
        peer = tokens / (time.perf_counter() - started)
    print_header("Task", "Tokens/s", "× conllu")
    print_row("`conllu.parse_incr`", f"{peer:,.0f}", 1)

    def report(task: str, seconds: float) -> None:
        print_row(task, f"{corpus.tokens / seconds:,.0f}", f"{corpus.tokens / seconds / peer:.0f}")

    run = RunOptions(threads=THREADS, quiet=True)
    for name, source in (("uncompressed", path), ("xz", data() / "wiki")):
        started = time.perf_counter()
        corpus = encode(source, run)
        reading = time.perf_counter() - started
        for model, view, what in (("win5", Words, "words"), ("ext", Trees, "words and contexts")):
            started = time.perf_counter()
            count_vocabulary(view(corpus, TreeOptions()), Settings(model=model), run)
            report(f"read {name}, count {what}", reading + time.perf_counter() - started)


if __name__ == "__main__":
    main()
