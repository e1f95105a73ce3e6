"""`extvec.compare`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec.comparison.evidence import Change, describe
from extvec.comparison.picture import draw_moves
from extvec.comparison.scores import distances, noise_level, standard_scores
from extvec.comparison.shared import SharedWords, Side, open_side
from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError, warn
from extvec.models.loading import Source
from extvec.storage.reading import StrPath
from extvec.vectors.spelling import UnknownKeyError


class Comparison(list[Change]):
    """The words, most changed first.

    `compared` words were ranked: those seen `min_count` times on each side. Noise reaches a change
    of about `noise`, and `beyond_noise` of them pass it.
    """

    compared: int
    min_count: int | None
    noise: float
    beyond_noise: int
    _shared: SharedWords

    def plot(self, path: StrPath) -> None:
        """Draw the moves of the first 12 words among their neighbours, as .png, .svg or .pdf."""
        draw_moves(self._shared, self, path)


def compare(
    a: Source,
    b: Source,
    keys: Iterable[str] = (),
    *,
    topn: int = 20,
    min_count: int | None = None,
    encoding: str = "utf-8",
) -> Comparison:
    """The `topn` words (0: all) whose use differs most between a and b, or else those in `keys`.

    Each is a model folder, a vector file, a Model or Vectors. Only words seen `min_count` times on
    each side are ranked: by default 50, or fewer in small corpora. `encoding` is a file's.
    """
    if topn < 0:
        raise ExtvecError(f"--top must be 0 (all) or more, not {topn}")
    shared = SharedWords(open_side(a, "A", encoding), open_side(b, "B", encoding))
    compared = shared.frequent if min_count is None else _seen(shared, min_count)
    min_count = shared.frequent_count if min_count is None else min_count
    asked = _places(shared, [keys] if isinstance(keys, str) else keys)
    _warn_of_differences(shared.a, shared.b)

    moved = distances(*shared.unit_vectors(), shared.frequent)
    scores = standard_scores(moved, compared | shared.frequent)
    noise = noise_level(int(np.count_nonzero(compared | shared.frequent)))
    places = sorted(asked or np.flatnonzero(compared).tolist(), key=lambda place: -scores[place])
    if topn and not asked:
        places = places[:topn]

    # Evidence comes from frequent words, however high a bar the ranked ones must pass.
    evidence_count = min(min_count or 1, shared.frequent_count or 1)
    result = Comparison(describe(shared, places, scores, noise, evidence_count))
    result.compared, result.min_count = int(np.count_nonzero(compared)), min_count
    result.noise, result.beyond_noise = noise, int(np.count_nonzero(scores[compared] > noise))
    result._shared = shared
    return result


def _seen(shared: SharedWords, min_count: int) -> NDArray[np.bool_]:
    if shared.lower_counts is None:
        raise ExtvecError("--min-count needs a model folder, as a vector file has no counts")
    if min_count > (most := shared.lower_counts.max()):
        raise ExtvecError(f"no word is seen {min_count:,} times on each side; the most is {most:,}")
    return shared.lower_counts >= min_count


def _places(shared: SharedWords, keys: Iterable[str]) -> list[int]:
    """Where each key stands among the shared words."""
    place_of = {key: place for place, key in enumerate(shared.keys)}
    places = []
    for key in keys:
        stored = [_stored_key(side, key) for side in (shared.a, shared.b)]
        spelling = next((each for each in stored if each in place_of), None)
        if spelling is None:
            raise ExtvecError(
                f"{key!r} is {stored[0]!r} on one side and {stored[1]!r} on the other"
            )
        places.append(place_of[spelling])
    return list(dict.fromkeys(places))


def _stored_key(side: Side, key: str) -> str:
    try:
        return side.words.keys[side.words.index(key)]
    except UnknownKeyError as error:
        raise ExtvecError(f"{side.name}: {error}") from error


def _usage_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that change a word's neighbours, with the defaults of any that an old model lacks."""
    usage = {name: settings.get(name) for name in ("model", "window")}
    usage["subwords"] = settings.get("subwords", False)
    return usage | TreeOptions.from_stored(settings).to_stored()


def _warn_of_differences(a: Side, b: Side) -> None:
    if without := [side.name for side in (a, b) if side.counts is None]:
        warn(
            f"no counts in {' or '.join(dict.fromkeys(without))}, so the order of rows stands in "
            "for frequency; model folders give counts, a sounder noise level, and any contexts"
        )
    if a.model and b.model:
        first, second = _usage_settings(a.model.settings), _usage_settings(b.model.settings)
        if names := [name for name in first if first[name] != second[name]]:
            warn(f"the models differ in their settings ({', '.join(names)}), which shows as change")
