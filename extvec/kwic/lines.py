"""A concordance's lines, and how they are shown: aligned, as CSV and in a notebook."""

from collections.abc import Iterator
from typing import Any

from wcwidth import iter_graphemes, ljust, rjust, width

from extvec.notebook import html_table
from extvec.sdsm.display import as_text
from extvec.storage.tables import as_cell

Line = dict[str, Any]

_PARTS = ("left", "match", "right")
_WIDEST_SOURCE, _NARROWEST_CONTEXT = 28, 12
_STYLES = {
    "left": "text-align: right; white-space: pre",
    "match": "text-align: center; font-weight: bold",
    "right": "text-align: left; white-space: pre",
}


class Concordance(list[Line]):
    """A list of {left, match, right, document}, out of the `total` matches of `query`."""

    query: str
    total: int

    def summary(self) -> str:
        """How many matches there are, and how many of them are here."""
        found = f"{self.total:,} {'match' if self.total == 1 else 'matches'}"
        return found if len(self) == self.total else f"an even sample of {len(self):,} of {found}"

    def to_csv(self) -> str:
        """The lines with a column for each field. No cell is a formula to a spreadsheet."""
        rows = self._flat_rows()
        names = list(dict.fromkeys([*_PARTS, *(name for row in rows for name in row)]))
        table = [names, *([row.get(name, "") for name in names] for row in rows)]
        cells = ([as_cell(" ".join(c.splitlines()).strip(), ",") for c in row] for row in table)
        return "".join(",".join(row) + "\n" for row in cells)

    def _repr_html_(self) -> str:
        return html_table(self._flat_rows(), f"{self.query}: {self.summary()}", _STYLES)

    def _flat_rows(self) -> list[dict[str, str]]:
        return [
            {part: line[part] for part in _PARTS}
            | {"document." * (name in _PARTS) + name: v for name, v in line["document"].items()}
            for line in self
        ]


def aligned(lines: list[Line], shown: list[str], page_width: int) -> Iterator[str]:
    """Each line with the `shown` fields of its source, and the matches one under another."""
    sources = [as_text(" ".join(line["document"].get(n, "-") for n in shown)) for line in lines]
    source_width = min(max(map(width, sources), default=0), _WIDEST_SOURCE * len(shown))
    match_width = max((width(as_text(line["match"])) for line in lines), default=0) + 2
    side = max((page_width - source_width - 2 - min(match_width, 30)) // 2, _NARROWEST_CONTEXT)
    for source, line in zip(sources, lines, strict=True):
        left, match, right = (as_text(line[part]) for part in _PARTS)
        source = ljust(_cut(source, source_width, at_start=True), source_width)
        left, right = rjust(_cut(left, side, at_start=True), side), _cut(right, side)
        yield f"{source}  {left}[{match}]{right}"


def _cut(text: str, cells: int, at_start: bool = False) -> str:
    """To fit so many cells of a terminal, with … for what is left out."""
    if width(text) <= cells:
        return text
    step, kept, used = -1 if at_start else 1, [], 1
    for letter in list(iter_graphemes(text))[::step]:
        if (used := used + width(letter)) > cells:
            break
        kept.append(letter)
    return "".join([*kept, "…"][::step])
