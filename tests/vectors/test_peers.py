"""Files that go between extvec, gensim and fastText, and queries held against gensim."""

import shutil
import subprocess

import numpy as np
import pytest
from gensim.models import KeyedVectors

from extvec import ExtvecError, ExtvecWarning, Vectors, load_vectors

KEYS = ["7", "cup", "café", "a\xa0b", "x\u2028y", "語" * 60, *(f"w{row}" for row in range(200))]


@pytest.fixture
def vectors():
    random = np.random.default_rng(0)
    scales = 10.0 ** random.integers(-12, 6, (len(KEYS), 1))
    return Vectors(KEYS, random.normal(size=(len(KEYS), 20)) * scales)


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.glove", "v.vec.gz", "v.bin.bz2"])
def test_gensim_and_extvec_read_each_other(vectors, tmp_path, name):
    path, binary, header = str(tmp_path / name), ".bin" in name, ".glove" not in name
    vectors.save(path)
    keyed = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=not header)
    assert keyed.index_to_key == KEYS
    assert np.array_equal(keyed.vectors, vectors.matrix)

    vectors.to_gensim().save_word2vec_format(path, binary=binary, write_header=header)
    again = load_vectors(path)
    assert again.keys == KEYS
    assert np.array_equal(again.matrix, vectors.matrix)


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")
def test_queries_agree_with_gensim(vectors):
    keyed, given = vectors.to_gensim(), {"positive": ["cup", "w1"], "negative": ["w0"]}
    for ours, theirs in (
        (vectors.most_similar("cup"), keyed.most_similar("cup")),
        (vectors.most_similar(vectors["w3"]), keyed.most_similar(keyed["w3"])),
        (vectors.most_similar(**given), keyed.most_similar(**given)),
        (vectors.analogy("w0", "cup", "w1"), keyed.most_similar(**given)),
        (vectors.analogy("w0", "cup", "w1", method="mul"), keyed.most_similar_cosmul(**given)),
    ):
        assert ours == [(key, pytest.approx(score, abs=1e-5)) for key, score in theirs]
    assert vectors.similarity("cup", "7") == pytest.approx(keyed.similarity("cup", "7"), abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_gensims_names_give_gensims_answers(seed):
    random = np.random.default_rng(seed)
    keys = [f"w{row}" for row in range(40)]
    matrix = (random.normal(size=(40, 6)) * random.uniform(0.2, 5, (40, 1))).astype(np.float32)
    ours, theirs = Vectors(keys, matrix), KeyedVectors(6)
    theirs.add_vectors(keys, matrix)
    a, b, c, d, e = random.choice(keys, 5, replace=False).tolist()
    for name in ("key_to_index", "index_to_key", "vector_size"):
        assert getattr(ours, name) == getattr(theirs, name)

    for name, arguments in [
        ("most_similar", {"positive": a, "negative": None}),
        ("most_similar", {"positive": None, "negative": [a]}),
        ("most_similar", {"positive": [ours[a], ours[b]], "negative": [ours[c]]}),
        ("most_similar", {"positive": [ours[a], b]}),
        ("most_similar", {"positive": ours[a, b]}),
        ("most_similar", {"positive": [(a, 2), b, (ours[c], 0.3)], "negative": [(d, 0.5), e]}),
        ("most_similar", {"positive": [a, b], "restrict_vocab": 12}),
        ("similar_by_vector", {"vector": ours[a] - ours[b], "restrict_vocab": 30}),
    ]:
        found, wanted = (getattr(each, name)(**arguments, topn=None) for each in (ours, theirs))
        assert found == pytest.approx(wanted, abs=1e-5)
        # As dicts, since rounding may order two nearly equal scores either way.
        found, wanted = (getattr(each, name)(**arguments, topn=40) for each in (ours, theirs))
        assert dict(found) == pytest.approx(dict(wanted), abs=1e-5)
    sets = {"ws1": [a, b], "ws2": [c, d, e]}
    assert ours.n_similarity(**sets) == pytest.approx(theirs.n_similarity(**sets), abs=1e-5)
    assert ours.doesnt_match(words=[a, b, c, d]) == theirs.doesnt_match(words=[a, b, c, d])


def test_unknown_keys_are_left_out_of_a_set_as_in_gensim(vectors):
    keyed, words = vectors.to_gensim(), ["cup", "unknown", "w1", "w2"]
    with pytest.warns(ExtvecWarning, match="left out the keys .'unknown'"):
        assert vectors.doesnt_match(words) == keyed.doesnt_match(words)
    with pytest.warns(ExtvecWarning, match="left out the keys .'unknown'"):
        found = vectors.n_similarity(words, ["7"])
    assert found == pytest.approx(keyed.n_similarity(words, ["7"]), abs=1e-5)


def test_gensim_gets_a_models_counts(make_model, tmp_path):
    model = make_model()
    assert model.wv is model.words
    for vectors, counts in ((model.wv, model.word_counts), (model.contexts, model.context_counts)):
        keyed = vectors.to_gensim()
        keyed.save_word2vec_format(tmp_path / "v", fvocab=tmp_path / "counts")
        again = KeyedVectors.load_word2vec_format(tmp_path / "v", fvocab=tmp_path / "counts")
        for each in (vectors, keyed, again):
            assert [each.get_vecattr(key, "count") for key in vectors] == counts.tolist()


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext program")
def test_what_fasttext_writes(tmp_path):
    (tmp_path / "text").write_text("she asked for a café au\xa0lait\n" * 50, "utf-8")
    flags = "-input text -output f -dim 12 -bucket 100 -thread 1 -epoch 1 -verbose 0"
    subprocess.run(["fasttext", "skipgram", *flags.split()], cwd=tmp_path, check=True)
    ours = load_vectors(tmp_path / "f.vec")
    theirs = KeyedVectors.load_word2vec_format(tmp_path / "f.vec")
    assert ours.keys == theirs.index_to_key
    assert "au\xa0lait" in ours.keys
    assert np.array_equal(ours.matrix, theirs.vectors)
    assert np.allclose(load_vectors(tmp_path / "f.bin").matrix, ours.matrix, 1e-4, 1e-6)


def test_spaces_in_keys_stay_in_text_and_are_replaced_in_binary(tmp_path):
    vectors = Vectors([". . .", "b"], np.eye(2))
    vectors.save(tmp_path / "v.vec")
    assert load_vectors(tmp_path / "v.vec").keys == [". . .", "b"]
    with pytest.warns(ExtvecWarning, match="written with _"):
        vectors.save(tmp_path / "v.bin")
    assert KeyedVectors.load_word2vec_format(tmp_path / "v.bin", binary=True)["._._."][0] == 1


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.npy"])
@pytest.mark.parametrize(
    ("key", "value", "message"), [("b", np.nan, "'b' is not finite"), ("b\nc", 1, "line break")]
)
def test_a_failed_write_loses_nothing(tmp_path, name, key, value, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ExtvecError, match=message):
        Vectors(["a", key], [[1], [value]]).save(tmp_path / name, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
