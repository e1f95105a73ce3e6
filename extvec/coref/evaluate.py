"""Scoring the systems by cross-validation or on ECB+'s split, and the paper's ablation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from extvec.coref.documents import Document, gold_chains
from extvec.coref.learning import Examples, check_seed, fit, held_out
from extvec.coref.metrics import chain_scores, pairwise_scores
from extvec.coref.pairs import SYSTEMS, PairTable, Resources, check_system, gold_labels
from extvec.coref.read import Mentions, checked_documents
from extvec.coref.structured import MATRICES
from extvec.coref.topics import by_topic
from extvec.errors import ExtvecError, warn
from extvec.parsing import DEFAULT_PARSER
from extvec.sdsm.store import PropStore
from extvec.storage.reading import StrPath
from extvec.vectors.vectors import Vectors

SPLITS = ("topics", "pairs")
# ECB+'s standard split. The other topics are for training.
DEVELOPMENT_TOPICS = {"2", "5", "12", "18", "21", "23", "34", "35"}
TEST_TOPICS = {str(topic) for topic in range(36, 46)}
_TEST_MENTIONS = 1780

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
    find_topics: bool = False,
) -> list[Row]:
    """A row of scores for each split and system (by default, all), pooled over the folds.

    `splits=["standard"]` scores ECB+'s test topics instead, as given and as found, by default
    with `lemma` and `best`.
    """
    standard = "standard" in (splits or ())
    if systems is None and standard:
        systems = ["lemma", "best"]
    elif systems is None:
        systems = [name for name in SYSTEMS if name != "embeddings" or vectors is not None]
        if vectors is None:
            warn("without --vectors, 'embeddings' is left out and 'best' uses no vectors")
    for system in systems:
        check_system(system, vectors is not None)
    documents = checked_documents(mentions)
    if standard:
        check_seed(seed)
        if set(splits or ()) != {"standard"}:
            raise ExtvecError("the split 'standard' cannot be combined with another")
        parts = standard_split(documents)
        resources = Resources(store, vectors, parser, wordnet)
        resources.warn_without_wordnet()
        ways = [True] if find_topics else [False, True]
        found = (row for find in ways for row in _test(parts, find, systems, resources, seed))
        return list(tqdm(found, total=len(ways) * len(systems), unit="run", disable=not progress))
    topics = by_topic(documents, find_topics)
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    resources = Resources(store, vectors, parser, wordnet)
    resources.warn_without_wordnet()
    table, rows = PairTable(topics, resources), []
    with tqdm(total=len(systems) * len(splits), unit="run", disable=not progress) as bar:
        for system in systems:
            examples = table.examples(system, labels, find_topics)
            for split in splits:
                scores = _cross_validate(table, examples, split, folds, seed)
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
    topics = by_topic(checked_documents(mentions))
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    resources = Resources(store, None, parser, wordnet)
    resources.warn_without_wordnet()
    table, rows = PairTable(topics, resources), []
    examples = table.examples("sdsm", labels)
    owners = [name.partition(".")[0] for name in examples.names]
    trials = len(splits) * len(MATRICES) * (len(MATRICES) + 1) // 2
    with tqdm(total=trials, unit="run", disable=not progress) as bar:

        def trial(split: str, chosen: list[str]) -> Row:
            subset = replace(examples, features=examples.features[:, np.isin(owners, chosen)])
            scores = _cross_validate(table, subset, split, folds, seed)
            bar.update()
            return {"added": chosen[-1], "split": split, **scores}

        for split in splits:
            chosen: list[str] = []
            while left := [matrix for matrix in MATRICES if matrix not in chosen]:
                rows.append(max((trial(split, [*chosen, m]) for m in left), key=lambda r: r["f1"]))
                chosen.append(rows[-1]["added"])
    return rows


def score_coref(mentions: Mentions, chains: Sequence[Sequence[str]]) -> Row:
    """MUC, B³, CEAF-e and CoNLL F1 of chains of ids from any system, against the mentions' own.
    A mention that is in no chain is a singleton."""
    key = gold_chains(checked_documents(mentions))
    counts = Counter(mention for chain in chains for mention in chain)
    for mention, count in counts.items():
        if count > 1 or mention not in key:
            cause = f"{count} times" if count > 1 else "though no mention has it"
            raise ExtvecError(f"the chains have the id {mention!r} {cause}")
    return chain_scores(key, [*chains, *([mention] for mention in key if mention not in counts)])


def standard_split(documents: Sequence[Document]) -> list[list[Document]]:
    """The training, development and test documents of ECB+."""
    training = {document.topic for document in documents} - DEVELOPMENT_TOPICS - TEST_TOPICS
    sets = training, DEVELOPMENT_TOPICS, TEST_TOPICS
    parts = [[document for document in documents if document.topic in each] for each in sets]
    sizes = [len(gold_chains(part)) for part in parts]
    if not all(sizes):
        raise ExtvecError(
            "the split 'standard' needs ECB+'s training, development and test topics (1 to 45); "
            "to score the chains of other mentions, use --split topics --chains"
        )
    if sizes[2] != _TEST_MENTIONS:
        warn(f"{sizes[2]:,} test mentions, where published scores are of {_TEST_MENTIONS:,}")
    return parts


def _test(
    parts: list[list[Document]], find: bool, systems: Sequence[str], resources: Resources, seed: int
) -> Iterator[Row]:
    """Train on the first part, choose the threshold on the second, and score the third."""
    topics = [by_topic(part, find) for part in parts]
    labels = gold_labels(topics[0])
    training, development, test = (PairTable(part, resources) for part in topics)
    # Of thresholds with equal scores, the nearest to 0.5 is taken.
    thresholds = sorted((step / 20 for step in range(1, 20)), key=lambda step: abs(step - 0.5))
    for system in systems:
        model = fit(training.examples(system, labels, find), seed, None)
        scores = model.scores(development.features(model.system)[1], development.topic_of_pair)
        trials = {step: development.chain_scores(scores, step) for step in thresholds}
        threshold = max(trials, key=lambda step: trials[step]["conll"])
        scores = model.scores(test.features(model.system)[1], test.topic_of_pair)
        row: Row = {"system": system, "split": "standard", "topics": "found" if find else "given"}
        row |= test.chain_scores(scores, threshold)
        yield row | {"threshold": threshold, "development": trials[threshold]}


def _cross_validate(table: PairTable, examples: Examples, split: str, folds: int, seed: int) -> Row:
    """Each pair is judged by the classifier that did not see its fold."""
    labels, topics, margins = examples.labels, examples.topics, np.zeros(len(examples.labels))
    for test in held_out(topics, np.ones_like(labels), split, folds, seed):
        classifier = fit(examples, seed, split, test)
        margins[test] = classifier.scores(examples.features, topics, test) - classifier.threshold
    # Each fold has a threshold of its own, which this moves to 0.5.
    return pairwise_scores(margins > 0, labels) | table.chain_scores((margins + 1) / 2, 0.5)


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
