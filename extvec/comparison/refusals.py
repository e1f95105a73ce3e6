"""Pairs of vectors whose differences would not be those of their corpora."""

import numpy as np

from extvec.comparison.shared import SharedWords, Side
from extvec.errors import ExtvecError
from extvec.vectors.search import unit_rows

# The settings that change every word's neighbours, with the defaults of those an old model lacks.
_SETTINGS = {
    **dict.fromkeys(("model", "window", "relations", "drop_relations")),
    **dict.fromkeys(("subwords", "keep_case", "enhanced"), False),
    "column": "form",
    "collapse": True,
}
# Separate runs have a mean cosine near 0 until they are aligned.
_COSINE_IN_ONE_SPACE = 0.5
# Even aligned, they do not leave a tenth of the words within 5% of their places.
_STILL_DISTANCE, _STILL_SHARE = 0.05, 0.1


def refuse_other_settings(a: Side, b: Side) -> None:
    if not (a.model and b.model):
        return
    for name, default in _SETTINGS.items():
        first, second = (model.settings.get(name, default) for model in (a.model, b.model))
        if first != second:
            raise ExtvecError(
                f"the setting {name} is {first} in {a.name} and {second} in {b.name}, which "
                "would pass for a change in use; train both with the same settings"
            )


def refuse_shared_start(shared: SharedWords) -> None:
    """Tuning moves a word by how much new text there is for it, whether or not its use changed."""
    if _share_a_start(shared):
        raise ExtvecError(
            f"{shared.a.name} and {shared.b.name} were not trained apart: one was made from the "
            "other, or both from a third, so a word's move shows how much it was trained; train "
            "a model on each corpus without --init"
        )


def _share_a_start(shared: SharedWords) -> bool:
    sides = shared.a, shared.b
    # 0 for a fresh model, a checksum for a tuned one, and None for a file or an old model.
    starts = [side.model and side.model.summary.get("made_from", {}).get("init") for side in sides]
    if starts == [0, 0] or (shared.a.words.path and shared.a.words.path == shared.b.words.path):
        return False
    a, b = shared.unit_vectors()
    moves, spread = np.linalg.norm(b - a, axis=1), np.linalg.norm(a - a.mean(axis=0), axis=1)
    if a.shape[1] > 1 and np.mean(moves < _STILL_DISTANCE * spread) > _STILL_SHARE:
        return True
    # Subwords that were added on the way move every word, but show in the vectors' unit length.
    unit = [np.allclose(np.linalg.norm(side.words.matrix[:100], axis=1), 1) for side in sides]
    cosines = (unit_rows(a - a.mean(axis=0)) * unit_rows(b - b.mean(axis=0))).sum(axis=1)
    return bool(cosines.mean() > _COSINE_IN_ONE_SPACE) and (any(starts) or unit[0] != unit[1])
