import numpy as np
import pytest
from gensim.models import KeyedVectors
from treebanks import planted, printed_pairs, reference_pairs

import extvec


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_word2vec_command_line(cli, tmp_path):
    text = "\n".join(" ".join(form for form, _, _ in sentence) for sentence in planted())
    (tmp_path / "text8").write_text(text)
    old = (
        "-train text8 -output vectors.bin -cbow 0 -size 12 -window 3 -negative 5 -hs 0 -sample 1e-3"
        " -threads 1 -binary 1 -iter 2 -min-count 9 -alpha 0.05 -debug 0 -save-vocab vocab.txt"
    )
    outcome = cli("train", *old.split())
    assert (outcome.status, outcome.err) == (0, "")
    options = {"dim": 12, "window": 3, "negative": 5, "sample": 1e-3, "epochs": 2, "min_count": 9}
    expected = extvec.train("text8", "win5", alpha=0.05, threads=1, quiet=True, **options)
    peer = KeyedVectors.load_word2vec_format("vectors.bin", binary=True, fvocab="vocab.txt")
    assert np.array_equal(peer.vectors, expected.words.matrix)
    assert peer.get_vecattr(expected.word_keys[0], "count") == expected.word_counts[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-hs 1", "hierarchical softmax"), ("-cbow 1 --model ext", "contradicts")],
)
def test_other_methods_are_refused(cli, corpus, flags, cause):
    outcome = cli("train", "-train", corpus, *flags.split())
    assert outcome.status == 1 and cause in outcome.err


def test_cbow_is_chosen_as_in_word2vec(cli, corpus, tmp_path):
    flags = ["-cbow", 1, "-size", 8, "-iter", 1, "-threads", 1]
    assert cli("train", "-train", corpus, "-output", tmp_path / "v.txt", *flags).status == 0
    same = extvec.train(corpus, "cbow", dim=8, epochs=1, threads=1, quiet=True)
    assert (extvec.load_model(tmp_path / "v.txt.extvec").embedding == same.embedding).all()


def test_a_word2vecf_command_line(cli, tmp_path):
    pairs = [(w, c.replace("_inv", "I")) for w, c in reference_pairs(planted(), "lg").elements()]
    (tmp_path / "dep.contexts").write_text("".join(f"{w} {c}\n" for w, c in pairs))
    words = {w for w, _ in pairs if not w.startswith("g7")}
    contexts = {c for _, c in pairs if "g7" not in c}
    (tmp_path / "wv").write_text("".join(f"{w} 100\n" for w in words))
    (tmp_path / "cv").write_text("".join(f"{c} 100\n" for c in contexts))
    old = "-train dep.contexts -wvocab wv -cvocab cv -output vecs -dumpcv cvecs -size 24 -iters 15"
    assert cli("train", *old.split()).status == 0
    vectors = KeyedVectors.load_word2vec_format("vecs")
    assert set(vectors.index_to_key) == words
    assert set(KeyedVectors.load_word2vec_format("cvecs").index_to_key) == contexts
    assert np.mean([vectors.most_similar(w, topn=1)[0][0][:3] == w[:3] for w in words]) > 0.95


def test_a_file_of_pairs_trains_each_line_once(cli, corpus, tmp_path):
    printed = cli("pairs", corpus)
    (tmp_path / "pairs.tsv").write_text(printed.out)
    assert printed_pairs(cli("pairs", "--model", "pairs", "pairs.tsv")) == printed_pairs(printed)
    (tmp_path / "pairs.tsv").write_text("a b\n\nc d e\nf g")
    assert (
        "line 3: expected a target and a context"
        in cli("train", "--model", "pairs", "pairs.tsv").err
    )
    skipped = cli("pairs", "--model", "pairs", "pairs.tsv", "--skip-invalid")
    assert skipped.out == "a\tb\nf\tg\n"


def test_classes_are_written_in_place_of_vectors(cli, corpus, tmp_path):
    flags = "-output classes.txt -size 24 -iter 15 -threads 1 -classes 40"
    assert cli("train", "-train", corpus, *flags.split()).status == 0
    rows = [line.split(" ") for line in (tmp_path / "classes.txt").read_text().splitlines()]
    assert [word for word, _ in rows] == extvec.load_model("classes.txt.extvec").word_keys
    assert {int(number) for _, number in rows} == set(range(40))
    # A word's planted group is in its first letters, and hardly any class mixes two.
    assert len({(word[:2], number) for word, number in rows}) <= 44
