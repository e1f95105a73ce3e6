"""extvec eval similarity and extvec eval analogy."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from extvec.cli.common import Commands, add_command, add_group
from extvec.cli.vector_source import add_vectors_argument, vectors_of
from extvec.errors import ExtvecError


def register(commands: Commands) -> None:
    tasks = add_group(
        commands,
        "eval",
        "score vectors on word similarity or analogy test sets",
        "TASK",
        "extvec eval similarity corpus.ext.vec SimLex-999.txt",
    )
    similarity = add_command(
        tasks,
        "similarity",
        _similarity,
        "Spearman's correlation, with its bootstrap interval",
        "extvec eval similarity corpus.ext.vec SimLex-999.txt wordsim353/combined.csv",
    )
    analogy = add_command(
        tasks,
        "analogy",
        _analogy,
        "accuracy of 3CosAdd and 3CosMul, by section",
        "extvec eval analogy corpus.ext.vec questions-words.txt",
    )
    for parser in (similarity, analogy):
        add_vectors_argument(parser)
        parser.add_argument("files", metavar="FILE", nargs="+")
        parser.add_argument("--keep-case", action="store_true", help="tell `Cup` from `cup`")
        parser.add_argument(
            "--dataset-encoding", default="utf-8", help="of each FILE (default: utf-8)"
        )
        parser.add_argument("--json", action="store_true", help="print a list of objects")
    analogy.add_argument(
        "--restrict",
        type=int,
        default=300_000,
        metavar="N",
        help="only the first N keys take part (default: 300000)",
    )


def _similarity(args: argparse.Namespace) -> None:
    from extvec.evaluation.similarity import evaluate_similarity

    def cells(score: Any) -> list[str]:
        interval, covered = f"{score.low:.3f} to {score.high:.3f}", f"{score.covered}/{score.pairs}"
        return [score.dataset, f"{score.spearman:.3f}", interval, covered]

    _report(args, evaluate_similarity, ["dataset", "spearman", "95% interval", "covered"], cells)


def _analogy(args: argparse.Namespace) -> None:
    from extvec.evaluation.analogy import evaluate_analogies

    def cells(score: Any) -> list[str]:
        name = f"{score.dataset}: {score.section}" if len(args.files) > 1 else score.section
        shares = ("-" if share is None else f"{share:.3f}" for share in (score.add, score.mul))
        return [name, *shares, f"{score.covered}/{score.questions}"]

    evaluate = partial(evaluate_analogies, restrict=args.restrict)
    _report(args, evaluate, ["section", "3CosAdd", "3CosMul", "covered"], cells)


def _report(
    args: argparse.Namespace,
    evaluate: Callable[..., Any],
    heading: list[str],
    cells: Callable[[Any], list[str]],
) -> None:
    """Print every file's scores. A file that fails costs only its own, and the exit status."""
    from extvec.storage.folders import verify_source
    from extvec.storage.tables import aligned

    vectors, encoding = vectors_of(args), args.dataset_encoding
    verify_source(vectors.path)
    scores: list[Any] = []
    failures = []
    for path in args.files:
        try:
            found = evaluate(vectors, path, keep_case=args.keep_case, encoding=encoding)
            scores += found if isinstance(found, list) else [found]
        except ExtvecError as error:
            failures.append(str(error))
    if scores and args.json:
        print(json.dumps([asdict(score) for score in scores], indent=1))
    elif scores:
        table = [heading, *map(cells, scores)]
        if any(score.built for score in scores):
            column = ["by n-grams", *(str(score.built) for score in scores)]
            table = [[*row, cell] for row, cell in zip(table, column, strict=True)]
        print(aligned(table))
    if failures:
        raise ExtvecError("\n".join(failures))
