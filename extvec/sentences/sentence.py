"""A sentence as the features need it, from whatever the user holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from conllu import TokenList
from tqdm import tqdm

from extvec.corpus.columns import Corpus
from extvec.corpus.memory import tokens_of
from extvec.corpus.options import TreeOptions
from extvec.corpus.tokenizer import tokenize
from extvec.errors import ExtvecError
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, Span, shared_parser, span
from extvec.storage.reading import StrPath

_TAG = re.compile(r"(</?e[12]>)")
_TAG_ORDERS = (["<e1>", "</e1>", "<e2>", "</e2>"], ["<e2>", "</e2>", "<e1>", "</e1>"])
_OPTIONAL_COLUMNS = {
    "pos": "a model trained --with-pos needs parts of speech (UPOS)",
    "deps": "a model trained --enhanced needs enhanced dependencies (DEPS)",
}


@dataclass(frozen=True, slots=True)
class Sentence:
    """Heads count from 1, as in CoNLL-U. Unparsed, every token is a root."""

    forms: Sequence[str]
    lemmas: Sequence[str]
    heads: Sequence[int]
    labels: Sequence[str]
    # The ids of the two marked nominals' head words, if the sentence is about their relation.
    nominals: Sequence[int] = ()
    # UPOS and DEPS, if the sentence has them.
    pos: Sequence[str] = ()
    deps: Sequence[str] = ()
    # The spaCy pipeline that we parsed it with, if we did, without its version.
    parser: str = ""

    def nodes(self) -> Sequence[int]:
        """The ids that stand for the sentence: all, or the shortest path between its nominals."""
        if not self.nominals:
            return range(1, len(self.forms) + 1)
        up, down = map(self._ancestry, self.nominals)
        common_ancestor = []
        while up and down and up[-1] == down[-1]:
            common_ancestor = [up.pop()]
            down.pop()
        return up + common_ancestor + down[::-1]

    def _ancestry(self, id_: int) -> list[int]:
        line = [id_]
        while head := self.heads[line[-1] - 1]:
            line.append(head)
        return line


def to_corpus(sentences: Sequence[Sentence], columns: Iterable[str] = ()) -> Corpus:
    """With forms, lemmas and trees, and those of "pos" and "deps" that `columns` names."""
    optional = {}
    if any(sentence.pos for sentence in sentences):  # which tell TIGER's prepositions
        optional["pos"] = [each.pos or ["_"] * len(each.forms) for each in sentences]
    for name in _OPTIONAL_COLUMNS.keys() & columns:
        optional[name] = [getattr(sentence, name) for sentence in sentences]
        for number, sentence in enumerate(sentences, 1):
            if sentence.forms and not getattr(sentence, name):
                raise ExtvecError(f"sentence {number}: {_OPTIONAL_COLUMNS[name]}, and it has none")
    return Corpus.from_lists(
        form=[sentence.forms for sentence in sentences],
        lemma=[sentence.lemmas for sentence in sentences],
        head=[sentence.heads for sentence in sentences],
        label=[sentence.labels for sentence in sentences],
        **optional,
    )


def is_text(item: Any) -> bool:
    """Whether it is a string or a list of words, and so not yet parsed."""
    return isinstance(item, str | list | tuple) and all(isinstance(each, str) for each in item)


def is_marked(item: Any) -> bool:
    return isinstance(item, str) and bool(_TAG.search(item))


def split_punctuation(items: list[Any], options: TreeOptions) -> list[Any]:
    """Strings and lists of words become the tokens that training made of such text."""
    return [
        tokenize(item if isinstance(item, str) else " ".join(item), options)
        if is_text(item) and not is_marked(item)
        else item
        for item in items
    ]


def unmark(text: str) -> tuple[str, list[Span]]:
    """The text without its <e1> and <e2> tags, and the spans of the two nominals, if any."""
    parts = _TAG.split(text)
    if len(parts) == 1:
        return text, []
    if parts[1::2] not in _TAG_ORDERS or not parts[2].strip() or not parts[6].strip():
        raise ExtvecError("a marked sentence needs one <e1>word</e1> and one <e2>word</e2>")
    plain, spans = "", []
    for part in parts[::2]:
        # A tag may be all that parts two words: doves<e2>moles</e2>.
        if plain[-1:].isalnum() and part[:1].isalnum():
            plain += " "
        spans.append((len(plain), len(plain) + len(part)))
        plain += part
    return plain, spans[1::2] if parts[1] == "<e1>" else spans[3::-2]


def as_list(items: Iterable[Any]) -> list[Any]:
    if isinstance(items, str) or hasattr(items, "columns"):
        raise ExtvecError("expected a list or column of sentences, not one string or a table")
    return list(items)


def to_sentences(
    items: Sequence[Any], parser: StrPath, parse: bool = True, progress: bool = False
) -> list[Sentence]:
    """From strings, lists of words or parsed sentences. The parser is loaded only if needed."""
    sentences: list[Any] = []
    for number, item in enumerate(items, 1):
        try:
            sentences.append(_without_parsing(item, parser, parse))
        except ExtvecError as error:
            raise ExtvecError(f"sentence {number}: {error}") from error
    if waiting := [index for index, sentence in enumerate(sentences) if sentence is None]:
        parsed = _parse([items[index] for index in waiting], parser)
        bar = tqdm(parsed, "parsing", len(waiting), unit=" sentences", disable=not progress)
        for index, sentence in zip(waiting, bar, strict=True):
            sentences[index] = sentence
    return sentences


def _without_parsing(item: Any, parser: StrPath, parse: bool) -> Sentence | None:
    if isinstance(item, Sentence):
        return item
    if isinstance(item, str):
        if unmark(item)[1] or parse:
            return None
        words: list[Any] = shared_parser(parser).tokenise(item)
    else:
        try:
            words = tokens_of(item)
        except ExtvecError:
            expected = "a string, a list of words or a parsed sentence"
            raise ExtvecError(f"expected {expected}, not {item!r:.60}") from None
        if words and not isinstance(words[0], str):
            return _from_tokens(words)
        if words and parse:
            return None
    if len(words) > MAX_SENTENCE_TOKENS:
        raise ExtvecError(f"{len(words):,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}")
    return Sentence(words, words, [0] * len(words), ["root"] * len(words))


def _parse(items: list[Any], parser: StrPath) -> Iterator[Sentence]:
    texts = [unmark(item) if isinstance(item, str) else (list(item), []) for item in items]
    pipeline = shared_parser(parser)
    name = pipeline.name.partition("-")[0]
    for tree, (_, spans) in zip(pipeline.parse(text for text, _ in texts), texts, strict=True):
        nominals = [_head_word(tree, *each) for each in spans]
        yield replace(_from_tokens(tokens_of(tree)), nominals=nominals, parser=name)


def _from_tokens(tokens: list[Any]) -> Sentence:
    if not tokens:
        return Sentence([], [], [], [])
    _, forms, lemmas, pos, heads, labels, deps = zip(*tokens, strict=True)
    if None in heads or None in labels:
        raise ExtvecError("a token lacks its head or deprel; give the words to be parsed")

    def column(values: Sequence[str | None]) -> list[str]:
        return [value or "_" for value in values] if set(values) - {None, "_"} else []

    return Sentence(forms, column(lemmas) or forms, heads, labels, (), column(pos), column(deps))


def _head_word(tree: TokenList, start: int, end: int) -> int:
    """The last token in the span whose head is outside it."""
    inside = {t["id"]: t["head"] for t in tree if span(t)[0] < end and span(t)[1] > start}
    return int(max(id_ for id_, head in inside.items() if head not in inside))
