"""Pictures of labelled points, through matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from extvec.errors import ExtvecError, import_extra, warn
from extvec.storage.kinds import starting_with
from extvec.storage.reading import StrPath
from extvec.storage.writing import atomic_file, check_file

_PICTURE = starting_with("a picture", rb"\x89PNG|%PDF|\s*(<[?!][^>]*>\s*)*<svg")
_LONGEST_LABEL = 60
# Okabe and Ito's colours, which colour-blind readers tell apart, less the pale yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# Labels are plain text, whatever the user's matplotlibrc says, and stay text in an SVG.
_STYLE: dict[Any, Any] = {
    "text.usetex": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "extvec",
}
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def check_picture(path: StrPath) -> str:
    """The format that the name asks for, once it is sure that the picture can be written."""
    format = Path(path).suffix.lower()[1:]
    if format not in ("png", "svg", "pdf"):
        raise ExtvecError(f"cannot write {path}: the name must end in .png, .svg or .pdf")
    check_file(path, _PICTURE)
    import_extra("matplotlib", "plot")
    return format


@contextmanager
def picture(path: StrPath, width: float, height: float) -> Iterator[Any]:
    """A figure of this size in inches, which is saved at the end."""
    format = check_picture(path)
    from matplotlib import rc_context
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(figsize=(width, height), dpi=130)
        FigureCanvasAgg(figure)
        yield figure
        with atomic_file(path, _PICTURE) as temporary:
            figure.savefig(temporary, format=format, dpi="figure", bbox_inches="tight")
    if format != "svg" and any("missing from" in str(each.message) for each in caught):
        warn(
            "the font lacks some of the keys' characters; write an .svg, which takes the "
            "viewer's fonts, or set font.family in matplotlibrc"
        )


def map_axes(figure: Any, cell: Any) -> Any:
    """Axes with a frame and no scale, in a cell of the figure's grid."""
    axes = figure.add_subplot(cell)
    axes.set(xticks=[], yticks=[], xmargin=0.12, ymargin=0.08)
    for spine in axes.spines.values():
        spine.set_color("#cccccc")
    return axes


def spread(points: NDArray[Any]) -> NDArray[Any]:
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


def label(key: str) -> str:
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in key)
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def add_labels(axes: Any, points: NDArray[Any], labels: list[str], bold: int) -> None:
    """Label the points, once all are drawn; the first `bold` ones in bold."""
    axes.autoscale_view()
    centres = axes.transData.transform(points)
    taken = np.hstack([centres - 4, centres + 4])
    for at, (point, name) in enumerate(zip(points, labels, strict=True)):
        style: dict[str, Any] = {"size": 11, "weight": "bold"} if at < bold else {"size": 9}
        text = axes.annotate(
            name, point, (0, 0), textcoords="offset points", ha="center", va="center", **style
        )
        box = _free_box(centres[at], np.array(text.get_window_extent().size), taken)
        text.set_position(((box[:2] + box[2:]) / 2 - centres[at]) * 72 / axes.figure.dpi)
        taken = np.vstack([taken, box])


def _free_box(centre: NDArray[Any], size: NDArray[Any], taken: NDArray[Any]) -> NDArray[Any]:
    """The place beside a point where its label covers least, as (left, low, right, high)."""
    offsets = np.vstack([np.array(_SIDES) * (size / 2 + gap) for gap in (7, 16)])
    boxes = np.hstack([centre + offsets - size / 2, centre + offsets + size / 2])
    low = np.maximum(boxes[:, None, :2] - 2, taken[:, :2])
    high = np.minimum(boxes[:, None, 2:] + 2, taken[:, 2:])
    return np.asarray(boxes[np.clip(high - low, 0, None).prod(axis=2).sum(axis=1).argmin()])
