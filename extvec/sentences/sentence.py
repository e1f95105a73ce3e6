"""A sentence as the features need it, from whatever the user holds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from conllu import TokenList
from tqdm import tqdm

from extvec.corpus.columns import Corpus
from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, Span, shared_parser, span

_TAG = re.compile(r"(</?e[12]>)")
_TAG_ORDERS = (["<e1>", "</e1>", "<e2>", "</e2>"], ["<e2>", "</e2>", "<e1>", "</e1>"])


@dataclass(frozen=True, slots=True)
class Sentence:
    """Heads count from 1, as in CoNLL-U. Unparsed, every token is a root."""

    forms: Sequence[str]
    lemmas: Sequence[str]
    heads: Sequence[int]
    labels: Sequence[str]
    # The ids of the two marked nominals' head words, if the sentence is about their relation.
    nominals: Sequence[int] = ()

    def path(self) -> list[int]:
        """The ids on the shortest path from the first nominal to the second."""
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


def to_corpus(sentences: Sequence[Sentence]) -> Corpus:
    return Corpus.from_lists(
        form=[sentence.forms for sentence in sentences],
        lemma=[sentence.lemmas for sentence in sentences],
        head=[sentence.heads for sentence in sentences],
        label=[sentence.labels for sentence in sentences],
    )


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
    items: Iterable[Any], parser: StrPath, parse: bool = True, progress: bool = False
) -> list[Sentence]:
    """From strings, lists of words or conllu TokenLists. The parser is loaded only if needed."""
    items = as_list(items)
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
        words = list(item) if isinstance(item, Iterable) else [item]
        if all(isinstance(token, Mapping) for token in words):
            return _from_tokens(words)
        if not all(isinstance(word, str) for word in words):
            raise ExtvecError(f"expected a string, list of words or TokenList, not {item!r:.60}")
        if parse:
            return None
    if len(words) > MAX_SENTENCE_TOKENS:
        raise ExtvecError(f"{len(words):,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}")
    return Sentence(words, words, [0] * len(words), ["root"] * len(words))


def _parse(items: list[Any], parser: StrPath) -> Iterator[Sentence]:
    texts = [unmark(item) if isinstance(item, str) else (list(item), []) for item in items]
    trees = shared_parser(parser).parse(text for text, _ in texts)
    for tree, (_, spans) in zip(trees, texts, strict=True):
        yield replace(_from_tokens(tree), nominals=[_head_word(tree, *each) for each in spans])


def _from_tokens(tokens: Iterable[Mapping[str, Any]]) -> Sentence:
    words = [token for token in tokens if not isinstance(token.get("id"), tuple)]
    if any(word.get(field) is None for word in words for field in ("form", "head", "deprel")):
        raise ExtvecError("a token lacks its form, head or deprel; give the words to be parsed")
    return Sentence(
        [word["form"] for word in words],
        [word.get("lemma") or "_" for word in words],
        [word["head"] for word in words],
        [word["deprel"] for word in words],
    )


def _head_word(tree: TokenList, start: int, end: int) -> int:
    """The last token in the span whose head is outside it."""
    inside = {t["id"]: t["head"] for t in tree if span(t)[0] < end and span(t)[1] > start}
    return int(max(id_ for id_, head in inside.items() if head not in inside))
