"""The options of `contrast` that are numbers or switches. Free of NumPy."""

from collections.abc import Iterable
from dataclasses import dataclass

from extvec.corpus.options import ReadOptions
from extvec.errors import ExtvecError
from extvec.options import option

# The TreeOptions that say how text becomes words.
SPELLING = ("keep_case", "turkic", "column", "with_pos", "tokenize", "no_tokenize")


@dataclass(frozen=True)
class ContrastOptions(ReadOptions):
    min_count: int | None = option(
        None,
        "test words that two groups each use so often (default: 5 to 20, by corpus size)",
        type=int,
        bounds=(1, 2**62),
        metavar="N",
    )
    top: int = option(
        20, "how many words (default: 20; 0 for all)", type=int, bounds=(0, 2**62), metavar="N"
    )
    seed: int = option(
        1,
        "the same seed and vectors give the same answer (default: 1)",
        type=int,
        bounds=(0, 2**63 - 1),
        metavar="N",
    )
    all_tokens: bool = option(False, "test punctuation, numbers and single letters too")


def listed_words(words: str | Iterable[str]) -> list[str]:
    given = (words.split(",") if words != "," else [","]) if isinstance(words, str) else words
    if not (listed := [word for each in given if (word := str(each).strip())]):
        raise ExtvecError("--words names no word")
    return listed
