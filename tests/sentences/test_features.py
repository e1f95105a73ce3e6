import lzma
import warnings
from itertools import islice

import conllu
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sentence_samples import chases, layer, small_model, text, tree
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from extvec import ExtvecError, ExtvecWarning, SentenceFeatures, Vectors, refine, train
from extvec.parsing.parser import shared_parser
from extvec.sentences.sentence import Sentence, to_sentences, unmark

CUP = tree("She 2 nsubj, asked 0 root, for 2 prep, a 5 det, cup 3 pobj")
CUP_UD = tree("She 2 nsubj, asked 0 root, for 5 case, a 5 det, cup 2 obl")
CUP_CONTEXTS = {
    "she": ["nsubj_inv_asked"],
    "asked": ["nsubj_she", "nmod:for_cup"],
    "for": ["case_inv_cup"],
    "a": ["det_inv_cup"],
    "cup": ["nmod:for_inv_asked", "case_for", "det_a"],
}
WORDS = list(CUP_CONTEXTS)
CONTEXTS = [context for contexts in CUP_CONTEXTS.values() for context in contexts]


def combine(features, word, other):
    if features in ("words", "dep"):
        return word if features == "words" else other
    return np.hstack([word, other]) if features in ("conc", "conce") else (word + other) / 2


@pytest.mark.parametrize("features", ["words", "dep", "wavg", "conc"])
@pytest.mark.parametrize(("model", "source"), [("lg", "prediction"), ("ext", "embedding")])
def test_equations_10_to_13(model, source, features):
    fitted = SentenceFeatures(small_model(model, WORDS, CONTEXTS), features).fit()
    words = layer("embedding", WORDS)
    means = np.array([layer(source, own).mean(0) for own in CUP_CONTEXTS.values()])
    assert_allclose(fitted.transform_nodes([CUP])[0], combine(features, words, means), atol=1e-6)
    # The sentence's contexts are averaged all together, not node by node.
    whole = combine(features, words.mean(0), layer(source, CONTEXTS).mean(0))
    assert_allclose(fitted.transform([CUP])[0], whole, atol=1e-6)
    assert len(fitted.get_feature_names_out()) == len(whole)


@pytest.mark.parametrize("features", ["avge", "conce"])
def test_equations_14_and_15_need_no_parser(features):
    fitted = SentenceFeatures(small_model("win5", WORDS), features, parser="absent").fit()
    nodes = combine(features, layer("embedding", WORDS), layer("prediction", WORDS))
    assert_allclose(fitted.transform_nodes([WORDS])[0], nodes, atol=1e-6)
    assert_allclose(fitted.transform([WORDS])[0], nodes.mean(0), atol=1e-6)


def test_unknown_words_and_contexts_are_left_out_of_averages():
    fitted = SentenceFeatures(small_model("ext", WORDS[:4], CONTEXTS[:-1]), "conc").fit()
    known = [layer("embedding", keys).mean(0) for keys in (WORDS[:4], CONTEXTS[:-1])]
    vectors = fitted.transform([[], CUP, tree("Hm 0 root")])
    assert_allclose(vectors[1], np.hstack(known), atol=1e-6)
    assert not vectors[[0, 2]].any()
    assert fitted.coverage([CUP]) == {"words": 4 / 5, "contexts": 7 / 8}
    assert [len(nodes) for nodes in fitted.transform_nodes([[], CUP, []])] == [0, 5, 0]
    assert fitted.transform([]).shape == (0, 32)


def test_the_models_own_settings_shape_the_trees():
    contexts = ["prep_for", "prep_inv_ask", "nsubj_She", "nsubj_inv_ask", "pobj_inv_", "det_inv_"]
    settings = {"keep_case": True, "column": "lemma", "collapse": False}
    model = small_model("lg", ["She", "she", "ask", "asked", "for"], contexts, **settings)
    sentence = tree("She 2 nsubj, asked 0 root, for 2 prep")
    sentence[1]["lemma"] = "ask"
    parts = layer("embedding", ["She", "ask", "for"]), layer("prediction", contexts[:4])
    found = SentenceFeatures(model).fit_transform([sentence])[0]
    assert_allclose(found, np.hstack([part.mean(0) for part in parts]), atol=1e-6)


PARSED = """\
1\tIşık\t_\tPROPN\t_\t_\t2\tnsubj\t2:nsubj|4:nsubj\t_
2\tleft\t_\tVERB\t_\t_\t0\troot\t0:root\t_
3\tand\t_\tCCONJ\t_\t_\t4\tcc\t4:cc\t_
4\tran\t_\tVERB\t_\t_\t2\tconj\t2:conj:and\t_
5\tout\t_\tADP\t_\t_\t7\tcase\t7:case\t_
6\tof\t_\tADP\t_\t_\t5\tfixed\t5:fixed\t_
7\tİzmir\t_\tPROPN\t_\t_\t4\tobl\t4:obl:out_of\t_
"""


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"relations": "nsubj,obl"},
        {"drop_relations": "cc,case"},
        {"with_pos": True},
        {"enhanced": True},
        {"turkic": True},
    ],
    ids=str,
)
def test_features_have_just_the_words_and_contexts_that_training_saw(settings):
    sentences = conllu.parse(PARSED)
    model = train(sentences, model="lg", dim=4, epochs=1, min_count=1, threads=1, **settings)
    fitted = SentenceFeatures(model).fit()
    assert fitted.coverage(sentences) == {"words": 1, "contexts": 1}
    contexts = np.average(model.contexts.matrix, 0, model.context_counts)
    expected = np.hstack([model.words.matrix.mean(0), contexts])
    assert_allclose(fitted.transform([[], *sentences])[1], expected, atol=1e-6)
    assert fitted.transform([]).shape == (0, 8)


@pytest.mark.filterwarnings("ignore::extvec.ExtvecWarning")
@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({"dotted_i": True, "bare_collapse": True}, ["i\u0307zmir", "obl:out_inv_ran"]),
        ({}, ["izmir", "obl:out_of_inv_ran"]),
    ],
)
def test_a_model_and_its_export_are_looked_up_by_their_own_rules(settings, keys):
    model = small_model("ext", keys[:1], keys[1:], **settings)
    exported = Vectors(keys, model.embedding)
    assert SentenceFeatures(refine(exported)).fit().coverage(conllu.parse(PARSED))["contexts"] > 0
    for vectors in (model, exported):
        found = SentenceFeatures(vectors, "conc").fit_transform(conllu.parse(PARSED))
        assert_allclose(found[0], model.embedding.ravel(), atol=1e-6)


def test_sentences_must_have_what_the_model_was_trained_on():
    with pytest.raises(ExtvecError, match=r"sentence 1: .*`with_pos`"):
        SentenceFeatures(small_model("ext", with_pos=True)).fit_transform([CUP])
    enhanced = small_model("ext", WORDS, CONTEXTS, enhanced=True)
    for sentence in (CUP, "She asked."):
        with pytest.raises(ExtvecError, match="`enhanced`"):
            SentenceFeatures(enhanced, parser="absent").fit_transform([sentence])
    assert SentenceFeatures(enhanced, "words").fit().coverage([CUP])["words"] == 1


def test_the_parser_gives_the_parts_of_speech(parser):
    model = small_model("win5", ["she_PRON", "asked_VERB"], with_pos=True)
    assert SentenceFeatures(model, parser=parser).fit().coverage(["She asked"])["words"] == 1


def test_text_is_tokenised_as_the_models_was_and_needs_no_parser():
    model = small_model("win5", ["didn't", "well-made", "?"], tokenize=True)
    fitted = SentenceFeatures(model.words, parser="absent").fit()
    nodes = fitted.transform_nodes(["Didn't\nwell-made?", "", ["well-made?"], "? " * 10_000])
    assert list(map(len, nodes)) == [3, 0, 2, 10_000]
    assert_allclose(nodes[0], model.embedding)


def test_unseen_words_get_their_subword_vectors(model):
    refined, words = refine(model), ["the", "farmers", "§"]
    fitted = SentenceFeatures(refined, "words").fit()
    with pytest.warns(ExtvecWarning, match="only 33%"):
        assert_allclose(fitted.transform([words])[0], refined.words[words[:2]].mean(0), atol=1e-6)
    assert fitted.coverage([["the", *words]]) == {"words": 0.5, "contexts": None, "subwords": 0.25}
    both = (SentenceFeatures(each, "avge").fit_transform([words[:2]]) for each in (model, refined))
    assert_allclose(*both)


def test_one_file_of_words_and_contexts_serves_as_its_model_does(tmp_path):
    model = small_model("ext", WORDS, CONTEXTS)
    Vectors(WORDS + CONTEXTS, model.embedding).save(tmp_path / "all.vec")
    from_file = SentenceFeatures(tmp_path / "all.vec", "conc").fit_transform([CUP])
    assert_allclose(from_file, SentenceFeatures(model).fit_transform([CUP]), atol=1e-4)


def test_another_label_scheme_is_warned_of():
    fitted = SentenceFeatures(small_model("ext", WORDS, CONTEXTS)).fit()
    with pytest.warns(ExtvecWarning, match=r"25% .* lacks \(obl\).* label scheme"):
        fitted.transform([CUP_UD])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted.transform([tree("She 2 nsubj, asked 0 root, with 2 prep, a 5 det, mug 3 pobj")])


def test_a_treebank_model_warns_of_spacy_parses_but_not_of_its_own_scheme(data, parser):
    model = train(data / "ud/en_ewt-ud-dev.conllu.xz", model="lg", dim=8, epochs=1)
    with lzma.open(data / "ud/en_ewt-ud-test.conllu.xz", "rt", encoding="utf-8") as file:
        gold = list(islice(conllu.parse_incr(file), 100))
    fitted = SentenceFeatures(model, parser=parser).fit()
    with pytest.warns(ExtvecWarning, match="dobj.*label scheme"):
        fitted.transform([sentence.metadata["text"] for sentence in gold])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted.transform(gold)


@pytest.mark.parametrize(
    ("vectors", "features", "message"),
    [
        (small_model("win5"), "dep", "only words; give the folder of an lg or ext"),
        (small_model("lg"), "avge", "both layers"),
        (refine(small_model("ext").words), "conce", "both layers"),
        (small_model("ext").words, "conc", "only words"),
        (small_model("ext"), "sum", "must be one of"),
    ],
)
def test_features_that_the_vectors_cannot_give(vectors, features, message):
    with pytest.raises(ExtvecError, match=message):
        SentenceFeatures(vectors, features).fit()


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ("one string", "not one string"),
        ([CUP, float("nan")], "sentence 2: expected a string"),
        ([[{"id": 1, "form": "a", "head": None}]], "sentence 1: a token lacks"),
        ([CUP, tree("a 2 det, b 1 det")], "sentence 2.*cycle"),
        (["<e1>one</e1> only"], "sentence 1: a marked sentence"),
    ],
)
def test_bad_sentences(model, sentences, message):
    with pytest.raises(ExtvecError, match=message):
        SentenceFeatures(model).fit_transform(sentences)


def test_grid_search_finds_that_only_contexts_tell_who_chased_whom(model):
    pipeline = make_pipeline(SentenceFeatures(model), LogisticRegression(C=100, max_iter=500))
    search = GridSearchCV(pipeline, {"sentencefeatures__features": ["words", "dep"]}, cv=3)
    by_words, by_contexts = search.fit(*chases()).cv_results_["mean_test_score"]
    assert by_words < 0.6 and by_contexts > 0.9
    assert clone(pipeline)[0].vectors is model


def test_strings_and_word_lists_are_parsed(model, parser):
    parsed = tree("The 2 det, dog 3 nsubj, chased 0 root, the 5 det, boy 3 dobj, . 3 punct")
    forms = [token["form"] for token in parsed]
    doc = shared_parser(parser)._pipeline(text(parsed))
    rows = SentenceFeatures(model, parser=parser).fit_transform([text(parsed), parsed, forms, doc])
    assert_allclose(rows, rows[[1, 1, 1, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("nominals", "path"), [((1, 5), [1, 2, 3, 5]), ((4, 3), [4, 5, 3]), ((2, 2), [2])]
)
def test_only_the_nominals_path_is_used(nominals, path):
    (plain,) = to_sentences([CUP], "absent")
    marked = Sentence(plain.forms, plain.lemmas, plain.heads, plain.labels, nominals)
    fitted = SentenceFeatures(small_model("ext", WORDS, CONTEXTS)).fit()
    whole, part = fitted.transform_nodes([plain, marked])
    assert_allclose(part, whole[np.array(path) - 1])


def test_marks_are_removed_without_fusing_words():
    assert unmark("<e1>doves</e1><e2>moles</e2>.") == ("doves moles.", [(0, 5), (6, 11)])
    assert unmark("A <e2>b</e2>'s <e1>c</e1>") == ("A b's c", [(6, 7), (2, 3)])


def test_a_nominal_of_several_words_stands_at_its_head(parser):
    (found,) = to_sentences(["The <e1>cup of tea</e1> fell on the <e2>dining table</e2>."], parser)
    assert [found.forms[id_ - 1] for id_ in found.nodes()] == ["cup", "fell", "on", "table"]
