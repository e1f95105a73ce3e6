"""What stands behind a classifier's score: an interval, a baseline, and its errors by class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from tabulate import tabulate

from extvec.sentences.metrics import METRICS

_RESAMPLES = 1000
# With more classes than this, the text lists the commonest confusions in place of the matrix.
_MATRIX_CLASSES = 20
_MEASURES = ("precision", "recall", "f1")


def analyse(gold: list[Any], predicted: list[Any], texts: int, metric: str) -> dict[str, Any]:
    """In percent. `texts` is how many of the sentences differ, as a repeat adds no evidence."""
    labels = sorted({*gold, *predicted}, key=str)
    confusion = confusion_matrix(gold, predicted, labels=labels)
    *shares, support = precision_recall_fscore_support(
        gold, predicted, labels=labels, zero_division=np.nan
    )
    percents = [[None if np.isnan(x) else 100 * x for x in each.tolist()] for each in shares]
    by_class = zip(labels, *percents, support.tolist(), strict=True)
    majority = labels[support.argmax()]
    return {
        "interval": [100 * float(bound) for bound in _interval(labels, confusion, texts, metric)],
        "distinct_texts": texts,
        "majority_baseline": 100 * METRICS[metric](gold, [majority] * len(gold)),
        "majority_label": majority,
        "classes": [dict(zip(("label", *_MEASURES, "support"), c, strict=True)) for c in by_class],
        "confusion": confusion.tolist(),
    }


def describe(result: dict[str, Any]) -> str:
    """The fields of `analyse` as text."""
    (low, high), labels = result["interval"], [each["label"] for each in result["classes"]]
    sentences, texts = np.sum(result["confusion"]), result["distinct_texts"]
    by_class = [
        [c["label"], *("-" if c[m] is None else f"{c[m]:.1f}" for m in _MEASURES), c["support"]]
        for c in result["classes"]
    ]
    return (
        f"95% interval {low:.2f} to {high:.2f}, on {sentences:,} sentences"
        f"{f' ({texts:,} distinct)' if texts < sentences else ''}\n"
        f"majority baseline {result['majority_baseline']:.2f} "
        f"(always {result['majority_label']!r})\n\n"
        f"{_table(['class', *_MEASURES, 'sentences'], by_class)}\n\n"
        f"{_confusion(labels, result['confusion'])}"
    )


def _interval(labels: list[Any], confusion: NDArray[np.int64], texts: int, metric: str) -> Any:
    """95%: Wilson's for accuracy, which has a width even at 100%; otherwise by the bootstrap."""
    shares = confusion / confusion.sum()
    if metric == "accuracy":
        return binomtest(round(shares.trace() * texts), texts).proportion_ci(method="wilson")
    gold, predicted = ([labels[i] for i in ids] for ids in shares.nonzero())
    resamples = np.random.default_rng(0).multinomial(texts, shares[shares > 0], _RESAMPLES)
    scores = [METRICS[metric](gold, predicted, sample_weight=counts) for counts in resamples]
    return np.percentile(scores, [2.5, 97.5])


def _confusion(labels: list[Any], matrix: list[list[int]]) -> str:
    if len(labels) <= _MATRIX_CLASSES:
        body = [[f"{i + 1} {label}", *matrix[i]] for i, label in enumerate(labels)]
        return _table(["true \\ predicted", *range(1, len(labels) + 1)], body)
    errors = sorted((-matrix[i][j], i, j) for i, j in np.argwhere(matrix) if i != j)
    body = [[f"{labels[i]} taken for {labels[j]}", -n] for n, i, j in errors[:_MATRIX_CLASSES]]
    return _table(["commonest errors (--json has the matrix)", "sentences"], body)


def _table(header: list[Any], rows: list[list[Any]]) -> str:
    alignment = ["left", *["right"] * (len(header) - 1)] if rows else None
    return tabulate(rows, header, "plain", disable_numparse=True, colalign=alignment)
