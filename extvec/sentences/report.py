"""What stands behind a classifier's score: an interval, a baseline, and its errors by class."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from extvec.sentences.metrics import METRICS
from extvec.storage.tables import aligned

_RESAMPLES = 1000
# With more classes than this, the text lists the commonest confusions in place of the matrix.
_MATRIX_CLASSES = 20


def analyse(gold: Sequence[Any], predicted: Sequence[Any], metric: str) -> dict[str, Any]:
    """In percent. confusion[i][j] counts the sentences of class i that were given class j."""
    cells = Counter(zip(gold, predicted, strict=True))
    actual, answered = Counter(gold), Counter(predicted)
    labels = sorted(actual | answered, key=str)
    majority = max(labels, key=actual.__getitem__)
    baseline = METRICS[metric](gold, [majority] * len(gold))
    return {
        "interval": [100 * bound for bound in _interval(cells, metric)],
        "majority_baseline": 100 * baseline,
        "majority_label": majority,
        "classes": [
            {
                "label": label,
                "precision": _percent(cells[label, label], answered[label]),
                "recall": _percent(cells[label, label], actual[label]),
                "f1": _percent(2 * cells[label, label], answered[label] + actual[label]),
                "support": actual[label],
            }
            for label in labels
        ],
        "confusion": [[cells[label, answer] for answer in labels] for label in labels],
    }


def describe(result: dict[str, Any]) -> str:
    """The fields of `analyse` as text."""
    classes, (low, high) = result["classes"], result["interval"]
    labels, measures = [str(each["label"]) for each in classes], ["precision", "recall", "f1"]
    by_class = [["class", *measures, "sentences"]]
    for label, each in zip(labels, classes, strict=True):
        shares = ("-" if each[name] is None else f"{each[name]:.1f}" for name in measures)
        by_class.append([label, *shares, str(each["support"])])
    return (
        f"95% interval {low:.2f} to {high:.2f}, on {np.sum(result['confusion']):,} sentences\n"
        f"majority baseline {result['majority_baseline']:.2f} "
        f"(always {result['majority_label']!r})\n\n"
        f"{aligned(by_class)}\n\n{_confusion(labels, result['confusion'])}"
    )


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _interval(cells: Counter[tuple[Any, Any]], metric: str) -> Sequence[float]:
    """95%: Wilson's for accuracy, which has a width even at 100%; otherwise by the bootstrap."""
    total = cells.total()
    if metric == "accuracy":
        right = sum(count for (label, answer), count in cells.items() if label == answer)
        return [float(bound) for bound in binomtest(right, total).proportion_ci(method="wilson")]
    gold, predicted = zip(*cells, strict=True)
    shares = np.array(list(cells.values())) / total
    resamples = np.random.default_rng(0).multinomial(total, shares, _RESAMPLES)
    scores = [METRICS[metric](gold, predicted, counts) for counts in resamples.tolist()]
    return [float(bound) for bound in np.percentile(scores, [2.5, 97.5])]


def _confusion(labels: list[str], matrix: list[list[int]]) -> str:
    if len(labels) <= _MATRIX_CLASSES:
        numbers = [str(number) for number in range(1, len(labels) + 1)]
        rows = zip(numbers, labels, matrix, strict=True)
        body = [[f"{n:>{len(numbers[-1])}} {label}", *map(str, row)] for n, label, row in rows]
        return aligned([["true \\ predicted", *numbers], *body])
    errors = Counter({(i, j): matrix[i][j] for i, j in np.argwhere(matrix) if i != j})
    commonest = errors.most_common(_MATRIX_CLASSES)
    body = [[f"{labels[i]} taken for {labels[j]}", str(count)] for (i, j), count in commonest]
    return aligned([["commonest errors (--json has the matrix)", "sentences"], *body])
