"""`extvec refine`: what --subwords does after training, for vectors that exist already."""

import os
from dataclasses import replace
from pathlib import Path

from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.guard import guarded
from extvec.loading import load_vectors
from extvec.model import Model, load_model
from extvec.progress import note
from extvec.specs import MODELS
from extvec.training.continued import model_from_vectors
from extvec.training.options import RunOptions, Settings
from extvec.training.outputs import Outputs
from extvec.vectors.spelling import rules_of, spelled_as_contexts
from extvec.vectors.vectors import Vectors


def refine(
    vectors: StrPath | Model | Vectors,
    *,
    output: StrPath | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    quiet: bool = False,
) -> Model:
    """A copy of a model, or of anyone's vectors, with refined words and a vector for any word.

    With `output`, it is written as OUTPUT.vec and OUTPUT.extvec. `limit` and `encoding` are for a
    vector file, as in `load_vectors`.
    """
    run = RunOptions.from_keywords({"output": output, "threads": threads})
    with guarded():
        outputs = None if output is None else Outputs(run)
        if outputs:
            outputs.check(vectors if isinstance(vectors, str | os.PathLike) else [])
        model = _open(vectors, limit, encoding)._refined(run.threads)
        if outputs:
            outputs.write(model)
            note(f"wrote {outputs.files[0]} and {outputs.folder}", quiet)
    return model


def _open(source: StrPath | Model | Vectors, limit: int | None, encoding: str) -> Model:
    if isinstance(source, str | os.PathLike) and not Path(source).is_dir():
        source = load_vectors(source, limit=limit, encoding=encoding)
    elif limit is not None:
        raise ExtvecError("here --limit applies only to a vector file")
    if isinstance(source, str | os.PathLike):
        return load_model(source)
    if isinstance(source, Model):
        return source
    if not isinstance(source, Vectors):
        raise ExtvecError("refine needs a Model, a Vectors, or the name of either's file")

    # They become the embedding layer of the first kind of model that can hold all their keys.
    is_context = spelled_as_contexts(source.keys)
    kind = next(
        name
        for name, spec in MODELS.items()
        if spec.shared_vocabulary and spec.needs_parse == is_context.any()
    )
    known = {"model": kind, "dim": source.dim, "keep_case": source.keep_case}
    known["rules"] = rules_of(source.keys)
    model = model_from_vectors(source, Settings.from_stored(known))
    words = [key for key, context in zip(source.keys, is_context, strict=True) if not context]
    summary = model.summary | {"from_vector_file": True}
    # How they were trained is unknown, so no other setting is recorded.
    return replace(model, word_keys=words, settings=known, summary=summary)
