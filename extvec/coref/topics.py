"""Dividing documents into topics, within which mentions are compared."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances

from extvec.coref.documents import Document, group
from extvec.errors import ExtvecError

MAX_PAIRS = 5_000_000  # all of ECB+ has 3.2 million, and a pair's features take about 2 kB
MAX_DOCUMENTS = 10_000  # their distances take 16 bytes a pair
_MAX_DISTANCE = 0.85  # chosen on ECB+'s development topics


def by_topic(documents: Sequence[Document], find: bool = False) -> list[list[Document]]:
    """By their own topics, or by those that clustering finds. One with no mention is left out."""
    topics = group(documents, _cluster(documents) if find else [d.topic for d in documents])
    sizes = [sum(len(document.mentions) for document in topic) for topic in topics]
    if (pairs := sum(size * (size - 1) // 2 for size in sizes)) > MAX_PAIRS:
        raise ExtvecError(
            f"{pairs:,} pairs of mentions; the limit is {MAX_PAIRS:,}. "
            "Divide the mentions into more topics (see --find-topics), or into several runs"
        )
    return [topic for topic, size in zip(topics, sizes, strict=True) if size]


def _cluster(documents: Sequence[Document]) -> list[int]:
    """Each document's topic, from its text alone: average-link clustering of tf-idf vectors."""
    if len(documents) > MAX_DOCUMENTS:
        raise ExtvecError(
            f"{len(documents):,} documents; the limit of --find-topics is {MAX_DOCUMENTS:,}"
        )
    tfidf = TfidfVectorizer(
        token_pattern=r"\w+", stop_words="english", ngram_range=(1, 2), min_df=2, sublinear_tf=True
    )
    try:
        vectors = tfidf.fit_transform(" ".join(document.sentences) for document in documents)
    except ValueError:  # no two documents share a word
        return list(range(len(documents)))
    tree = linkage(squareform(cosine_distances(vectors), checks=False), "average")
    return list(fcluster(tree, _MAX_DISTANCE, "distance"))
