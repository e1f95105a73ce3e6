"""Loading, saving and querying 200,000 x 300 generated vectors, against gensim.

Each measurement has a process of its own, so that its peak memory is its own too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROWS, DIM, QUERIES = 200_000, 300, 1000
KEYS = [f"word{row}" for row in range(0, ROWS, ROWS // QUERIES)]
WORK = Path(__file__).parent / "work"
TASKS = {
    "save": "save text",
    "load": "load text",
    "binary": "load binary",
    "open": "open the model folder and look a key up (gensim: load binary)",
    "neighbors": f"neighbours of {QUERIES:,} keys (gensim: one at a time)",
}


def prepare(folder: Path) -> None:
    from extvec import Model

    matrix = np.random.default_rng(0).standard_normal((ROWS, DIM), np.float32) * np.float32(0.2)
    model = Model(
        settings={"model": "win5", "dim": DIM},
        word_keys=[f"word{row}" for row in range(ROWS)],
        context_keys=[],
        word_counts=np.ones(ROWS, np.int64),
        context_counts=np.ones(0, np.int64),
        embedding=matrix,
        prediction=matrix,
    )
    model.save(folder / "v.extvec")
    model.export(folder / "v.vec")
    model.export(folder / "v.bin")


def extvec_job(task: str, folder: Path) -> Callable[[], object]:
    from extvec import load_vectors

    if task in ("load", "binary", "open"):
        name = {"load": "v.vec", "binary": "v.bin", "open": "v.extvec"}[task]
        return lambda: load_vectors(folder / name)[KEYS[-1]]
    vectors = load_vectors(folder / "v.bin")
    if task == "save":
        return lambda: vectors.save(folder / "saved.vec")
    return lambda: vectors.neighbors(KEYS)


def gensim_job(task: str, folder: Path) -> Callable[[], object]:
    from gensim.models import KeyedVectors

    load = KeyedVectors.load_word2vec_format
    if task in ("load", "binary", "open"):
        name = "v.vec" if task == "load" else "v.bin"
        return lambda: load(folder / name, binary=task != "load")[KEYS[-1]]
    vectors = load(folder / "v.bin", binary=True)
    if task == "save":
        return lambda: vectors.save_word2vec_format(folder / "saved.vec")
    return lambda: [vectors.most_similar(key) for key in KEYS]


def measure_here(tool: str, task: str, folder: Path) -> None:
    job = (extvec_job if tool == "extvec" else gensim_job)(task, folder)
    start = time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    (folder / "saved.vec").unlink(missing_ok=True)
    # ru_maxrss would start from the parent's peak.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    print(json.dumps({"seconds": seconds, "memory": peak / (ROWS * DIM * 4)}))


def measure(tool: str, task: str, folder: Path) -> Any:
    command = [sys.executable, "-m", "benchmarks.vectors", "--one", tool, task, str(folder)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        return measure_here(args.one[0], args.one[1], Path(args.one[2]))

    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        prepare(Path(name))
        print("| Task | extvec | gensim | Speed-up | Peak memory / matrix: extvec | gensim |")
        print("| --- | ---: | ---: | ---: | ---: | ---: |")
        for task in args.tasks:
            ours, theirs = (measure(tool, task, Path(name)) for tool in ("extvec", "gensim"))
            print(
                f"| {TASKS[task]} | {ours['seconds']:.3f} s | {theirs['seconds']:.2f} s "
                f"| {theirs['seconds'] / ours['seconds']:.1f} "
                f"| {ours['memory']:.2f} | {theirs['memory']:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
