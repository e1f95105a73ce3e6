"""How words are spelled, and which arcs give contexts."""

import shutil
from collections import Counter

import conllu
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from treebanks import CUP_SPACY, CUP_UD, collapsed, conllu_text, prepared, reference_pairs

import extvec
from extvec import ExtvecWarning
from extvec.corpus.columns import Corpus
from extvec.corpus.contexts import token_contexts
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions, normalise
from extvec.corpus.trees import Trees
from extvec.training.options import Settings

SMALL = {"dim": 8, "min_count": 1, "epochs": 2, "threads": 1, "quiet": True}


def contexts(pairs):
    return {context for _, context in pairs}


def test_subtypes_and_fixed_words_are_collapsed(pairs, inputs):
    found = contexts(pairs("lg", inputs / "subtypes.conllu"))
    assert {"obl:arg:à_paul", "obl:because_of_rain", "fixed_of", "case_because"} <= found


@pytest.mark.parametrize(
    ("form", "plain", "turkic"),
    [
        ("İNSAN", "insan", "insan"),
        ("I\u0307ş", "iş", "iş"),
        ("ILIK", "ilik", "ılık"),
        ("I\u0302", "î", "î"),
    ],
)
def test_capital_i(form, plain, turkic):
    assert (normalise(form), normalise(form, turkic=True)) == (plain, turkic)


def test_turkish(pairs, inputs, file_of):
    assert contexts(pairs("win5", inputs / "turkish.conllu")) == {"insan", "geldi"}
    path = file_of(conllu_text([[("Irmak", 3, "obl"), ("DIŞINDA", 1, "case"), ("x", 0, "root")]]))
    assert "obl:dışında_ırmak" in contexts(pairs("lg", path, "--turkic"))
    assert "obl:dışında_Irmak" in contexts(pairs("lg", path, "--turkic", "--keep-case"))


def test_a_run_of_the_first_release_resumes_by_its_rules(inputs, stored, tmp_path):
    corpus = [inputs / "subtypes.conllu", inputs / "turkish.conllu"]
    shutil.copy(stored / "rules-v1.checkpoint", tmp_path / "m.checkpoint")
    old = extvec.train(corpus, output=tmp_path / "m", resume=True, **SMALL)
    assert {"obl:arg_paul", "obl:because_rain", "nsubj_i\u0307nsan"} <= set(old.context_keys)
    assert extvec.load_model(tmp_path / "m.extvec").settings["dotted_i"]
    assert old.words.find("İnsan") == old.word_keys.index("i\u0307nsan")
    assert extvec.train(corpus, init=old, **SMALL).context_keys == old.context_keys
    new = extvec.train(corpus, **SMALL)
    assert not new.settings["dotted_i"] and "nsubj_i\u0307nsan" not in new.context_keys


@pytest.mark.parametrize("model", ["lg", "ext"])
@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--relations", "nmod,det"], {"nmod:for", "nmod:of", "det"}),
        (["--drop-relations", "case, nmod:for"], {"nsubj", "nmod:of", "det"}),
        (["--relations", "nmod", "--drop-relations", "nmod:of"], {"nmod:for"}),
    ],
)
def test_chosen_relations(pairs, file_of, model, flags, kept):
    arcs = [(i, head, label) for i, (_, head, label) in enumerate(collapsed(CUP_SPACY), 1)]
    expected = reference_pairs([CUP_SPACY], model, graphs=[[a for a in arcs if a[2] in kept]])
    assert pairs(model, file_of(conllu_text([CUP_SPACY])), *flags) == expected


def test_relations_that_do_not_occur(cli, file_of):
    path = file_of(conllu_text([CUP_SPACY]))
    with pytest.warns(
        ExtvecWarning, match="relation xcomp, n; the corpus has case, det, nmod, nsubj"
    ):
        model = extvec.train(path, relations=["det", "xcomp"], drop_relations="n", **SMALL)
    assert model.settings["relations"] == "det,xcomp" and len(model.words) == 7
    assert "no arc is left" in cli("pairs", path, "--relations", "xcomp").err
    slip = cli("pairs", path, "--drop-relations", "nsubjj")
    assert slip.status == 1 and "no arc has the relation nsubjj" in slip.err
    collapsed = cli("pairs", path, "--drop-relations", "prep,pobj")
    assert collapsed.status == 1 and "nmod" in collapsed.err and "--no-collapse" in collapsed.err
    assert cli("pairs", path, "--drop-relations", "prep,pobj", "--no-collapse").status == 0
    assert "--model lg or ext" in cli("pairs", path, "--model", "win5", "--relations", "det").err


def test_with_pos(cli, pairs, file_of):
    text = conllu_text([CUP_UD]).replace("cup\t_\tX", "Cup\t_\tNOUN")
    found = pairs("lg", file_of(text), "--with-pos")
    assert ("cup_NOUN", "nmod:of_coffee_X") in found and ("a_X", "det_inv_cup_NOUN") in found
    assert "Cup_NOUN" in extvec.train(file_of(text), "win5", with_pos=True, **SMALL).words
    for untagged in ("goats chew", conllu_text([CUP_UD]).replace("X", "_")):
        outcome = cli("pairs", "--model", "win5", file_of(untagged), "--with-pos")
        assert "needs parts of speech" in outcome.err


def with_deps(sentence, arcs):
    def deps(token):
        return "|".join(f"{head}:{label}" for i, head, label in arcs if i == token) or "_"

    rows = enumerate(sentence, 1)
    return (
        "".join(f"{i}\t{w}\t_\tX\t_\t_\t{h}\t{r}\t{deps(i)}\t_\n" for i, (w, h, r) in rows) + "\n"
    )


@st.composite
def graphs(draw):
    arc = st.tuples(
        st.integers(1, 7), st.integers(0, 7), st.sampled_from(["obl", "nmod:of", "case"])
    )
    return [(1, 2, "nsubj"), *(each for each in draw(st.lists(arc)) if each[0] != each[1])]


@settings(max_examples=40)
@given(st.lists(graphs(), min_size=1, max_size=3), st.sampled_from(["lg", "ext"]))
def test_enhanced_graphs_match_the_reference(arcs, model):
    sentences = conllu.parse("".join(with_deps(CUP_UD, each) for each in arcs))
    chosen = Settings.from_keywords({"model": model, "enhanced": True, "min_count": 1})
    dataset = prepared(sentences, chosen)
    written = []
    dataset.write_pairs(5, type("Stream", (), {"write": written.append}))
    found = Counter(tuple(line.split("\t")) for line in b"".join(written).decode().splitlines())
    assert found == reference_pairs([CUP_UD] * len(arcs), model, graphs=arcs)


def test_enhanced_arcs_in_files_and_encoded_corpora(cli, pairs, file_of, stored, tmp_path):
    arcs = [(1, 2, "nsubj"), (1, 5, "nsubj:xsubj"), (2, 0, "root"), (7, 5, "nmod:of")]
    text = with_deps(CUP_UD, [*arcs, (7, 4.1, "obj")])
    path = file_of(text.replace("5\tcup", "4.1\tgone" + "\t_" * 6 + "\t2:conj\t_\n5\tcup"))
    assert cli("encode", path, "-o", tmp_path / "c").status == 0
    for corpus in (path, tmp_path / "c", stored / "cup-v2.corpus", stored / "cup-v3.corpus"):
        assert pairs("ext", corpus, "--enhanced") == reference_pairs([CUP_UD], "ext", graphs=[arcs])
        assert pairs("lg", corpus, "--enhanced", "--relations", "nsubj").total() == 4
    found = token_contexts(Trees(encode(path, columns=["deps"]), TreeOptions(enhanced=True)))
    own = [found.names[i] for i in found.ids[found.offsets[4] : found.offsets[5]]]
    assert own == ["nsubj:xsubj_she", "nmod:of_coffee"]

    for corpus in (file_of(conllu_text([CUP_UD])), stored / "cup-v1.corpus"):
        assert "DEPS (column 9)" in cli("pairs", corpus, "--enhanced").err
    for wrong in ("8:nmod:of", "7:nmod:of", "5", "nmod:5"):
        path = file_of(text.replace("5:nmod:of", wrong))
        assert "line 7: DEPS is" in cli("pairs", path, "--enhanced").err
    assert (
        cli("encode", file_of(text.replace("5:nmod:of", "8:a")), "-o", tmp_path / "c").status == 0
    )
    assert "out of range" in cli("pairs", tmp_path / "c", "--enhanced").err


def test_many_arcs_between_two_tokens(cli, pairs, file_of):
    sentence = [("a", 2, "x"), ("b", 0, "root")]
    arcs = [(1, 2, f"x{i}") for i in range(220)]
    path = file_of(with_deps(sentence, arcs))
    assert pairs("ext", path, "--enhanced") == reference_pairs([sentence], "ext", graphs=[arcs])
    assert len(extvec.train(path, enhanced=True, sample=0, **SMALL).contexts) == 440
    too_many = file_of(with_deps(sentence, arcs * 100))
    assert "limit of 20,000" in cli("pairs", too_many, "--enhanced").err


def test_passes_agree_over_many_spans(pairs, file_of, monkeypatch):
    path = file_of(
        with_deps(CUP_UD, [(1, 2, "a"), (1, 3, "b")]) * 5 + with_deps(CUP_SPACY, [(1, 2, "a")])
    )
    choices = [["--with-pos", "--enhanced"], ["--drop-relations", "det"]]
    in_one = [pairs("ext", path, *flags) for flags in choices]
    monkeypatch.setattr(Corpus, "spans", lambda corpus: ((s, s + 1) for s in range(6)))
    assert [pairs("ext", path, *flags, "--threads", 12) for flags in choices] == in_one


@pytest.mark.parametrize(("flag", "column"), [("--with-pos", 3), ("--enhanced", 8)])
def test_a_file_that_lacks_a_column_is_named(cli, file_of, tmp_path, flag, column):
    whole = with_deps(CUP_UD, [(1, 2, "nsubj")])
    rows = [line.split("\t") for line in whole.strip().split("\n")]
    bare = "".join("\t".join([*row[:column], "_", *row[column + 1 :]]) + "\n" for row in rows)
    files = [file_of(text, name) for name, text in (("a", whole), ("bare", bare), ("c", whole))]
    cli("encode", *files, "-o", tmp_path / "encoded")
    for corpus in (files, [tmp_path / "encoded"]):
        outcome = cli("pairs", *corpus, flag)
        assert outcome.status == 1 and f"{files[1]}: {flag} needs" in outcome.err
    assert cli("pairs", files[0], files[2], flag).status == 0


def test_a_folder_says_what_it_passes_over(cli, file_of, tmp_path):
    for name in ("a.conllu", "README.md", "novel.txt"):
        file_of(conllu_text([CUP_UD]), name)
    assert "passing over 1 other file(s), such as " in (errors := cli("pairs", tmp_path).err)
    assert "novel.txt" in errors


def test_tigers_prepositions_are_collapsed(cli, pairs, inputs, file_of, tmp_path):
    found = pairs("lg", file_of(conllu_text([CUP_UD])), inputs / "tiger.conllu")
    assert found["wohnt", "nmod:in_haus"] == found["haus", "case_in"] == 1
    assert found["haus", "nk_dem"] == found["cup", "nmod:of_coffee"] == 1
    assert pairs("lg", inputs / "tiger.conllu", "--no-collapse")["wohnt", "mo_in"] == 1
    cli("propstore", "build", inputs / "tiger.conllu", "-o", tmp_path / "store")
    sketch = extvec.load_propstore(tmp_path / "store").sketch("wohnen", min_count=1)
    assert {(row["heading"], row["word"]) for row in sketch} == {
        ("subjects", "frau"),
        ("wohnen in …", "haus"),
    }


def test_labels_of_an_unknown_scheme_are_pointed_out(cli, file_of):
    tree = [("Hon", 2, "SS"), ("bor", 0, "ROOT"), ("i", 2, "RA"), ("Lund", 3, "PA"), (".", 2, "IP")]
    errors = cli("pairs", file_of(conllu_text([tree]))).err
    assert errors.count("\n") == 1 and "prepositions are not collapsed" in errors


def test_known_words_and_contexts_are_spared_the_cut_off():
    sentences = conllu.parse(conllu_text([CUP_UD, [("a", 0, "root"), ("b_c", 1, "x_y")]]))
    known = ["cup", "tea"], ["x_y_b_c", "x_y_inv_a", "nmod:of_coffee", "det_cup"]
    chosen = Settings.from_keywords({"min_count": 2})
    vocabulary = prepared(sentences, chosen, known).vocabulary
    assert vocabulary.words.names == ["a", "cup"]
    assert set(vocabulary.contexts.names) == {"x_y_b_c", "x_y_inv_a", "nmod:of_coffee"}
