"""Labels are random here, so any score well over a half comes from a leak."""

import json

import numpy as np
import pytest
from sentence_samples import small_model
from sklearn.metrics import accuracy_score

from extvec import ExtvecWarning, SentenceClassifier
from extvec.sentences.validation import Trials, equal_groups, held_out_answers

WORDS = [f"w{number}" for number in range(500)]
MODEL = small_model("win5", WORDS, dim=64, tokenize=True)
RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(RANDOM.choice(WORDS, 5)) for _ in range(300)]
LABELS = RANDOM.choice(["a", "b"], 300).tolist()
COPIES = {
    "same": str,
    "case and spacing": lambda text: text.upper().replace(" ", "  "),
    "an unknown word": lambda text: f"{text} unknown",
    "order": lambda text: " ".join(text.split()[::-1]),
}


@pytest.fixture
def classify(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.extvec")

    def run(*flags, **tables):
        for name, (texts, labels) in tables.items():
            rows = map("{},{}\n".format, ["text", *texts], ["label", *labels])
            (tmp_path / f"{name}.csv").write_text("".join(rows))
            flags += f"--{name}", f"{name}.csv"
        outcome = cli("classify", "model.extvec", "--json", "-q", *flags)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.mark.parametrize("copy", COPIES)
def test_equal_texts_share_a_fold_and_count_once(copy, classify):
    result = classify("--report", train=([*TEXTS, *map(COPIES[copy], TEXTS)], LABELS * 2))
    assert result["score"] < 60 and result["validation_score"] < 60
    assert result["distinct_texts"] == 300 and np.sum(result["confusion"]) == 600
    assert np.diff(result["interval"]) == pytest.approx(11.2, abs=0.2)


def test_a_networks_development_texts_are_not_trained_on():
    pytest.importorskip("torch", reason="needs torch: install the `neural` extra")
    network = SentenceClassifier(MODEL, classifier="cnn", epochs=8)
    network.fit([*TEXTS, *map(str.upper, TEXTS)], LABELS * 2)
    assert network.held_out_.distinct_texts == 30 and len(network.held_out_.gold) == 60
    with pytest.warns(ExtvecWarning, match="left out 200 development"):
        network.fit(TEXTS[:200], LABELS[:200], dev=(TEXTS, LABELS))
    assert network.held_out_.gold == LABELS[200:] and network.summary_["held_out_score"] < 0.65


@pytest.mark.parametrize("copy", ["same", "case and spacing", "an unknown word"])
def test_test_texts_that_were_trained_on_are_left_out(copy, classify):
    train, test = (TEXTS[:200], LABELS[:200]), (list(map(COPIES[copy], TEXTS)), LABELS)
    trained = classify("--save", "saved", train=train, test=test)
    loaded = classify("--load", "saved", test=test)
    for result in (trained, loaded):
        assert (result["test_sentences"], result["test_sentences_left_out"]) == (100, 200)
        assert result["score"] == trained["score"] < 65


def test_testing_on_the_training_file_gives_the_held_out_score(classify):
    result = classify(train=(TEXTS, LABELS), test=(TEXTS, LABELS))
    assert result["scored_on"] == "cross-validation" and result["score"] < 60


def test_the_best_of_many_guesses_scores_as_a_guess():
    random, rows, best, held_out = np.random.default_rng(0), np.arange(60), [], []
    for seed in range(20):
        gold, *guesses = random.integers(2, size=(26, 60))
        trials = Trials(rows, dict(enumerate(guesses)))
        best.append(max(np.mean(gold == guess) for guess in guesses))
        held_out.append(np.mean(gold == held_out_answers(trials, gold, rows, accuracy_score, seed)))
    assert np.mean(best) > 0.6 and np.mean(held_out) == pytest.approx(0.5, abs=0.05)


def test_groups_are_joined_through_any_digest():
    first, second, third, other = equal_groups(np.array([[1, 2], [3, 2], [3, 4], [5, 5]]))
    assert first == second == third != other
