"""The paper's features for pairs of events: SDSM, and its DSM, AVC and MVC baselines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from itertools import product
from operator import add, mul

import numpy as np
from scipy.sparse import coo_array, csr_array
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances, manhattan_distances

from extvec.coref.events import Event, Feature, Square, factorize
from extvec.coref.roles import AGENT_RELATIONS, PATIENT_RELATIONS
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import WordNet, part_of_speech

# Which of event, agent and patient each matrix is made of: the paper's levels 1, 2 and 3.
MATRICES = ("EAP", "EA", "EP", "E", "A", "P")
METRICS = ("euclidean", "cityblock", "cosine")
_WINDOW = 3  # to each side: seven words

_PRONOUNS = frozenset(
    """i me we us you he him she her it they them who whom which that what this these those one
    itself himself herself themselves some all many""".split()  # noqa: SIM905
)


class StructuredFeatures:
    def __init__(self, store: PropStore, wordnet: WordNet | None) -> None:
        self._store, self._wordnet = store, wordnet
        self._granularities = ("lemma", "sst") if wordnet and store.has_supersenses else ("lemma",)
        self._relations = {
            "A": [name for name in AGENT_RELATIONS if name in store.relations],
            "P": [name for name in PATIENT_RELATIONS if name in store.relations],
        }
        self._query = lru_cache(4096)(self._find_matrix)
        self._likeliest = cache(self._find_likeliest)

    def lemmas(self, event: Event) -> dict[str, str]:
        """E, A and P. A role that the sentence lacks is the store's likeliest word, or empty."""
        return {"E": event.verb} | {
            role: self._likeliest(event.verb, role) if token is None else event.tree.lemmas[token]
            for role, token in (("A", event.agent), ("P", event.patient))
        }

    def features(
        self, system: str, events: Sequence[Event], metrics: Sequence[str] = METRICS
    ) -> Iterator[Feature]:
        """The distances of the system "sdsm", "dsm", "avc" or "mvc"."""
        # A bag of words has one row, so its three normalisations would be the same.
        normalisations = ("full",) if system == "dsm" else ("rowwise", "full", "collapsed")
        for columns in self._granularities:
            terms = [self._terms(event, columns) for event in events]
            for roles in "EAP" if system == "dsm" else MATRICES:
                keys, rows = factorize(tuple(each[role] for role in roles) for each in terms)
                matrices = [self._compose(system, roles, key, columns) for key in keys]
                vectors = _flattened(matrices)
                for how, metric in product(normalisations, metrics):
                    distances = _distances(vectors[how], metric)[np.ix_(rows, rows)]
                    yield f"{roles}.{columns}.{how}.{metric}", distances

    def _terms(self, event: Event, granularity: str) -> dict[str, str]:
        lemmas = self.lemmas(event)
        terms = {role: f"lemma={lemma}" for role, lemma in lemmas.items()}
        if granularity == "sst" and self._wordnet:
            for role, token in (("A", event.agent), ("P", event.patient)):
                part = "noun" if token is None else part_of_speech(event.tree.tags[token])
                if supersense := self._wordnet.supersense(lemmas[role], part):
                    terms[role] = f"sst={supersense}"
        return terms

    def _compose(self, system: str, roles: str, terms: Sequence[str], columns: str) -> coo_array:
        if system == "sdsm" and len(terms) > 1:
            arguments = zip(roles[1:], terms[1:], strict=True)
            edges = [(terms[0], self._relations[role], term) for role, term in arguments]
            return self._store.compose_phrase(edges, columns=columns).matrix.tocoo()
        matrices = [self._query(term, columns, system == "dsm") for term in terms]
        return reduce(add if system == "avc" else mul, matrices).tocoo()

    def _find_matrix(self, term: str, columns: str, window: bool) -> coo_array:
        if window:
            return self._store.window_matrix(term, _WINDOW, columns).matrix.tocoo()
        return self._store.query_matrix(term, columns=columns).matrix.astype(float).tocoo()

    def _find_likeliest(self, verb: str, role: str) -> str:
        found, counts = self._store.query_matrix(f"lemma={verb}"), Counter[str]()
        cells = found.matrix[[found.relations.index(r) for r in self._relations[role]]].tocoo()
        for column, count in zip(cells.col.tolist(), cells.data.tolist(), strict=True):
            counts[found.columns[column]] += count
        # The commonest subject of nearly any verb is a pronoun, which says nothing.
        return min(counts.keys() - _PRONOUNS, key=lambda word: (-counts[word], word), default="")


def _flattened(matrices: Sequence[coo_array]) -> dict[str, csr_array]:
    """For each of the paper's normalisations, the matrices as the rows of one array."""
    rows = np.repeat(np.arange(len(matrices), dtype=np.int32), [m.nnz for m in matrices])
    relations = np.concatenate([m.row for m in matrices]).astype(np.int64)
    words = np.concatenate([m.col for m in matrices])
    counts = np.concatenate([m.data for m in matrices]).astype(float)
    cells = np.unique(relations << 32 | words, return_inverse=True)[1].astype(np.int32)
    groups = np.unique(relations << 32 | rows, return_inverse=True)[1]
    of_row, of_matrix = (counts / np.bincount(by, counts)[by] for by in (groups, rows))
    shape = len(matrices), max(len(cells), matrices[0].shape[1])
    return {
        "rowwise": csr_array((of_row, (rows, cells)), shape),
        "full": csr_array((of_matrix, (rows, cells)), shape),
        "collapsed": csr_array((of_matrix, (rows, words.astype(np.int32))), shape),
    }


def _distances(rows: csr_array, metric: str) -> Square:
    if metric == "euclidean":
        found = euclidean_distances(rows, squared=True)
    else:
        found = manhattan_distances(rows) if metric == "cityblock" else 1 - cosine_similarity(rows)
    # Equal matrices are at exactly 0, so that rounding gives a tree nothing to learn from.
    found[found < 1e-11] = 0
    return np.asarray(np.sqrt(found) if metric == "euclidean" else found)
