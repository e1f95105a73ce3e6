"""What `extvec classify` does with a task: parse it once, train, and score."""

from pathlib import Path
from typing import Any

from extvec.errors import warn
from extvec.progress import note
from extvec.sentences import report
from extvec.sentences.cache import cached_parses
from extvec.sentences.estimators import SentenceClassifier
from extvec.sentences.metrics import METRICS
from extvec.sentences.sentence import unmark
from extvec.sentences.tasks import Examples, Task

_BLOCK = 20_000
_BUILT = "got a vector from their character n-grams"


def train_and_score(
    classifier: SentenceClassifier, task: Task, cache: Path | None, full: bool = False
) -> dict[str, Any]:
    """Fit the classifier. Scores are in percent: on the test set, or else from validation."""
    classifier._prepare(task.train.labels)
    dev = None
    if task.dev and classifier.classifier != "svm":
        classifier._class_ids(task.dev.labels)
        dev = _inputs(classifier, task.dev, cache), task.dev.labels
    classifier.fit(_inputs(classifier, task.train, cache), task.train.labels, dev)
    result = evaluate(classifier, task.test, cache, full)
    return {**result, "train_sentences": len(task.train.labels)}


def evaluate(
    classifier: SentenceClassifier, test: Examples | None, cache: Path | None, full: bool
) -> dict[str, Any]:
    """`full` adds the fields of --report."""
    summary = dict(classifier.summary_)
    summary["validation_score"] *= 100
    result = {
        "score": summary["validation_score"],
        "scored_on": summary["validation"],
        "metric": classifier.metric,
        "features": classifier.encoder_.features,
        "classifier": classifier.classifier,
        **summary,
    }
    if test:
        if unseen := sorted(set(test.labels) - set(classifier.classes_.tolist())):
            warn(f"{len(unseen)} test label(s), such as {unseen[0]!r}, were not in training")
        sentences = classifier._sentences(_inputs(classifier, test, cache), classifier.progress)
        answers = test.labels, classifier.predict(sentences).tolist()
        result |= {
            "score": 100 * METRICS[classifier.metric](*answers),
            "scored_on": "test",
            "test_sentences": len(sentences),
            "coverage": classifier.coverage(sentences),
        }
    if full:
        gold, predicted = answers if test else classifier._validation
        result |= report.analyse(gold, predicted, classifier.metric)
    return result


def describe(result: dict[str, Any]) -> str:
    """A result as a few lines of text."""
    choice = f"C = {result['C']:g}" if "C" in result else f"epoch {result.get('epoch')}"
    coverage = result["coverage"]
    used = [name for name in ("words", "contexts") if coverage.get(name) is not None]
    lines = [
        f"{result['metric']} {result['score']:.2f} ({result['scored_on']})",
        f"{result['classifier']} on {result['features']}: {choice}, with "
        f"{result['validation_score']:.2f} in {result['validation']}",
        "the vectors know " + " and ".join(f"{coverage[name]:.1%} of {name}" for name in used),
    ]
    if coverage.get("subwords"):
        lines.append(f"another {coverage['subwords']:.1%} of words {_BUILT}")
    if "confusion" in result:
        lines.append(report.describe(result))
    return "\n".join(lines)


def predict_lines(classifier: SentenceClassifier, texts: list[str]) -> list[str]:
    """A label for each text, empty for an empty one. In blocks, so that memory stays flat."""
    filled = [text for text in texts if text]
    labels: list[str] = []
    any_built = False
    for start in range(0, len(filled), _BLOCK):
        sentences = classifier._sentences(filled[start : start + _BLOCK], classifier.progress)
        labels += map(str, classifier.predict(sentences))
        any_built = any_built or "subwords" in classifier.coverage(sentences)
    if any_built:
        note(f"some words of the texts to predict {_BUILT}", not classifier.progress)
    found = iter(labels)
    return [next(found) if text else "" for text in texts]


def _inputs(classifier: SentenceClassifier, examples: Examples, cache: Path | None) -> list[Any]:
    marked = any(isinstance(text, str) and unmark(text)[1] for text in examples.texts)
    encoder = classifier.encoder_
    if cache and (marked or encoder.needs_parse) and not encoder.needs_enhanced:
        return cached_parses(examples.texts, classifier.parser, cache, classifier.progress)
    return examples.texts
