import json
import shutil

import numpy as np
import pytest
from sentence_samples import chases, text

from extvec import refine
from extvec.sentences import cache as cache_module
from extvec.sentences.cache import cached_parses

TREES, LABELS = chases()
ROWS = list(zip(map(text, TREES), LABELS, strict=True))


def write_table(path, rows):
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    return path


@pytest.fixture
def classify(cli, model_folder, parser):
    return lambda *flags: cli("classify", model_folder, "--parser", parser, "-q", *flags)


def test_train_score_save_and_predict(classify, kind, tmp_path):
    train = write_table(tmp_path / "train.csv", ROWS[:200])
    test = write_table(tmp_path / "test.csv", ROWS[200:])
    saved = tmp_path / "saved"
    flags = "--classifier", kind, "--epochs", 10, "--save", saved
    result = json.loads(classify("--train", train, "--test", test, "--json", *flags).out)
    assert result["score"] > 90 and result["scored_on"] == "test" and result["features"] == "conc"
    assert result["coverage"]["words"] == 1 and result["test_sentences"] == 88
    again = classify("--load", saved, "--test", test).out
    assert (
        again.startswith(f"accuracy {result['score']:.2f} (test)\n") and "100.0% of words" in again
    )
    (tmp_path / "new.txt").write_text("The dog chased the boy.\n\nThe girl saw the horse.\n")
    assert classify("--load", saved, "--predict", tmp_path / "new.txt").out == "animal\n\nperson\n"


def test_without_a_test_set_the_score_is_from_held_out_data(classify, tmp_path):
    train = write_table(tmp_path / "train.csv", ROWS)
    result = json.loads(classify("--train", train, "--features", "words", "--json").out)
    assert result["scored_on"] == "cross-validation" and result["score"] < 60


def test_the_report_is_of_the_sentences_that_were_scored(classify, kind, tmp_path):
    flags = "--train", write_table(tmp_path / "train.csv", ROWS[:60]), "--report", "--epochs", 3
    flags += "--features", "words", "--classifier", kind
    test = write_table(tmp_path / "test.csv", [*ROWS[60:83], ("The dog.", "other")])
    for more, total in (((), 60 if kind == "svm" else 6), (("--test", test), 24)):
        result = json.loads(classify(*flags, *more, "--json").out)
        assert np.sum(result["confusion"]) == total
        assert 100 * np.trace(result["confusion"]) / total == pytest.approx(result["score"])
    assert "on 24 sentences\nmajority baseline" in classify(*flags, "--test", test).out


def test_it_says_when_words_were_built_from_subwords(cli, model, parser, tmp_path):
    refine(model).save(tmp_path / "refined.extvec")
    train = write_table(tmp_path / "train.csv", [("the dogs", "animal"), ("the girl", "person")])
    flags = "--train", train, "--predict", train, "--features", "words", "--parser", parser
    errors = cli("classify", tmp_path / "refined.extvec", *flags).err
    assert "another 25.0% of words got a vector from their character n-grams" in errors
    assert "some words of the texts to predict got" in errors


def test_a_published_task_by_its_own_measure(classify, tmp_path):
    def item(number, sentence, label):
        _, first, verb, _, second = sentence.rstrip(".").split()
        order = "e1,e2" if label == "animal" else "e2,e1"
        marked = f"The <e1>{first}</e1> {verb} the <e2>{second}</e2>."
        return f'{number}\t"{marked}"\r\nAnimal-Person({order})\r\nComment:\r\n\r\n'

    for name, rows in (("TRAIN_FILE.TXT", ROWS[:200]), ("TEST_FILE_FULL.TXT", ROWS[200:])):
        (tmp_path / name).write_text("".join(item(n, *row) for n, row in enumerate(rows)))
    result = json.loads(classify("--task", "semeval", "--data", tmp_path, "--json").out)
    assert (result["task"], result["metric"]) == ("semeval", "semeval-f1") and result["score"] > 90


def test_words_of_a_tokenised_task_need_no_parser(cli, model_folder, tmp_path):
    for name in ("train_5500.label", "TREC_10.label"):
        (tmp_path / name).write_text("HUM:ind the Farmer .\nENTY:animal the dog .\n" * 3)
    flags = "--features", "words", "--parser", "absent", "--json"
    outcome = cli("classify", model_folder, "--task", "trec", "--data", tmp_path, *flags)
    result = json.loads(outcome.out)
    # A published test set is scored whole, though it repeats the training sentences.
    assert (result["score"], result["scored_on"], result["test_sentences"]) == (100, "test", 6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--task", "trec"), "--task and --data go together"),
        (("--task", "trec", "--data", ".", "--test", "x"), "--test does not go with --task"),
        (("--load", "x", "--features", "dep"), "--features does not go with --load"),
        (("--load", "x", "--report"), "give --test"),
        (("--train", "x", "--dev", "y"), "--dev is for cnn and lstm"),
        (("--train", "x", "--save", "absent/saved"), "cannot write absent/saved"),
        (("--train", "absent.csv"), "absent.csv: No such file"),
    ],
)
def test_flags_that_do_not_fit(cli, model_folder, flags, message):
    outcome = cli("classify", model_folder, *flags)
    assert outcome.status == 1 and message in outcome.err


def test_parses_are_cached_unless_the_user_declines(classify, cache, tmp_path, monkeypatch):
    train = write_table(tmp_path / "train.csv", ROWS[:30])
    uncached = classify("--train", train, "--no-cache").out
    assert not cache.exists()
    assert classify("--train", train).out == uncached != ""
    monkeypatch.setattr(cache_module, "to_sentences", None)
    assert classify("--train", train).out == uncached


def test_the_cache_follows_texts_and_parser_and_mends_itself(cache, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(cache_module, "to_sentences", lambda *_, **__: calls.append(1) or [])
    (tmp_path / "parser").mkdir()

    def parses_afresh(texts, version):
        (tmp_path / "parser/meta.json").write_text(version)
        calls.clear()
        cached_parses(texts, tmp_path / "parser", cache)
        return bool(calls)

    assert parses_afresh(["a"], "1") and not parses_afresh(["a"], "1")
    (file,) = cache.iterdir()
    file.write_bytes(file.read_bytes()[:-2])
    assert parses_afresh(["a"], "1") and parses_afresh(["b"], "1") and parses_afresh(["a"], "2")


def test_test_labels_are_matched_to_the_classes(classify, tmp_path):
    train = write_table(tmp_path / "train.csv", ROWS[:200])
    upper = write_table(tmp_path / "upper.csv", [(t, label.upper()) for t, label in ROWS[200:]])
    for flags in (("--train", train, "--save"), ("--load",)):
        outcome = classify(*flags, tmp_path / "saved", "--test", upper, "--json")
        assert json.loads(outcome.out)["score"] > 90
    other = write_table(tmp_path / "other.csv", [(t, len(label) + 1) for t, label in ROWS[200:]])
    assert "no test label was in training" in classify("--train", train, "--test", other).err


def test_another_parser_than_that_of_training_is_refused(classify, parser, tmp_path):
    train = write_table(tmp_path / "train.csv", ROWS[:20])
    classify("--train", train, "--save", tmp_path / "saved")
    other = shutil.copytree(parser, tmp_path / "other")
    meta = json.loads((other / "meta.json").read_text("utf-8"))
    (other / "meta.json").write_text(json.dumps(meta | {"name": "other"}))
    outcome = classify("--load", tmp_path / "saved", "--predict", train, "--parser", other)
    assert outcome.status == 1 and "by en_core_web_sm, not en_other" in outcome.err
