import dataclasses

import numpy as np
import pytest
from treebanks import planted, purity, write_conllu

import extvec
from extvec import ExtvecError, Vectors
from extvec.corpus.encode import encode
from extvec.evaluation.analogy import analogy_accuracy
from extvec.evaluation.datasets import read_questions

QUICK = {"threads": 1, "quiet": True}
OLD = planted(300, groups=2, seed=5)
NEW = [("newcomer", 2, "nsubj"), ("g0v0", 0, "root")]
RARE = [("stranger", 2, "nsubj"), ("g0v0", 0, "root")]
ALONE = [("g7n0", 0, "root")]


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Two of the eight groups, a new word, a rare one, and an old one with nothing to predict."""
    sentences = [*OLD, *[NEW] * 60, RARE, ALONE]
    return write_conllu(tmp_path_factory.mktemp("later") / "later.conllu", sentences)


@pytest.fixture(scope="module", params=["win5", "lg", "ext"])
def earlier(request, corpus):
    return extvec.train(corpus, request.param, dim=24, epochs=10, min_count=3, window=3, **QUICK)


def counts(model):
    return dict(zip(model.word_keys, model.word_counts.tolist(), strict=True))


def test_a_model_goes_on_with_its_settings_and_gains_the_new_words(earlier, later):
    model = extvec.train(later, init=earlier, **QUICK)
    assert model.settings == earlier.settings | {"sample": model.settings["sample"]}
    added = counts(extvec.train(later, min_count=1, dim=1, epochs=1, **QUICK))
    expected = {word: count + added.get(word, 0) for word, count in counts(earlier).items()}
    assert counts(model) == expected | {"newcomer": 60}
    assert (np.diff(model.word_counts) <= 0).all() and (np.diff(model.context_counts) <= 0).all()
    assert set(earlier.context_keys) <= set(model.context_keys)
    assert ("nsubj_newcomer" in model.context_keys) == bool(earlier.context_keys)
    predicted = "nsubj_inv_g0v0" if earlier.context_keys else "g0v0"
    assert model.losses[0] < 0.6 * earlier.losses[0]
    longer = extvec.train(later, init=earlier, sample=0, epochs=40, **QUICK)
    assert predicted in dict(longer.predict_contexts("newcomer", 3))


def test_what_the_new_text_does_not_train_comes_back_unchanged(earlier, later):
    model = extvec.train(later, init=earlier, **QUICK)
    trained = {form for sentence in OLD for form, _, _ in sentence} | {"g0v0"}
    for word in earlier.word_keys:
        is_trained = word in trained
        assert np.array_equal(model.words[word], earlier.words[word]) != is_trained, word
    before, after = (each.vectors("contexts", "prediction") for each in (earlier, model))
    absent = [key for key in before.keys if "g5" in key]
    assert absent and np.array_equal(after[absent], before[absent])


def test_a_row_moves_less_the_more_often_it_was_seen(earlier, later):
    def move(times):
        counts = earlier.word_counts * times, earlier.context_counts * times
        start = dataclasses.replace(earlier, word_counts=counts[0], context_counts=counts[1])
        model = extvec.train(later, init=start, sample=0, **QUICK)
        return np.linalg.norm(model.words[earlier.word_keys] - earlier.words.matrix)

    assert move(1) > 4 * move(30) > 16 * move(1000) > 0


def test_only_the_users_choices_carry_over(cli, corpus, later, tmp_path):
    cli("train", corpus, "-o", tmp_path / "a", "--model", "lg", "--dim", 8, "--negative", 4)
    few = write_conllu(tmp_path / "few.conllu", [*[NEW] * 5, RARE])
    outcome = cli("train", few, "--init", tmp_path / "a.extvec", "-o", tmp_path / "b")
    first, second = (extvec.load_model(tmp_path / f"{name}.extvec").settings for name in "ab")
    assert [second[name] for name in ("model", "negative", "alpha")] == ["lg", 4, 0.1]
    assert (first["min_count"], second["min_count"]) == (3, 2)
    assert second["epochs"] > first["epochs"]
    assert "found 1 of the corpus's 3 words" in outcome.err
    assert "1 are added, and 1 fall under --min-count 2" in outcome.err


@pytest.mark.parametrize("kind", ["model", "refined", "file"])
def test_frozen_vectors_stay_and_a_new_word_joins_its_group(earlier, tmp_path, kind):
    start = extvec.refine(earlier) if kind == "refined" else earlier
    before = start.words
    if kind == "file":
        start = Vectors(before.keys, before.matrix)
    text = [[(form.replace("g1n0", "novel"), *arc) for form, *arc in tree] for tree in planted()]
    path = write_conllu(tmp_path / "c.conllu", text)
    model = extvec.train(path, earlier.settings["model"], init=start, freeze=True, **QUICK)
    assert np.array_equal(model.words[before.keys], before.matrix)
    assert model.words.most_similar("novel")[0][0].startswith("g1")


def test_freezing_needs_vectors_that_can_stay(earlier, later):
    with pytest.raises(ExtvecError, match="needs `init`"):
        extvec.train(later, freeze=True, **QUICK)
    with pytest.raises(ExtvecError, match="moves every vector"):
        extvec.train(later, init=earlier, freeze=True, subwords=True, **QUICK)


def test_a_cased_files_keys_are_trained_as_typed():
    keys = ["Apple", "apple", "sells", "phones", "Iraq"]
    start = Vectors(keys, [[0.9, 0.1], [0.1, 0.8], [0.2, 0.3], [0.5, 0.4], [0.3, -0.2]])
    model = extvec.train([["Apple", "sells", "phones"]] * 100, "win5", init=start, **QUICK)
    assert sorted(model.word_keys) == sorted(keys)
    moved = [key for key in keys if not np.array_equal(model.words[key], start[key])]
    assert moved == ["Apple", "sells", "phones"]


def test_a_few_markers_do_not_make_a_file_cased(later):
    keys = ["UNK", "g0v0", *(f"word{number}" for number in range(200))]
    start = Vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 8)))
    assert not extvec.train(later, "win5", init=start, **QUICK).settings["keep_case"]


def test_a_row_of_zeros_is_trained_as_a_new_word(corpus):
    words = extvec.train(corpus, "win5", dim=24, epochs=10, **QUICK).words
    start = Vectors(words.keys, words.matrix * (np.array(words.keys) != "g1n0")[:, None])
    tuned = extvec.train(corpus, "win5", init=start, **QUICK).words
    assert tuned.most_similar("g1n0")[0][0].startswith("g1")


def test_a_tuned_file_is_as_steady_in_a_second_round(corpus, later):
    words = extvec.train(corpus, "win5", dim=24, epochs=10, **QUICK).words
    once = extvec.train(later, "win5", init=Vectors(words.keys, words.matrix + 3), **QUICK)
    twice = extvec.train(corpus, init=once, **QUICK)
    assert purity(twice) > 0.95 and twice.summary["init_shift"] == once.summary["init_shift"]


@pytest.fixture(scope="module")
def wiki(data):
    """Three shards' model, and the sentences of the second."""
    shards = sorted((data / "wiki").glob("*.xz"))[:3]
    corpus = encode(shards[1])
    forms = np.array([form.lower() for form in corpus.strings["form"].tolist()], object)
    lines = np.split(forms[corpus.columns["form"]], corpus.offsets[1:-1])
    return extvec.train(shards, "win5", dim=100, **QUICK), [line.tolist() for line in lines]


@pytest.mark.parametrize("kind", ["folder", "file"])
def test_tuning_keeps_the_analogies_and_learns_a_new_word(wiki, data, kind):
    model, sentences = wiki
    start = model if kind == "folder" else Vectors(model.word_keys, model.words.matrix)
    questions = read_questions(data / "similarity/questions-words.txt")[::3]
    tuned = extvec.train(sentences[:7400], "win5", init=start, **QUICK)
    before, after = (analogy_accuracy(each.words, questions, 30_000) for each in (model, tuned))
    assert before > 0.15 and after == pytest.approx(before, abs=0.015)
    text = [["zzz" if w == "river" else w for w in line] for line in sentences if "river" in line]
    renamed = extvec.train(text[:540], "win5", init=start, **QUICK)
    assert "river" in dict(renamed.words.most_similar("zzz"))


@pytest.mark.parametrize("scale", [1e-4, 1, 3e3])
def test_a_vector_file_of_any_scale_is_a_start(cli, corpus, later, tmp_path, scale):
    words = extvec.train(corpus, "win5", dim=24, epochs=10, **QUICK).words
    Vectors(words.keys, words.matrix * scale).save(tmp_path / "start.bin")
    start = extvec.load_vectors(tmp_path / "start.bin")
    flags = ["--model", "win5", "--epochs", 3, "--min-count", 3, "--threads", 1]
    outcome = cli("train", later, "--init", tmp_path / "start.bin", "-o", tmp_path / "x", *flags)
    model = extvec.load_model(tmp_path / "x.extvec")
    trained = int((model.word_counts > 0).sum())
    assert f"found {trained - 1} of the corpus's {trained + 1} words" in outcome.err
    assert set(model.word_keys) == {*words.keys, "newcomer"}
    assert np.array_equal(model.words[["g5n0", "g7n0"]], start[["g5n0", "g7n0"]])
    moved = np.linalg.norm(model.words["g0n0"] - start["g0n0"]) / np.linalg.norm(start["g0n0"])
    assert 0.001 < moved < 1
    again = extvec.train(corpus, init=model, **QUICK)
    assert np.linalg.norm(again.embedding) == pytest.approx(np.linalg.norm(start.matrix), rel=0.6)


def test_a_file_of_words_and_contexts_starts_both(earlier, corpus, tmp_path):
    earlier.export(tmp_path / "all.vec", "all")
    kind = earlier.settings["model"]
    model = extvec.train(corpus, kind, init=tmp_path / "all.vec", epochs=1, min_count=3, **QUICK)
    assert model.context_keys == earlier.context_keys and purity(model) > 0.95


def test_the_earlier_model_is_not_overwritten(cli, later, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("train", later, "--model", "lg", "--dim", 8, "--epochs", 1)
    before = (tmp_path / "later.lg.vec").read_bytes()
    for flags in (["later.lg.extvec"], ["later.lg.vec", "-o", "later.lg"]):
        assert "it is also an input" in cli("train", later, "--init", *flags).err
    assert (tmp_path / "later.lg.vec").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dim": 5}, r"`dim` must be as in the given vectors \(24\)"),
        ({"model": "pairs"}, "`model` must be as in"),
        ({"keep_case": True}, "`keep_case` must be as in"),
        ({"replicas": 2}, "`replicas` cannot go with `init`"),
    ],
)
def test_settings_that_cannot_change_are_refused(earlier, later, change, cause):
    with pytest.raises(ExtvecError, match=cause):
        extvec.train(later, init=earlier, **change, **QUICK)


def test_vectors_of_other_words_are_refused(later):
    with pytest.raises(ExtvecError, match="none of the corpus's words"):
        extvec.train(later, init=Vectors(["chat"], np.ones((1, 4))), **QUICK)


def test_the_best_preset_takes_no_replicas_from_a_file(later):
    start = Vectors(["g0v0", "elsewhere"], np.eye(2, 8))
    model = extvec.train(later, init=start, preset="best", epochs=1, **QUICK)
    assert model.settings["replicas"] == 1 and "elsewhere" in model.words


def test_frozen_vectors_that_fit_the_text_badly_are_no_divergence(later):
    start = extvec.train(later, "win5", **QUICK)
    start.embedding[:] = start.prediction[:] = 1
    model = extvec.train(later, init=start, freeze=True, epochs=2, alpha=1e-5, quiet=True)
    assert model.losses[-1] > 16 * np.log(2)
