"""Reading word similarity and analogy test sets, as published or as a spreadsheet saves them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import dropwhile
from typing import NamedTuple

from extvec.errors import ExtvecError
from extvec.storage.lines import line_error, read_lines
from extvec.storage.reading import StrPath, display_name
from extvec.storage.tables import SAMPLE_LINES, Row, guess_delimiter, split_line

_SCORE = re.compile(r"[-+]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?", re.ASCII)
_NO_SCORE = re.compile(r"nan|inf|n/?a|null|none|[-?]|#.*!|\d+[.,].*", re.I)
_SPACED_HEADING = re.compile(r"(word) (1[ \t]+word) (?=2[ \t])", re.I)
_WORD_HEADING = re.compile(r"(?:word|w|term)[ _.]?[12ab]", re.I)
_SECTION_HEADING = re.compile(r"section|type|category|relation", re.I)
_ANSWER = "target|answer|expected"
_QUESTION_HEADINGS = [
    [re.compile(pattern) for pattern in patterns]
    for patterns in (
        [f"(word|w|term)[ _.]?{end}" for end in ("[1a]", "[2b]", "[3c]", f"[4d]|{_ANSWER}")],
        ["a", "b", "c", f"d|{_ANSWER}"],
        ["0", "1", "2", "3"],  # pandas' own
    )
]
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
    delimiter, rows = _read_rows(path, encoding, _is_pair)
    rows = [(number, row) for number, row in rows if not _is_comment(row)]
    start = next((at for at, (_, row) in enumerate(rows) if _is_pair(row)), None)
    if start is None:
        raise ExtvecError(
            f"{display_name(path)}: no line has two words and a score, parted by tabs, spaces, "
            "commas or semicolons"
        )
    if start and _is_faulty_pair([row for _, row in rows[: start + 1]], delimiter):
        start -= 1
    heading = rows[start - 1][1] if start else []
    first, second, score = _columns(heading, [row for _, row in rows[start:][:SAMPLE_LINES]])

    pairs = []
    for number, row in rows[start:]:
        cells = _cells(row, (first, second, score))
        if row == heading or not any(cells):
            continue
        if not all(cells) or not _SCORE.fullmatch(cells[2]):
            cause = f"expected words in columns {first + 1} and {second + 1} and a score in column"
            raise line_error(path, number, f"{cause} {score + 1}, but found {repr(row)[:80]}")
        if delimiter == "," and len(heading) == score + 1 < len(row) and row[-1].isdigit():
            advice = f"if {cells[2]},{row[-1]} is one score, write it with a decimal point"
            raise line_error(path, number, f"more columns than the heading has; {advice}")
        pairs.append(Pair(cells[0], cells[1], float(cells[2].replace(",", "."))))
    return pairs


def read_questions(path: StrPath, encoding: str = "utf-8") -> list[Question]:
    """Four words a line, where `: name` opens a section; or a table with a heading."""
    _, rows = _read_rows(path, encoding, lambda row: len(row) >= 4)
    first = next((at for at, (_, row) in enumerate(rows) if len(row) >= 4), 0)
    if rows and _question_columns(rows[first][1]):
        rows = [(n, row) for at, (n, row) in enumerate(rows) if at >= first or _section(row)]
    elif all(len(row) == 5 and row[0].isdecimal() for _, row in rows):
        rows = [(number, row[1:]) for number, row in rows]

    questions, section = [], "unnamed"
    heading: list[str] = []
    columns = [0, 1, 2, 3]
    for number, row in rows:
        line = " ".join(row)
        if name := _section(row):
            section = name
        elif named := _question_columns(row):
            heading, columns = row, named
        elif not line.startswith("# ") and line.strip(" ,;"):
            if heading and len(row) == len(heading) + 1:  # an index that the heading leaves out
                row = row[1:] if row[0].isdecimal() else row[:-1] if row[-1].isdecimal() else row
            words = _cells(row, columns)
            if not all(words) or len(row) > max(len(heading), 4):
                cause = f"expected four words or `: section`, but found {line[:80]!r}"
                advice = "; name the columns word1, word2, word3 and word4" * (len(row) > 4)
                raise line_error(path, number, cause + advice)
            kinds = (c for c, h in zip(row, heading, strict=False) if _SECTION_HEADING.fullmatch(h))
            questions.append(Question(next(kinds, "") or section, *words))
    if not questions:
        raise ExtvecError(f"{display_name(path)}: no questions")
    return questions


def _read_rows(
    path: StrPath, encoding: str, fits: Callable[[list[str]], bool]
) -> tuple[str, list[Row]]:
    """The delimiter, and the rows that are not blank."""
    lines = [line for line in read_lines(path, encoding, "--dataset-encoding") if line[1].strip()]
    # Between spaces, the heading `Word 1 Word 2` would pass for a pair and its score.
    lines[:SAMPLE_LINES] = [
        (number, _SPACED_HEADING.sub(r"\1\2", line)) for number, line in lines[:SAMPLE_LINES]
    ]
    sample = [line for line in lines[:SAMPLE_LINES] if line[1][0] != "#"]
    delimiter = guess_delimiter(sample, fits)
    # Spaces must do better below any title, which they may well make fit.
    below = list(dropwhile(lambda line: not fits(split_line(line[1], delimiter)), sample))
    delimiter = guess_delimiter(below or sample, fits, delimiter + " ")
    rows = ((number, split_line(line, delimiter)) for number, line in lines)
    return delimiter, [(number, row) for number, row in rows if row and not _is_index(row)]


def _is_index(row: list[str]) -> bool:
    """pandas numbers an empty row too."""
    return len(row) == 1 and row[0].isdecimal()


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith("# ") or (row[0][:1] == "#" and not _is_pair(row))


def _is_pair(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    scores = sum(bool(_SCORE.fullmatch(cell)) for cell in cells)
    # Words may be numbers, but a row of column numbers is a heading.
    return len(cells) > 2 and scores > 0 and cells != [str(at) for at in range(len(cells))]


def _cells(row: list[str], columns: Iterable[int]) -> list[str]:
    return [row[at] if at < len(row) else "" for at in columns]


def _section(row: list[str]) -> str | None:
    line = " ".join(row)
    opens = line.startswith(": ") or re.fullmatch(r":\w[\w-]*[\s,;]*", line)
    return line.strip(' ,;:"') if opens else None


def _question_columns(row: list[str]) -> list[int] | None:
    """The columns of a question's words, in its order, if this row is a heading."""
    names = [cell.casefold() for cell in row]
    # `a b c d` alone may be a question.
    schemes = _QUESTION_HEADINGS if len(row) > 4 else _QUESTION_HEADINGS[:1]
    for patterns in schemes:
        found = [[at for at, name in enumerate(names) if each.fullmatch(name)] for each in patterns]
        if all(len(columns) == 1 for columns in found):
            return [column for (column,) in found]
    return None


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
