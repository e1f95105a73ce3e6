"""`extvec refine`: what --subwords does after training, for vectors that exist already."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from extvec.models.loading import Source, load, load_model
from extvec.models.model import Model
from extvec.storage.guard import guarded, not_as_input, refuse_replacing
from extvec.storage.kinds import kind_of
from extvec.storage.reading import StrPath
from extvec.training.options import RunOptions
from extvec.training.outputs import choose_outputs
from extvec.training.postprocess import post_process


def refine(
    vectors: Source,
    *,
    output: StrPath | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    quiet: bool = False,
    overwrite: bool = False,
) -> Model:
    """A copy of a model, or of anyone's vectors, with refined words and a vector for any word.

    Parameters
    ----------
    vectors
        A model folder, a vector file, a Model or Vectors.
    limit, encoding
        For a vector file, as in `load_vectors`.
    output, threads, quiet, overwrite
        As in `train`.

    Examples
    --------
    >>> refined = extvec.refine("corpus.ext.extvec")
    >>> "coffees" in refined.words, bool(refined.words["coffees"].any())
    (False, True)
    """
    run = RunOptions.from_keywords({"output": output, "threads": threads})
    with guarded(overwrite):
        model = load(vectors, limit=limit, encoding=encoding)
        outputs, _ = choose_outputs([], run)
        if outputs and not overwrite and _would_lose_layers(outputs.folder, model):
            refuse_replacing(outputs.folder, "it is a trained model, whose layers would be lost")
        settings, summary = model.settings | {"subwords": True}, model.summary | {"is_copy": True}
        model = post_process(replace(model, settings=settings, summary=summary), run.threads)
        if outputs:
            outputs.write(model, quiet)
    return model


def _would_lose_layers(folder: Path, model: Model) -> bool:
    if kind_of(folder) != "model":
        return False
    with not_as_input():
        there = load_model(folder)
    if there.prediction is None or (there.summary.get("is_copy") and model.prediction is not None):
        return False
    return model.prediction is None or not np.array_equal(there.embedding, model.embedding)
