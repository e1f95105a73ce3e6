"""Scoring the systems by cross-validation or on ECB+'s split, and the paper's ablation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from extvec.coref.documents import Document, gold_chains
from extvec.coref.folds import SPLITS, held_out, join_copies, pair_groups
from extvec.coref.learning import Examples, check_seed, fit
from extvec.coref.metrics import chain_scores, pairwise_scores
from extvec.coref.pairs import SYSTEMS, PairTable, Resources, Store, check_system, gold_labels
from extvec.coref.read import Mentions, checked_documents
from extvec.coref.structured import MATRICES
from extvec.coref.topics import by_topic
from extvec.errors import ExtvecError, check_choice, warn
from extvec.models.loading import Source
from extvec.parsing import DEFAULT_PARSER
from extvec.storage.reading import StrPath

# ECB+'s standard split. The other topics are for training.
DEVELOPMENT_TOPICS = {"2", "5", "12", "18", "21", "23", "34", "35"}
TEST_TOPICS = {str(topic) for topic in range(36, 46)}
_TEST_MENTIONS = 1780

Row = dict[str, Any]


def evaluate_coref(
    mentions: Mentions,
    store: Store,
    *,
    vectors: Source | None = None,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    systems: Sequence[str] | None = None,
    splits: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
    find_topics: bool = False,
) -> list[Row]:
    """Cross-validate the `systems` (by default, all), and give a dict for each split and system.

    Parameters
    ----------
    mentions, store, vectors, parser, wordnet, seed, find_topics
        As for `train_coref`.
    splits, folds
        What each of the folds holds out: "topics", "documents" or, as in the paper, "pairs". The
        default is topics if there are several. ["standard"] scores ECB+'s test topics instead.
    progress
        Show a progress bar.

    Examples
    --------
    >>> extvec.evaluate_coref("ECB", store, systems=["lemma"])[0]["split"]
    'topics'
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
        parts, ways = standard_split(documents), [True] if find_topics else [False, True]
        resources = Resources(store, vectors, parser, wordnet).for_training()
        found = (row for find in ways for row in _test(parts, find, systems, resources, seed))
        return list(tqdm(found, total=len(ways) * len(systems), unit="run", disable=not progress))
    topics = by_topic(documents, find_topics)
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    table, rows = PairTable(topics, Resources(store, vectors, parser, wordnet).for_training()), []
    for system in tqdm(systems, unit="system", disable=not progress):
        examples = table.examples(system, labels, find_topics)
        for split in splits:
            rows.append({"system": system} | _cross_validate(table, examples, split, folds, seed))
    return sorted(rows, key=lambda row: SPLITS.index(row["split"]))


def ablate_coref(
    mentions: Mentions,
    store: Store,
    *,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    splits: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
) -> list[Row]:
    """Rank the matrices of `sdsm` by forward selection, and give a dict of scores for each step.

    `mentions`, `store`, `parser`, `wordnet`, `splits`, `folds`, `seed` and `progress` are as for
    `evaluate_coref`. The same folds choose a matrix and score it, so the scores are for ranking.

    Examples
    --------
    >>> ranking = [row["added"] for row in extvec.ablate_coref("ECB", store)]
    """
    topics = by_topic(checked_documents(mentions))
    labels, splits = gold_labels(topics), _checked_splits(splits, topics, folds, seed)
    table, rows = PairTable(topics, Resources(store, None, parser, wordnet).for_training()), []
    examples = table.examples("sdsm", labels)
    matrices = [name.partition(".")[0] for name in examples.names]

    def trial(split: str, chosen: list[str]) -> Row:
        subset = replace(examples, features=examples.features[:, np.isin(matrices, chosen)])
        return {"added": chosen[-1]} | _cross_validate(table, subset, split, folds, seed)

    for split in splits:
        chosen: list[str] = []
        for _ in tqdm(MATRICES, unit="step", disable=not progress):
            trials = (trial(split, [*chosen, each]) for each in MATRICES if each not in chosen)
            rows.append(max(trials, key=lambda row: row["f1"]))
            chosen.append(rows[-1]["added"])
    return rows


def score_coref(mentions: Mentions, chains: Sequence[Sequence[str]]) -> Row:
    """MUC, B³, CEAF-e and CoNLL F1 of any system's `chains` of ids, against those of `mentions`.

    A mention that is in none of the chains is a singleton.

    Examples
    --------
    >>> sorted(extvec.score_coref("ECB", [["quake/wire:1", "quake/daily:1"]]))
    ['b3', 'ceafe', 'conll', 'muc']
    """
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
    if len(set(join_copies(parts))) < len(parts):
        raise ExtvecError(
            "the training, development and test topics must not share a document or an annotated "
            "sentence; remove the copies, or use --split topics --chains"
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
    for training, test in held_out(examples.groups[split], np.ones_like(labels), folds, seed):
        classifier = fit(examples, seed, split, training)
        margins[test] = classifier.scores(examples.features, topics, test) - classifier.threshold
    # Each fold has a threshold of its own, which this moves to 0.5.
    chains = table.chain_scores((margins + 1) / 2, 0.5)
    return {"split": split, **pairwise_scores(margins > 0, labels), **chains}


def _checked_splits(
    splits: Sequence[str] | None, topics: list[list[Document]], folds: int, seed: int
) -> Sequence[str]:
    check_seed(seed)
    if folds < 2:
        raise ExtvecError(f"--folds must be 2 or more, not {folds}")
    groups = pair_groups(topics)
    splits = splits or ["topics" if np.ptp(groups["topics"]) else "documents"]
    for split in splits:
        check_choice("a split", split, SPLITS)
        made = held_out(groups[split], np.ones(len(groups[split]), bool), folds, seed)
        if not all(training.any() for training, _ in made):
            raise ExtvecError(
                f"the split {split!r} leaves a fold nothing to learn from: it needs more {split} "
                "that share no annotated sentence, or more --folds"
            )
    if "pairs" in splits:
        warn("the split 'pairs' scores mentions that it trained on, so its scores are too high")
    return splits
