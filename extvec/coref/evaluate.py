"""Cross-validation of the systems, and the paper's forward selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from extvec.coref.documents import Document
from extvec.coref.forest import Features, Labels
from extvec.coref.learning import check_seed, fit, held_out
from extvec.coref.pairs import SYSTEMS, PairTable, Resources, check_system, gold_labels
from extvec.coref.read import Mentions, read_topics
from extvec.coref.structured import MATRICES
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath
from extvec.parsing import DEFAULT_PARSER
from extvec.sdsm.store import PropStore
from extvec.vectors.vectors import Vectors

SPLITS = ("topics", "pairs")

Row = dict[str, Any]


def evaluate_coref(
    mentions: Mentions,
    store: PropStore | StrPath,
    *,
    vectors: Vectors | StrPath | None = None,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    systems: Sequence[str] | None = None,
    splits: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
) -> list[Row]:
    """A row of scores for each split and system (by default, all), pooled over the folds."""
    if systems is None:
        systems = [name for name in SYSTEMS if name != "embeddings" or vectors is not None]
        if vectors is None:
            warn("without --vectors, 'embeddings' is left out and 'best' uses no vectors")
    for system in systems:
        check_system(system, vectors is not None)
    topics = read_topics(mentions)
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    resources = Resources(store, vectors, parser, wordnet)
    resources.warn_without_wordnet()
    table, rows = PairTable(topics, resources), []
    with tqdm(total=len(systems) * len(splits), unit="run", disable=not progress) as bar:
        for system in systems:
            _, features = table.features(system)
            for split in splits:
                scores = _cross_validate(system, features, labels, table, split, folds, seed)
                rows.append({"system": system, "split": split, **scores})
                bar.update()
    return sorted(rows, key=lambda row: SPLITS.index(row["split"]))


def ablate_coref(
    mentions: Mentions,
    store: PropStore | StrPath,
    *,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    splits: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
) -> list[Row]:
    """Add to `sdsm`, step by step, the matrix whose features give the best F1."""
    topics = read_topics(mentions)
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    resources = Resources(store, None, parser, wordnet)
    resources.warn_without_wordnet()
    table, rows = PairTable(topics, resources), []
    names, features = table.features("sdsm")
    owners = [name.partition(".")[0] for name in names]
    trials = len(splits) * len(MATRICES) * (len(MATRICES) + 1) // 2
    with tqdm(total=trials, unit="run", disable=not progress) as bar:

        def trial(split: str, chosen: list[str]) -> Row:
            subset = features[:, np.isin(owners, chosen)]
            scores = _cross_validate("sdsm", subset, labels, table, split, folds, seed)
            bar.update()
            return {"added": chosen[-1], "split": split, **scores}

        for split in splits:
            chosen: list[str] = []
            while left := [matrix for matrix in MATRICES if matrix not in chosen]:
                rows.append(max((trial(split, [*chosen, m]) for m in left), key=lambda r: r["f1"]))
                chosen.append(rows[-1]["added"])
    return rows


def _cross_validate(
    system: str,
    features: Features,
    labels: Labels,
    table: PairTable,
    split: str,
    folds: int,
    seed: int,
) -> Row:
    """Scores of each pair's verdict from the classifier that did not see its fold."""
    verdicts, topics = np.zeros(len(labels), bool), table.topic_of_pair
    for test in held_out(topics, np.ones(len(labels), bool), split, folds, seed):
        classifier = fit(system, features, labels, topics, ~test, split, seed)
        verdicts[test] = classifier.scores(features, topics, test) > classifier.threshold
    return pairwise_scores(verdicts, labels)


def pairwise_scores(verdicts: Labels, labels: Labels) -> Row:
    hits, said, positives = (int(x.sum()) for x in (verdicts & labels, verdicts, labels))
    return {
        "precision": hits / max(said, 1),
        "recall": hits / max(positives, 1),
        "f1": 2 * hits / max(said + positives, 1),
        "accuracy": float((verdicts == labels).mean()),
        "positives": positives,
        "negatives": len(labels) - positives,
    }


def _checked_splits(
    splits: Sequence[str] | None, topics: list[list[Document]], folds: int, seed: int
) -> Sequence[str]:
    check_seed(seed)
    if folds < 2:
        raise ExtvecError(f"--folds must be 2 or more, not {folds}")
    for split in splits or ():
        if split not in SPLITS:
            raise ExtvecError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}")
    if sum(sum(len(d.mentions) for d in documents) > 1 for documents in topics) < 2:
        if splits is not None and "topics" in splits:
            raise ExtvecError("the split 'topics' needs two or more topics")
        if splits is None:
            warn("with one topic there is only the split 'pairs', whose scores are too high")
        return ["pairs"]
    return SPLITS if splits is None else splits
