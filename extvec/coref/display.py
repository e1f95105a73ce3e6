"""Scores and chains as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from tabulate import tabulate

from extvec.coref.documents import Coreference, Document

_PAIR_MEASURES = {name: name for name in ("precision", "recall", "f1", "accuracy")}
_CHAIN_MEASURES = {"muc": "MUC", "b3": "B3", "ceafe": "CEAF-e", "conll": "CoNLL"}
_CONTEXT = 30  # characters to each side of a mention


def pair_table(rows: list[dict[str, Any]]) -> str:
    counts = "{positives:,} positive and {negatives:,} negative pairs".format_map(rows[0])
    return f"{counts}\n{_table(rows, _PAIR_MEASURES, '.3f')}"


def chain_table(rows: list[dict[str, Any]]) -> str:
    return _table(rows, _CHAIN_MEASURES, ".1f")


def _table(rows: list[dict[str, Any]], measures: dict[str, str], number_format: str) -> str:
    names = {name: name for name in ("split", "topics", "system", "added") if name in rows[0]}
    columns = {head: [row[key] for row in rows] for key, head in (names | measures).items()}
    return tabulate(columns, "keys", "plain", floatfmt=number_format)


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
