"""gensim's and fastText's tokens per second on the standard run."""

import re
import subprocess
import time

from gensim.models import Word2Vec

from benchmarks.standard import SETTINGS, THREADS, WORK, plain_text_corpus

FASTTEXT_SECONDS = 20


def gensim_speed() -> float:
    """One whole epoch in corpus_file mode, its fastest, without building the vocabulary."""
    text = str(plain_text_corpus())
    model = Word2Vec(
        sg=1,
        vector_size=SETTINGS["dim"],
        workers=THREADS,
        **{name: SETTINGS[name] for name in ("negative", "window", "min_count", "sample")},
    )
    model.build_vocab(corpus_file=text)
    started = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=1)
    return model.corpus_total_words / (time.perf_counter() - started)


def fasttext_speed() -> float:
    """The rate that it reports after training for a while, with no subwords."""
    names = {
        "dim": "dim",
        "neg": "negative",
        "ws": "window",
        "minCount": "min_count",
        "t": "sample",
    }
    command = ["fasttext", "skipgram", "-input", plain_text_corpus(), "-output", WORK / "fasttext"]
    command += ["-maxn", 0, "-lr", 0.025, "-thread", THREADS]
    for flag, name in names.items():
        command += [f"-{flag}", SETTINGS[name]]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        started = None
        for line in process.stderr:
            if rate := re.search(r"words/sec/thread: +(\d+)", line):
                started = started or time.monotonic()
                if time.monotonic() > started + FASTTEXT_SECONDS:
                    process.kill()
                    return THREADS * float(rate[1])
    raise RuntimeError("fasttext ended without reporting its speed")
