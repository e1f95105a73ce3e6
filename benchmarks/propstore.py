"""The PropStore against reading its corpus, and against SQLite.

python -m benchmarks.propstore [build] [compose] [sketch]
"""

import os
import sqlite3
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import extvec
from extvec.corpus.encode import encode

WORK = Path(__file__).parent / "work"
STORE = WORK / "wiki.store"
QUERIES = 500
ROUNDS = 3

# Words are integers, and the first three give each step of the query a covering index.
INDEXES = (
    "head, label, dependent, sentence",
    "head, sentence, label, dependent",
    "dependent, sentence, label, head",
    "sentence",
)
COMPOSE_PAIR = """
WITH found AS MATERIALIZED (
    SELECT DISTINCT sentence FROM arcs WHERE head = ?1 AND label = ?2 AND dependent = ?3)
SELECT relation, word, count(*) FROM (
    SELECT 2 * label AS relation, dependent AS word, sentence
    FROM found CROSS JOIN arcs USING (sentence) WHERE head IN (?1, ?3)
    UNION
    SELECT 2 * label + 1, head, sentence
    FROM found CROSS JOIN arcs USING (sentence) WHERE dependent IN (?1, ?3))
GROUP BY relation, word"""
# A plus sign keeps SQLite from using an index for that column.
PEERS = {
    "covering indexes": COMPOSE_PAIR,
    "indexes on the arc and on the sentence": COMPOSE_PAIR.replace(
        "WHERE head IN", "WHERE +head IN"
    ).replace("WHERE dependent IN", "WHERE +dependent IN"),
}


def corpus_files():
    return sorted(Path(os.environ["EXTVEC_DATA"], "wiki").glob("*.conllu*"))


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def each_timed(function, cases):
    """The median time of each case over three passes, so that no call follows its twin."""
    times, clock = [], time.perf_counter
    for case in cases * 3:
        start = clock()
        function(*case)
        times.append(clock() - start)
    return np.median(np.reshape(times, (3, -1)), axis=0)


def compare(name, ours, peer):
    """Each side is a function and its cases. They take turns, since the machine's speed drifts."""
    rounds = [[each_timed(*side) for side in (ours, peer)] for _ in range(ROUNDS)]
    report(name, *np.median(rounds, axis=0))


def report(name, ours, peer):
    low, median, high = np.percentile(peer / ours, [25, 50, 75])
    print(
        f"{name}: median {np.median(ours) * 1e6:.1f} us against {np.median(peer) * 1e6:.1f} us; "
        f"median ratio {median:.1f} (quartiles {low:.1f}, {high:.1f}); "
        f"ratio of totals {peer.sum() / ours.sum():.1f}"
    )


def wiki_store():
    if not STORE.exists():
        extvec.build_propstore(corpus_files(), STORE)
    return extvec.load_propstore(STORE)


def all_arcs(store):
    """Columns of the arcs: sentence, head token, dependent token."""
    offsets, heads = store._index.arrays["offsets"], store._index.arrays["head"]
    sentences = np.repeat(np.arange(store.sentences), np.diff(offsets))
    dependents = np.flatnonzero(heads)
    sentences = sentences[dependents]
    return sentences, offsets[sentences] + heads[dependents] - 1, dependents


def typical_edges(store):
    """Verbs with their subject or object noun, drawn as running text has them: (head, label,
    dependent), as ids."""
    _, heads, dependents = all_arcs(store)
    lemma, label, pos = (store._index.arrays[name] for name in ("lemma", "label", "pos"))
    tags, labels = ({n: i for i, n in enumerate(store._index.names(t))} for t in ("pos", "label"))
    wanted = np.isin(label[dependents], [labels["nsubj"], labels["dobj"]])
    wanted &= (pos[heads] == tags["VERB"]) & (pos[dependents] == tags["NOUN"])
    drawn = np.random.default_rng(0).choice(np.flatnonzero(wanted), QUERIES)
    heads, dependents = heads[drawn], dependents[drawn]
    return np.stack([lemma[heads], label[dependents], lemma[dependents]], 1).tolist()


def measure_build():
    reading, _ = timed(lambda: encode(corpus_files(), columns=("lemma", "pos")).tokens)
    building, store = timed(lambda: extvec.build_propstore(corpus_files(), STORE))
    size = sum(path.stat().st_size for path in STORE.iterdir())
    print(
        f"build: {building:.1f} s, {building / reading:.2f} times reading ({reading:.1f} s); "
        f"{size / store.tokens:.1f} bytes a token"
    )


def sqlite_table(store):
    path = WORK / "wiki.sqlite"
    if not path.exists():
        sentences, heads, dependents = all_arcs(store)
        lemma, label = store._index.arrays["lemma"], store._index.arrays["label"]
        rows = np.stack([sentences, lemma[heads], label[dependents], lemma[dependents]], 1)
        partly = path.with_suffix(".part")
        partly.unlink(missing_ok=True)
        database = sqlite3.connect(partly)
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("CREATE TABLE arcs (sentence INT, head INT, label INT, dependent INT)")
        for block in np.array_split(rows, 1000):
            database.executemany("INSERT INTO arcs VALUES (?, ?, ?, ?)", block.tolist())
        for number, columns in enumerate(INDEXES):
            database.execute(f"CREATE INDEX index{number} ON arcs ({columns})")
        database.commit()
        database.close()
        partly.rename(path)
    database = sqlite3.connect(path)
    database.execute("PRAGMA mmap_size = 4000000000")
    database.execute("PRAGMA temp_store = MEMORY")
    return database


def measure_compose():
    store = wiki_store()
    database, edges = sqlite_table(store), typical_edges(store)
    lemmas, labels = store._index.names("lemma"), store._index.names("label")
    named = [(lemmas[head], labels[label], lemmas[dependent]) for head, label, dependent in edges]

    def query(sql, *edge):
        return database.execute(sql, edge).fetchall()

    def with_matrix(*words):
        return store.compose_pair(*words).matrix

    results = [store.compose_pair(*words) for words in named]
    sizes = [len(result.sentence_ids) for result in results]
    print(f"sentences a pair: median {np.median(sizes):.0f}, mean {np.mean(sizes):.0f}")
    for name, sql in PEERS.items():
        for edge, result in zip(edges, results, strict=True):
            assert list(zip(*result._cells, strict=True)) == query(sql, *edge)
        peer = partial(query, sql), edges
        compare(f"ComposePair; SQLite with {name}", (store.compose_pair, named), peer)
        compare("  and its SciPy matrix", (with_matrix, named), peer)


def measure_sketch():
    """The commonest lemmas are the slowest. Each is the first query of a store just opened."""
    index = wiki_store()._index
    commonest = np.argsort(np.diff(index.arrays["dependent_lemma_starts"]))[::-1]
    for lemma in [index.names("lemma")[i] for i in commonest[[0, 1, 2, 3, 4, 5, 100, 1000]]]:
        times = [
            timed(partial(extvec.load_propstore(STORE).sketch, lemma, examples=n))[0]
            for n in (0, 3)
        ]
        print(f"sketch {lemma}: {times[0]:.3f} s; with 3 examples each, {times[1]:.3f} s")


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    parts = {"build": measure_build, "compose": measure_compose, "sketch": measure_sketch}
    for part in sys.argv[1:] or parts:
        parts[part]()
