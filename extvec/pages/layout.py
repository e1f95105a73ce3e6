"""Where things go in the pages' pictures: a map's labels, and the points of a path."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from wcwidth import width

MAP_WIDTH, MAP_HEIGHT = 480, 380
PATH_HEIGHT = 130

_LINE_HEIGHT, _CELL_WIDTH, _GAP = 22, 7.6, 12
_LONGEST_LABEL = 20
_ABOVE_PATH, _BELOW_PATH = 24, 12


class Label(NamedTuple):
    text: str
    x: int
    y: int


def place_labels(words: Sequence[str], places: Sequence[NDArray[np.float64]]) -> list[Label]:
    """Each in turn takes the free spot nearest to its place, so the first ones move least."""
    points, size = np.array(places), np.array([MAP_WIDTH, MAP_HEIGHT])
    spans = np.maximum(np.ptp(points, axis=0), 1e-9)
    points = ((points - (points.min(axis=0) + points.max(axis=0)) / 2) / spans * 0.85 + 0.5) * size
    x, y = np.mgrid[0:MAP_WIDTH:4, _LINE_HEIGHT : MAP_HEIGHT - _LINE_HEIGHT // 2 : 4]
    labels: list[Label] = []
    room = np.minimum(x, MAP_WIDTH - x).astype(float)  # to each side of a spot
    for word, point in zip(words, points, strict=True):
        text = word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"
        half = (width(text) * _CELL_WIDTH * (1 if labels else 1.3) + _GAP) / 2
        shortfall = np.maximum(half - room, 0)
        spot = np.argmin(np.hypot(x - point[0], y - point[1]) + shortfall * MAP_WIDTH)
        labels.append(label := Label(text, int(x.flat[spot]), int(y.flat[spot])))
        is_level = abs(y - label.y) < _LINE_HEIGHT
        room[is_level] = np.minimum(room, abs(x - label.x) - half)[is_level]
    return labels


class Point(NamedTuple):
    place: float
    x: float  # in per cent of the width
    y: float
    top: float
    bottom: float


def place_path(names: Sequence[str], path: Mapping[str, tuple[float, float]]) -> list[Point]:
    """Each group has a column, and those in `path` have a place and a margin."""
    ends = [place + sign * margin for place, margin in path.values() for sign in (1, -1)]
    scale = (PATH_HEIGHT - _ABOVE_PATH - _BELOW_PATH) / (max(ends) - min(ends) or 1)
    points = []
    for name, (place, margin) in path.items():
        x, y = (names.index(name) + 0.5) / len(names) * 100, (max(ends) - place) * scale
        heights = (_ABOVE_PATH + y + sign * margin * scale for sign in (0, -1, 1))
        points.append(Point(place, *(round(each, 1) for each in (x, *heights))))
    return points
