import numpy as np
import pytest

import extvec
from extvec.coref.pairs import PairTable, Resources

TRIPLES = [
    ("make", "people", "money"),
    ("have", "they", "problem"),
    ("have", "we", "time"),
    ("zap", "we", "blorg"),
]
TABLE = """sentence,event
People make money.,make
They have a problem.,have
We have time.,have
We zap the blorg.,zap
"""
AGENT = ["nsubj", "nmod:by", "obl:by", "obl:agent"]
PATIENT = ["obj", "nsubj:pass"]


@pytest.fixture(scope="module")
def table(tmp_path_factory, treebank, parser):
    path = tmp_path_factory.mktemp("features") / "mentions.csv"
    path.write_text(TABLE)
    return PairTable([extvec.read_mentions(path)], Resources(treebank, None, parser, None))


def dense_matrices(store, wordnet, system, triple, columns):
    event, agent, patient = triple
    if columns == "sst":
        agent, patient = (
            f"sst={name}" if (name := wordnet.supersense(word, "noun")) else word
            for word in (agent, patient)
        )
    terms = {"E": event, "A": agent, "P": patient}
    if system == "dsm":
        return {p: store.window_matrix(t, 3, columns).matrix.toarray() for p, t in terms.items()}
    found = {p: store.query_matrix(t, columns=columns).matrix.toarray() for p, t in terms.items()}
    edges = {"A": (event, AGENT, agent), "P": (event, PATIENT, patient)}
    for parts in ("EAP", "EA", "EP"):
        if system == "sdsm":
            phrase = store.compose_phrase([edges[part] for part in parts[1:]], columns=columns)
            found[parts] = phrase.matrix.toarray()
        else:
            found[parts] = (np.sum if system == "avc" else np.prod)([found[p] for p in parts], 0)
    return found


def normalised(matrix, how):
    if how == "rowwise":
        return (matrix / matrix.sum(1, keepdims=True).clip(1)).ravel()
    return (matrix.sum(0) if how == "collapsed" else matrix.ravel()) / max(matrix.sum(), 1)


def distance(a, b, metric):
    if metric == "cosine":
        return 1 - a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)
    return np.linalg.norm(a - b, 1 if metric == "cityblock" else 2)


@pytest.mark.parametrize(
    ("system", "count"), [("sdsm", 108), ("avc", 108), ("mvc", 108), ("dsm", 18)]
)
@pytest.mark.filterwarnings("ignore:no token matches")
def test_features_agree_with_dense_matrices(table, treebank, wordnet, system, count):
    store = extvec.load_propstore(treebank)
    names, features = table.features(system)
    assert features.shape == (6, count)
    matrices = {
        columns: [dense_matrices(store, wordnet, system, triple, columns) for triple in TRIPLES]
        for columns in ("lemma", "sst")
    }
    for name, found in zip(names, features.T, strict=True):
        parts, columns, how, metric = name.split(".")
        stack = np.stack([each[parts] for each in matrices[columns]])
        rows = [normalised(matrix, how) for matrix in stack[:, :, stack.any((0, 1))]]
        wanted = [distance(a, b, metric) for i, a in enumerate(rows) for b in rows[i + 1 :]]
        assert found == pytest.approx(wanted, rel=1e-5, abs=1e-6), name
    assert (features.std(0) > 0).mean() > 0.7


def test_features_know_neither_the_chains_nor_the_order_of_documents(mentions, treebank, parser):
    words = ["earthquake", "quake", "tremor", "injure", "people", "destroy", "five"]
    vectors = extvec.Vectors(words, np.random.default_rng(0).normal(size=(len(words), 5)))
    resources = Resources(treebank, vectors, parser, None)
    documents = extvec.read_mentions(mentions)[:2]
    names, forwards = PairTable([documents], resources).features("best")
    for document in documents:
        document.mentions[:] = [
            extvec.Mention(m.id, m.sentence, m.start, m.end) for m in document.mentions[::-1]
        ]
    backwards = PairTable([documents[::-1]], resources).features("best")[1]
    square = np.zeros((7, 7, len(names)))
    square[np.triu_indices(7, 1)] = backwards
    turned = square.transpose(1, 0, 2)[::-1, ::-1][np.triu_indices(7, 1)]
    assert turned == pytest.approx(forwards, abs=1e-4)
    assert np.isfinite(forwards).all()
    assert {"vectors", "wordnet", "EA.lemma.full.cosine"} <= set(names)
