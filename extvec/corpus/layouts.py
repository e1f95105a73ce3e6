"""Whether a file is text or a table of tokens, and which column holds which field."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from extvec.corpus.options import FIELDS, MAX_COLUMNS, field_names
from extvec.errors import ExtvecError


@dataclass(frozen=True)
class Layout:
    """See ev_table in csrc/reader.h."""

    kind: str  # "conll" for any table of tokens, "text", "pairs", or a format of rows.py
    fields: tuple[str, ...] = ()  # by column
    predicted: bool = False
    loose: bool = False  # the user named the fields
    spaces: bool = False  # in place of tabs
    parsed: bool = False  # to judge by its first lines
    first_id: int | None = 1  # if every sentence's first line starts with it
    wrapped: bool = False  # of text: only a blank line ends a sentence
    is_prose: bool = False  # of text: it is still to be tokenised

    @property
    def boundaries(self) -> tuple[bytes, ...]:
        """Where a new piece may start: just after the first byte of one of these."""
        if self.kind != "conll":
            return (b"\n",) if self.kind == "pairs" else (b"\n", b" ", b"\t")
        ids = (
            () if self.first_id is None else (b"\n%d\t" % self.first_id, b"\r%d\t" % self.first_id)
        )
        return (*ids, b"\n\n", b"\n\r\n", b"\n</s>", b"\n<s>", b"\n<s ", b"\n</sentence>", b"\r\r")


def _table(fields: str, predicted: bool = False) -> Layout:
    return Layout("conll", tuple(fields.split()), predicted, parsed=True)


CONLLU = _table("id form lemma pos _ _ head deprel deps misc")
_CORENLP = _table("id form lemma pos _ head deprel")
_CONLLX_EIGHT = _table("id form lemma pos _ _ head deprel")
_CONLL_2009 = _table("id form lemma _ pos _ _ _ head _ deprel _", predicted=True)
_TEXT, _PAIRS = Layout("text"), Layout("pairs")

DECLARATION = re.compile(rb"#[ \t]*global\.columns[ \t]*=([^\r\n]*)")

_LINES_TO_GUESS_FROM = 100
_LINE = re.compile(
    rb"(?![ \t]*#[^\t\r\n]*[\r\n])(?<![^\r\n])([^\r\n]{0,2000})[^\r\n]*(?:\r\n?|\n|\Z)"
)
_TAG = re.compile(rb"<[^\t]+>")
_SENTENCE_TAG = re.compile(rb"<(s|sentence)( [^<]*)?>")
_TOKEN_LINE = re.compile(rb"\d+([-.]\d+)?((\t[^\t]*){4}|( +\S+){5} +(\d+|_)( +\S+){3} *$)")
# The two commonest cases are told at once, which matters for thousands of small files.
_PLAINLY_CONLLU = re.compile(
    rb"(#(?![ \t]*global\.columns)[^\r\n]*\r?\n|\r?\n|1-\d[^\r\n]*\r?\n)*"
    rb"1(\t[^\t\r\n]*){5}\t\d+\t[^_\s][^\t\r\n]*\t[^\t\r\n]*\t[^\t\r\n]*(\r|\n|\Z)"
)
_ONE_LINE_OF_PROSE = re.compile(rb"[^\d#<\s][^\t\r\n]*\s*")


def layout_of(start: bytes, kind: str | None, fields: str | None) -> Layout:
    """From a file's first bytes, and what the user or its name says of it."""
    if kind in ("text", "pairs"):
        return _TEXT if kind == "text" else _PAIRS
    start = start.removeprefix(codecs.BOM_UTF8)
    if not fields and _PLAINLY_CONLLU.match(start):
        return CONLLU
    if not fields and not kind and len(start) < 10_000 and _ONE_LINE_OF_PROSE.fullmatch(start):
        return _TEXT
    first = islice(_LINE.finditer(start, 0, 1 << 20), _LINES_TO_GUESS_FROM)
    lines = [match[1].strip(b" ") for match in first if match[0]]
    content = [line for line in lines if line.strip() and line[:1] != b"#"]
    content = [line for line in content if not _TAG.fullmatch(line)]
    rows = [line.split(b"\t") for line in content]
    header = re.match(rb"(\s|#[^\r\n]*)*", start)
    if fields:
        has_tabs = any(len(row) > 1 for row in rows)
        spaces = not has_tabs and 2 * sum(b" " in line for line in content) > len(content)
        rows = [line.split() for line in content] if spaces else rows
        layout = Layout("conll", field_names(fields), loose=True, spaces=spaces)
    elif header and (declared := DECLARATION.search(header[0])):
        layout = Layout("conll", declared_fields(declared[1]))
    elif kind or _is_table(start, lines, content):
        layout = _known_layout(rows)
    else:
        return _TEXT
    labels, heads = (_cells(rows, layout, name) for name in ("deprel", "head"))
    unparsed = labels <= {b"_", b""} or heads <= {b"_", b"", b"-1"}
    if layout.fields[0] != "id" or layout.loose:
        ids = [row[0] for row in rows if row[0].isdigit() and layout.fields[0] == "id"]
        first_id = int(min(ids)) if ids and min(ids) in (b"0", b"1") else None
        layout = replace(layout, first_id=first_id)
    # Where the lines do not fit, the reader will say why.
    fits = any(len(row) >= len(layout.fields) for row in rows)
    parsed = {"head", "deprel"} <= set(layout.fields) and not (fits and unparsed)
    return replace(layout, parsed=parsed)


def declared_fields(names: bytes) -> tuple[str, ...]:
    """The columns of CoNLL-U Plus's `# global.columns = ID FORM ...`."""
    listed = names.decode(errors="replace").lower().split()
    pos = "upos" if "upos" in listed else "xpos"
    if "form" not in listed or len(listed) > MAX_COLUMNS:
        raise ExtvecError(f"global.columns must name FORM, and at most {MAX_COLUMNS} columns")
    return tuple("pos" if name == pos else name if name in FIELDS else "_" for name in listed)


def _cells(rows: list[list[bytes]], layout: Layout, name: str) -> set[bytes]:
    if name not in layout.fields:
        return set()
    at = layout.fields.index(name)
    return {cell for row in rows for cell in row[at : at + 1 + layout.predicted]}


def _known_layout(rows: list[list[bytes]]) -> Layout:
    """CoNLL-U unless the rows plainly are something else, so that errors speak of ten columns."""
    rows = [row for row in rows if row[0].isdigit()]
    for row in rows:
        while not row[-1] and len(row) > 7:
            row.pop()
    if not rows or any(len(row) == 10 for row in rows):
        return CONLLU
    width = Counter(min(len(row), 12) for row in rows).most_common(1)[0][0]
    layout = {7: _CORENLP, 8: _CONLLX_EIGHT, 12: _CONLL_2009}.get(width, CONLLU)
    rows = [row for row in rows if len(row) >= width]
    if layout is CONLLU or (layout.predicted and all(row[6].isdigit() for row in rows)):
        return CONLLU
    forms, lemmas = ([row[at] for row in rows] for at in (1, 2))
    if len(rows) > 1 and _are_tags(forms) and not _are_tags(lemmas):
        return CONLLU
    heads, labels = (_cells(rows, layout, name) - {b"_"} for name in ("head", "deprel"))
    numbers = [cell for cell in heads if cell.removeprefix(b"-").isdigit()]
    fits = 2 * len(numbers) >= len(heads) and not any(map(bytes.isdigit, labels))
    return layout if fits and (heads or not labels) else CONLLU


def _is_table(start: bytes, lines: list[bytes], content: list[bytes]) -> bool:
    """Whether the lines are tokens with their tags or numbers, and no sentences."""
    if not content:  # comments, or hashtags
        return bool(re.match(rb"\s*(#\s|$)", start))
    if 2 * sum(map(bool, map(_TOKEN_LINE.match, content))) > len(content):
        return True
    tabs = 2 * sum(b"\t" in line for line in content) > len(content)
    rows = {line: line.split(b"\t" if tabs else None) for line in content}
    is_one_column = all(len(row) == 1 for row in rows.values())
    if (tabs or is_one_column) and any(map(_SENTENCE_TAG.fullmatch, lines)):
        return True
    # A table's sentences are runs of equally wide lines, with blank lines or tags between them.
    adjacent = [(rows[a], rows[b]) for a, b in pairwise(lines) if a in rows and b in rows]
    if 10 * sum(len(a) == len(b) > 1 for a, b in adjacent) < 9 * max(len(adjacent), 1):
        return False
    parted = any(a in rows and b not in rows for a, b in pairwise(lines))
    columns = list(zip(*(row for row in rows.values() if len(row) > 1), strict=False))
    if any(b" ".join(column).count(b" ") > 3 * len(column) for column in columns):
        return False  # sentences, each with a number or a class
    tagged = [_are_tags(column) for column in columns]
    if all(tagged):
        return False  # walks or baskets of numbers or codes
    return (any(tagged) or parted) if tabs else (any(tagged) and parted)


def _are_tags(cells: Sequence[bytes]) -> bool:
    """Such as NNS, B-ORG, 12 or _, and not one word or punctuation mark throughout."""
    joined = b"".join(cells)
    is_varied = len(set(cells)) > 1 or joined.startswith(b"_")
    return (
        is_varied
        and joined.isascii()
        and joined == joined.upper()
        and bool(re.search(rb"\w", joined))
    )
