"""Window and dependency skip-gram embeddings from CoNLL-U.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from extvec.comparison.ranking import compare as compare
    from extvec.comparison.shared import align as align
    from extvec.coref.documents import Coreference as Coreference
    from extvec.coref.documents import Document as Document
    from extvec.coref.documents import Mention as Mention
    from extvec.coref.evaluate import ablate_coref as ablate_coref
    from extvec.coref.evaluate import evaluate_coref as evaluate_coref
    from extvec.coref.evaluate import score_coref as score_coref
    from extvec.coref.model import CorefModel as CorefModel
    from extvec.coref.model import load_coref as load_coref
    from extvec.coref.model import train_coref as train_coref
    from extvec.coref.read import read_mentions as read_mentions
    from extvec.errors import ExtvecError as ExtvecError
    from extvec.errors import ExtvecWarning as ExtvecWarning
    from extvec.evaluation.analogy import evaluate_analogies as evaluate_analogies
    from extvec.evaluation.similarity import evaluate_similarity as evaluate_similarity
    from extvec.loading import load_vectors as load_vectors
    from extvec.model import Model as Model
    from extvec.model import load_model as load_model
    from extvec.parsing.parser import Parser as Parser
    from extvec.sdsm.build import build_propstore as build_propstore
    from extvec.sdsm.expectations import Expectations as Expectations
    from extvec.sdsm.store import PropStore as PropStore
    from extvec.sdsm.store import load_propstore as load_propstore
    from extvec.sentences.estimators import SentenceClassifier as SentenceClassifier
    from extvec.sentences.estimators import SentenceFeatures as SentenceFeatures
    from extvec.sentences.estimators import load_classifier as load_classifier
    from extvec.training.refine import refine as refine
    from extvec.training.run import train as train
    from extvec.vectors.plot import plot_vectors as plot_vectors
    from extvec.vectors.vectors import Vectors as Vectors

# Imported on first use, so that `extvec --help` does not wait for NumPy.
_HOMES = {
    "Expectations": "extvec.sdsm.expectations",
    "ExtvecError": "extvec.errors",
    "ExtvecWarning": "extvec.errors",
    "Model": "extvec.model",
    "Parser": "extvec.parsing.parser",
    "PropStore": "extvec.sdsm.store",
    "SentenceClassifier": "extvec.sentences.estimators",
    "SentenceFeatures": "extvec.sentences.estimators",
    "Vectors": "extvec.vectors.vectors",
    "align": "extvec.comparison.shared",
    "build_propstore": "extvec.sdsm.build",
    "compare": "extvec.comparison.ranking",
    "evaluate_analogies": "extvec.evaluation.analogy",
    "evaluate_similarity": "extvec.evaluation.similarity",
    "load_classifier": "extvec.sentences.estimators",
    "load_model": "extvec.model",
    "load_propstore": "extvec.sdsm.store",
    "load_vectors": "extvec.loading",
    "plot_vectors": "extvec.vectors.plot",
    "refine": "extvec.training.refine",
    "train": "extvec.training.run",
    "Document": "extvec.coref.documents",
    "Mention": "extvec.coref.documents",
    "read_mentions": "extvec.coref.read",
    "evaluate_coref": "extvec.coref.evaluate",
    "score_coref": "extvec.coref.evaluate",
    "ablate_coref": "extvec.coref.evaluate",
    "train_coref": "extvec.coref.model",
    "load_coref": "extvec.coref.model",
    "CorefModel": "extvec.coref.model",
    "Coreference": "extvec.coref.documents",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'extvec' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
