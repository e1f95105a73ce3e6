import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

import extvec
from extvec.coref.documents import group
from extvec.coref.metrics import chain_scores, pairwise_scores

KEY = dict(zip("12345" + "67" + "89ABC", "aaaaa" + "bb" + "ccccc", strict=True))
# Recall and precision of MUC, B³ and CEAF-e, worked out from their definitions.
WORKED = {
    "12345 67 89ABC": [(1, 1), (1, 1), (1, 1)],
    "12345 6789ABC": [(1, 9 / 10), (1, (5 + 4 / 7 + 25 / 7) / 12), (11 / 6 / 3, 11 / 6 / 2)],
    "1234589ABC 67": [(1, 9 / 10), (1, (2.5 + 2 + 2.5) / 12), (5 / 3 / 3, 5 / 3 / 2)],
    "123456789ABC": [(1, 9 / 11), (1, (25 + 4 + 25) / 144), (10 / 17 / 3, 10 / 17)],
    "1 2 3 4 5 6 7 8 9 A B C": [(0, 0), (3 / 12, 1), (4 / 3 / 3, 4 / 3 / 12)],
}


def expected(measures):
    f1 = [200 * r * p / (r + p) if r else 0 for r, p in measures]
    names = "muc", "b3", "ceafe", "conll"
    return pytest.approx(dict(zip(names, [*f1, sum(f1) / 3], strict=True)))


@pytest.mark.parametrize("response", WORKED)
def test_worked_cases(response):
    assert chain_scores(KEY, response.split()) == expected(WORKED[response])


def recalls(key, response):
    """Of MUC, B³ and CEAF-e. With the arguments exchanged, these are the precisions."""
    kept = sum(len(k) - sum(bool(k & r) for r in response) for k in key)
    b3 = np.mean([len(k & r) / len(k) for k in key for r in response for _ in k & r])
    fewer, more = sorted([key, response], key=len)
    matched = max(
        sum(2 * len(a & b) / (len(a) + len(b)) for a, b in zip(fewer, order, strict=True))
        for order in permutations(more, len(fewer))
    )
    return kept / max(sum(len(k) - 1 for k in key), 1), b3, matched / len(key)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=20))
def test_scores_follow_their_definitions(chains):
    true, predicted = zip(*chains, strict=True)
    key, response = (list(map(set, group(range(len(true)), c))) for c in (true, predicted))
    wanted = zip(recalls(key, response), recalls(response, key), strict=True)
    assert chain_scores(dict(enumerate(true)), response) == expected(wanted)


def test_pairwise_scores_agree_with_scikit_learn():
    verdicts, labels = np.random.default_rng(0).random((2, 200)) < 0.3
    theirs = [
        f(labels, verdicts) for f in (precision_score, recall_score, f1_score, accuracy_score)
    ]
    assert list(pairwise_scores(verdicts, labels).values())[:4] == pytest.approx(theirs)


def test_a_chains_name_holds_within_its_topic(tmp_path):
    (tmp_path / "t").write_text("topic,sentence,event,chain\na,It fell.,fell,1\nb,It sank.,sank,1")
    assert extvec.score_coref(tmp_path / "t", [["1"], ["2"]])["b3"] == 100
    assert extvec.score_coref(tmp_path / "t", [["1", "2"]])["b3"] == pytest.approx(200 / 3)


def test_mentions_that_a_system_leaves_out_are_singletons(cli, mentions, tmp_path):
    (tmp_path / "c.json").write_text('{"chains": [["q1", "q3", "q6"], []]}', "utf-8-sig")
    # 16 mentions in 8 chains have 8 links. The system has 2 of them, and 14 chains.
    wanted = [(2 / 8, 1), (10 / 16, 1), ((3 + 4 * 2 / 3 + 1 / 2) / 8, (3 + 4 * 2 / 3 + 1 / 2) / 14)]
    arguments = "coref", "score", mentions, tmp_path / "c.json"
    assert json.loads(cli(*arguments, "--json").out) == expected(wanted)
    assert cli(*arguments).out.split()[4:] == ["40.0", "76.9", "56.1", "57.7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"chains": [["q1"], ["q1"]]}', "'q1' 2 times"),
        ('{"chains": [["zz"]]}', "'zz' though no mention has it"),
        ('{"chains": ["q1"]}', "c.json: expected JSON"),
        ("chain 1\n", "c.json: expected JSON"),
    ],
)
def test_bad_chains(cli, mentions, tmp_path, text, message):
    (tmp_path / "c.json").write_text(text)
    assert message in cli("coref", "score", mentions, tmp_path / "c.json").err
