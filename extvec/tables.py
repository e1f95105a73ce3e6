"""Tables as spreadsheets and scripts save them: test sets, labelled sentences and mentions."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from extvec.errors import ExtvecError
from extvec.files import StrPath, display_name, open_input

MAX_BYTES = 256 << 20
DELIMITERS = "\t,;|"
# Spreadsheets often have a title or notes above the header.
HEADER_LINES = 20

Lines: TypeAlias = list[tuple[int, str]]
Row: TypeAlias = tuple[int, list[str]]

_LINE_END = re.compile(r"\r\n?")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_text(path: StrPath, encoding: str = "utf-8", flag: str = "--encoding") -> str:
    """A whole file, with every line end made a line feed. `flag` is what sets the encoding."""
    with open_input(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ExtvecError(f"{display_name(path)}: over the limit of {MAX_BYTES >> 20} MiB")
    try:
        return _LINE_END.sub("\n", content.decode(encoding).removeprefix("\ufeff"))
    except (UnicodeError, LookupError) as error:
        raise ExtvecError(
            f"{display_name(path)}: cannot read it as {encoding} ({error}); "
            f"save it as UTF-8, or give its {flag}"
        ) from error


def read_lines(path: StrPath, encoding: str, flag: str = "--encoding") -> Lines:
    return list(enumerate(read_text(path, encoding, flag).split("\n"), 1))


def split_line(line: str, delimiter: str, strict: bool = True) -> list[str]:
    """The cells of one line. A quote out of place is text or, unless `strict`, opens a cell."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def possible_headers(lines: Lines) -> Iterator[tuple[int, str, list[str]]]:
    """Each line that may be the header, with each delimiter: its number, that, and its names."""
    for number, line in lines[:HEADER_LINES]:
        for delimiter in DELIMITERS:
            yield number, delimiter, [c.strip('"').casefold() for c in split_line(line, delimiter)]


def rows(name: str, lines: Lines, delimiter: str, width: int, unquote: bool) -> Iterator[Row]:
    """The line and cells of each row that is not blank. None has text past `width` cells.

    Where stray quotes show that a TSV file is not quoted, `unquote` still takes off those
    that enclose a whole cell.
    """
    found = _tsv(name, lines, width, unquote) if delimiter == "\t" else _csv(name, lines, delimiter)
    for number, row in found:
        cells = [cell.strip() for cell in row]
        if any(cells[width:]):
            raise ExtvecError(
                f"{name}, line {number}: {len(cells)} cells under {width} columns; "
                f'put "quotes" around a cell that holds {delimiter!r}'
            )
        if any(cells):
            yield number, cells


def _csv(name: str, lines: Lines, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(
        (line + "\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while reader.line_num < len(lines):
        number = lines[reader.line_num][0]
        try:
            yield number, next(reader)
        except csv.Error as error:
            raise ExtvecError(
                f"{name}, line {number}: a quoted cell is not closed, or has a quote that is not "
                f"doubled ({error})"
            ) from error


def _tsv(name: str, lines: Lines, width: int, unquote: bool) -> list[Row]:
    """Spreadsheets quote cells between tabs; in a script's output, a quote is just text."""
    with suppress(ExtvecError):
        quoted = list(_csv(name, lines, "\t"))
        joined = [cell for _, row in quoted for cell in row if "\n" in cell or "\t" in cell]
        even = all(line.count("\t") == width - 1 for _, line in lines if line.strip())
        if not any(even or _holds_rows(cell) for cell in joined):
            return quoted
    clean = _unquoted if unquote else str
    return [(number, list(map(clean, line.split("\t")))) for number, line in lines]


def _holds_rows(cell: str) -> bool:
    """Whether it has a tab for each line break, as when two stray quotes enclose whole rows."""
    inner_lines = sum(bool(line.strip()) for line in cell.split("\n")[1:-1])
    return "\n" in cell and cell.count("\t") > inner_lines


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell
