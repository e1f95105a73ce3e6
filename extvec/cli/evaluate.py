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

    def cells(score: Any) -> dict[str, str]:
        return {
            "dataset": score.dataset,
            "spearman": f"{score.spearman:.3f}",
            "95% interval": f"{score.low:.3f} to {score.high:.3f}",
            "covered": f"{score.covered}/{score.pairs}",
        }

    _report(args, evaluate_similarity, cells)


def _analogy(args: argparse.Namespace) -> None:
    from extvec.evaluation.analogy import evaluate_analogies

    def cells(score: Any) -> dict[str, str]:
        return {
            "section": f"{score.dataset}: " * (len(args.files) > 1) + score.section,
            "3CosAdd": "-" if score.add is None else f"{score.add:.3f}",
            "3CosMul": "-" if score.mul is None else f"{score.mul:.3f}",
            "covered": f"{score.covered}/{score.questions}",
        }

    _report(args, partial(evaluate_analogies, restrict=args.restrict), cells)


def _report(
    args: argparse.Namespace, evaluate: Callable[..., Any], cells: Callable[[Any], dict[str, str]]
) -> None:
    """Print every file's scores. A file that fails costs only its own, and the exit status."""
    from tabulate import tabulate

    vectors, encoding = vectors_of(args), args.dataset_encoding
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
        rows = list(map(cells, scores))
        if any(score.built for score in scores):
            rows = [cells(score) | {"by n-grams": str(score.built)} for score in scores]
        sides = ["left", *["right"] * (len(rows[0]) - 1)]
        print(tabulate(rows, "keys", "plain", disable_numparse=True, colalign=sides))
    if failures:
        raise ExtvecError("\n".join(dict.fromkeys(failures)))
