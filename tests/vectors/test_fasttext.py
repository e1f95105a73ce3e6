"""fastText's .bin. Models are generated here, and by the fasttext program where it is installed."""

import gzip
import io
import mmap
import shutil
import struct
import subprocess
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors
from hypothesis import given
from hypothesis import strategies as st

import extvec
from extvec import ExtvecError, ExtvecWarning, load_vectors
from extvec.cli import main
from extvec.models.loading import load

WORDS = ["goats", "chew", "café", "козы", "山羊", "a", "🐐", "leaves"]
UNSEEN = ["goat", "Cafés", "козами", "羊", "x", "🐐🐑", "long" * 40]
TEXT = (" ".join(WORDS) + "\n") * 50
needs_fasttext = pytest.mark.skipif(not shutil.which("fasttext"), reason="needs fasttext")


def generated(words=WORDS, quantized=False, **claims):
    header = {"version": 12, "dim": 4, "ws": 5, "epoch": 1, "min_count": 1, "neg": 5}
    header |= {"word_ngrams": 1, "loss": 2, "model": 2, "buckets": 20, "minn": 3, "maxn": 6}
    header |= {"update": 100, "t": 1e-4, "entries": len(words), "words": len(words)}
    header |= {"labels": 0, "tokens": 400, "pruned": -1}
    header |= claims
    content = struct.pack("<14id3i2q", 793712314, *header.values())
    for row, word in enumerate(words):
        content += word.encode() + struct.pack("<xqx", 100 - row)
    random = np.random.default_rng(0)
    for rows, claimed in ((len(words) + 20, len(words) + header["buckets"]), (len(words),) * 2):
        content += struct.pack("<?2q", quantized, claimed, header["dim"])
        content += random.normal(size=(rows, 4)).astype("<f4").tobytes()
    return content


@pytest.fixture
def path(tmp_path):
    (tmp_path / "f.bin").write_bytes(generated())
    return tmp_path / "f.bin"


def fasttext(folder, arguments, words=()):
    command, typed = ["fasttext", *arguments.split()], "\n".join(words).encode()
    return subprocess.run(command, cwd=folder, input=typed, capture_output=True, check=True).stdout


@needs_fasttext
@pytest.mark.parametrize("how", ["skipgram", "cbow -minn 1 -maxn 3", "skipgram -maxn 0"])
def test_vectors_are_those_that_fasttext_prints(tmp_path, how):
    (tmp_path / "text").write_text(TEXT + "__label__a\n" * 9, "utf-8")
    # With under ten threads, fastText starts some rows as zeros.
    fasttext(tmp_path, f"{how} -input text -output f -dim 10 -bucket 97 -thread 10 -epoch 1")
    vectors = load_vectors(tmp_path / "f.bin")
    assert sorted(vectors) == sorted([*WORDS, "</s>"])
    assert vectors.get_vecattr("café", "count") == 50
    words = vectors.keys + UNSEEN * ("-maxn 0" not in how)
    printed = fasttext(tmp_path, "print-word-vectors f.bin", words).splitlines()
    assert np.allclose(vectors[words], np.float32([n.split()[1:] for n in printed]), 1e-4, 1e-7)
    assert (vectors.ngrams is None) == ("-maxn 0" in how)


@needs_fasttext
def test_fasttexts_classifiers_are_refused_by_name(tmp_path):
    (tmp_path / "text").write_text("".join(f"__label__{n % 2} w{n}\n" for n in range(300)))
    fasttext(tmp_path, "supervised -input text -output f -dim 2 -thread 1 -epoch 1")
    fasttext(tmp_path, "quantize -input text -output f")
    for name, kind in (("f.bin", "supervised"), ("f.ftz", "quantized")):
        with pytest.raises(ExtvecError, match=f"a {kind} fastText model"):
            load_vectors(tmp_path / name)


def test_vectors_are_gensims_across_blocks_and_however_packed(path, monkeypatch):
    theirs = load_facebook_vectors(str(path))[WORDS + UNSEEN]
    monkeypatch.setattr("extvec.vectors.read._HEAD_BYTES", 7)
    monkeypatch.setattr("extvec.vectors.fasttext._BLOCK_BYTES", 13)
    monkeypatch.setattr("extvec.vectors.fasttext._BATCH_VALUES", 5000)
    path.with_suffix(".gz").write_bytes(gzip.compress(generated()))
    for source in (path, path.with_suffix(".gz"), io.BytesIO(generated())):
        assert np.allclose(load_vectors(source)[WORDS + UNSEEN], theirs, atol=1e-5)
    first = load_vectors(path, limit=2)
    assert first.keys == WORDS[:2] and np.allclose(first[UNSEEN[0]], theirs[len(WORDS)], atol=1e-5)


def test_the_ngrams_are_mapped(path):
    owner = load_vectors(path).ngrams.matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert isinstance(owner, mmap.mmap)


def test_of_a_zip_with_both_files_the_model_is_read(path):
    load_vectors(path).save(path.with_suffix(".vec"))
    with zipfile.ZipFile(path.with_suffix(".zip"), "w") as archive:
        for each in (path.with_suffix(".vec"), path):
            archive.write(each, each.name)
    assert np.array_equal(
        load_vectors(path.with_suffix(".zip"))["goat"], load_vectors(path)["goat"]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (generated(model=3), "supervised"),
        (generated(model=3, quantized=True), "quantized"),
        (generated(version=13), "version 13"),
        (generated(dim=100_001), "100,001 dimensions"),
        (generated(entries=2**31 - 1), "entries"),
        (generated(entries=30_000_000), "cut short"),
        (generated(buckets=-1), "-1 buckets"),
        (generated(buckets=2**30, dim=100_000), "cut short"),
        (generated(maxn=65), "longest n-gram"),
        (generated(["a" * 70_000]), "over the limit"),
        (generated()[:-1], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_faults_are_named_and_allocate_nothing(path, content, message, pack):
    path.write_bytes(pack(content))
    tracemalloc.start()
    try:
        with pytest.raises(ExtvecError, match=message):
            load_vectors(path)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@given(st.data())
def test_damage_gives_finite_vectors_or_our_error(tmp_path_factory, draws):
    content = generated()
    start = draws.draw(st.integers(0, 92) | st.integers(0, len(content)))
    patch = draws.draw(st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\x7f"]))
    end = start + draws.draw(st.just(len(patch)) | st.integers(0, 9))
    path = tmp_path_factory.mktemp("damaged") / "f.bin"
    path.write_bytes(content[:start] + patch + content[end:])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtvecWarning)
        try:
            vectors = load_vectors(path)
            assert np.isfinite(vectors.matrix).all() and np.isfinite(vectors["unseen"]).all()
        except ExtvecError as error:
            assert any(each in str(error) for each in ("f.bin", "not finite", "no vector"))


def test_a_model_is_not_replaced_by_vectors_nor_saved_without_its_ngrams(path):
    with pytest.raises(ExtvecError, match="cannot replace"):
        extvec.Vectors(["a"], [[1, 2]]).save(path)
    with pytest.raises(ExtvecError, match="fastText's n-grams"):
        load(path).save(path.with_suffix(".extvec"))


def test_refining_and_aligning_keep_unseen_words_in_the_words_space(path):
    vectors = load_vectors(path)
    extvec.refine(path, output=path.with_name("r"), quiet=True)
    refined = load_vectors(path.with_name("r.extvec"))
    assert refined.keys == WORDS and np.linalg.norm(refined["goat"]) == pytest.approx(1)
    path.with_name("many.bin").write_bytes(generated([f"w{n}" for n in range(100)]))
    vectors = load_vectors(path.with_name("many.bin"))
    turned = extvec.align(vectors, vectors.replace(matrix=-vectors.matrix, path=None))
    assert np.allclose(turned["goat"], -vectors["goat"], atol=1e-4)


def test_training_starts_from_the_finished_vectors(path):
    sentences, settings = [[*WORDS, "sheep"]] * 30, {"init": path, "freeze": True, "quiet": True}
    tuned = extvec.train(sentences, "win5", threads=1, **settings)
    assert "sheep" in tuned.words and tuned.words.ngrams is None
    assert np.allclose(tuned.words[WORDS], load_vectors(path)[WORDS])
    with pytest.raises(ExtvecError, match="moves every vector"):
        extvec.train(sentences, "win5", subwords=True, **settings)


def test_a_command_answers_for_an_unseen_word(path, capsys):
    main(["neighbors", str(path), "козами"])
    assert load_vectors(path).most_similar("козами")[0][0] in capsys.readouterr().out
