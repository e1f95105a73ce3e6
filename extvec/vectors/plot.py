"""A labelled two-dimensional map of keys and their neighbours."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from extvec.errors import ExtvecError, import_extra, warn
from extvec.files import StrPath, atomic_file, check_writable
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors

MAX_POINTS = 1000

_FIRST_KEYS = 100
_FEWEST_FOR_TSNE = 10
_LONGEST_LABEL = 60
# Okabe and Ito's colours, which colour-blind readers tell apart, less the pale yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv"
# Labels are plain text, whatever the user's matplotlibrc says, and stay text in an SVG.
_STYLE = {
    "text.usetex": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "extvec",
}
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def plot_vectors(vectors: Vectors, keys: Sequence[str], path: StrPath, topn: int = 10) -> None:
    """Draw each key and its `topn` neighbours in one colour; with no keys, the first 100."""
    format = Path(path).suffix.lower()[1:]
    if format not in ("png", "svg", "pdf"):
        raise ExtvecError(f"cannot write {path}: the name must end in .png, .svg or .pdf")
    check_writable(path)
    matplotlib = import_extra("matplotlib", "plot")
    asked, groups = _choose(vectors, [keys] if isinstance(keys, str) else keys, topn)
    points = _spread(_project(vectors.matrix[list(groups)]))
    labels = [_label(vectors.keys[row]) for row in groups]

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = _draw(points, labels, list(groups.values()), asked)
        with atomic_file(path) as temporary:
            figure.savefig(temporary, format=format, dpi="figure", bbox_inches="tight")
    if format != "svg" and any("missing from" in str(each.message) for each in caught):
        warn(
            "the font lacks some of the keys' characters; write an .svg, which takes the "
            "viewer's fonts, or set font.family in matplotlibrc"
        )


def _choose(vectors: Vectors, keys: Sequence[str], topn: int) -> tuple[int, dict[int, int]]:
    """How many rows were asked for, and each row's group, with those rows first."""
    if not len(vectors):
        raise ExtvecError("there are no vectors to plot")
    if not keys:
        return 0, dict.fromkeys(range(min(len(vectors), _FIRST_KEYS)), 0)
    asked = list(dict.fromkeys(map(vectors.index, keys)))
    if min(len(asked) * (1 + topn), len(vectors)) > MAX_POINTS:
        raise ExtvecError(
            f"a plot takes up to {MAX_POINTS:,} points; give fewer keys or lower --top"
        )
    groups = {row: group for group, row in enumerate(asked)}
    rankings = vectors.neighbors([vectors.keys[row] for row in asked], topn) if topn else []
    # A neighbour of several keys goes with the nearest.
    links = [(-cosine, group, key) for group, each in enumerate(rankings) for key, cosine in each]
    for _, group, key in sorted(links):
        groups.setdefault(vectors.index(key), group)
    return len(asked), groups


def _project(matrix: NDArray[np.float32]) -> NDArray[Any]:
    """t-SNE, started from the principal components; those alone for a few points."""
    units = unit_rows(matrix)
    left, sizes, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points = np.zeros((len(units), 2))
    points[:, : len(sizes)] = (left * sizes)[:, :2]
    if len(units) < _FEWEST_FOR_TSNE or points[:, 0].std() < 1e-6:
        return points

    from sklearn.manifold import TSNE

    tsne = TSNE(
        perplexity=min(30, len(units) / 3),
        init=points / points[:, 0].std() * 1e-4,
        # The usual rate throws a small set's points far apart.
        learning_rate=max(len(units) / 48, 5),
        method="exact" if len(units) < 300 else "barnes_hut",
        random_state=0,
    )
    return np.asarray(tsne.fit_transform(units))


def _spread(points: NDArray[Any]) -> NDArray[Any]:
    """Push points apart until labels fit, as t-SNE's clusters are too tight for them."""
    spacing = min(0.55 / np.sqrt(len(points)), 0.1)
    # The jitter gives points in one place a direction to part in.
    jitter = np.random.default_rng(0).normal(0, 1e-6, points.shape)
    points = points / (np.ptp(points, axis=0).max() or 1) + jitter
    # A gap between clusters is kept, up to three spacings, or they would swell into each other.
    wanted = pdist(points).clip(spacing, 3 * spacing)
    for _ in range(100):
        weights = squareform((wanted / pdist(points) - 1).clip(0))
        pushes = weights.sum(axis=1, keepdims=True) * points - weights @ points
        points += pushes / (np.count_nonzero(weights, axis=1, keepdims=True) + 1)
    return np.asarray(points)


def _label(key: str) -> str:
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in key)
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def _draw(points: NDArray[Any], labels: list[str], groups: list[int], asked: int) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    width = float(np.clip(np.sqrt(len(points)) * 1.3, 6, 28))
    figure = Figure(figsize=(width, width * 0.7), dpi=130)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xticks=[], yticks=[], xmargin=0.12, ymargin=0.08)
    for spine in axes.spines.values():
        spine.set_color("#cccccc")
    for group in set(groups):
        members = np.flatnonzero(np.equal(groups, group))
        axes.scatter(
            points[members, 0],
            points[members, 1],
            s=np.where(members < asked, 55, 16),
            color=_COLOURS[group % len(_COLOURS)],
            marker=_MARKERS[group // len(_COLOURS) % len(_MARKERS)],
        )
    axes.autoscale_view()

    centres = axes.transData.transform(points)
    taken = np.hstack([centres - 4, centres + 4])
    for at, (point, label) in enumerate(zip(points, labels, strict=True)):
        style: dict[str, Any] = {"size": 11, "weight": "bold"} if at < asked else {"size": 9}
        text = axes.annotate(
            label, point, (0, 0), textcoords="offset points", ha="center", va="center", **style
        )
        box = _free_box(centres[at], np.array(text.get_window_extent().size), taken)
        text.set_position(((box[:2] + box[2:]) / 2 - centres[at]) * 72 / figure.dpi)
        taken = np.vstack([taken, box])
    return figure


def _free_box(centre: NDArray[Any], size: NDArray[Any], taken: NDArray[Any]) -> NDArray[Any]:
    """The place beside a point where its label covers least, as (left, low, right, high)."""
    offsets = np.vstack([np.array(_SIDES) * (size / 2 + gap) for gap in (7, 16)])
    boxes = np.hstack([centre + offsets - size / 2, centre + offsets + size / 2])
    low = np.maximum(boxes[:, None, :2] - 2, taken[:, :2])
    high = np.minimum(boxes[:, None, 2:] + 2, taken[:, 2:])
    return np.asarray(boxes[np.clip(high - low, 0, None).prod(axis=2).sum(axis=1).argmin()])
