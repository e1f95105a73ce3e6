"""How tokens become words and trees. Free of NumPy, so that the command line starts at once."""

import unicodedata
from dataclasses import dataclass


def normalise(text: str, keep_case: bool = False) -> str:
    """A form as a key: lower-cased, NFC, ASCII spaces made `_`. Safe on newline-joined forms."""
    return unicodedata.normalize("NFC", text if keep_case else text.lower()).replace(" ", "_")


@dataclass(frozen=True)
class TreeOptions:
    keep_case: bool = False
    column: str = "form"
    collapse: bool = True
