import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import extvec
from extvec import ExtvecError, ExtvecWarning
from extvec.coref.pairs import SYSTEMS

STORED = Path(__file__).parents[1] / "stored"
GOLD = [
    ["q1", "q3", "q6"],
    ["q2", "q5"],
    ["q4", "q7"],
    ["d1", "d4", "d5"],
    ["d2"],
    ["d3"],
    ["a1", "a3"],
    ["a2", "a4"],
]


@pytest.fixture
def inputs(meals, parser):
    return "--store", meals, "--parser", parser


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "v.vec").write_text("3 2\nquake 1 0\ntremor 1 0.1\nbuy 0 1\n")
    return "--vectors", tmp_path / "v.vec"


def test_evaluate_reports_every_system_under_both_splits(cli, mentions, inputs, vectors):
    flags = "--folds", 2, "--split", "topics", "--split", "pairs", "--json"
    outcome = cli("coref", "evaluate", mentions, *inputs, *vectors, *flags)
    assert "'pairs' scores mentions that it trained on" in outcome.err
    rows = {(row["split"], row["system"]): row for row in json.loads(outcome.out)}
    assert list(rows) == [(split, system) for split in ("topics", "pairs") for system in SYSTEMS]
    assert {(row["positives"], row["negatives"]) for row in rows.values()} == {(10, 27)}
    # earthquake, injure, buy and arrest recur rightly, and rise wrongly.
    assert (rows["topics", "lemma"]["precision"], rows["topics", "lemma"]["recall"]) == (0.8, 0.4)
    # So 4 of its 5 links are right, and 8 are wanted.
    assert rows["topics", "lemma"]["muc"] == pytest.approx(100 * 2 * 4 / (5 + 8))


def test_evaluate_scores_chains_in_found_topics(cli, mentions, inputs):
    flags = "--system", "lemma", "--split", "topics", "--chains", "--find-topics"
    header, row = map(
        str.split, cli("coref", "evaluate", mentions, *inputs, *flags).out.splitlines()
    )
    # The two reports of the arrest share no word, so their link is lost: 3 of 4, with 8 wanted.
    assert (header[:3], row[:3]) == (["split", "system", "MUC"], ["topics", "lemma", "50.0"])


def test_the_standard_split_learns_nothing_from_the_test_chains(mentions, meals, parser):
    numbers = {"quake": "1", "arrest": "2", "deal": "36"}
    documents = [replace(d, topic=numbers[d.topic]) for d in extvec.read_mentions(mentions)]

    def evaluate():
        with pytest.warns(ExtvecWarning, match="5 test mentions"):
            return extvec.evaluate_coref(documents, meals, parser=parser, splits=["standard"])

    rows = evaluate()
    assert [(row["topics"], row["system"]) for row in rows] == [
        (topics, system) for topics in ("given", "found") for system in ("lemma", "best")
    ]
    # Lemmas join buy rightly and rise wrongly, where the purchase has two links.
    assert (rows[0]["split"], rows[0]["muc"]) == ("standard", 50)
    for document in documents[2:4]:
        document.mentions[:] = [replace(m, chain="one") for m in document.mentions]
    for before, after in zip(rows, evaluate(), strict=True):
        assert before["b3"] != after["b3"]
        assert all(before[name] == after[name] for name in ("threshold", "development"))


def test_a_heap_of_documents_without_topics(cli, mentions, inputs, tmp_path):
    model, heap = tmp_path / "model", tmp_path / "heap.csv"
    rows = (line.split(",", 2) for line in mentions.read_text("utf-8").splitlines()[1:13])
    lines = ["id,document,sentence,event,chain", *(f"{a},{b} {c}" for a, b, c in rows)]
    heap.write_text("\n".join(lines), "utf-8")
    assert cli("coref", "train", heap, *inputs, "--find-topics", "-o", model).status == 0
    result = json.loads(
        cli("coref", "predict", model, heap, *inputs, "--find-topics", "--json").out
    )
    assert result["topics"] == [[f"{t} wire", f"{t} daily"] for t in ("quake", "deal")]
    assert (result["chains"], len(result["pairs"])) == (GOLD[:6], 31)


def test_ablation_adds_each_matrix_once(cli, mentions, inputs):
    lines = cli("coref", "ablate", mentions, *inputs, "--split", "topics").out.splitlines()
    assert sorted(line.split()[1] for line in lines[2:]) == ["A", "E", "EA", "EAP", "EP", "P"]


def test_train_save_and_predict(cli, mentions, inputs, vectors, tmp_path):
    model = tmp_path / "model"
    assert cli("coref", "train", mentions, *inputs, *vectors, "-o", model).status == 0
    outcome = cli("coref", "predict", model, mentions, *inputs, *vectors, "--json")
    result = json.loads(outcome.out)
    assert (result["chains"], len(result["pairs"]), outcome.err) == (GOLD, 37, "")
    assert "--vectors" in cli("coref", "predict", model, mentions, *inputs).err


@pytest.mark.parametrize("name", ["coref-1", "coref-2", "coref-3"])
def test_each_version_still_predicts(cli, mentions, parser, wordnet, name):
    arguments = STORED / name, mentions, "--store", STORED / "propstore-1", "--parser", parser
    assert json.loads(cli("coref", "predict", *arguments, "--json").out)["chains"] == GOLD
    assert cli("coref", "predict", *arguments).out.startswith("chain 1\n  q1  An [[earthquake]] st")
    assert " yes  q1  q3\n" in cli("coref", "predict", *arguments, "--pairs").out


def test_a_model_keeps_the_rules_that_it_was_trained_by(mentions, meals, parser, tmp_path):
    (tmp_path / "t.csv").write_text(
        "sentence,event\nA RİOT began.,RİOT\nA RIOT began.,RIOT\n", "utf-8"
    )
    extvec.load_coref(STORED / "coref-1").save(tmp_path / "saved")
    lemma = extvec.train_coref(mentions, meals, parser=parser, system="lemma")
    old = replace(lemma, _trees=extvec.load_coref(tmp_path / "saved")._trees)
    chains = [
        each.predict(tmp_path / "t.csv", meals, parser=parser).chains for each in (lemma, old)
    ]
    assert chains == [[["1", "2"]], [["1"], ["2"]]]


def test_a_lone_mention_and_another_store(cli, parser, treebank, tmp_path):
    (tmp_path / "one.csv").write_text("sentence,event\nIt fell.,fell\n")
    arguments = STORED / "coref-1", tmp_path / "one.csv", "--store", treebank, "--parser", parser
    refused = cli("coref", "predict", *arguments)
    assert (refused.status, refused.out) == (1, "")
    assert "trained with the store" in refused.err
    outcome = cli("coref", "predict", *arguments, "--allow-mismatch")
    assert outcome.out == "chain 1\n  1  It [[fell]].\n"


def test_other_vectors_or_another_parser_are_refused(mentions, meals, parser, vectors, tmp_path):
    extvec.train_coref(mentions, meals, vectors=vectors[1], parser=parser).save(tmp_path / "model")
    model, same = extvec.load_coref(tmp_path / "model"), extvec.load_vectors(vectors[1])
    assert model.predict(mentions, meals, vectors=same, parser=parser).chains == GOLD
    other = same.replace(matrix=same.matrix[::-1].copy())
    with pytest.raises(ExtvecError, match=r"other vectors of the same size.*`allow_mismatch`"):
        model.predict(mentions, meals, vectors=other, parser=parser)
    older = replace(model, _trained_with=model._trained_with | {"parser": "en_other-1.0"})
    with pytest.raises(ExtvecError, match=r"the parser \(en_other"):
        older.predict(mentions, meals, vectors=same, parser=parser)


def test_a_model_that_counted_a_files_contexts_still_matches_it(mentions, meals, parser, tmp_path):
    words = ["quake", "tremor", "buy"]
    keys = words + [f"{a}_{b}{w}" for a in ("nsubj", "dobj") for b in ("", "inv_") for w in words]
    path = tmp_path / "all.vec"
    path.write_text("".join(f"{key} 1 {i}\n" for i, key in enumerate(keys)))
    model = extvec.train_coref(mentions, meals, vectors=path, parser=parser)
    assert model._trained_with["vectors"] == "3 keys, 2 dimensions"
    recorded = model._trained_with | {"vectors": "15 keys, 2 dimensions"}
    old = replace(model, _trained_with=recorded, _cosines=[])
    assert old.predict(mentions, meals, vectors=path, parser=parser).chains == GOLD


@pytest.mark.parametrize("topics", [1, 4])
def test_random_chains_score_at_chance_though_every_document_is_there_twice(meals, parser, topics):
    random, documents = np.random.default_rng(0), []
    words = [f"w{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(64)]
    for number, chain in enumerate(random.integers(2, size=len(words))):
        for copy in range(2):
            mention = extvec.Mention(f"{number} {copy}", 0, 0, 3, str(chain))
            topic = f"{number % topics} {copy * (topics > 1)}"
            documents.append(extvec.Document(topic, mention.id, [words[number]], [mention]))
    vectors = extvec.Vectors(words, random.normal(size=(len(words), 8)))
    given = {"vectors": vectors, "parser": parser, "systems": ["embeddings"]}
    (row,) = extvec.evaluate_coref(documents, meals, **given)
    assert row["split"] == ("documents" if topics == 1 else "topics")
    assert row["accuracy"] < 0.6


def test_a_split_that_cannot_keep_copies_apart_is_refused(mentions, meals):
    first = extvec.read_mentions(mentions)[0]
    copies = [
        replace(first, topic=t, mentions=[replace(m, id=t + m.id) for m in first.mentions])
        for t in ("1", "2", "36")
    ]
    with pytest.raises(ExtvecError, match="must not share a document"):
        extvec.evaluate_coref(copies, meals, systems=["sdsm"], splits=["standard"])
    copies = [replace(copy, topic="one") for copy in copies]
    with pytest.raises(ExtvecError, match="more documents that share no annotated sentence"):
        extvec.evaluate_coref(copies, meals, systems=["sdsm"])


def test_without_wordnet(cli, mentions, inputs, no_wordnet):
    outcome = cli("coref", "evaluate", mentions, *inputs, "--system", "sdsm", "--split", "topics")
    assert outcome.out.splitlines()[-1].split()[:2] == ["topics", "sdsm"]
    assert "wordnet-base" in outcome.err
    assert cli("coref", "predict", STORED / "coref-1", mentions, *inputs).status == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--system", "senna"], "choose from lemma"),
        (["--system", "embeddings"], "needs --vectors"),
        (["--folds", 1], "--folds"),
        (["--split", "standard"], "use --split topics --chains"),
        (["--split", "standard", "--split", "pairs"], "cannot be combined"),
        (["--seed", -1], "--seed"),
    ],
)
def test_bad_settings(cli, mentions, inputs, flags, message):
    outcome = cli("coref", "evaluate", mentions, *inputs, *flags)
    assert outcome.status == 1
    assert message in outcome.err


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("right", 10**6), ("feature", 10**6)])
def test_a_damaged_model_is_refused(tmp_path, field, value):
    folder = shutil.copytree(STORED / "coref-1", tmp_path / "model")
    nodes = np.load(folder / "nodes.npy")
    nodes[field][1] = value
    np.save(folder / "nodes.npy", nodes)
    with pytest.raises(ExtvecError, match="checksum"):
        extvec.load_coref(folder)
    manifest = json.loads((folder / "coref.json").read_text())
    (folder / "coref.json").write_text(
        json.dumps(manifest | {"crc32": zlib.crc32(nodes.tobytes())})
    )
    with pytest.raises(ExtvecError, match="damaged"):
        extvec.load_coref(folder)
