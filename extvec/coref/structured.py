"""The paper's features for pairs of events: SDSM, and its DSM, AVC and MVC baselines."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import product
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extvec.coref.distances import (
    METRICS,
    NORMALISATIONS,
    Cells,
    Features,
    Pairs,
    Stack,
    distinct_pairs,
    numbered,
)
from extvec.coref.events import Event
from extvec.coref.roles import AGENT_RELATIONS, PATIENT_RELATIONS
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import WordNet, part_of_speech

# Which of event, agent and patient each matrix is made of: the paper's levels 1, 2 and 3.
COMPOSED = ("EAP", "EA", "EP")
SINGLE = ("E", "A", "P")
WINDOW = 3  # to each side: seven words

PRONOUNS = frozenset(
    """i me we us you he him she her it they them who whom which that what this these those one
    itself himself herself themselves some all many""".split()  # noqa: SIM905
)
_NO_CELLS = np.empty((0, 3), np.uint32)


class Triple(NamedTuple):
    """Lemmas or terms. A role that neither the sentence nor the store could fill is None."""

    event: str
    agent: str | None
    patient: str | None

    def keep(self, parts: str) -> tuple[str | None, ...]:
        return tuple(self["EAP".index(part)] for part in parts)


class StructuredFeatures:
    def __init__(self, store: PropStore, wordnet: WordNet | None, supersenses: bool) -> None:
        self._store, self._wordnet = store, wordnet
        self._granularities = ("lemma", "sst") if supersenses else ("lemma",)
        self._relations = {
            "A": [name for name in AGENT_RELATIONS if name in store.relations],
            "P": [name for name in PATIENT_RELATIONS if name in store.relations],
        }
        self._single = lru_cache(4096)(self._query)
        self._likeliest = lru_cache(None)(self._find_likeliest)

    def names(self, system: str) -> list[str]:
        matrices = SINGLE if system == "dsm" else COMPOSED + SINGLE
        normalisations = ("full",) if system == "dsm" else NORMALISATIONS
        names = product(self._granularities, matrices, normalisations, METRICS)
        return [".".join((matrix, granularity, *rest)) for granularity, matrix, *rest in names]

    def lemmas(self, event: Event) -> Triple:
        """The event's triple, with the store's likeliest word for a role that is missing."""
        agent, patient = (
            self._likeliest(event.verb, role) if token is None else event.tree.lemmas[token]
            for role, token in (("A", event.agent), ("P", event.patient))
        )
        return Triple(event.verb, agent, patient)

    def features(self, system: str, events: Sequence[Event], pairs: Pairs) -> Features:
        """The columns that `names` lists, for the system "sdsm", "dsm", "avc" or "mvc"."""
        blocks = []
        for columns in self._granularities:
            triples = [self._terms(event, columns) for event in events]
            window = WINDOW if system == "dsm" else 0
            terms, rows = numbered([term for triple in triples for term in triple])
            stack = Stack.of([self._single(term, columns, window) for term in terms])
            rows = rows.reshape(-1, 3)
            for parts in COMPOSED if system != "dsm" else ():
                if system == "sdsm":
                    keys, positions = numbered([triple.keep(parts) for triple in triples])
                    composed = Stack.of([self._compose(parts, key, columns) for key in keys])
                else:
                    chosen = rows[:, ["EAP".index(part) for part in parts]]
                    composed, positions = _combine(stack, chosen, add if system == "avc" else mul)
                blocks.append(_between(composed, positions[pairs]))
            singles = np.split(_between(stack, np.concatenate(rows.T[:, pairs])), 3)
            # With one row, the three normalisations are the same.
            blocks += [block[:, : len(METRICS)] for block in singles] if window else singles
        return np.hstack(blocks)

    def _terms(self, event: Event, granularity: str) -> Triple:
        verb, *arguments = self.lemmas(event)
        terms = [None if lemma is None else f"lemma={lemma}" for lemma in arguments]
        if granularity == "sst" and self._wordnet:
            for i, token in enumerate((event.agent, event.patient)):
                part = "noun" if token is None else part_of_speech(event.tree.tags[token])
                if supersense := self._wordnet.supersense(arguments[i] or "", part):
                    terms[i] = f"sst={supersense}"
        return Triple(f"lemma={verb}", *terms)

    def _query(self, term: str | None, columns: str, window: int) -> Cells:
        if term is None:
            return _NO_CELLS
        if window:
            return self._store._window_matrix(term, window, columns)._table
        return self._store.query_matrix(term, columns=columns)._table

    def _compose(self, parts: str, terms: tuple[Any, ...], columns: str) -> Cells:
        if None in terms:
            return _NO_CELLS
        roles = zip(parts[1:], terms[1:], strict=True)
        edges = [(terms[0], self._relations[role], term) for role, term in roles]
        return self._store.compose_phrase(edges, columns=columns)._table

    def _find_likeliest(self, verb: str, role: str) -> str | None:
        cells = self._single(f"lemma={verb}", "lemma", 0)
        rows = [self._store._rows[name] for name in self._relations[role]]
        lemmas, counts = self._store._names("lemma"), Counter[str]()
        for _, word, count in cells[np.isin(cells[:, 0], rows)].tolist():
            counts[lemmas[word]] += count
        # The commonest subject of nearly any verb is a pronoun, which says nothing.
        return min(counts.keys() - PRONOUNS, key=lambda word: (-counts[word], word), default=None)


def _combine(
    stack: Stack, chosen: NDArray[np.int64], operation: Callable[[Any, Any], Any]
) -> tuple[Stack, NDArray[np.int64]]:
    """Add or multiply, cell by cell, the matrices that each row of `chosen` lists."""
    distinct, positions = np.unique(chosen, axis=0, return_inverse=True)
    rows = reduce(operation, (stack.rows[column] for column in distinct.T))
    return replace(stack, rows=rows), positions.ravel()


def _between(stack: Stack, pairs: Pairs) -> Features:
    distinct, positions = distinct_pairs(pairs)
    return stack.distances(distinct)[positions]
