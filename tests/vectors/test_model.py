import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sentence_samples import tree

from extvec import ExtvecError, ExtvecWarning, SentenceFeatures, Vectors, load_model, load_vectors

FILES = [
    *("model.json", "words.txt", "contexts.txt", "word_counts.npy", "context_counts.npy"),
    *("embedding.npy", "prediction.npy"),
]


@pytest.mark.parametrize("kind", ["win5", "lg", "ext"])
def test_a_folder_keeps_everything_and_is_mapped(make_model, tmp_path, kind):
    model = make_model(kind)
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert sorted(file.name for file in (tmp_path / "m").iterdir()) == sorted(FILES)
    for name in ("settings", "summary", "word_keys", "context_keys"):
        assert getattr(loaded, name) == getattr(model, name)
    for name in ("word_counts", "context_counts", "embedding", "prediction"):
        assert np.array_equal(getattr(loaded, name), getattr(model, name))
    assert isinstance(loaded.embedding.base, np.memmap)
    assert np.shares_memory(loaded.words.matrix, loaded.embedding)


def test_which_rows_each_model_gives(make_model):
    win5, lg, ext = map(make_model, ["win5", "lg", "ext"])
    assert win5.contexts.keys == win5.word_keys
    assert np.array_equal(win5.contexts["tea"], win5.prediction[2])
    assert np.array_equal(lg.contexts["det_a"], lg.prediction[1])
    assert np.array_equal(ext.words["det_a"], ext.embedding[6])
    assert np.array_equal(ext.contexts["det_a"], ext.embedding[8])
    assert np.array_equal(ext.vectors("contexts", "prediction")["det_a"], ext.prediction[8])
    with pytest.raises(ExtvecError, match="words only in the embedding layer"):
        lg.vectors("words", "prediction")


def test_keys_are_normalised_as_in_training(make_model):
    model = make_model()
    assert [model.words.index(key) for key in ("New York", "CAFE\u0301")] == [4, 5]
    assert [model.contexts.index(key) for key in ("dobj_inv_Drink", "AT_inv_Café")] == [0, 4]
    cased = make_model(keep_case=True).words
    assert "Cup" not in cased
    assert "new york" in cased


@pytest.mark.parametrize(
    ("settings", "typed", "stored", "other"),
    [
        ({"dotted_i": True}, "İnsan", "i\u0307nsan", "insan"),  # as release 0.1.0 stored it
        ({}, "İnsan", "insan", "i\u0307nsan"),
        ({"turkic": True}, "IRMAK", "ırmak", "irmak"),
        ({}, "IRMAK", "irmak", "ırmak"),
        ({"with_pos": True}, "Run_VERB", "run_VERB", "run_verb"),
    ],
)
def test_a_model_is_looked_up_by_its_own_rules(make_model, settings, typed, stored, other):
    model = make_model()
    model.settings |= settings
    model.word_keys = [other, stored, *model.word_keys[2:]]
    model.context_keys = [f"AT_{other}", f"AT_{stored}", *model.context_keys[2:]]
    assert model.words.index(typed) == model.contexts.index(f"AT_{typed}") == 1
    assert model.predict_words(typed, relation="AT_inv") == model.predict_words(f"AT_{stored}")
    if not settings.get("with_pos"):
        # A file records no rules, so each is tried.
        assert typed in Vectors([stored], [[1]])


@pytest.mark.parametrize("kind", ["win5", "lg", "ext"])
def test_context_queries_rank_by_the_trained_product(make_model, kind):
    model = make_model(kind)
    words, contexts = model.word_keys, model.contexts.keys
    products = model.embedding[: len(words)] @ model.prediction[-len(contexts) :].T
    for found, keys, scores in (
        (model.predict_contexts("Tea", 4), contexts, products[2]),
        (model.predict_words(contexts[1], 4), words, products[:, 1]),
    ):
        best = np.argsort(-scores)[:4]
        assert found == [(keys[row], pytest.approx(scores[row], abs=1e-5)) for row in best]


@pytest.mark.parametrize("format", ["vec", "bin", "glove", "npy"])
@pytest.mark.parametrize("layer", ["embedding", "prediction"])
def test_in_an_export_of_all_the_word_wins(make_model, tmp_path, format, layer):
    model, path = make_model(), tmp_path / f"all.{format}"
    with pytest.warns(ExtvecWarning, match="1 rows .* 'det_a'.* the word wins"):
        model.export(path, "all", layer=layer)
    exported = load_vectors(path)
    assert exported.keys == model.word_keys + [key for key in model.context_keys if key != "det_a"]
    assert np.array_equal(exported.matrix, np.delete(getattr(model, layer), 8, axis=0))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "cut"])
def test_a_damaged_folder_is_an_error(folder, name, damage):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage != "missing":
        (folder / name).write_bytes(content[:-3] if damage == "cut" else b"")
    with pytest.raises(ExtvecError, match=name):
        load_model(folder)


def test_parts_that_do_not_fit_are_an_error(folder):
    np.save(folder / "prediction.npy", np.ones((11, 6), np.float32))
    with pytest.raises(ExtvecError, match=r"damaged.*\(11, 6\)"):
        load_model(folder)
    manifest = json.loads((folder / "model.json").read_text())
    for change, message in (
        ({"version": 4}, "upgrade"),
        ({"settings": {}}, "no valid model"),
        ({"settings": manifest["settings"] | {"column": "fotm"}}, "no valid column"),
    ):
        (folder / "model.json").write_text(json.dumps(manifest | change))
        with pytest.raises(ExtvecError, match=message):
            load_model(folder)


def test_a_folder_that_git_gave_crlf(folder, make_model):
    for path in [*folder.glob("*.txt"), folder / "model.json"]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(folder).word_keys == make_model().word_keys


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_context_queries_refuse_a_number_that_is_not_finite(make_model, number):
    model = make_model()
    model.prediction[-1, 0] = number
    with pytest.raises(ExtvecError, match="not finite"):
        model.predict_contexts("tea", 1)


def test_capitals_in_labels_do_not_make_an_export_cased(make_model, tmp_path):
    with pytest.warns(ExtvecWarning, match="the word wins"):
        make_model().export(tmp_path / "all.vec", "all")
    exported = load_vectors(tmp_path / "all.vec")
    assert "AT_inv_café" in exported.keys
    assert exported.find("Cup") == 3


@pytest.mark.parametrize("features", ["words", "dep", "wavg", "conc", "avge", "conce"])
def test_rows_of_zeros_give_sentence_features_of_zeros(make_model, features):
    model = make_model()
    model.embedding[:] = model.prediction[:] = 0
    transformer = SentenceFeatures(model, features).fit()
    found = transformer.transform([tree("drink 0 root, tea 1 dobj")])
    assert found.size
    assert not found.any()


def test_a_mapped_model_can_replace_its_own_folder(folder, make_model):
    load_model(folder).save(folder)
    assert np.array_equal(load_model(folder).prediction, make_model().prediction)


def test_the_stored_version_1_model_opens():
    model = load_model(Path(__file__).parent.parent / "stored" / "model-v1.extvec")
    assert model.settings["model"] == "ext"
    assert model.words.keys == ["cup", "café"]
    assert model.word_counts.tolist() == [5_000_000_000, 2]
    assert model.words["Café"].tolist() == [2, 3]
    assert model.contexts["det_a"].tolist() == [4, 5]
    assert model.predict_contexts("cup") == [("det_a", -5)]


def test_a_model_can_be_sent_to_another_process(make_model):
    model = make_model()
    assert model.words.most_similar("tea") == pickle.loads(pickle.dumps(model)).words.most_similar(
        "tea"
    )
