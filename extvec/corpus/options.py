"""How a corpus is read, and how its tokens become words and trees. Free of NumPy."""

# ruff: noqa: RUF009

import unicodedata
from dataclasses import dataclass

from extvec.files import StrPath
from extvec.options import Options, option
from extvec.parallel import thread_count


def normalise(text: str, keep_case: bool = False) -> str:
    """A form as a key: lower-cased, NFC, ASCII spaces made `_`. Safe on newline-joined forms."""
    return unicodedata.normalize("NFC", text if keep_case else text.lower()).replace(" ", "_")


@dataclass(frozen=True)
class TreeOptions(Options):
    keep_case: bool = option(False, "do not lower-case words")
    column: str = option("form", "where words come from (default: form)", choices=("form", "lemma"))
    collapse: bool = option(True, "leave prepositions as read")


@dataclass(frozen=True)
class ReadOptions(Options):
    skip_invalid: bool = option(False, "skip malformed sentences, and say how many")
    encoding: str = option("utf-8", "of the corpus (default: utf-8)")
    input_format: str | None = option(
        None, "default: told from name and content", choices=("conll", "text")
    )
    threads: int = option(None, "default: the CPUs this process may use", type=int)
    work_dir: StrPath | None = option(
        None, "for working files (default: beside the output)", metavar="DIR"
    )
    quiet: bool = option(False, "print only warnings and errors", short="-q")

    def __post_init__(self) -> None:
        object.__setattr__(self, "threads", thread_count(self.threads))
