import dataclasses

import numpy as np
import pytest
from treebanks import planted, purity, write_conllu

import extvec
from extvec import ExtvecError, Vectors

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
    assert model.settings == earlier.settings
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
    def moves(word_count, context_count):
        start = dataclasses.replace(
            earlier,
            word_counts=np.full_like(earlier.word_counts, word_count),
            context_counts=np.full_like(earlier.context_counts, context_count),
        )
        model = extvec.train(later, init=start, **QUICK)
        return [
            model.vectors(what)[before.keys] - before.matrix
            for what in ("words", "contexts")
            for before in [earlier.vectors(what)]
        ]

    shares = 0.75, 0.5 if earlier.context_keys else 0.75
    for whole, part, share in zip(moves(0, 0), moves(50, 10**9), shares, strict=True):
        assert whole.any()
        np.testing.assert_allclose(part, share * whole, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-4, 1, 3e3])
def test_a_vector_file_of_any_scale_is_a_start(cli, corpus, later, tmp_path, scale):
    words = extvec.train(corpus, "win5", dim=24, epochs=10, **QUICK).words
    keys = ["G0N0" if key == "g0n0" else key for key in words.keys]
    Vectors(keys, words.matrix * scale).save(tmp_path / "start.bin")
    start = extvec.load_vectors(tmp_path / "start.bin")
    flags = ["--model", "win5", "--epochs", 3, "--min-count", 3, "--threads", 1]
    outcome = cli("train", later, "--init", tmp_path / "start.bin", "-o", tmp_path / "x", *flags)
    model = extvec.load_model(tmp_path / "x.extvec")
    trained = int((model.word_counts > 0).sum())
    assert f"found {trained - 1} of the corpus's {trained} words" in outcome.err
    assert set(model.word_keys) == {*words.keys, "newcomer"}
    assert np.array_equal(model.words[["g5n0", "g7n0"]], start[["g5n0", "g7n0"]])
    moved = np.linalg.norm(model.words["g0n0"] - start["G0N0"]) / np.linalg.norm(start["G0N0"])
    assert 0.01 < moved < 1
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
        ({"dim": 5}, r"--dim must be as in the given vectors \(24\)"),
        ({"model": "pairs"}, "--model must be as in"),
        ({"keep_case": True}, "--keep-case must be as in"),
        ({"replicas": 2}, "--replicas cannot go with --init"),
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
