import json
import random
from dataclasses import replace

import conllu
import numpy as np
import pytest
from gensim.models.phrases import Phrases
from treebanks import conllu_text

import extvec
from extvec.corpus import phrases
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions

SMALL = {"dim": 4, "epochs": 1, "min_count": 1, "sample": 0, "quiet": True}
NAMES = ["new york", "los angeles", "new york stock exchange", "of the", "of", "the", "new", ", ,"]


def plain_sentences():
    rng = random.Random(0)
    words = [*NAMES, *["of", "the"] * 4, *(f"w{number}" for number in range(40))]
    return [" ".join(rng.choices(words, k=rng.randint(1, 9))).split() for _ in range(1500)]


def parsed_sentences():
    rng = random.Random(0)

    def tree():
        who, what = (f"w{rng.randrange(60)}" for _ in range(2))
        return [
            *((who, 2, "nsubj"), ("gave", 0, "root"), (what, 2, "dobj"), ("up", 2, "prt")),
            *(("in", 2, "prep"), ("New", 7, "compound"), ("York", 5, "pobj")),
            *(("last", 2, "advmod"), ("time", 2, "npadvmod")),
        ]

    return conllu_text([tree() for _ in range(40)])


@pytest.mark.parametrize("span", [50, 1 << 20])
def test_scores_and_joins_are_gensims(span):
    sentences = [[word for word in line if word != ","] or ["x"] for line in plain_sentences()]
    corpus = replace(encode(sentences), span_tokens=span)
    joined, found = phrases.find_phrases(corpus, TreeOptions(), 5)
    for number in phrases.ROUNDS:
        theirs = Phrases(sentences, 5, phrases.THRESHOLD, scoring="npmi", delimiter="+")
        ours = {f"{p.first}+{p.second}": p.score for p in found if p.round == number}
        assert ours and ours == pytest.approx(theirs.export_phrases())
        sentences = [[word.replace("+", "_") for word in theirs[line]] for line in sentences]
    forms = joined.strings["form"].take(joined.columns["form"])
    assert [form.replace(" ", "_") for form in forms] == [w for line in sentences for w in line]
    assert np.diff(joined.offsets).tolist() == list(map(len, sentences))


def test_a_model_has_its_phrases_as_words_and_lists_them(cli, tmp_path):
    extvec.train(plain_sentences(), "win5", phrases=True, output=tmp_path / "m", **SMALL)
    model = extvec.load_model(tmp_path / "m.extvec")
    assert all(key in model.words for key in ("New York", "los_angeles", "new york stock exchange"))
    assert "of_the" not in model.words and ",_," not in model.words
    assert cli("neighbors", tmp_path / "m.vec", "new york").status == 0
    listed = json.loads(cli("phrases", tmp_path / "m.extvec", "--json").out)
    assert listed[0]["score"] == pytest.approx(1) and "new_york" in {row["key"] for row in listed}
    assert cli("phrases", tmp_path / "m.extvec", "--top", 2).out.count("\n") == 2
    tuned = extvec.train([["in", "new", "york"]] * 2, init=model, quiet=True)
    counts = (each.words.get_vecattr("new_york", "count") for each in (tuned, model))
    assert next(counts) == next(counts) + 2


def test_in_trees_a_phrase_follows_an_arc_and_keeps_its_outer_arcs(pairs, file_of):
    found = pairs("lg", file_of(parsed_sentences()), "--phrases")
    assert found["gave_up", "nmod:in_new_york"] == found["new_york", "case_in"] == 40
    assert found["gave_up", "advmod_last"] == found["time", "npadvmod_inv_gave_up"] == 40
    assert not {word for word, _ in found} & {"gave", "up", "new", "york", "last_time"}
    assert pairs("win5", file_of(parsed_sentences()), "--phrases")["gave_up", "new_york"] == 40


def test_sentence_features_have_the_models_phrases(file_of):
    model = extvec.train(file_of(parsed_sentences()), phrases=True, **SMALL)
    (tree,) = conllu.parse(parsed_sentences())[:1]
    assert extvec.SentenceFeatures(model).fit().coverage([tree]) == {"words": 1, "contexts": 1}
    words = extvec.SentenceFeatures(model, "words").fit()
    nodes = words.transform_nodes([["in", "New", "York"], [], ["gave", "up"]])
    assert np.allclose(np.vstack(nodes), model.words["in", "new_york", "gave_up"])
    assert list(map(len, nodes)) == [2, 0, 1]


def test_enhanced_graphs_are_refused(cli, file_of):
    assert (
        "goes with neither"
        in cli("pairs", file_of(parsed_sentences()), "--phrases", "--enhanced").err
    )
