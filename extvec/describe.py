"""What `extvec info` says of a vector file, or of anything that extvec stores."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from extvec.corpus.columns import Corpus
from extvec.files import StrPath
from extvec.loading import load_vectors
from extvec.model import Model, load_model
from extvec.stored import damaged, kind_of, verify_folder
from extvec.training.checkpoint import is_checkpoint, read_header, verify_checkpoint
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


def verify(path: StrPath) -> bool:
    """Raise if a byte of what `describe` has opened has changed. False if there is no checksum."""
    if path != "-" and Path(path).is_dir():
        return verify_folder(Path(path))
    if has_checksum := path != "-" and Path(path).is_file() and is_checkpoint(Path(path)):
        verify_checkpoint(Path(path))
    return has_checksum


def _model(folder: Path) -> Facts:
    model = load_model(folder)
    return {
        "model": model.settings["model"],
        "dim": model.settings["dim"],
        "words": len(model.word_keys),
        "contexts": len(model.context_keys),
        "first_words": model.word_keys[:_KEYS_SHOWN],
        "first_contexts": model.context_keys[:_KEYS_SHOWN],
        **({} if model.stability is None else {"stability": _stability(model)}),
        "settings": model.settings,
        "summary": model.summary,
    }


def _stability(model: Model) -> Facts:
    """The mean share of neighbours that two replicas agree on, by the words' counts."""
    assert model.stability is not None
    bands = {"count 100+": (100, math.inf), "count 20-99": (20, 100), "count 1-19": (1, 20)}
    return {
        name: round(float(model.stability[words].mean()), 2)
        for name, (low, high) in bands.items()
        if (words := (model.word_counts >= low) & (model.word_counts < high)).any()
    }


def _checkpoint(path: Path) -> Facts:
    """From the header alone: the matrices are checked when a run resumes."""
    try:
        with open(path, "rb") as file:
            header = read_header(file)
        return {
            "tokens": header["tokens"],
            "epochs_done": header.get("replica", 0) * header["settings"]["epochs"]
            + header["position"] / header["jobs_per_epoch"],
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
