"""Texts with event mentions, whatever file they came from, and the chains found in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from extvec.errors import ExtvecError

# All of ECB+ has 3.2 million. A pair's features take about 2 kB.
MAX_PAIRS = 5_000_000


@dataclass(frozen=True)
class Mention:
    """The characters `start:end` of a document's sentence. A `chain` holds within a topic."""

    id: str
    sentence: int
    start: int
    end: int
    chain: str | None = None


@dataclass
class Document:
    """Only mentions of the same `topic` are compared."""

    topic: str
    name: str
    sentences: list[str] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)


@dataclass(frozen=True)
class Coreference:
    """`pairs` has (id, id, score) for each pair in a topic; one corefers if its score is above
    `threshold`. `chains` has every mention's id once."""

    pairs: list[tuple[str, str, float]]
    chains: list[list[str]]
    threshold: float


def by_topic(documents: Sequence[Document]) -> list[list[Document]]:
    """Check the documents and group them. Topics with no mention are left out."""
    topics: dict[str, list[Document]] = {}
    for document in documents:
        topics.setdefault(document.topic, []).append(document)
        for m in document.mentions:
            text = document.sentences[m.sentence] if m.sentence < len(document.sentences) else ""
            inside = m.sentence >= 0 and 0 <= m.start < m.end <= len(text)
            if not inside or text[m.start : m.end].isspace():
                raise ExtvecError(f"mention {m.id!r} covers no text of document {document.name!r}")
    for name, count in Counter(m.id for d in documents for m in d.mentions).most_common(1):
        if count > 1:
            raise ExtvecError(f"{count} mentions have the id {name!r}")
    sizes = [sum(len(document.mentions) for document in topic) for topic in topics.values()]
    if not any(sizes):
        raise ExtvecError("there are no event mentions")
    if (pairs := sum(size * (size - 1) // 2 for size in sizes)) > MAX_PAIRS:
        raise ExtvecError(
            f"{pairs:,} pairs of mentions; the limit is {MAX_PAIRS:,}. "
            "Divide the mentions into more topics, or into several runs"
        )
    return [topic for topic, size in zip(topics.values(), sizes, strict=True) if size]
