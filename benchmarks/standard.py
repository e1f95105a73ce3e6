"""The standard run: its corpus, its settings and its four scores."""

import os
import platform
import shutil
import sys
from pathlib import Path

import numpy as np

import extvec
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions
from extvec.corpus.sources import expand
from extvec.corpus.words import Words
from extvec.evaluation.analogy import analogy_accuracy
from extvec.evaluation.datasets import read_questions
from extvec.storage.kinds import ANY_FILE
from extvec.storage.reading import open_input
from extvec.storage.writing import atomic_file

WORK = Path(__file__).parent / "work"
MODELS = ("win5", "lg", "ext")
THREADS = 2

# At 20M tokens these are the defaults; the rate is 0.025, and 0.1 for lg.
SETTINGS = {"dim": 300, "negative": 15, "window": 5, "min_count": 10, "sample": 1e-4, "epochs": 5}
GENSIM_DEFAULTS = {"dim": 100, "negative": 5, "sample": 1e-3, "min_count": 5, "epochs": 5}

TEST_SETS = {
    "WordSim-353": "wordsim353/combined.tab",
    "SimLex-999": "SimLex-999/SimLex-999.txt",
    "MEN": "MEN/MEN_dataset_natural_form_full",
}
DEVELOPMENT_SETS = {"RW": "rw/rw.txt", "SimVerb-3500": "SimVerb-3500/SimVerb-3500.txt"}


def data() -> Path:
    if "EXTVEC_DATA" not in os.environ:
        sys.exit("set EXTVEC_DATA to the folder of data sets (see docs/benchmarks.md)")
    WORK.mkdir(exist_ok=True)
    return Path(os.environ["EXTVEC_DATA"])


def uncompressed_corpus() -> Path:
    """The standard corpus as one CoNLL-U file."""
    sources, path = expand(data() / "wiki", "utf-8"), WORK / "wiki.conllu"
    if not path.exists():
        with atomic_file(path, ANY_FILE) as temporary, open(temporary, "wb") as joined:
            for source in sources:
                with open_input(source.name) as stream:
                    shutil.copyfileobj(stream, joined)
    return path


def plain_text_corpus() -> Path:
    """The same words, a sentence a line, for the peers."""
    path = WORK / "wiki.txt"
    if not path.exists():
        corpus = encode(uncompressed_corpus())
        text = Words(corpus, TreeOptions())
        words = np.array(text.words.tolist(), object)[text.word_ids(0, corpus.sentences)]
        with (
            atomic_file(path, ANY_FILE) as temporary,
            open(temporary, "w", encoding="utf-8") as file,
        ):
            file.writelines(" ".join(line) + "\n" for line in np.split(words, corpus.offsets[1:-1]))
    return path


def standard_model(name: str, preset: str | None = None) -> Path:
    """The model's folder, trained on first use."""
    stem, settings = (f"{name}-{preset}", {"preset": preset}) if preset else (name, SETTINGS)
    corpus, folder = data() / "wiki", WORK / f"{stem}.extvec"
    if not folder.exists():
        extvec.train(corpus, name, output=folder, **settings)
    return folder


def scores(vectors: extvec.Vectors, development: bool = False) -> dict[str, float]:
    """Spearman over covered pairs, and accuracy on a third of the analogies among the 30,000
    commonest words. Settings are chosen on the development sets, and on another third."""
    folder = data() / "similarity"
    found = {
        name: extvec.evaluate_similarity(vectors, folder / file).spearman
        for name, file in (DEVELOPMENT_SETS if development else TEST_SETS).items()
    }
    questions = read_questions(folder / "questions-words.txt")[int(development) :: 3]
    found["analogy"] = analogy_accuracy(vectors, questions, restrict=30_000)
    return {**found, "mean": float(np.mean(list(found.values())))}


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next(
        (line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine()
    )
