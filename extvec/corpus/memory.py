"""Sentences in memory, as conllu, Stanza and spaCy give them, or as gensim takes them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from numbers import Integral
from typing import Any, NamedTuple

from extvec.errors import ExtvecError

SHAPES = (
    "a corpus is file names, a DataFrame, a Series, dicts, or sentences that are each a list "
    "of words, or a sentence of conllu, Stanza or spaCy"
)
_SENTENCES_PER_CHUNK = 2000
_SPACES_TO_UNDERSCORES = str.maketrans(" \t\n\v\f\r", "______")
_BREAKS_TO_SPACES = str.maketrans("\t\n\r", "   ")


class Token(NamedTuple):
    """As in CoNLL-U. None is a field that the sentence does not have."""

    id: int
    form: str
    lemma: str | None
    pos: str | None
    head: int | None
    label: str | None
    deps: str | None


def is_document(item: Any) -> bool:
    """Whether it is spaCy's Doc or Span, or Stanza's Document."""
    return hasattr(type(item), "sents") or hasattr(type(item), "sentences")


def rows_of(table: Any) -> Iterator[Any] | None:
    """A DataFrame's rows, or those of a dict of columns, or a Series' texts. Otherwise None."""
    kind = type(table)  # pandas makes an attribute of each column, whatever its name
    if _is_table(table) and not hasattr(kind, "features"):  # a Hugging Face set gives its own rows
        names = table.column_names if hasattr(kind, "column_names") else table.columns
        levels = filter(None, table.index.names if hasattr(kind, "index") else ())
        table = {level: table.index.get_level_values(level) for level in levels} | {
            name: table[name] for name in names
        }
    if isinstance(table, Mapping):
        if any(isinstance(each, str) for each in table.values()):
            return iter([table])
        columns = [_values(column) for column in table.values()]
        if len({*map(len, columns)}) > 1:
            raise ExtvecError("the columns differ in length")
        return (dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True))
    if not hasattr(table, "to_list") and not hasattr(table, "to_pylist"):
        return None
    first = next((each for each in _values(table[:100]) if isinstance(each, str | list)), None)
    is_texts = isinstance(first, str) and not (
        first.strip("./") and os.path.exists(first.replace("\0", ""))
    )
    return iter(_values(table)) if is_texts else None


def _is_table(item: Any) -> bool:
    return hasattr(type(item), "columns")


def _values(column: Any) -> list[Any]:
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def sentences_in(items: Iterable[Any]) -> Iterator[list[Token] | list[str]]:
    """Documents give each of their sentences."""
    for item in items:
        if hasattr(type(item), "sentences"):
            yield from map(tokens_of, item.sentences)
        elif hasattr(type(item), "sents") and item[:].doc.has_annotation("SENT_START"):
            whole = item[:]  # a Span's first and last sentences may reach past it
            for each in whole.sents:
                yield tokens_of(whole.doc[max(each.start, whole.start) : min(each.end, whole.end)])
        else:
            yield tokens_of(item)


def tokens_of(sentence: Any) -> list[Token] | list[str]:
    """One sentence's tokens, without ranges and empty nodes; or its words, if that is all it is."""
    if hasattr(type(sentence), "sents"):
        return _spacy_tokens(sentence)
    if _is_table(sentence):
        raise ExtvecError("a corpus is one table, not several; join them, or give their files")
    if hasattr(type(sentence), "words") and hasattr(sentence, "to_dict"):
        sentence = sentence.to_dict()  # Stanza's Sentence
    if isinstance(sentence, Iterable) and not isinstance(sentence, str | bytes | Mapping):
        items = list(sentence)
        if all(isinstance(item, str) for item in items):
            return items
        if all(isinstance(item, Integral) for item in items):
            return list(map(str, items))
        if all(isinstance(item, Mapping) and ("form" in item or "text" in item) for item in items):
            return _mapped_tokens(items)
        if all(hasattr(item, "dep_") for item in items):
            return _spacy_tokens(items)
    raise ExtvecError(f"{SHAPES}; one sentence is {sentence!r:.60}")


def _mapped_tokens(items: list[Mapping[str, Any]]) -> list[Token]:
    tokens: list[Token] = []
    for item in items:
        id_, deps = item.get("id", len(tokens) + 1), item.get("deps")
        if isinstance(id_, tuple | list):  # (3, "-", 4) and (8, ".", 1); Stanza's (3, 4) and (3,)
            if len(id_) != 1:
                continue
            id_ = id_[0]
        if isinstance(deps, list):  # conllu's [(label, head), ...]
            deps = "|".join(f"{head}:{label}" for label, head in deps if isinstance(head, int))
        form, pos = item.get("form", item.get("text")), item.get("upos") or item.get("upostag")
        if not isinstance(form, str):
            raise ExtvecError(f"{SHAPES}; one token is {item!r:.60}")
        head, label = item.get("head"), item.get("deprel")
        tokens.append(Token(id_, form, item.get("lemma"), pos, head, label, deps or None))
    return tokens


def _spacy_tokens(sentence: Any) -> list[Token]:
    """White space is no token. A word whose head is outside the span is a root."""
    words = [token for token in sentence if token.text.strip()]
    ids = {token.i: id_ for id_, token in enumerate(words, 1)}

    def head_of(token: Any) -> int | None:
        above = next((each for each in token.ancestors if each.text.strip()), None)
        return None if not token.dep_ else 0 if above is None else ids.get(above.i, 0)

    return [
        Token(ids[t.i], t.text, t.lemma_ or None, t.pos_ or None, head_of(t), t.dep_ or None, None)
        for t in words
    ]


def as_bytes(items: Iterable[Any]) -> tuple[str, Iterator[bytes]]:
    """A stream of any length is read as a file is. Gives "conll" or "text", and the chunks."""
    sentences = sentences_in(items)
    first = next(filter(None, sentences), [])
    is_text = bool(first) and isinstance(first[0], str)

    def spell(sentence: list[Any]) -> str:
        if sentence and isinstance(sentence[0], str) != is_text:
            raise ExtvecError(f"{SHAPES}, all of one kind")
        if is_text:
            return " ".join(word.translate(_SPACES_TO_UNDERSCORES) for word in sentence) + "\n"
        return "".join(map(_line, sentence)) + "\n"

    def chunks() -> Iterator[bytes]:
        remaining = chain([first], sentences)
        while batch := list(islice(remaining, _SENTENCES_PER_CHUNK)):
            yield "".join(map(spell, batch)).encode(errors="surrogatepass")

    return "text" if is_text else "conll", chunks()


def _line(token: Token) -> str:
    id_, form, lemma, pos, head, label, deps = (
        "_" if value is None else str(value).translate(_BREAKS_TO_SPACES) for value in token
    )
    return f"{id_}\t{form}\t{lemma}\t{pos}\t_\t_\t{head}\t{label}\t{deps}\t_\n"
