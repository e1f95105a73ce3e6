"""Measures of predicted labels against true ones, from 0 to 1."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sklearn.metrics import accuracy_score


def semeval_f1(gold: Sequence[Any], predicted: Sequence[Any], sample_weight: Any = None) -> float:
    """SemEval-2010 task 8's official measure: the mean F1 of the relations in `gold` but Other.

    A relation's two directions are pooled, but an answer is right only in the right direction.
    None is a skipped item, which lowers recall alone.
    """
    actual, answered, right = (defaultdict[str, float](float) for _ in range(3))
    weights = [1] * len(gold) if sample_weight is None else sample_weight
    for label, answer, weight in zip(gold, predicted, weights, strict=True):
        relation = str(label).partition("(")[0]
        actual[relation] += weight
        right[relation] += weight * (answer == label)
        if answer is not None:
            answered[str(answer).partition("(")[0]] += weight
    relations = [relation for relation in actual if actual[relation] and relation != "Other"]
    scores = [2 * right[r] / (actual[r] + answered[r]) for r in relations]
    return sum(scores) / len(scores) if scores else 0.0


METRICS = {"accuracy": accuracy_score, "semeval-f1": semeval_f1}
