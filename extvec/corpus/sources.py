"""What users pass as a corpus, as named streams of UTF-8 bytes."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from extvec.errors import ExtvecError, warn
from extvec.files import COMPRESSION_SUFFIXES, StrPath, display_name, open_input
from extvec.stored import kind_of

CorpusSource = StrPath | Iterable[StrPath] | Iterable[Iterable[Any]]

CHUNK_BYTES = 2 << 20
CONLL_SUFFIXES = (".conllu", ".conll", ".conllx", ".conll-u", ".conll-x")
_SENTENCES_PER_CHUNK = 2000
_SHAPES = "a corpus is file names, or sentences that are each a TokenList or a list of words"


@dataclass(frozen=True)
class Source:
    name: str
    chunks: Callable[[], Iterable[bytes]]
    layout: str | None = None  # None: to be told from the content
    path: Path | None = None  # None for sentences in memory
    # For a rank that takes part of a file: a range of bytes, or a fraction of the pieces.
    lines_before: Callable[[], int] = int
    share: tuple[float, float] = (0.0, 1.0)


def expand(source: CorpusSource, encoding: str) -> list[Source]:
    """One Source for each file, in order, or one for all the sentences."""
    if isinstance(source, io.IOBase | bytes):
        raise ExtvecError(f"{_SHAPES}, not an open file or bytes")
    items: Iterator[Any] = iter([source] if isinstance(source, str | os.PathLike) else source)
    first = next(items, None)
    if first is None:
        raise ExtvecError("the corpus is empty")
    items = chain([first], items)
    if not isinstance(first, str | os.PathLike):
        return [_sentence_source(map(_tokens_of, items))]
    try:
        "".encode(encoding)
    except LookupError:
        raise ExtvecError(f"--encoding {encoding}: no such text encoding") from None
    return [
        Source(
            display_name(path),
            partial(_file_chunks, path, encoding),
            "conll" if has_conll_suffix(Path(path)) else None,
            Path(path),
        )
        for item in items
        for path in _files_in(item)
    ]


def without_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def has_conll_suffix(path: Path) -> bool:
    return without_compression_suffix(path).suffix.lower() in CONLL_SUFFIXES


def _files_in(path: StrPath) -> list[StrPath]:
    if not isinstance(path, str | os.PathLike):
        raise ExtvecError(f"{_SHAPES}, not a mix of both")
    if path != "-" and not os.path.exists(path):
        name = os.fspath(path)
        looks_like_text = len(name.split()) > 2 and not os.path.splitext(name)[1]
        if looks_like_text or "\n" in name:
            raise ExtvecError(f"{name[:60]!r}: no such file or folder ({_SHAPES})")
        raise ExtvecError(f"{name}: no such file or folder")
    if path == "-" or not os.path.isdir(path):
        return [path]
    files = list(_walk(Path(path), set()))
    # A treebank's folder also holds a README, a licence and the raw text.
    chosen = [file for file in files if has_conll_suffix(file)]
    if not chosen:
        if kind := kind_of(Path(path)):
            raise ExtvecError(f"{os.fspath(path)}: this is an extvec {kind}, not a folder of text")
        chosen = [file for file in files if not _is_notice_or_output(file)]
        if left_out := sorted(set(files) - set(chosen)):
            warn(f"{os.fspath(path)}: passing over {len(left_out)} files such as {left_out[0]}")
    if not chosen:
        raise ExtvecError(f"{os.fspath(path)}: no corpus files in this folder")
    return list(chosen)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """In order of name, through links, but never into the same folder twice."""
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in seen and not kind_of(entry):
            yield from _walk(entry, seen)


def _is_notice_or_output(file: Path) -> bool:
    is_notice = file.stem.upper() in ("README", "LICENSE", "LICENCE")
    return is_notice or file.suffix in (".vec", ".checkpoint")


def _file_chunks(path: StrPath, encoding: str) -> Iterator[bytes]:
    with open_input(path) as stream:
        chunks = iter(partial(stream.read, CHUNK_BYTES), b"")
        if codecs.lookup(encoding).name == "utf-8":
            yield from chunks  # checked block by block, where the line is known
            return
        try:
            for text in codecs.iterdecode(chunks, encoding):
                yield text.encode()
        except UnicodeError as error:
            raise ExtvecError(f"{display_name(path)}: {error}; check --encoding") from error


def _tokens_of(sentence: Any) -> list[Any]:
    if isinstance(sentence, Iterable) and not isinstance(sentence, str | bytes | Mapping):
        return list(sentence)
    raise ExtvecError(f"{_SHAPES}; one sentence is {sentence!r:.60}")


def _sentence_source(sentences: Iterator[list[Any]]) -> Source:
    """conllu TokenLists, or lists of words as gensim takes them."""
    first = next(filter(None, sentences), [])
    parsed = not first or isinstance(first[0], Mapping)
    spell = _as_conll if parsed else _as_text

    def chunks() -> Iterator[bytes]:
        remaining = chain([first], sentences)
        while batch := list(islice(remaining, _SENTENCES_PER_CHUNK)):
            try:
                yield "".join(map(spell, batch)).encode()
            except (AttributeError, TypeError, UnicodeError) as error:
                raise ExtvecError(f"{_SHAPES}, all of one kind ({error})") from error

    return Source("the given sentences", chunks, "conll" if parsed else "text")


def _as_conll(tokens: Iterable[Mapping[str, Any]]) -> str:
    def line(token: Mapping[str, Any]) -> str:
        form, lemma, pos, head, label = (
            "_" if token.get(field) is None else token[field]
            for field in ("form", "lemma", "upos", "head", "deprel")
        )
        return f"{token.get('id')}\t{form}\t{lemma}\t{pos}\t_\t_\t{head}\t{label}\t_\t_\n"

    # conllu gives ranges and empty nodes a tuple as their id.
    return "".join(line(t) for t in tokens if not isinstance(t.get("id"), tuple)) + "\n"


_SPACES_TO_UNDERSCORES = str.maketrans(" \t\n\v\f\r", "______")


def _as_text(words: Iterable[str]) -> str:
    return " ".join(word.translate(_SPACES_TO_UNDERSCORES) for word in words) + "\n"
