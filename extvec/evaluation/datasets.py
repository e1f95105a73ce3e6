"""Reading word similarity and analogy test sets, as published or as a spreadsheet saves them."""

import re
from collections import Counter
from typing import NamedTuple

from extvec.errors import ExtvecError
from extvec.files import StrPath, display_name
from extvec.tables import Lines, read_lines, split_line

_SAMPLE_LINES = 200
_SCORE = re.compile(r"[-+]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?", re.ASCII)
_NO_SCORE = re.compile(r"nan|inf|n/?a|null|none|[-?]|#.*!|\d+[.,].*", re.I)
_SPACED_FIELD = re.compile(r'"([^"]*)"(?=[ \t]|$)|([^ \t]+)')
_SPACED_HEADING = re.compile(r"(word) (1[ \t]+word) (?=2[ \t])", re.I)
_WORD_HEADING = re.compile(r"(?:word|w|term)[ _]?[12]", re.I)
_SCORE_HEADING = re.compile(r"simlex|sim$|similarity|score|mean|human|relatedness|gold", re.I)


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Question(NamedTuple):
    """`a` is to `b` as `c` is to `answer`."""

    section: str
    a: str
    b: str
    c: str
    answer: str


def read_pairs(path: StrPath, encoding: str = "utf-8") -> list[Pair]:
    """Two columns of words and one of scores; lines above the first pair are the heading."""
    name, lines = display_name(path), _read_lines(path, encoding)
    # Between spaces, the heading `Word 1 Word 2` would pass for a pair and its score.
    lines[:_SAMPLE_LINES] = [
        (number, _SPACED_HEADING.sub(r"\1\2", line)) for number, line in lines[:_SAMPLE_LINES]
    ]
    delimiter = _delimiter([line for _, line in lines[:_SAMPLE_LINES] if line[0] != "#"])
    rows = [(number, _split(line, delimiter)) for number, line in lines]
    rows = [(number, row) for number, row in rows if any(row) and not _is_comment(row)]
    start = next((at for at, (_, row) in enumerate(rows) if _is_pair(row)), None)
    if start is None:
        raise ExtvecError(
            f"{name}: no line has two words and a score, parted by tabs, spaces, commas or "
            "semicolons"
        )
    if start and _is_faulty_pair([row for _, row in rows[: start + 1]], delimiter):
        start -= 1
    heading = rows[start - 1][1] if start else []
    first, second, score = _columns(heading, [row for _, row in rows[start:][:_SAMPLE_LINES]])

    pairs = []
    for number, row in rows[start:]:
        cells = [row[at] if at < len(row) else "" for at in (first, second, score)]
        if not all(cells) or not _SCORE.fullmatch(cells[2]):
            raise ExtvecError(
                f"{name}, line {number}: expected words in columns {first + 1} and {second + 1} "
                f"and a score in column {score + 1}, but found {repr(row)[:80]}"
            )
        if delimiter == "," and len(heading) == score + 1 < len(row) and row[-1].isdigit():
            raise ExtvecError(
                f"{name}, line {number}: more columns than the heading has; if "
                f"{cells[2]},{row[-1]} is one score, write it with a decimal point"
            )
        pairs.append(Pair(cells[0], cells[1], float(cells[2].replace(",", "."))))
    return pairs


def read_questions(path: StrPath, encoding: str = "utf-8") -> list[Question]:
    """Four words a line; a line `: name` opens a section."""
    questions, section = [], "unnamed"
    for number, line in _read_lines(path, encoding):
        if line.lstrip('"').startswith(": ") or re.fullmatch(r":\w[\w-]*[\s,;]*", line):
            section = line.strip(' \t,;:"')
            continue
        splits = (_split(line, mark) for mark in "\t;, ")
        words = next((row for row in splits if len(row) == 4 and all(row)), None)
        if line.startswith("# ") or not line.strip(" \t,;"):
            continue
        if not words:
            raise ExtvecError(
                f"{display_name(path)}, line {number}: expected four words or `: section`, "
                f"but found {line[:80]!r}"
            )
        questions.append(Question(section, *words))
    if not questions:
        raise ExtvecError(f"{display_name(path)}: no questions")
    return questions


def _read_lines(path: StrPath, encoding: str) -> Lines:
    lines = read_lines(path, encoding, "--dataset-encoding")
    return [(number, line) for number, line in lines if line.strip()]


def _delimiter(lines: list[str]) -> str:
    """The mark that makes most lines pairs; spaces only if they do better below any title."""
    fits = {mark: [_is_pair(_split(line, mark)) for line in lines] for mark in "\t;,| "}
    best = max("\t;,|", key=lambda mark: sum(fits[mark]))
    start = fits[best].index(True) if any(fits[best]) else 0
    return " " if sum(fits[" "][start:]) > sum(fits[best]) else best


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        cells = [(quoted or bare).strip() for quoted, bare in _SPACED_FIELD.findall(line)]
    else:
        cells = split_line(line, delimiter)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith("# ") or (row[0][:1] == "#" and not _is_pair(row))


def _is_pair(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    scores = sum(bool(_SCORE.fullmatch(cell)) for cell in cells)
    # Words may be numbers, but a row of column numbers is a heading.
    return len(cells) > 2 and scores > 0 and cells != [str(at) for at in range(len(cells))]


def _is_faulty_pair(rows: list[list[str]], delimiter: str) -> bool:
    """Whether the last row but one is no heading, but a pair whose score is missing or wrong."""
    *above, row, below = rows
    if len(row) < 2 or not all(row[:2]) or _WORD_HEADING.fullmatch(row[0]):
        return False
    if len(below) - len(row) not in (0, 1):
        return False
    under_heading = delimiter != " " and bool(above) and len(above[-1]) == len(below)
    return under_heading or len(row) < len(below) == 3 or bool(_NO_SCORE.fullmatch(row[-1]))


def _columns(heading: list[str], rows: list[list[str]]) -> tuple[int, int, int]:
    """Those that the heading names, or else the first two of words and the next of numbers."""
    numbers: Counter[int] = Counter()
    texts: Counter[int] = Counter()
    long_texts: set[int] = set()
    for row in rows:
        for at, cell in enumerate(row):
            if cell:
                (numbers if _SCORE.fullmatch(cell) else texts)[at] += 1
            if len(cell) > 1 or not cell.isascii():
                long_texts.add(at)
    words = [at for at in sorted(texts) if texts[at] >= numbers[at]]
    scores = [at for at in sorted(numbers) if at not in words]
    # One-letter columns are tags, such as a part of speech.
    untagged = [at for at in words if at in long_texts]
    words = untagged if len(untagged) >= 2 else words

    named = [at for at in words if at < len(heading) and _WORD_HEADING.fullmatch(heading[at])]
    first, second = (named if len(named) == 2 else words if len(words) > 1 else [0, 1])[:2]
    scores = [at for at in scores if at > second] + [at for at in scores if at < first]
    named = [at for at in scores if at < len(heading) and _SCORE_HEADING.match(heading[at])]
    return first, second, (named or scores or [second + 1])[0]
