"""Reading mentions: a user's table, with one mention a row, or a folder in ECB's formats."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from os import PathLike
from pathlib import Path

from extvec.coref.documents import Document, Mention, check_mentions
from extvec.coref.ecb import read_folder
from extvec.errors import ExtvecError, warn
from extvec.storage import tables
from extvec.storage.lines import read_lines
from extvec.storage.reading import StrPath, display_name, open_input

Mentions = StrPath | Sequence[Document]

_REQUIRED = ("sentence", "event")
_COLUMNS = (*_REQUIRED, "id", "topic", "document", "chain")
# Taken as a name, any of these would join all the mentions that have no chain.
_NO_CHAIN = ("", "-", "_", "?", "na", "n/a", "#n/a", "nan", "none", "null")
_OTHER_NAMES = {
    stem + ending: "document" if stem == "doc" else stem
    for stem in ("topic", "document", "doc", "chain")
    for ending in ("", "id", "_id", " id")
}
_MARKED = re.compile(r"\[\[(.+?)\]\]")


def read_mentions(path: StrPath, *, encoding: str = "utf-8") -> list[Document]:
    """Read the `path` of a table of mentions in this `encoding`, or of a folder like ECB or ECB+.

    Examples
    --------
    >>> extvec.read_mentions("ECB")[0].topic
    'deal'
    """
    return read_folder(Path(path), encoding) if Path(path).is_dir() else _read_table(path, encoding)


def checked_documents(mentions: Mentions) -> Sequence[Document]:
    documents = read_mentions(mentions) if isinstance(mentions, str | PathLike) else mentions
    check_mentions(documents)
    return documents


def read_chains(path: StrPath) -> list[list[str]]:
    """The chains of ids in a JSON file such as `predict --json` prints."""
    with open_input(path) as stream, suppress(ValueError, LookupError, TypeError, RecursionError):
        chains = json.load(stream)["chains"]
        if all(isinstance(chain, list) for chain in chains):
            return [list(map(str, chain)) for chain in chains]
    raise ExtvecError(f'{display_name(path)}: expected JSON such as {{"chains": [["a", "b"]]}}')


def _read_table(path: StrPath, encoding: str) -> list[Document]:
    name = display_name(path)
    documents: dict[tuple[str, str], Document] = {}
    sentences: dict[tuple[str, str, str], int] = {}
    lines: dict[tuple[int, int, int, int], int] = {}
    count = 0
    rows = list(_rows(path, encoding))
    _warn_of_typos(rows, path)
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


def _warn_of_typos(rows: list[tuple[int, dict[str, str]]], path: StrPath) -> None:
    first_lines: dict[tuple[str, str], dict[str, int]] = {}
    for line, row in rows:
        for column in row.keys() & {"topic", "document", "chain"}:
            scope = "" if column == "topic" else row.get("topic", "")
            first_lines.setdefault((column, scope), {}).setdefault(row[column], line)
    for (column, _), values in first_lines.items():
        tables.warn_of_typos(path, column, values)


def _rows(path: StrPath, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    name, lines = display_name(path), read_lines(path, encoding)
    if not (found := tables.find_header(lines, [[column] for column in _REQUIRED])):
        raise ExtvecError(f"{name}: no header line with the columns 'sentence' and 'event'")
    header_line, delimiter, header = found
    # Beside a column with our own name, one such as topic_id is just another column.
    renamed = {other: ours for other, ours in _OTHER_NAMES.items() if ours not in header}
    columns = [renamed.get(column, column) for column in header]
    if twice := [column for column in _COLUMNS if columns.count(column) > 1]:
        raise ExtvecError(f"{name}: two columns are called {twice[0]!r}")
    unread = [column for column in columns if column and column not in _COLUMNS]
    if unread and (absent := [c for c in ("topic", "document") if c not in columns]):
        warn(f"{name} has no column {absent[0]!r}; ignoring the columns {', '.join(unread)}")
    for line, cells in tables.read_rows(path, lines[header_line:], delimiter, header, False):
        yield (
            line,
            dict(zip_longest(columns, map(tables.clean, cells[: len(header)]), fillvalue="")),
        )
