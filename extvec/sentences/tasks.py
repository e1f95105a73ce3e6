"""TREC, SST-2 and SemEval-2010 task 8, read as they are published."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from extvec.errors import ExtvecError, check_choice
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, Text
from extvec.sentences import TASKS
from extvec.sentences.sentence import unmark
from extvec.storage.lines import line_error, read_lines
from extvec.storage.reading import StrPath

_TREEBANK_ESCAPES = {
    **{"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"},
    **{"``": '"', "''": '"', "`": "'"},
}
# spaCy and UD's English treebank divide "well-made" and "and/or", so no vector is spelled so.
_JOINER = re.compile(r"(?<=\w)([-/])(?=[^\W\d])")
_TREC_LINE = re.compile(r"([A-Z]+):\S+ +(\S.*)")
_STSA_LINE = re.compile(r"([01]) +(\S.*)")
# Not \S: three tokens hold a no-break space.
_TREE_LEAF = re.compile(r"\([0-4] ([^ ()]+)\)")
_SEMEVAL_LINE = re.compile(r'\d+\t"(.*<e1>.*)"')
_SEMEVAL_LABEL = re.compile(r"Other|\w+-\w+\((?:e1,e2|e2,e1)\)")
_ROUGH_TOKEN = re.compile(r"\w+|\S")

Rows = Iterator[tuple[Text, str]]


@dataclass(frozen=True)
class Examples:
    texts: list[Text]
    labels: list[str]


@dataclass(frozen=True)
class Task:
    train: Examples
    dev: Examples | None
    test: Examples | None
    metric: str = "accuracy"
    # A published test set is scored whole, even where it repeats a training sentence.
    is_published: bool = False


def read_task(name: str, folder: StrPath) -> Task:
    """`folder` holds the task's files, at most three levels down."""
    check_choice("--task", name, TASKS)
    folder = Path(folder)
    if not folder.is_dir():
        raise ExtvecError(f"{folder}: no such folder")
    for reader, names in _FORMS[name]:
        if paths := _find(folder, names):
            train, *dev, test = (_examples(reader, path) for path in paths)
            metric = "semeval-f1" if name == "semeval" else "accuracy"
            return Task(train, dev[0] if dev else None, test, metric, is_published=True)
    wanted = "; or ".join(", ".join(names) for _, names in _FORMS[name])
    raise ExtvecError(f"{folder}: {name} needs the files {wanted}")


def check_text(text: str, path: StrPath, number: int) -> str:
    try:
        unmark(text)
    except ExtvecError as error:
        raise line_error(path, number, str(error)) from error
    if len(text) > MAX_SENTENCE_TOKENS < len(_ROUGH_TOKEN.findall(text)):
        raise line_error(path, number, f"the text is over {MAX_SENTENCE_TOKENS:,} tokens")
    return text


def _find(folder: Path, names: Iterable[str]) -> list[Path]:
    paths = []
    for name in names:
        levels = (sorted(folder.glob("*/" * depth + name)) for depth in range(4))
        found = next(filter(None, levels), [])
        if not found:
            return []
        if len(found) > 1:
            raise ExtvecError(f"both {found[0]} and {found[1]} fit; give --data the right folder")
        paths += found
    return paths


def _examples(reader: Callable[[Path], Rows], path: Path) -> Examples:
    if not (rows := list(reader(path))):
        raise ExtvecError(f"{path}: no examples")
    return Examples([text for text, _ in rows], [label for _, label in rows])


def _filled_lines(path: Path, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    return ((n, line.strip()) for n, line in read_lines(path, encoding) if line.strip())


def _words(tokens: str) -> list[str]:
    """Treebank tokens as a parser would have made them from running text."""
    words = tokens.replace("\\/", "/").replace("\\*", "*").split()
    plain = (_TREEBANK_ESCAPES.get(word.lower(), word) for word in words)
    return [part for word in plain for part in _JOINER.split(word)]


def _read_trec(path: Path) -> Rows:
    for number, line in _filled_lines(path, "latin-1"):
        if not (match := _TREC_LINE.fullmatch(line.removeprefix("\xef\xbb\xbf"))):
            raise line_error(path, number, "expected COARSE:fine, a space and a question")
        yield _words(match[2]), match[1]


def _read_stsa(path: Path) -> Rows:
    for number, line in _filled_lines(path):
        if not (match := _STSA_LINE.fullmatch(line)):
            raise line_error(path, number, "expected 0 or 1, a space and a sentence")
        yield _words(match[2]), "positive" if match[1] == "1" else "negative"


def _read_sentiment_trees(path: Path) -> Rows:
    for number, line in _filled_lines(path):
        leaves = _TREE_LEAF.findall(line)
        if not re.match(r"\([0-4] ", line) or not leaves or line.count("(") != line.count(")"):
            raise line_error(path, number, "expected a bracketed tree with labels from 0 to 4")
        if line[1] != "2":
            yield _words(" ".join(leaves)), "positive" if line[1] > "2" else "negative"


def _read_semeval(path: Path) -> Rows:
    lines = (entry for entry in _filled_lines(path) if not entry[1].startswith("Comment"))
    for number, line in lines:
        if not (match := _SEMEVAL_LINE.fullmatch(line)):
            raise line_error(path, number, 'expected an id, a tab and a marked "sentence"')
        check_text(match[1], path, number)
        number, label = next(lines, (number + 1, ""))
        if not _SEMEVAL_LABEL.fullmatch(label):
            raise line_error(path, number, "expected Other or a label such as Cause-Effect(e1,e2)")
        yield match[1], label


# Each published form of a task: its reader, and its training, development and test files.
_FORMS: dict[str, list[tuple[Callable[[Path], Rows], tuple[str, ...]]]] = {
    "trec": [(_read_trec, ("train_5500.label", "TREC_10.label"))],
    "sst2": [
        # The trees come first because they keep the capitals, which the parser needs.
        (_read_sentiment_trees, ("train.txt", "dev.txt", "test.txt")),
        (_read_stsa, ("stsa.binary.train", "stsa.binary.dev", "stsa.binary.test")),
    ],
    "semeval": [(_read_semeval, ("TRAIN_FILE.TXT", "TEST_FILE_FULL.TXT"))],
}
