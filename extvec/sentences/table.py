"""A user's own sentences and labels, from CSV or TSV."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from extvec.corpus.sources import without_compression_suffix
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath, display_name
from extvec.parsing.lines import line_error, numbered_lines
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, Text
from extvec.sentences.sentence import unmark
from extvec.sentences.tasks import Examples
from extvec.tables import DELIMITERS, HEADER_LINES, Lines, Row, possible_headers, rows, split_line

_TEXT_NAMES = ("text", "sentence", "question", "review")
_LABEL_NAMES = ("label", "class", "category", "sentiment")
_USUAL_CLASS_SIZE = 10
_ROUGH_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class TableOptions:
    """A column is a name in the header or, in a file with no header, a number from 1."""

    text_column: str | None = None
    label_column: str | None = None
    encoding: str = "utf-8"


def read_examples(path: StrPath, options: TableOptions) -> Examples:
    wanted = [_names(options.text_column, _TEXT_NAMES), _names(options.label_column, _LABEL_NAMES)]
    texts: list[Text] = []
    labels: list[str] = []
    first_lines: dict[str, int] = {}
    for number, (text, label) in _cells(path, options.encoding, wanted):
        if not text or not label:
            raise line_error(path, number, f"the {'label' if text else 'text'} is empty")
        texts.append(_checked(text, path, number))
        labels.append(" ".join(label.split()))
        first_lines.setdefault(labels[-1], number)
    if not texts:
        raise ExtvecError(f"{display_name(path)}: no rows under the header")
    _warn_of_slips(display_name(path), Counter(labels), first_lines)
    return Examples(texts, labels)


def read_texts(path: StrPath, options: TableOptions) -> list[str]:
    """Sentences to predict: a table's text column, or else every line, blank or not."""
    suffix = without_compression_suffix(Path(path)).suffix.lower()
    if suffix in (".csv", ".tsv"):
        cells = _cells(path, options.encoding, [_names(options.text_column, _TEXT_NAMES)])
        return [_checked(text, path, number) for number, (text,) in cells]
    lines = numbered_lines(path, options.encoding)
    return [_checked(line.strip(), path, number) for number, line in lines]


def _warn_of_slips(name: str, counts: Counter[str], first_lines: dict[str, int]) -> None:
    """Labels are taken as typed, so a typing slip or a row of totals would become a class."""
    places = {label: f"{label!r} (line {line})" for label, line in first_lines.items()}
    spellings: dict[str | float, list[str]] = {}
    for label, place in places.items():
        key: str | float = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        with suppress(ValueError):
            key = float(key)
        spellings.setdefault(key, []).append(place)
    for alike in spellings.values():
        if len(alike) > 1:
            warn(f"{name}: {' and '.join(alike)} count as different labels")
    lone = [places[label] for label, count in counts.items() if count == 1]
    if lone and counts.total() >= _USUAL_CLASS_SIZE * len(counts):
        warn(f"{name}: {len(lone)} label(s) occur only once, such as {lone[0]}")


def _names(column: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return usual if column is None else (column.strip().casefold(),)


def _checked(text: str, path: StrPath, number: int) -> str:
    try:
        unmark(text)
    except ExtvecError as error:
        raise line_error(path, number, str(error)) from error
    if len(text) > MAX_SENTENCE_TOKENS < len(_ROUGH_TOKEN.findall(text)):
        raise line_error(path, number, f"the text is over {MAX_SENTENCE_TOKENS:,} tokens")
    return text


def _cells(path: StrPath, encoding: str, wanted: list[tuple[str, ...]]) -> Iterator[Row]:
    """The wanted cells of each row that is not blank."""
    lines = list(numbered_lines(path, encoding))
    if not any(line.strip() for _, line in lines):
        raise ExtvecError(f"{display_name(path)}: the file is empty")
    numbered = all(names[0].isdecimal() and int(names[0]) for names in wanted)
    find = _layout_without_header if numbered else _layout_from_header
    start, delimiter, width, columns = find(path, lines, wanted)
    if len(set(columns)) < len(columns):
        raise ExtvecError("--text-column and --label-column name the same column")
    for number, cells in rows(display_name(path), lines[start:], delimiter, width, unquote=True):
        if len(cells) <= max(columns):
            raise line_error(path, number, f"{len(cells)} cell(s), not {width}")
        found = [cells[column] for column in columns]
        # A header once more, as joining two files leaves it.
        if numbered or not all(
            cell.lstrip("\ufeff").casefold() in names
            for cell, names in zip(found, wanted, strict=True)
        ):
            yield number, found


def _layout_from_header(
    path: StrPath, lines: Lines, wanted: list[tuple[str, ...]]
) -> tuple[int, str, int, list[int]]:
    for number, delimiter, header in possible_headers(lines):
        found = [[i for i, cell in enumerate(header) if cell in names] for names in wanted]
        if not all(found):
            continue
        if twice := next((places for places in found if len(places) > 1), None):
            names = " and ".join(repr(header[place]) for place in twice)
            cause = f"the columns {names} both fit; choose with --text-column or --label-column"
            raise line_error(path, number, cause)
        width = max(i for i, cell in enumerate(header, 1) if cell)
        return number, delimiter, width, [places[0] for places in found]
    columns = " and one named ".join(" or ".join(names) for names in wanted)
    raise ExtvecError(
        f"{display_name(path)}: no header with a column named {columns}; give --text-column and "
        "--label-column the columns' names or, if there is no header, their numbers"
    )


def _layout_without_header(
    path: StrPath, lines: Lines, wanted: list[tuple[str, ...]]
) -> tuple[int, str, int, list[int]]:
    columns = [int(names[0]) - 1 for names in wanted]
    filled = [(number, line) for number, line in lines if line.strip()][:HEADER_LINES]
    number, first = filled[0]

    def steadiness(delimiter: str) -> int:
        widths = [len(split_line(line, delimiter, strict=False)) for _, line in filled]
        return widths.count(widths[0]) if widths[0] > max(*columns, 1) else 0

    delimiter = max(DELIMITERS, key=steadiness)
    cells = split_line(first, delimiter, strict=False)
    if len(cells) <= max(columns):
        raise line_error(path, number, f"there is no column {max(columns) + 1}")
    if any(cells[column].casefold() in _TEXT_NAMES + _LABEL_NAMES for column in columns):
        raise line_error(path, number, "this is a header, so give the columns by name, not number")
    return 0, delimiter, len(cells), columns
