"""The rows of CSV, TSV, JSON Lines, Parquet and WikiExtractor's text, as a stream."""

import html
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from extvec.corpus.csv_rows import csv_rows
from extvec.corpus.documents import Fields, attributes
from extvec.corpus.sources import Source
from extvec.errors import ExtvecError, import_extra
from extvec.storage.reading import as_stream, without_compression_suffix
from extvec.storage.tables import MAX_ROW_CHARACTERS

# A line's or row's number, and its cells by column or else what is wrong with it.
Row: TypeAlias = tuple[int, Mapping[str, Any] | str]

_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    ".parquet": "parquet",
}
_BY_START = {
    "jsonl": re.compile(rb'\s*\{\s*"[^"\n]*"\s*:'),
    "parquet": re.compile(rb"PAR1[^ -~]"),
    "wiki": re.compile(rb'\s*<doc [^\n]*id="[^\n]*>\s*\n'),
}
_ROWS_AT_ONCE = 256


def row_format(source: Source, start: bytes) -> str | None:
    """From a file's first bytes, or else its name; None if neither shows one."""
    if source.path is None:
        return None if source.rows is None else "memory"
    start = start.removeprefix(b"\xef\xbb\xbf")
    by_name = _BY_SUFFIX.get(without_compression_suffix(Path(source.name)).suffix.lower())
    return next((name for name, opening in _BY_START.items() if opening.match(start)), by_name)


def names_column(start: bytes, column: str) -> bool:
    """Whether the first line is plainly a header, with this column."""
    line = start[:2000].partition(b"\n")[0].removeprefix(b"\xef\xbb\xbf").lower()
    names = re.split(rb'"?[\t;,]"?', line.strip(b'"\r'))
    return (
        len(names) > 1 and column.lower().encode() in names and (b"\t" in line or b" " not in line)
    )


def read_rows(
    source: Source, format: str, chunks: Iterable[bytes], text_column: str | None
) -> Iterator[Row]:
    """A bare text, in memory or in WikiExtractor's output, goes under `text_column`."""
    if source.rows is not None:
        rows = (row if isinstance(row, Mapping) else {text_column: row} for row in source.rows)
        yield from enumerate(({str(name): row[name] for name in row} for row in rows), 1)
    elif format == "parquet":
        yield from enumerate(_parquet_rows(source, chunks), 1)
    elif format == "jsonl":
        yield from _json_rows(_lines(source, chunks))
    elif format == "wiki":
        yield from _wiki_rows(_lines(source, chunks), text_column or "text")
    else:
        yield from csv_rows(source.name, _lines(source, chunks), text_column)


def _lines(source: Source, chunks: Iterable[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(as_stream(chunks), "utf-8-sig", "surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS), ""), 1):
            if len(line) == MAX_ROW_CHARACTERS:
                cause = f"over the limit of {MAX_ROW_CHARACTERS:,} characters"
                raise ExtvecError(f"{source.name}, line {number}: {cause}")
            if "\0" in line or not (line.isascii() or _has_no_bad_byte(line)):
                cause = "not UTF-8; name the file's encoding with --encoding"
                raise ExtvecError(f"{source.name}, line {number}: {cause}")
            yield line


def _has_no_bad_byte(line: str) -> bool:
    try:
        return bool(line.encode())
    except UnicodeError:
        return False


def _json_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        try:
            found = [] if line.isspace() else json.loads(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            yield number, f"JSON Lines must have a whole object on each line ({error})"
            continue
        # pandas' to_json(orient="records") writes a list of them all on one line.
        for row in found if isinstance(found, list) else [found]:
            yield number, row if isinstance(row, dict) else "it is not a JSON object"


def _wiki_rows(lines: Iterable[str], text_column: str) -> Iterator[Row]:
    fields: Fields = {}
    held: list[str] = []
    for number, line in enumerate(chain(lines, ["</doc>"]), 1):
        if not line.startswith(("<doc ", "</doc>")):
            held.append(line)
            continue
        if text := "".join(held).strip():
            yield number, fields | {text_column: html.unescape(text)}
        fields, held = attributes(line), []


def _parquet_rows(source: Source, chunks: Iterable[bytes]) -> Iterator[Mapping[str, Any]]:
    parquet, arrow = (import_extra(name, "parquet") for name in ("pyarrow.parquet", "pyarrow"))
    # Its index is at its end, so a stream has to be stored first.
    is_file = source.size and source.is_uncompressed()
    with open(source.name, "rb") if is_file else tempfile.TemporaryFile() as file:
        if not is_file:
            file.writelines(chunks)
        try:
            for batch in parquet.ParquetFile(file).iter_batches(_ROWS_AT_ONCE):
                yield from batch.to_pylist()
        except (arrow.ArrowException, OSError) as error:
            raise ExtvecError(f"{source.name}: not a sound Parquet file ({error})") from error
