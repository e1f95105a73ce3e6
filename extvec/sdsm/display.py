"""Queries as people type them, and their results as text."""

from collections.abc import Iterator

from extvec.sdsm.expectations import Expectations
from extvec.sdsm.store import PropStore

Table = dict[str, dict[str, float]]


def relation_set(store: PropStore, typed: str) -> list[str]:
    """The relations in `nsubj,nmod:by`, which the store must know."""
    names = [typed] if typed in store.relations else [name.strip() for name in typed.split(",")]
    for name in names:
        store._index.row(name)
    return names


def absence(store: PropStore, term: str) -> str:
    """Why a term selects nothing."""
    if term.lower().startswith("pos="):
        return f"no token has {term}; the tags are {', '.join(sorted(store._index.names('pos')))}"
    hint = f"; it is no lemma, but form={term} has some" if f"form={term}" in store else ""
    return f"no token matches {term!r}{hint}"


def examples(
    store: PropStore, result: Expectations, table: Table, limit: int
) -> dict[str, dict[str, dict[str, object]]]:
    """The table with up to `limit` sentences behind each cell."""
    return {
        relation: {
            word: {
                "value": value,
                "sentences": [
                    {"id": i, "text": store.sentence(i)}
                    for i in result.evidence(relation, word)[:limit].tolist()
                ],
            }
            for word, value in words.items()
        }
        for relation, words in table.items()
    }


def table_lines(store: PropStore, result: Expectations, table: Table, limit: int) -> Iterator[str]:
    """A line for each relation or, with a `limit`, for each cell and the sentences behind it."""
    width = max(map(len, table), default=0)
    for relation, words in table.items():
        cells = {word: f"{word} {round(value, 2)}" for word, value in words.items()}
        if not limit:
            yield f"{relation:<{width}}  {', '.join(cells.values())}"
            continue
        for word, cell in cells.items():
            yield f"{relation:<{width}}  {cell}"
            for i in result.evidence(relation, word)[:limit].tolist():
                yield f"    [{i}] {store.sentence(i)}"
