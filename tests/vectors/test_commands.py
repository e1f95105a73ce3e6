import json
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist

from extvec import Vectors, load_model, load_vectors
from extvec.vectors import plot


def lines(ranking, front=""):
    return "".join(f"{front}{key}\t{score:.4f}\n" for key, score in ranking)


def test_queries(cli, folder):
    model = load_model(folder)
    words = model.words
    assert cli("neighbors", folder, "Cup").out == lines(words.most_similar("cup"))
    assert cli("neighbors", folder, "cup", "tea", "--top", 2).out == "".join(
        lines(words.most_similar(key, topn=2), f"{key}\t") for key in ("cup", "tea")
    )
    found = json.loads(cli("neighbors", folder, "det_a", "--what", "contexts", "--json").out)
    assert found == {"det_a": pytest.approx(dict(model.contexts.most_similar("det_a")))}
    assert cli(
        "analogy", folder, "cup", "tea", "drink", "--method", "mul", "--top", 0
    ).out == lines(words.analogy("cup", "tea", "drink", method="mul"))
    assert cli("contexts", folder, "tea").out == lines(model.predict_contexts("tea"))
    assert cli("fillers", folder, "dobj_tea").out == lines(model.predict_words("dobj_tea"))
    assert cli("similarity", folder, "cup", "tea").out == f"{words.similarity('cup', 'tea'):.4f}\n"
    key, *numbers = cli("lookup", folder, "New York").out.split()
    assert key == "new_york"
    assert np.array_equal(np.float32(numbers), words.matrix[4])


def test_context_queries_on_a_file_of_words_and_contexts(cli, tmp_path):
    (tmp_path / "v").write_text("tea 1 0\ndobj_inv_drink 3 4\ncar 0 -1\ndobj_tea 0 1\n")
    assert (
        cli("contexts", tmp_path / "v", "tea").out == "dobj_inv_drink\t0.6000\ndobj_tea\t0.0000\n"
    )
    assert cli("fillers", tmp_path / "v", "dobj_inv_drink").out == "tea\t0.6000\ncar\t-0.8000\n"
    assert json.loads(cli("info", tmp_path / "v", "--json").out)["contexts"] == 2


def test_export_and_convert(cli, folder, tmp_path):
    text, binary, model = tmp_path / "c.txt.gz", tmp_path / "c.out", load_model(folder)
    assert (
        cli("export", folder, "-o", text, "--what", "contexts", "--layer", "prediction").err == ""
    )
    assert cli("export", text, "-o", binary, "--format", "bin", "--limit", 2).status == 0
    assert text.read_bytes().startswith(b"\x1f\x8b")
    assert binary.read_bytes().startswith(b"2 6\ndobj_inv_drink " + model.prediction[7].tobytes())
    assert "the word wins" in cli("export", folder, "-o", text, "--what", "all").err
    assert len(load_vectors(text)) == 11


def test_export_to_standard_output(cli, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    cli("export", folder, "-o", "m.vec")
    assert cli("export", folder, "-o", "-").out == (folder.parent / "m.vec").read_text("utf-8")
    assert sorted(path.name for path in folder.parent.iterdir()) == ["m.extvec", "m.vec"]


def test_info(cli, folder):
    facts = dict(line.split(None, 1) for line in cli("info", folder).out.split("\n") if " " in line)
    assert [facts[name] for name in ("model", "words", "contexts", "tokens")] == [
        *("ext", "7", "5", "1234")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("neighbors m.extvec cofee", "no vector for 'cofee'; did you mean 'coffee'"),
        ("neighbors missing.vec cup", "missing.vec: No such file"),
        ("neighbors missing.npy cup", "missing.npy: No such file"),
        ("neighbors m cup", "did you mean m.extvec"),
        ("neighbors . cup", "not an extvec model"),
        ("neighbors m.extvec cup --limit 0", "1 or more"),
        ("fillers m.extvec dobj_inv_drnk", "did you mean 'dobj_inv_drink'"),
        ("export m.extvec -o nowhere/x.vec", "cannot write nowhere/x.vec"),
        ("export m.extvec -o x --format npy", "ends in .npy"),
        ("plot m.extvec cup -o x.doc", "must end in .png"),
    ],
)
def test_errors_are_one_line(cli, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err
    assert [path.name for path in folder.parent.iterdir()] == ["m.extvec"]


def test_keys_stay_text_in_a_plot(cli, tmp_path):
    keys = ["$x$", r"$\frac$", r"\$5", "<script>", "a&b", "_under", "語", "bell\x07", *"abcdefgh"]
    Vectors(keys, np.random.default_rng(0).normal(size=(16, 5))).save(tmp_path / "v.vec")
    assert cli("plot", tmp_path / "v.vec", "-o", tmp_path / "map.svg").err == ""
    texts = ElementTree.parse(tmp_path / "map.svg").iterfind(".//{*}text")
    assert [text.text for text in texts] == [key.replace("\x07", r"\x07") for key in keys]

    outcome = cli("plot", tmp_path / "v.vec", "語", "$x$", "-o", tmp_path / "map.png")
    assert outcome.err.count("the font lacks") == 1
    assert matplotlib.image.imread(tmp_path / "map.png").std() > 0


@pytest.mark.parametrize("matrix", [[[1.0]], np.zeros((12, 3)), np.eye(2), np.ones((12, 1))])
def test_plots_of_degenerate_vectors(tmp_path, matrix):
    keys = [f"w{row}" for row in range(len(matrix))]
    plot.plot_vectors(Vectors(keys, matrix), [], tmp_path / "map.svg")
    texts = ElementTree.parse(tmp_path / "map.svg").iterfind(".//{*}text")
    assert [text.text for text in texts] == keys


@pytest.mark.parametrize("seed", range(3))
def test_the_map_keeps_planted_groups_together_with_room_for_labels(seed):
    random = np.random.default_rng(seed)
    matrix = np.repeat(random.normal(size=(4, 30)), 8, axis=0) + random.normal(0, 0.3, (32, 30))
    distances = pdist(plot._spread(plot._project(matrix.astype(np.float32))))
    # t-SNE keeps groups whole, but where it puts them depends on rounding. So ask only that the
    # three widest gaps on the map are those between the groups, and are plain to see.
    tree = linkage(distances, "single")
    assert cut_tree(tree, 4).ravel().tolist() == [row // 8 for row in range(32)]
    assert tree[-3, 2] > 1.5 * tree[-4, 2]
    assert distances.min() > distances.max() / 25
