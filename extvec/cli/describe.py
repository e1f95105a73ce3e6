"""What `extvec info` says of a vector file, or of anything that extvec stores."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from extvec.corpus.columns import Corpus
from extvec.models.loading import load_model, load_vectors
from extvec.models.model import Model
from extvec.storage.folders import read_manifest, verify_folder
from extvec.storage.kinds import kind_of
from extvec.training.checkpoint import CHECKPOINT_FILE, read_header, verify_checkpoint
from extvec.vectors.spelling import spelled_as_contexts

Facts: TypeAlias = dict[str, Any]

_KEYS_SHOWN = 8


def describe(source: str, encoding: str, verify: bool) -> Facts:
    """`verify` adds "verified", which is False if there are no checksums. A wrong one raises."""
    path = Path(source)
    if source != "-" and path.is_dir():
        kind = kind_of(path) or "model"
        facts, verified = {"kind": kind, **_FOLDERS[kind](path)}, verify and verify_folder(path)
    elif source != "-" and path.is_file() and CHECKPOINT_FILE.includes(path):
        facts, verified = {"kind": "checkpoint", **_checkpoint(path)}, True
        if verify:
            verify_checkpoint(path)
    else:
        facts, verified = _vector_file(source, encoding), False
    return facts | {"verified": verified} if verify else facts


def _vector_file(path: str, encoding: str) -> Facts:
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
        "documents": len(corpus.documents),
        "fields": corpus.documents.describe(),
    }


def _propstore(folder: Path) -> Facts:
    from extvec.sdsm.index import Index

    store = Index(folder)
    return {
        "tokens": store.tokens,
        "sentences": store.sentences,
        "supersenses": len(store.tables["sst"]) > 0,
        "documents": len(store.documents()),
        "fields": store.documents().describe(),
    }


def _from_manifest(kind: str, folder: Path, **fields: type) -> Facts:
    manifest = read_manifest(folder, kind, **fields)
    return {name: manifest[name] for name in fields}


_FOLDERS: dict[str, Callable[[Path], Facts]] = {
    "model": _model,
    "corpus": _corpus,
    "propstore": _propstore,
    "classifier": partial(
        _from_manifest,
        "classifier",
        classifier=str,
        features=str,
        classes=list,
        metric=str,
        summary=dict,
    ),
    "coref": partial(_from_manifest, "coref", system=str, threshold=float, trained_with=dict),
}
