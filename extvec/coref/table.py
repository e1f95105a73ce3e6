"""A user's own mentions: a table with one mention a row."""

import re
import unicodedata
from collections.abc import Iterator

from extvec import tables
from extvec.coref.documents import Document, Mention
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath, display_name

_REQUIRED = ("sentence", "event")
_COLUMNS = (*_REQUIRED, "id", "topic", "document", "chain")
# Taken as a name, any of these would join all the mentions that have no chain.
_NO_CHAIN = ("", "-", "_", "?", "na", "n/a", "#n/a", "nan", "none", "null")
_INVISIBLE = re.compile("[\0\u00ad\u200b\ufeff]")
_MARKED = re.compile(r"\[\[(.+?)\]\]")


def read_table(path: StrPath, encoding: str) -> list[Document]:
    name = display_name(path)
    documents: dict[tuple[str, str], Document] = {}
    sentences: dict[tuple[str, str, str], int] = {}
    lines: dict[tuple[int, int, int, int], int] = {}
    count = 0
    rows = list(_rows(tables.read_lines(path, encoding), name))
    _warn_of_near_twins(rows, name)
    for line, row in rows:
        for column in ("sentence", "topic", "document"):
            if row.get(column) == "":
                raise ExtvecError(f"{name}, line {line}: the {column} is empty")
        text = _MARKED.sub(r"\1", row["sentence"])
        key = row.get("topic", ""), row.get("document", text)
        document = documents.setdefault(key, Document(*key))
        index = sentences.setdefault((*key, text), len(document.sentences))
        if index == len(document.sentences):
            document.sentences.append(text)
        if not (row["event"] or row.get("chain") or text != row["sentence"]):
            continue
        start, end = _locate(row["event"], row["sentence"], f"{name}, line {line}")
        first_line = lines.setdefault((id(document), index, start, end), line)
        if first_line != line and "document" in row:
            raise ExtvecError(f"{name}, line {line}: the same mention as on line {first_line}")
        count += 1
        identifier = row.get("id") or str(count)
        chain = None if row.get("chain", "").lower() in _NO_CHAIN else row["chain"]
        document.mentions.append(Mention(identifier, index, start, end, chain))
    if not count:
        raise ExtvecError(f"{name}: there are no event mentions")
    return list(documents.values())


def _locate(event: str, sentence: str, place: str) -> tuple[int, int]:
    """Where the event stands in the sentence, once that has lost its [[marks]]."""
    marked = list(_MARKED.finditer(sentence))
    if marked:
        if len(marked) > 1 or event.lower() not in ("", marked[0][1].lower()):
            raise ExtvecError(f"{place}: the sentence must mark only the event, [[{event}]]")
        return marked[0].start(), marked[0].end() - 4
    if not event:
        raise ExtvecError(f"{place}: the event is empty")
    pattern = rf"(?<!\w){re.escape(event)}(?!\w)"
    found = list(re.finditer(pattern, sentence, re.IGNORECASE))
    if not found:
        raise ExtvecError(f"{place}: the sentence does not have the event {event!r}")
    if len(found) > 1:
        raise ExtvecError(
            f"{place}: the sentence has {event!r} {len(found)} times; "
            f"mark the one you mean as [[{event}]]"
        )
    return found[0].span()


def _warn_of_near_twins(rows: list[tuple[int, dict[str, str]]], name: str) -> None:
    """`Quake` and `quake.`, or `7` and `7.0`, are more likely a slip than two names."""
    firsts: dict[tuple[str, str, str], tuple[int, str]] = {}
    for line, row in rows:
        for column in row.keys() & {"topic", "document", "chain"}:
            loose = re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", row[column]).casefold())
            scope = "" if column == "topic" else row.get("topic", "")
            first_line, first = firsts.setdefault((column, scope, loose), (line, row[column]))
            if first != row[column]:
                warn(
                    f"{name}, line {line}: the {column} {row[column]!r} is taken to differ from "
                    f"{first!r} on line {first_line}; if they are one, spell them alike"
                )
                return


def _clean(cell: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).split())


def _header(lines: tables.Lines, name: str) -> tuple[int, str, list[str]]:
    """The header's line, its delimiter and its names."""
    for number, delimiter, cells in tables.possible_headers(lines):
        names = [_clean(cell).strip('"') for cell in cells]
        if all(column in names for column in _REQUIRED):
            for column in _COLUMNS:
                if names.count(column) > 1:
                    raise ExtvecError(f"{name}: two columns are called {column!r}")
            return number, delimiter, names
    raise ExtvecError(f"{name}: no header line with the columns 'sentence' and 'event'")


def _rows(lines: tables.Lines, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    header_line, delimiter, names = _header(lines, name)
    unread = [column for column in names if column and column not in _COLUMNS]
    if unread and (absent := [c for c in ("topic", "document") if c not in names]):
        warn(f"{name} has no column {absent[0]!r}; ignoring the columns {', '.join(unread)}")
    for line, cells in tables.rows(name, lines[header_line:], delimiter, len(names), unquote=False):
        cells = [_clean(cell) for cell in cells]
        if any(cells) and [cell.casefold() for cell in cells] != names:
            cells += [""] * (len(names) - len(cells))
            yield line, dict(zip(names, cells, strict=False))
