import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ortho_group
from treebanks import planted, write_conllu

import extvec
from extvec import ExtvecError, Model, Vectors

WORDS, DIM, MOVED = 2000, 40, [5, 300, 600, 900, 1200]
KEYS = [f"w{row}" for row in range(WORDS)]
COUNTS = 200_000 // np.arange(1, WORDS + 1)


def generated(seed, moved=(), counts=COUNTS, keys=KEYS, **settings):
    """The same meanings for any seed, in a space of its own, with more noise for rarer words."""
    meanings = np.random.default_rng(0).normal(size=(WORDS, DIM))
    for row in moved:
        meanings[row] += 2 * meanings[row + 1]
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=meanings.shape) * 3 / np.sqrt(counts)[:, None]
    matrix = ((meanings + noise) @ ortho_group.rvs(DIM, random_state=rng)).astype(np.float32)
    return Model(
        settings={"model": "win5", "dim": DIM, **settings},
        word_keys=list(keys),
        context_keys=[],
        word_counts=counts,
        context_counts=np.zeros(0, np.int64),
        embedding=matrix,
        prediction=matrix,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    for name, model in {"a": generated(1), "b": generated(2, MOVED)}.items():
        model.save(folder / f"{name}.extvec")
        model.export(folder / f"{name}.vec")
    return folder


@pytest.fixture(autouse=True)
def among_the_sides(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize("seed", range(2, 6))
def test_moved_words_come_first_and_beyond_noise(seed):
    changes = extvec.compare(generated(1), generated(seed, MOVED))
    assert {change.key for change in changes[:5]} == {KEYS[row] for row in MOVED}
    assert all(change.beyond_noise for change in changes[:5])
    assert 5 <= changes.beyond_noise <= 9
    assert [change.change for change in changes] == sorted(
        (c.change for c in changes), reverse=True
    )
    assert (len(changes), changes.compared, changes.min_count) == (20, WORDS, 50)


@pytest.mark.parametrize("smaller_by", [1, 10])
def test_noise_is_not_taken_for_change_at_any_frequency(smaller_by):
    changes = extvec.compare(generated(1), generated(2, counts=COUNTS // smaller_by), topn=0)
    assert changes.beyond_noise <= 3
    common = [change.change for change in changes if change.count_a >= 1000]
    rare = [change.change for change in changes if change.count_a < 250]
    for scores in (common, rare):
        assert abs(np.median(scores)) < 0.4 and 0.6 < np.std(scores) < 1.5


def test_a_model_does_not_differ_from_itself():
    changes = extvec.compare("a.extvec", "a.extvec", topn=0)
    assert max(abs(change.change) for change in changes) < 0.1


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_conllu(folder / "old.conllu", planted(4000, groups=8, size=10, seed=1))
    write_conllu(folder / "new.conllu", planted(300, groups=3, size=10, seed=2))
    for name, options in {"plain": {}, "refined": {"subwords": True}, "apart": {"seed": 9}}.items():
        extvec.train(folder / "old.conllu", dim=24, output=folder / name, threads=1, **options)
    return folder


@pytest.mark.parametrize(
    ("start", "options"),
    [
        ("plain.extvec", {}),
        ("plain.vec", {}),
        ("plain.extvec", {"freeze": True}),
        ("plain.extvec", {"subwords": True}),
        ("refined.extvec", {}),
        ("refined.extvec", {"freeze": True}),
    ],
)
def test_a_model_and_its_continuation_are_refused(trained, tmp_path, start, options):
    start = trained / start
    extvec.train(trained / "new.conllu", init=start, output=tmp_path / "m", threads=1, **options)
    for ending in (".extvec", ".vec"):
        with pytest.raises(ExtvecError, match=r"not trained apart|the setting subwords"):
            extvec.compare(start.with_suffix(ending), tmp_path / f"m{ending}")
    assert len(extvec.compare(trained / "apart.vec", tmp_path / "m.vec")) == 20


def test_files_that_were_aligned_beforehand_are_compared():
    a, b = generated(1), generated(2, MOVED)
    changes = extvec.compare(extvec.align(a, b), b, topn=5)
    assert {change.key for change in changes} == {KEYS[row] for row in MOVED}


def test_rows_of_zeros_are_absent_and_counted(cli, tmp_path):
    a, b = generated(1).embedding, generated(2, MOVED).embedding
    a[10:40] = b[30:50] = 0
    for name, matrix in (("a.vec", a), ("b.vec", b)):
        Vectors(KEYS, matrix).save(tmp_path / name)
    files = tmp_path / "a.vec", tmp_path / "b.vec"
    changes = extvec.compare(*files, topn=0)
    assert (changes.absent_a, changes.absent_b) == (30, 20)
    assert {change.key for change in changes[:4]} == {KEYS[row] for row in MOVED[:4]}
    assert not {change.key for change in changes} & set(KEYS[10:50])
    assert "zeros: 30 in A and 20 in B" in cli("compare", *files).out
    assert extvec.compare(*files, ["w10", "w45"]).only_in == {"w10": "B", "w45": "A"}
    aligned = extvec.align(*files)
    assert aligned.keys == KEYS and not aligned["w10"].any()


def test_a_word_that_one_side_lacks_does_not_cost_the_others(cli, tmp_path):
    generated(1).export(tmp_path / "some.vec", limit=1500)
    outcome = cli("compare", tmp_path / "some.vec", "b.extvec", "w300", "w1999")
    assert outcome.status == 0 and outcome.out.count(" (change") == 2  # with the summary's
    assert "\nw300 (change" in outcome.out and "w1999 is only in B." in outcome.out
    outcome = cli("compare", "b.extvec", tmp_path / "some.vec", "w1999", "--json")
    assert (outcome.out, "w1999 is only in A." in outcome.err) == ("[]\n", True)


def test_only_an_order_by_frequency_stands_in_for_counts():
    keys = ["".join(each) for each in np.random.default_rng(0).choice([*"abcdefgh"], (WORDS, 9))]
    a, b = Vectors(keys, generated(1).embedding), Vectors(keys, generated(2, MOVED).embedding)
    sorted_a, sorted_b = (Vectors(sorted(keys), each[sorted(keys)]) for each in (a, b))
    for other in (b, generated(2, MOVED, keys=keys)):
        found = {change.key for change in extvec.compare(sorted_a, other, topn=4)}
        assert found < {keys[row] for row in MOVED}
    for pair in ((sorted_a, sorted_b), (a, Vectors(keys[::-1], b.matrix[::-1]))):
        with pytest.raises(ExtvecError, match="do not list the commonest words first"):
            extvec.compare(*pair)


def test_the_order_of_the_sides_and_of_the_rows_does_not_matter():
    a, b = generated(1, counts=COUNTS + np.arange(WORDS)[::-1]), generated(2, MOVED)
    backwards = generated(2, counts=COUNTS[::-1], keys=KEYS[::-1])
    backwards.embedding[:] = b.embedding[::-1]
    forth, back = extvec.compare(a, b, topn=5), extvec.compare(backwards, a, topn=5)
    assert [c.change for c in forth] == pytest.approx([c.change for c in back], abs=0.01)
    assert [c.neighbors_b for c in forth] == [c.neighbors_a for c in back]


def test_json_gives_counts_and_each_sides_own_neighbours(cli):
    outcome = cli("compare", "a.extvec", "b.extvec", "w7", "W300", "w7", "--json")
    moved, still = json.loads(outcome.out)
    assert (moved["key"], moved["count_a"], moved["count_b"]) == ("w300", COUNTS[300], COUNTS[300])
    assert moved["change"] > moved["noise"] > still["change"] and still["key"] == "w7"
    for side in "ab":
        nearest = extvec.load_vectors(f"{side}.extvec").most_similar("w300")
        assert moved[f"neighbors_{side}"] == [key for key, _ in nearest]
    assert moved["contexts_gained"] is None and "not a test" in outcome.err


def test_the_line_marks_the_words_that_stand_out_and_clears_no_other(cli):
    text = cli("compare", "a.extvec", "b.extvec").out
    above, below = text.split("\n\n", 1)[1].split("those below may have changed too")
    assert all(f"w{row} (change" in above for row in MOVED)
    assert above.count(" (change") + below.count(" (change") == 20
    assert f"; {above.count(' (change')} moved far more than the others" in text
    assert "noise" not in text.lower()


def test_min_count_bars_words_from_the_ranking_but_not_those_asked_for():
    changes = extvec.compare("a.extvec", "b.extvec", topn=0, min_count=500)
    assert {change.key for change in changes} == set(KEYS[:400])
    (asked,) = extvec.compare("a.extvec", "b.extvec", "w900", min_count=500)
    assert asked.key == "w900" and asked.beyond_noise


def test_vector_files_serve_without_counts(cli):
    outcome = cli("compare", "a.vec", "b.extvec", "--json", "--top", 5)
    rows = json.loads(outcome.out)
    assert {row["key"] for row in rows} == {KEYS[row] for row in MOVED}
    assert rows[0]["count_a"] is None and rows[0]["count_b"] > 0
    assert "\nw300 (change" in cli("compare", "a.vec", "b.vec").out


@pytest.mark.parametrize("setting", [{"column": "lemma"}, {"subwords": True}, {"window": 2}])
def test_models_trained_otherwise_are_refused(setting):
    with pytest.raises(ExtvecError, match=f"the setting {next(iter(setting))} is"):
        extvec.compare(generated(1), generated(2, **setting))
    assert extvec.compare(generated(1, column="form", tokenize=True), generated(2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.extvec narrow.vec", "a.extvec has 40 dimensions and narrow.vec has 3"),
        ("a.extvec few.vec", "share too few words to be aligned: 49"),
        ("a.extvec some.vec w19999", "no vector for 'w19999'; did you mean"),
        ("a.vec b.vec --min-count 5", "a vector file has no counts"),
        ("a.extvec b.extvec --min-count 200001", "the most is 200,000"),
        ("a.extvec b.extvec --top -1", "--top must be"),
        ("a.extvec b.extvec -o moves.txt", "must end in .png"),
    ],
)
def test_a_refusal_names_its_cause(cli, arguments, cause):
    matrix = generated(2).embedding
    Vectors(KEYS, matrix[:, :3]).save("narrow.vec")
    Vectors(KEYS[:49], matrix[:49]).save("few.vec")
    Vectors(KEYS[:50], matrix[:50]).save("some.vec")
    outcome = cli("compare", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert cause in outcome.err


@pytest.mark.parametrize(("words", "dim"), [(50, 1), (50, 300), (67, 2), (101, 5)])
def test_the_smallest_vocabularies_give_finite_scores(words, dim):
    a, b = np.random.default_rng(0).normal(size=(2, words, dim))
    changes = extvec.compare(Vectors(KEYS[:words], a), Vectors(KEYS[:words], b), topn=0)
    assert len(changes) == words and np.isfinite([change.change for change in changes]).all()


@pytest.mark.parametrize("model", ["lg", "ext"])
def test_a_word_gains_the_contexts_of_the_word_that_it_took_over(model, tmp_path):
    """The noun g0n0 takes the place of the verb g1v0, and keeps none of its own uses."""
    renamed = {"g1v0": "g0n0", "g0n0": "other"}
    before = planted(4000, groups=4, size=10, seed=1)
    after = [
        [(renamed.get(word, word), *arc) for word, *arc in sentence]
        for sentence in planted(4000, groups=4, size=10, seed=2)
    ]
    a, b = (
        extvec.train(
            write_conllu(tmp_path / "c.conllu", each), model, dim=24, threads=1, quiet=True
        )
        for each in (before, after)
    )
    first = extvec.compare(a, b)[0]
    assert first.key == "g0n0" and first.beyond_noise
    assert len(first.contexts_gained) == len(first.contexts_lost) == 5
    assert all("_g1" in context for context in first.contexts_gained)
    assert all("_g0" in context for context in first.contexts_lost)


def test_the_picture_has_a_map_for_each_word_and_keeps_keys_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    keys = [f"${key}<&_$" for key in KEYS]
    changes = extvec.compare(generated(1, keys=keys), generated(2, MOVED, keys=keys), topn=2)
    changes.plot(tmp_path / "moves.svg")
    texts = set(ElementTree.parse(tmp_path / "moves.svg").getroot().itertext())
    for change in changes:
        assert f"{change.key} (change {change.change:.1f})" in texts
        assert {change.neighbors_a[0], change.neighbors_b[0]} <= texts


def test_a_comparison_in_a_notebook():
    figures = pytest.importorskip("matplotlib.figure")
    changes = extvec.compare(generated(1), generated(2, MOVED), topn=2)
    assert list(pd.DataFrame(changes)["key"]) == [change.key for change in changes]
    assert f"<bdi>{changes[0].key}</bdi>" in changes._repr_html_()
    svg = changes.plot(names=["Melville", "Austen"])._repr_svg_()
    assert svg.count(">Melville<") == 2 and ">neighbour in Austen<" in svg
    own = figures.Figure()
    panels = own.subplots(1, 2)
    assert changes.plot(ax=panels) is own and changes[1].key in panels[1].get_title("left")
    with pytest.raises(ExtvecError, match="needs axes of its own"):
        changes.plot(ax=panels[0])
    with pytest.raises(ExtvecError, match="each of the two sides"):
        changes.plot(names=["one"])


def test_align_undoes_a_rotation_for_words_that_are_not_shared_too():
    whole = generated(1).words
    turned = Vectors(KEYS[::-1], whole.matrix[::-1] @ ortho_group.rvs(DIM, random_state=3))
    aligned = extvec.align(turned, Vectors(KEYS[:500], 2 * whole.matrix[:500]))
    assert aligned.keys == turned.keys
    np.testing.assert_allclose(aligned[KEYS], whole.matrix, atol=1e-3)
    with pytest.raises(ExtvecError, match="expected a path, a Model or Vectors, not ndarray"):
        extvec.align(whole.matrix, whole)
