"""Everything that decides a model's vectors. Free of NumPy, for the command line's sake."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError

MODELS = ("win5", "lg", "ext", "pairs")

# The paper prints a rate of 0.25, very likely for word2vec's 0.025.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "dim": 300,
        "negative": 15,
        "epochs": 10,
        "min_count": 100,
        "sample": 1e-5,
        "alpha": 0.025,
    }
}

_WHOLE_RANGES = {
    "dim": (1, 10_000),
    "negative": (1, 127),
    "epochs": (1, 1_000_000),
    "min_count": (0, 2**62),
    "window": (1, 1000),
    "seed": (0, 2**63 - 1),
}
MAX_ALPHA = 2.0


@dataclass(frozen=True)
class Settings:
    model: str = "ext"
    dim: int = 300
    negative: int = 15
    epochs: int = 5
    min_count: int = 10
    sample: float = 1e-4
    alpha: float = 0.025
    window: int = 5
    seed: int = 1
    exact: bool = False
    keep_case: bool = False
    column: str = "form"
    collapse: bool = True

    @property
    def needs_parse(self) -> bool:
        return self.model in ("lg", "ext")

    @property
    def tree_options(self) -> TreeOptions:
        return TreeOptions(self.keep_case, self.column, self.collapse)


class Choices:
    """The settings that the user gave, checked before any corpus is read. None is not a choice."""

    def __init__(self, preset: str | None = None, **given: Any) -> None:
        if preset is not None and preset not in PRESETS:
            raise ExtvecError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        chosen = {name: value for name, value in given.items() if value is not None}
        chosen = {**PRESETS.get(preset or "", {}), **chosen}
        self._chosen = {name: _checked(name, value) for name, value in chosen.items()}
        if self._chosen.get("model") == "pairs":
            self._chosen["keep_case"] = True  # word2vecf's contexts differ by case: nsubjI_ate
        self.before_reading = Settings(**self._chosen)

    def for_corpus(self, tokens: int) -> Settings:
        return replace(_defaults(self.before_reading.model, tokens), **self._chosen)


def _defaults(model: str, tokens: int) -> Settings:
    """A small corpus needs more passes and a lower cut-off. docs/benchmarks.md has the evidence."""
    size = max(tokens, 1) / 20e6
    return Settings(
        epochs=min(max(round(5 / size**0.25), 5), 50),
        min_count=min(max(round(10 * size ** (1 / 6 if size < 1 else 1 / 2)), 2), 100),
        sample=min(max(float(f"{1e-4 / size**0.5:.1g}"), 1e-5), 1e-2),
        alpha=0.1 if model in ("lg", "pairs") else 0.025,
    )


def flag(name: str) -> str:
    return "--no-collapse" if name == "collapse" else "--" + name.replace("_", "-")


def _checked(name: str, value: Any) -> Any:
    def refuse(rule: str) -> ExtvecError:
        return ExtvecError(f"{flag(name)} must be {rule}, not {value!r}")

    if name in _WHOLE_RANGES:
        low, high = _WHOLE_RANGES[name]
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise refuse(f"a whole number from {low} to {high:,}")
        return int(value)
    if name == "alpha":
        if not isinstance(value, Real) or not 0 < float(value) <= MAX_ALPHA:
            raise refuse(f"above 0 and at most {MAX_ALPHA:g} (training would diverge; try 0.025)")
        return float(value)
    if name == "sample":
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise refuse("from 0 (no subsampling) to 1")
        return float(value)
    if choices := {"model": MODELS, "column": ("form", "lemma")}.get(name):
        if value not in choices:
            raise refuse(f"one of {', '.join(choices)}")
        return value
    return bool(value)
