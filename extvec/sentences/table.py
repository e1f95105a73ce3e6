"""A user's own sentences and labels, from CSV or TSV."""

import csv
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
from extvec.sentences.lines import line_error, numbered_lines
from extvec.sentences.parser import MAX_SENTENCE_TOKENS, Text
from extvec.sentences.sentence import unmark
from extvec.sentences.tasks import Examples

_TEXT_NAMES = ("text", "sentence", "question", "review")
_LABEL_NAMES = ("label", "class", "category", "sentiment")
_DELIMITERS = "\t,;|"
# Spreadsheets often have a title or notes above the header.
_HEADER_LINES = 20
_USUAL_CLASS_SIZE = 10
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ROUGH_TOKEN = re.compile(r"\w+|\S")

Lines = list[tuple[int, str]]
Rows = Iterator[tuple[int, list[str]]]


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
        rows = _cells(path, options.encoding, [_names(options.text_column, _TEXT_NAMES)])
        return [_checked(text, path, number) for number, (text,) in rows]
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


def _cells(path: StrPath, encoding: str, wanted: list[tuple[str, ...]]) -> Rows:
    """The wanted cells of each row that is not blank."""
    lines = list(numbered_lines(path, encoding))
    if not any(line.strip() for _, line in lines):
        raise ExtvecError(f"{display_name(path)}: the file is empty")
    numbered = all(names[0].isdecimal() and int(names[0]) for names in wanted)
    find = _layout_without_header if numbered else _layout_from_header
    start, delimiter, width, columns = find(path, lines, wanted)
    if len(set(columns)) < len(columns):
        raise ExtvecError("--text-column and --label-column name the same column")
    for number, row in _rows(path, lines[start:], delimiter, width):
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        if len(cells) <= max(columns) or any(cells[width:]):
            hint = f"; quote a text that holds {delimiter!r}" if len(cells) > width else ""
            raise line_error(path, number, f"{len(cells)} cell(s), not {width}{hint}")
        found = [cells[column] for column in columns]
        # A header once more, as joining two files leaves it.
        if numbered or not all(
            cell.lstrip("\ufeff").casefold() in names
            for cell, names in zip(found, wanted, strict=True)
        ):
            yield number, found


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _layout_from_header(
    path: StrPath, lines: Lines, wanted: list[tuple[str, ...]]
) -> tuple[int, str, int, list[int]]:
    for number, line in lines[:_HEADER_LINES]:
        for delimiter in _DELIMITERS:
            header = [cell.strip().casefold() for cell in _split(line, delimiter)]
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
    filled = [(number, line) for number, line in lines if line.strip()][:_HEADER_LINES]
    number, first = filled[0]

    def steadiness(delimiter: str) -> int:
        width = len(_split(first, delimiter))
        alike = sum(len(_split(line, delimiter)) == width for _, line in filled)
        return alike if width > max(*columns, 1) else 0

    delimiter = max(_DELIMITERS, key=steadiness)
    cells = _split(first, delimiter)
    if len(cells) <= max(columns):
        raise line_error(path, number, f"there is no column {max(columns) + 1}")
    if any(cells[column].strip().casefold() in _TEXT_NAMES + _LABEL_NAMES for column in columns):
        raise line_error(path, number, "this is a header, so give the columns by name, not number")
    return 0, delimiter, len(cells), columns


def _rows(path: StrPath, lines: Lines, delimiter: str, width: int) -> Rows:
    # Most TSV is written with no quoting, and its texts may begin with a quotation mark. Read
    # as CSV, such a text would swallow the rows after it.
    if delimiter == "\t" and all(
        line.count("\t") == width - 1 for _, line in lines if line.strip()
    ):
        for number, line in lines:
            yield number, [_unquoted(cell) for cell in line.split("\t")]
        return
    reader = csv.reader(
        (line + "\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while reader.line_num < len(lines):
        number = lines[reader.line_num][0]
        try:
            yield number, next(reader)
        except csv.Error as error:
            cause = f"a quoted cell is not closed, or has a quote that is not doubled ({error})"
            raise line_error(path, number, cause) from error


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell
