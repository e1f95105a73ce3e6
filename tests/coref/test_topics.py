from dataclasses import replace

import pytest

from extvec import Document, ExtvecError, Mention
from extvec.coref.pairs import gold_labels
from extvec.coref.topics import MAX_DOCUMENTS, by_topic

STORIES = [
    "An earthquake struck Java, injuring five people.",
    "Acme bought the chip maker Bolt.",
    "Five people were hurt as an earthquake struck Java.",
    "Police arrested a robber.",
    "The chip maker Bolt was sold to Acme.",
]


def documents(texts, topic=""):
    return [
        Document(topic, str(i), [text], [Mention(f"{topic}{i}", 0, 0, 1, "x")])
        for i, text in enumerate(texts)
    ]


def found(heap):
    return sorted(sorted(STORIES.index(d.sentences[0]) for d in t) for t in by_topic(heap, True))


def test_topics_come_from_the_text_alone():
    heap = documents(STORIES)
    misleading = [replace(d, topic=str(i // 2), name=str(i // 2)) for i, d in enumerate(heap)]
    assert found(heap) == found(misleading[::-1]) == [[0, 2], [1, 4], [3]]


@pytest.mark.parametrize("texts", [STORIES[:1], STORIES[:2], ["It is.", "It was."]])
def test_documents_that_share_no_telling_word_stay_apart(texts):
    assert len(by_topic(documents(texts), True)) == len(texts)


def test_chains_of_two_given_topics_stay_apart_in_one_found_topic():
    heap = documents(STORIES[:1] * 2, "a") + documents(STORIES[:1], "b")
    assert gold_labels(by_topic(heap, True)).tolist() == [True, False, False]


def test_limits():
    with pytest.raises(ExtvecError, match="the limit is 5,000,000"):
        by_topic(documents(["fell"] * 4000))
    with pytest.raises(ExtvecError, match="`find_topics` is 10,000"):
        by_topic(documents(["fell"] * (MAX_DOCUMENTS + 1)), True)
