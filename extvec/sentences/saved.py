"""A saved classifier: classifier.json and a .npy file for each array of weights."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError, import_extra
from extvec.models.loading import Source
from extvec.sentences import CLASSIFIERS, DEPENDENCY_FEATURES, FEATURES
from extvec.sentences.features import Encoder
from extvec.sentences.metrics import METRICS
from extvec.storage.folders import damaged, map_array, read_manifest, verify_folder, write_folder
from extvec.storage.reading import StrPath
from extvec.vectors.arrays import Matrix

SETTINGS = {"classifier": str, "metric": str, "epochs": int, "seed": int}

# The vectors are too big to keep. Those of the first few words and contexts tell them from any
# others, even after a trip through a text file.
_PROBE_KEYS = 4
_PROBE_TOLERANCE = 1e-3

Arrays = dict[str, NDArray[Any]]


def write(folder: StrPath, fields: dict[str, Any], encoder: Encoder, weights: Arrays) -> None:
    encoding = {"features": encoder.features, "trees": encoder.options.to_stored()}
    with write_folder(folder, "classifier", fields | encoding) as temporary:
        for name, array in {**weights, "probe": _probe(encoder)}.items():
            np.save(temporary / f"{name}.npy", np.ascontiguousarray(array))


def read(folder: StrPath, vectors: Source) -> tuple[dict[str, Any], Encoder, Arrays]:
    """The manifest, the features of these vectors, and the arrays."""
    folder = Path(folder)
    manifest = read_manifest(
        folder, "classifier", **SETTINGS, features=str, trees=dict, classes=list, summary=dict
    )
    kind, classes, trees = manifest["classifier"], manifest["classes"], manifest["trees"]
    if (
        kind not in CLASSIFIERS
        or manifest["features"] not in FEATURES
        or manifest["metric"] not in METRICS
        or trees.get("column") not in ("form", "lemma")
        or not _is_summary(manifest["summary"])
        or len(classes) < 2
        or not all(isinstance(label, str | int | float) for label in classes)
    ):
        raise damaged(folder / "classifier.json", "its settings are not valid")
    encoder = Encoder(vectors, manifest["features"])
    # A vector file does not say how its trees were made.
    encoder.options = TreeOptions.from_stored(trees)
    if not _matches(map_array(folder / "probe.npy", "<f4", (None, None)), encoder):
        raise ExtvecError(f"{folder} was trained with other vectors than the ones given")
    width = encoder.encode([]).width
    if kind == "svm":
        weights = _read_svm(folder, width, len(classes), manifest["version"])
    else:
        weights = _read_network(folder, kind, width, len(classes), manifest["version"])
    if infinite := [name for name, array in weights.items() if not np.isfinite(array).all()]:
        raise damaged(folder / f"{infinite[0]}.npy", "a number is not finite")
    if manifest["version"] > 3:
        weights["text_digests"] = map_array(folder / "text_digests.npy", "<i8", (None,))
    verify_folder(folder)
    return manifest, encoder, weights


def _is_summary(summary: dict[str, Any]) -> bool:
    coverage = summary.get("coverage")
    if not isinstance(coverage, dict) or not isinstance(summary.get("validation"), str):
        return False
    shares = [share for share in coverage.values() if share is not None]
    optional = [summary.get(name, 0) for name in ("C", "held_out_score")]
    numbers = [summary.get("validation_score"), *optional, *shares]
    return all(isinstance(number, int | float) for number in numbers)


def _probe(encoder: Encoder) -> Matrix:
    words = encoder.words.matrix[:_PROBE_KEYS]
    if encoder.features not in DEPENDENCY_FEATURES:
        return words
    rows = (row for row, key in enumerate(encoder.second.keys) if "_inv_" in key)
    return np.vstack([words, encoder.second.matrix[list(islice(rows, _PROBE_KEYS))]])


def _matches(probe: Matrix, encoder: Encoder) -> bool:
    """Earlier releases took a file's first rows as they came, so some may be contexts."""
    known = np.vstack([_probe(encoder), encoder.second.matrix[:_PROBE_KEYS]])
    if probe.shape[1] != known.shape[1]:
        return False
    return all(np.isclose(row, known, atol=_PROBE_TOLERANCE).all(1).any() for row in probe)


def _read_network(folder: Path, kind: str, width: int, classes: int, version: int) -> Arrays:
    torch = import_extra("torch", "neural")
    from extvec.sentences.networks import FILTERS, NETWORKS, WIDTHS

    weights = {}
    if kind == "cnn" and version < 3:
        # One matrix had a row for each width, position in the window and filter.
        columns = map_array(folder / "columns.weight.npy", "<f4", (sum(WIDTHS) * FILTERS, width))
        biases = map_array(folder / "bias.npy", "<f4", (len(WIDTHS) * FILTERS,))
        filters = np.split(columns.reshape(-1, FILTERS, width), np.cumsum(WIDTHS)[:-1])
        for index, bias in enumerate(np.split(biases, len(WIDTHS))):
            weights[f"convolutions.{index}.weight"] = filters[index].transpose(1, 2, 0)
            weights[f"convolutions.{index}.bias"] = bias
    with torch.device("meta"):
        expected = NETWORKS[kind](width, classes).state_dict()
    for name, tensor in expected.items():
        if name not in weights:
            weights[name] = map_array(folder / f"{name}.npy", "<f4", tuple(tensor.shape))
    return weights


def _read_svm(folder: Path, width: int, classes: int, version: int) -> Arrays:
    counts = map_array(folder / "support_counts.npy", "<i8", (classes,))
    if counts.min() < 0:
        raise damaged(folder / "support_counts.npy", "a negative count")
    support = sum(counts.tolist())
    layout = {
        "mean": ("<f4", (width,)),
        "scale": ("<f4", (width,)),
        "support": ("<f4", (support, width)),
        "coefficients": ("<f8", (classes - 1, support)),
        "intercepts": ("<f8", (classes * (classes - 1) // 2,)),
    }
    if version > 1:
        layout["equal_lengths"] = "?", (1,)
    arrays = {name: map_array(folder / f"{name}.npy", *form) for name, form in layout.items()}
    return {"equal_lengths": np.zeros(1, bool), **arrays, "support_counts": counts}
