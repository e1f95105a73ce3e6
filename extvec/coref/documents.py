"""Texts with event mentions, whatever file they came from, and the chains found in them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from extvec.errors import ExtvecError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Mention:
    """The characters `start:end` of the `sentence` with that index, under a unique `id`.

    For training and scoring, mentions of one event have the same `chain` within their topic.

    Examples
    --------
    >>> fell = extvec.Mention("m1", sentence=0, start=3, end=7)
    """

    id: str
    sentence: int
    start: int
    end: int
    chain: str | None = None


@dataclass
class Document:
    """A text with a `name`, its `sentences` and its `mentions`, compared within their `topic`.

    Examples
    --------
    >>> wire = extvec.Document("quake", "wire", ["It fell."], [extvec.Mention("m1", 0, 3, 7)])
    """

    topic: str
    name: str
    sentences: list[str] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)


@dataclass(frozen=True)
class Coreference:
    """What `CorefModel.predict` returns.

    Attributes
    ----------
    pairs, threshold
        (id, id, score) for each pair in a topic. A pair corefers if it scores above the threshold.
    chains
        Lists of ids, which have every id once.
    topics
        The names of the documents of each found topic.

    Examples
    --------
    >>> result = extvec.train_coref("ECB", store, system="lemma").predict("ECB", store)
    >>> same_event = [(a, b) for a, b, score in result.pairs if score > result.threshold]
    """

    pairs: list[tuple[str, str, float]]
    chains: list[list[str]]
    threshold: float
    topics: list[list[str]] = field(default_factory=list)


def check_mentions(documents: Sequence[Document]) -> None:
    for document in documents:
        for m in document.mentions:
            text = document.sentences[m.sentence] if m.sentence < len(document.sentences) else ""
            inside = m.sentence >= 0 and 0 <= m.start < m.end <= len(text)
            if not inside or text[m.start : m.end].isspace():
                raise ExtvecError(f"mention {m.id!r} covers no text of document {document.name!r}")
    for name, count in Counter(m.id for d in documents for m in d.mentions).most_common(1):
        if count > 1:
            raise ExtvecError(f"{count} mentions have the id {name!r}")
    if not any(document.mentions for document in documents):
        raise ExtvecError("there are no event mentions")


def group(items: Iterable[Item], keys: Iterable[Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(key, []).append(item)
    return list(groups.values())


def gold_chains(documents: Iterable[Document]) -> dict[str, tuple[str, str | None]]:
    """The topic and chain of each mention's id."""
    chains = {m.id: (document.topic, m.chain) for document in documents for m in document.mentions}
    if unlabelled := [name for name, (_, chain) in chains.items() if chain is None]:
        raise ExtvecError(
            f"mention {unlabelled[0]!r} has no chain; fill the column 'chain', and give a "
            "mention that corefers with nothing a chain of its own"
        )
    return chains
