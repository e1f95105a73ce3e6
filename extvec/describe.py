"""What `extvec info` says of a vector file, or of anything that extvec stores."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from extvec.corpus.columns import Corpus
from extvec.files import StrPath
from extvec.loading import load_vectors
from extvec.model import load_model
from extvec.stored import damaged, kind_of
from extvec.training.checkpoint import is_checkpoint, read_header
from extvec.vectors.spelling import spelled_as_contexts

Facts: TypeAlias = dict[str, Any]

_KEYS_SHOWN = 8


def describe(path: StrPath, encoding: str) -> Facts:
    if path != "-" and Path(path).is_dir():
        kind = kind_of(Path(path)) or "model"
        return {"kind": kind, **_FOLDERS[kind](Path(path))}
    if path != "-" and Path(path).is_file() and is_checkpoint(Path(path)):
        return {"kind": "checkpoint", **_checkpoint(Path(path))}
    vectors = load_vectors(path, encoding=encoding)
    contexts = int(spelled_as_contexts(vectors.keys).sum())
    return {
        "kind": "vectors",
        "dim": vectors.dim,
        "words": len(vectors) - contexts,
        "contexts": contexts,
        "first_keys": vectors.keys[:_KEYS_SHOWN],
    }


def _model(folder: Path) -> Facts:
    model = load_model(folder)
    return {
        "model": model.settings["model"],
        "dim": model.settings["dim"],
        "words": len(model.word_keys),
        "contexts": len(model.context_keys),
        "first_words": model.word_keys[:_KEYS_SHOWN],
        "first_contexts": model.context_keys[:_KEYS_SHOWN],
        "settings": model.settings,
        "summary": model.summary,
    }


def _checkpoint(path: Path) -> Facts:
    """From the header alone: the matrices are checked when a run resumes."""
    try:
        with open(path, "rb") as file:
            header = read_header(file)
        return {
            "tokens": header["tokens"],
            "epochs_done": header["position"] / header["jobs_per_epoch"],
            "settings": header["settings"],
        }
    except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError) as error:
        raise damaged(path, f"bad header: {error}") from error


def _corpus(folder: Path) -> Facts:
    corpus = Corpus.load(folder)
    return {
        "tokens": corpus.tokens,
        "sentences": corpus.sentences,
        "parsed": corpus.parsed,
        "distinct": {name: len(strings) for name, strings in corpus.strings.items()},
    }


def _propstore(folder: Path) -> Facts:
    from extvec.sdsm.store import PropStore

    store = PropStore(folder)
    return {
        "tokens": store.tokens,
        "sentences": store.sentences,
        "supersenses": store.has_supersenses,
    }


def _classifier(folder: Path) -> Facts:
    from extvec.sentences.saved import CLASSIFIER_FORMAT

    fields = {"classifier": str, "features": str, "classes": list, "metric": str, "summary": dict}
    manifest = CLASSIFIER_FORMAT.read_manifest(folder, **fields)
    return {name: manifest[name] for name in fields}


def _coref(folder: Path) -> Facts:
    from extvec.coref.model import COREF_FORMAT

    fields = {"system": str, "threshold": float, "trained_with": dict}
    manifest = COREF_FORMAT.read_manifest(folder, **fields)
    return {name: manifest[name] for name in fields}


_FOLDERS: dict[str, Callable[[Path], Facts]] = {
    "model": _model,
    "corpus": _corpus,
    "propstore": _propstore,
    "classifier": _classifier,
    "coref": _coref,
}
