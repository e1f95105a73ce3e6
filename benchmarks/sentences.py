"""Tables 2 to 4 of Komninos and Manandhar (2016), from the standard models.

Each run is kept in benchmarks/work/sentences as it ends, so the command can be stopped and run
again. A run is made afresh when its model, its parses or the classifiers' code has changed.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits
from tqdm import tqdm

import extvec
import extvec.sentences
from benchmarks.standard import WORK, data, print_header, print_row, standard_model
from extvec.parallel import thread_count
from extvec.parsing import DEFAULT_PARSER
from extvec.parsing.parser import parser_digest
from extvec.sentences import CLASSIFIERS, TASKS
from extvec.sentences.cache import cached_parses
from extvec.sentences.tasks import read_task
from extvec.sentences.workflow import train_and_score
from extvec.storage.kinds import ANY_FILE
from extvec.storage.writing import atomic_file

# The paper's SVM, CNN and LSTM figures on TREC, SST-2 and SemEval.
PAPER = {
    "Win5 Words": ((81.4, 92.8, 88.4), (80.1, 83.5, 76.1), (72.23, 81.60, 77.30)),
    "Win5 AvgE": ((81.4, 91.2, 88.8), (79.5, 83.2, 76.9), (71.09, 79.46, 76.67)),
    "Win5 ConcE": ((82.4, 92.6, 90.4), (80.3, 82.9, 77.6), (72.74, 81.33, 78.09)),
    "LG Words": ((86.8, 93.8, 90.6), (78.5, 84.5, 77.2), (75.29, 84.18, 79.94)),
    "LG Dep": ((85.2, 89.0, 87.2), (76.0, 76.8, 69.1), (75.19, 79.13, 74.77)),
    "LG Wavg": ((87.2, 93.4, 91.2), (78.9, 82.0, 78.6), (77.61, 83.17, 79.69)),
    "LG Conc": ((84.0, 94.6, 92.0), (79.8, 82.7, 79.7), (78.71, 83.41, 78.57)),
    "EXT Words": ((88.4, 94.2, 91.8), (80.5, 84.1, 77.6), (74.93, 83.69, 80.24)),
    "EXT Dep": ((87.6, 90.6, 89.8), (77.7, 77.2, 69.6), (75.64, 79.30, 75.64)),
    "EXT Wavg": ((89.0, 95.0, 92.2), (80.6, 84.6, 75.7), (77.42, 84.31, 79.59)),
    "EXT Conc": ((91.6, 93.2, 94.4), (80.6, 83.5, 79.8), (78.53, 83.93, 80.53)),
}


class Run(NamedTuple):
    task: str
    row: str
    classifier: str
    seed: int
    parser: str
    preset: str | None

    @property
    def model(self) -> Path:
        return standard_model(self.row.split()[0].lower(), self.preset)

    @property
    def file(self) -> Path:
        name = f"{self.task}-{self.row.replace(' ', '-')}-{self.classifier}-{self.seed}"
        return WORK / "sentences" / f"{name}-{_digest(self.model, self.parser)}.json"


@cache
def _digest(model: Path, parser: str) -> str:
    digest = hashlib.sha256(extvec.load_model(model).embedding[:8].tobytes())
    digest.update(parser_digest(parser))
    for source in sorted(Path(extvec.sentences.__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def _measure(run: Run, file: Path) -> None:
    start = time.perf_counter()
    task = read_task(run.task, data())
    classifier = extvec.SentenceClassifier(
        extvec.load_model(run.model),
        run.row.split()[1].lower(),
        run.classifier,
        parser=run.parser,
        metric=task.metric,
        seed=run.seed,
        cache=WORK / "parses",
    )
    result = train_and_score(classifier, task)
    with atomic_file(file, ANY_FILE) as temporary:
        temporary.write_text(json.dumps({**result, "seconds": time.perf_counter() - start}))


def _start_worker(threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)  # torch reads it when it is imported
    threadpool_limits(threads)


def _fill(runs: list[Run], jobs: int) -> None:
    missing = [run for run in runs if not run.file.exists()]
    (WORK / "sentences").mkdir(parents=True, exist_ok=True)
    for name, parser in {(run.task, run.parser) for run in missing}:
        task = read_task(name, data())
        for examples in filter(None, (task.train, task.dev, task.test)):
            cached_parses(examples.texts, parser, WORK / "parses", progress=True)
    threads = max(1, thread_count(None) // jobs)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, [threads])
    try:
        futures = [pool.submit(_measure, run, run.file) for run in missing]
        for future in tqdm(as_completed(futures), "runs", len(futures), disable=not futures):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _print_table(task: str, classifiers: list[str], runs: list[Run]) -> None:
    results: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for run in runs:
        results.setdefault((run.row, run.classifier), []).append(json.loads(run.file.read_text()))
    print(f"\n{task}, with the paper's figures in brackets")
    print_header("Embeddings", *map(str.upper, classifiers))
    for row in dict.fromkeys(run.row for run in runs):
        cells = []
        for name in classifiers:
            scores = [result["score"] for result in results[row, name]]
            spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
            paper = PAPER[row][TASKS.index(task)][CLASSIFIERS.index(name)]
            cells.append(f"{statistics.mean(scores):.1f}{spread} ({paper:.1f})")
        print_row(row, *cells)
    if conc := results.get(("EXT Conc", classifiers[0])):
        known = conc[0]["coverage"]
        print(f"\nEXT knows {known['words']:.1%} of words and {known['contexts']:.1%} of contexts.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--classifiers", nargs="+", choices=CLASSIFIERS, default=CLASSIFIERS)
    parser.add_argument("--rows", nargs="+", choices=PAPER, default=PAPER, metavar="ROW")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each network (default: 3)")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time (default: 1)")
    parser.add_argument("--parser", default=os.environ.get("EXTVEC_PARSER", DEFAULT_PARSER))
    parser.add_argument("--preset", choices=["best"], help="in place of the standard models")
    args = parser.parse_args()
    runs = [
        Run(task, row, classifier, seed, args.parser, args.preset)
        for seed in range(1, args.seeds + 1)
        for task, row, classifier in product(args.tasks, args.rows, args.classifiers)
        if seed == 1 or classifier != "svm"
    ]
    _fill(runs, args.jobs)
    for task in args.tasks:
        _print_table(task, list(args.classifiers), [run for run in runs if run.task == task])


if __name__ == "__main__":
    main()
