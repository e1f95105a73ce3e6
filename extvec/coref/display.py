"""Scores and chains as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from extvec.coref.documents import Coreference, Document

_MEASURES = ("precision", "recall", "f1", "accuracy")
_CHAIN_MEASURES = {"muc": "MUC", "b3": "B3", "ceafe": "CEAF-e", "conll": "CoNLL"}
_CONTEXT = 30  # characters to each side of a mention


def score_lines(rows: list[dict[str, Any]], name: str) -> Iterator[str]:
    yield f"{rows[0]['positives']:,} positive and {rows[0]['negatives']:,} negative pairs"
    yield f"{'split':<8}{name:<18}" + "".join(f"{measure:>10}" for measure in _MEASURES)
    for row in rows:
        yield f"{row['split']:<8}{row[name]:<18}" + "".join(f"{row[m]:>10.3f}" for m in _MEASURES)


def conll_lines(rows: list[dict[str, Any]]) -> Iterator[str]:
    widths = {c: w for c, w in (("split", 10), ("topics", 8), ("system", 18)) if c in rows[0]}
    names = "".join(f"{column:<{width}}" for column, width in widths.items())
    yield names + "".join(f"{name:>8}" for name in _CHAIN_MEASURES.values())
    for row in rows:
        names = "".join(f"{row[column]:<{width}}" for column, width in widths.items())
        yield names + "".join(f"{row[measure]:>8.1f}" for measure in _CHAIN_MEASURES)


def chain_lines(result: Coreference, documents: Sequence[Document]) -> Iterator[str]:
    excerpts = {}
    for document in documents:
        for m in document.mentions:
            text = document.sentences[m.sentence]
            before, after = text[: m.start][-_CONTEXT:], text[m.end :][:_CONTEXT]
            excerpts[m.id] = f"{before}[[{text[m.start : m.end]}]]{after}"
    width = max(map(len, excerpts))
    for number, chain in enumerate(result.chains, 1):
        yield f"chain {number}"
        for mention in chain:
            yield f"  {mention:<{width}}  {excerpts[mention]}"


def pair_lines(result: Coreference) -> Iterator[str]:
    for first, second, score in result.pairs:
        yield f"{score:.3f}  {'yes' if score > result.threshold else 'no ':<3}  {first}  {second}"


def as_json(result: Coreference) -> dict[str, Any]:
    pairs = [{"first": a, "second": b, "score": round(score, 6)} for a, b, score in result.pairs]
    topics = {"topics": result.topics} if result.topics else {}
    return {"threshold": result.threshold, "chains": result.chains, "pairs": pairs, **topics}
