"""Files that go between extvec, gensim and fastText."""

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
    with pytest.raises(ExtvecError, match="a fastText model"):
        load_vectors(tmp_path / "f.bin")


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
        Vectors(["a", key], [[1], [value]]).save(tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
