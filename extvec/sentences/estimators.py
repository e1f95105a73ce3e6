"""The scikit-learn transformer and classifier."""

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from extvec.errors import ExtvecError, check_choice, import_extra
from extvec.models.loading import Source
from extvec.parsing import DEFAULT_PARSER
from extvec.sentences import CLASSIFIERS, DEFAULT_EPOCHS, saved, svm
from extvec.sentences.features import Encoded, Encoder
from extvec.sentences.metrics import METRICS
from extvec.sentences.sentence import Sentence, as_list
from extvec.storage.reading import StrPath
from extvec.vectors.arrays import Matrix

if TYPE_CHECKING:
    import torch

MAX_CLASSES = 1_000
_DEV_SHARE = 10

_Self = TypeVar("_Self", bound="_SentenceEstimator")


class _SentenceEstimator(BaseEstimator):  # type: ignore[misc]
    vectors: Source
    parser: StrPath
    encoder_: Encoder

    def __sklearn_clone__(self: _Self) -> _Self:
        # scikit-learn would copy the vectors, gigabytes of them, for each fit of a search.
        without_vectors = copy.copy(self).set_params(vectors=None)
        clone: _Self = BaseEstimator.__sklearn_clone__(without_vectors)
        clone.vectors = self.vectors
        return clone

    def _sentences(self, items: Iterable[Any], progress: bool = False) -> list[Sentence]:
        return self.encoder_.sentences(items, self.parser, progress)

    def _encode(self, items: Iterable[Any]) -> Encoded:
        check_is_fitted(self)
        return self.encoder_.encode(self._sentences(items))

    def coverage(self, X: Iterable[Any]) -> dict[str, float | None]:
        """The shares of the "words" and "contexts" (None if not used) that the vectors know.

        If others got a vector from their character n-grams, "subwords" is their share of the words.
        """
        return self._encode(X).coverage


class SentenceFeatures(TransformerMixin, _SentenceEstimator):  # type: ignore[misc]
    """Sentences to the averages of their word and dependency context vectors.

    A sentence is a string, a list of words, or one that conllu, Stanza or spaCy has parsed.
    `vectors` is a Model, Vectors or the path of either. `features` is "words", "dep", "wavg",
    "conc", "avge" or "conce"; None is "conc" for a model with dependency contexts and
    otherwise "words".
    """

    def __init__(
        self, vectors: Source, features: str | None = None, parser: StrPath = DEFAULT_PARSER
    ) -> None:
        self.vectors = vectors
        self.features = features
        self.parser = parser

    def fit(self, X: object = None, y: object = None) -> "SentenceFeatures":
        """Opens the vectors. Nothing is learnt from the sentences."""
        self.encoder_ = Encoder(self.vectors, self.features)
        return self

    def transform(self, X: Iterable[Any]) -> Matrix:
        """A row for each sentence."""
        return self._encode(X).sentence_vectors()

    def transform_nodes(self, X: Iterable[Any]) -> list[Matrix]:
        """A matrix for each sentence, with a row for each token: what the CNN and LSTM read."""
        encoded = self._encode(X)
        return encoded.node_vectors(range(len(encoded)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        width = self._encode([]).width
        return np.array([f"{self.encoder_.features}{i}" for i in range(width)], object)


class SentenceClassifier(ClassifierMixin, _SentenceEstimator):  # type: ignore[misc]
    """An "svm", "cnn" or "lstm" on the features of SentenceFeatures, with frozen vectors.

    `metric` ("accuracy" or "semeval-f1") chooses the SVM's cost or a network's epoch, and is what
    `score` gives. After `fit`, `summary_` holds that choice and its validation score.
    """

    def __init__(
        self,
        vectors: Source,
        features: str | None = None,
        classifier: str = "svm",
        *,
        parser: StrPath = DEFAULT_PARSER,
        metric: str = "accuracy",
        epochs: int = DEFAULT_EPOCHS,
        seed: int = 1,
        device: str | None = None,
        progress: bool = False,
    ) -> None:
        self.vectors = vectors
        self.features = features
        self.classifier = classifier
        self.parser = parser
        self.metric = metric
        self.epochs = epochs
        self.seed = seed
        self.device = device
        self.progress = progress

    def fit(
        self,
        X: Iterable[Any],
        y: Iterable[Any],
        dev: tuple[Iterable[Any], Iterable[Any]] | None = None,
    ) -> "SentenceClassifier":
        """`dev` is (sentences, labels) to choose a network's epoch by; by default a tenth of X."""
        items, labels = _paired(X, y)
        self._prepare(labels)
        classes = np.array(self._class_ids(labels), np.int64)
        is_dev = np.random.default_rng(self.seed).permutation(len(items)) % _DEV_SHARE == 0
        if dev is not None and self.classifier != "svm":
            dev_items, dev_labels = _paired(*dev)
            is_dev = np.arange(len(items) + len(dev_items)) >= len(items)
            items, classes = items + dev_items, np.append(classes, self._class_ids(dev_labels))
        encoded = self.encoder_.encode(self._sentences(items, self.progress))
        if not any(len(vectors) for _, vectors in encoded.parts):
            raise ExtvecError("nothing in the training sentences has a vector")

        def score(gold: svm.Classes, found: svm.Classes) -> float:
            return METRICS[self.metric](self.classes_[gold].tolist(), self.classes_[found].tolist())

        if self.classifier == "svm":
            machine, chosen, validation = svm.train_svm(
                encoded.sentence_vectors(), classes, score, self.seed, self.progress
            )
            self.weights_ = vars(machine)
        else:
            from extvec.sentences.neural import train_network

            self.weights_, chosen, validation = train_network(
                self.classifier,
                encoded,
                classes,
                is_dev,
                score,
                epochs=self.epochs,
                seed=self.seed,
                device=self._device(),
                progress=self.progress,
            )
        self._validation = [self.classes_[each].tolist() for each in validation]
        self.summary_ = {**chosen, "coverage": encoded.coverage}
        return self

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        best = self._decision_values(X).argmax(1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Iterable[Any]) -> NDArray[Any]:
        """A column for each of `classes_`; of two, one number that is positive for the second."""
        values = self._decision_values(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    @available_if(lambda self: self.classifier != "svm")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Iterable[Any]) -> NDArray[np.float64]:
        """A network's probability for each of `classes_`. The SVM has none."""
        return np.asarray(softmax(self._decision_values(X).astype(np.float64), axis=1))

    def score(
        self, X: Iterable[Any], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> float:
        """By `metric`, from 0 to 1."""
        items, labels = _paired(X, y)
        weights = None if sample_weight is None else list(sample_weight)
        if weights is not None and (len(weights) != len(items) or not sum(weights) > 0):
            raise ExtvecError("sample_weight needs a number for each sentence, with a positive sum")
        return METRICS[self.metric](labels, self.predict(items).tolist(), weights)

    def save(self, folder: StrPath) -> None:
        """Write the classifier, without the vectors, whole or not at all."""
        check_is_fitted(self, "weights_")
        fields = {name: kind(getattr(self, name)) for name, kind in saved.SETTINGS.items()}
        fields |= {"classes": self.classes_.tolist(), "summary": self.summary_}
        saved.write(folder, fields, self.encoder_, self.weights_)

    def _decision_values(self, items: Iterable[Any]) -> NDArray[Any]:
        check_is_fitted(self, "weights_")
        encoded = self.encoder_.encode(self._sentences(items, self.progress))
        if self.classifier == "svm":
            return svm.Svm(**self.weights_).decision_values(encoded.sentence_vectors())
        device = self._device()
        from extvec.sentences.neural import logits

        return logits(self.classifier, self.weights_, encoded, device)

    def _prepare(self, labels: list[Any]) -> None:
        """Open the vectors, and refuse what can be refused before the sentences are parsed."""
        self.__dict__.pop("weights_", None)
        check_choice("--classifier", self.classifier, CLASSIFIERS)
        check_choice("metric", self.metric, METRICS)
        if self.epochs < 1 or not 0 <= self.seed < 2**63:
            raise ExtvecError("--epochs must be at least 1, and --seed from 0 to 2^63 - 1")
        classes = len(set(labels))
        if not 2 <= classes <= MAX_CLASSES:
            raise ExtvecError(
                f"the training data has {classes:,} different label(s); a classifier needs from 2 "
                f"to {MAX_CLASSES:,}"
            )
        if self.classifier == "svm":
            svm.check_size(len(labels))
        else:
            self._device()
        self.classes_ = np.unique(labels)
        self.encoder_ = Encoder(self.vectors, self.features)

    def _class_ids(self, labels: list[Any]) -> list[int]:
        ids = {label: id_ for id_, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels if label not in ids]:
            raise ExtvecError(f"the development label {unknown[0]!r} is not in the training data")
        return [ids[label] for label in labels]

    def _device(self) -> "torch.device":
        import_extra("torch", "neural")
        from extvec.sentences.neural import choose_device

        return choose_device(self.device)


def load_classifier(
    folder: StrPath,
    vectors: Source,
    *,
    parser: StrPath = DEFAULT_PARSER,
    device: str | None = None,
) -> SentenceClassifier:
    """Open a saved classifier. `vectors` must be the ones that it was trained with."""
    manifest, encoder, weights = saved.read(folder, vectors)
    settings = {name: manifest[name] for name in ("features", *saved.SETTINGS)}
    classifier = SentenceClassifier(vectors, parser=parser, device=device, **settings)
    classifier.classes_, classifier.summary_ = np.array(manifest["classes"]), manifest["summary"]
    classifier.encoder_, classifier.weights_ = encoder, weights
    return classifier


def _paired(X: Iterable[Any], y: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    # Iterating over a DataFrame would give its columns' names.
    items, labels = as_list(X), list(np.asarray(y) if hasattr(y, "columns") else y)
    if labels and isinstance(labels[0], list | np.ndarray):
        if any(np.shape(label) != (1,) for label in labels):
            raise ExtvecError("y must be a list or a single column, with one label for a sentence")
        labels = [label for (label,) in labels]
    if len(items) != len(labels) or not items:
        raise ExtvecError(f"{len(items):,} sentences and {len(labels):,} labels")
    for number, label in enumerate(labels, 1):
        if label is None or (isinstance(label, float) and np.isnan(label)):
            raise ExtvecError(f"sentence {number} has no label")
    return items, labels
