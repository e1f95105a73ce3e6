"""What a page needs of a contrast besides its rows and evidence."""

from extvec.contrasting.picture import positions
from extvec.contrasting.result import Contrast
from extvec.contrasting.rows import WordContrast


def path_of(contrast: Contrast, row: WordContrast) -> dict[str, tuple[float, float]]:
    """Each tested group's place and its 95% margin, as `Contrast.plot` draws them."""
    if row.p is None:
        return {}
    names = [group.name for group in row.groups if group.tested]
    places, margins = (each.tolist() for each in positions(contrast._study, row))
    return dict(zip(names, zip(places, margins, strict=True), strict=True))


def min_count_of(contrast: Contrast) -> int:
    """The uses that a group needed to take part in a word's test."""
    return contrast._study.min_count
