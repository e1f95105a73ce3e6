"""What `extvec info` says of a vector file, or of anything that extvec stores."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from extvec.corpus.columns import Corpus
from extvec.models.loading import load_model, load_vectors
from extvec.models.model import Model
from extvec.storage.folders import read_manifest, verify_folder
from extvec.storage.kinds import kind_of
from extvec.storage.reading import StrPath
from extvec.training.checkpoint import CHECKPOINT_FILE, read_header, verify_checkpoint
from extvec.vectors.spelling import spelled_as_contexts

Facts: TypeAlias = dict[str, Any]

_KEYS_SHOWN = 8


def describe(path: StrPath, encoding: str) -> Facts:
    if path != "-" and Path(path).is_dir():
        kind = kind_of(Path(path)) or "model"
        return {"kind": kind, **_FOLDERS[kind](Path(path))}
    if path != "-" and Path(path).is_file() and CHECKPOINT_FILE.includes(Path(path)):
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
    if (
        has_checksum := path != "-"
        and Path(path).is_file()
        and CHECKPOINT_FILE.includes(Path(path))
    ):
        verify_checkpoint(Path(path))
    return has_checksum


def _model(folder: Path) -> Facts:
    model = load_model(folder)
    return {
        "model": model.settings.get("model"),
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
    assert model.stability is not None and model.word_counts is not None
    bands = {"count 100+": (100, math.inf), "count 20-99": (20, 100), "count 1-19": (1, 20)}
    return {
        name: round(float(model.stability[words].mean()), 2)
        for name, (low, high) in bands.items()
        if (words := (model.word_counts >= low) & (model.word_counts < high)).any()
    }


def _checkpoint(path: Path) -> Facts:
    """From the header alone: the matrices are checked when a run resumes."""
    run, point = read_header(path)
    done = point.epochs_done(run.settings)
    return {"tokens": run.tokens, "epochs_done": done, "settings": run.settings.to_stored()}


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
    fields = {"classifier": str, "features": str, "classes": list, "metric": str, "summary": dict}
    manifest = read_manifest(folder, "classifier", **fields)
    return {name: manifest[name] for name in fields}


def _coref(folder: Path) -> Facts:
    fields = {"system": str, "threshold": float, "trained_with": dict}
    manifest = read_manifest(folder, "coref", **fields)
    return {name: manifest[name] for name in fields}


_FOLDERS: dict[str, Callable[[Path], Facts]] = {
    "model": _model,
    "corpus": _corpus,
    "propstore": _propstore,
    "classifier": _classifier,
    "coref": _coref,
}
