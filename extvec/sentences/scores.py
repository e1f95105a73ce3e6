"""Measures of predicted labels against true ones, from 0 to 1."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

Metric = Callable[[Sequence[Any], Sequence[Any]], float]


def accuracy(gold: Sequence[Any], predicted: Sequence[Any]) -> float:
    return sum(bool(a == b) for a, b in zip(gold, predicted, strict=True)) / len(gold)


def semeval_f1(gold: Sequence[str], predicted: Sequence[str | None]) -> float:
    """SemEval-2010 task 8's official measure: the mean F1 of the relations in `gold` but Other.

    A relation's two directions are pooled, but an answer is right only in the right direction.
    None is a skipped item, which lowers recall alone.
    """

    def relation(label: str) -> str:
        return label.partition("(")[0]

    actual = Counter(map(relation, gold))
    answered = Counter(relation(label) for label in predicted if label is not None)
    right = Counter(relation(a) for a, b in zip(gold, predicted, strict=True) if a == b)
    scores = [2 * right[r] / (actual[r] + answered[r]) for r in actual if r != "Other"]
    return sum(scores) / len(scores) if scores else 0.0


METRICS: dict[str, Metric] = {"accuracy": accuracy, "semeval-f1": semeval_f1}
