"""`--store`: how often an answer was really seen."""

import json
from collections import Counter

import pytest
from treebanks import printed_pairs

import extvec
from extvec import ExtvecError, ExtvecWarning

SENTENCES = [
    "Cats cat 2 nsubj, drink drink 0 root, tea tea 2 dobj, tea tea 2 dobj",
    "cat cat 2 nsubj, drinks drink 0 root, tea tea 2 dobj, in in 5 case, New_York New_York 2 obl",
    "drink drink 0 root, because because 4 case, of of 2 fixed, rain rain 1 obl, _ _ 1 punct",
    "pos=X pos=X 0 root, inv_tea inv_tea 1 dep, = = 1 punct",
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("arcs") / "c.conllu"
    with open(path, "w") as file:
        for sentence in SENTENCES * 2:
            for number, token in enumerate(sentence.split(","), 1):
                form, lemma, head, label = token.split()
                print(number, form, lemma, "X\t_\t_", head, label, "_\t_", sep="\t", file=file)
            print(file=file)
    extvec.build_propstore(path, path.with_suffix(".store"))
    return path


def train(corpus, model="ext", **options):
    return extvec.train(corpus, model, dim=4, min_count=1, threads=1, quiet=True, **options)


@pytest.mark.parametrize("column", ["form", "lemma"])
def test_every_count_is_that_of_the_trainers_pairs(cli, corpus, tmp_path, column):
    printed = cli("pairs", "--model", "lg", "--column", column, corpus)
    pairs, store = Counter(printed_pairs(printed)), corpus.with_suffix(".store")
    assert pairs["drink", "dobj_tea"] == (4 if column == "form" else 6)
    model = train(corpus, column=column)
    model.save(tmp_path / "m")
    flags = ("--top", 0, "--store", store, "--json")
    by_word = json.loads(cli("contexts", tmp_path / "m", *model.word_keys, *flags).out)
    by_context = json.loads(cli("fillers", tmp_path / "m", *model.context_keys, *flags).out)
    for word in model.word_keys:
        for context in model.context_keys:
            seen = by_word[word][context]["seen"]
            assert seen == by_context[context][word]["seen"] == pairs[word, context]


def test_a_relation_and_a_file_of_words_and_contexts(cli, corpus, tmp_path):
    model, store = train(corpus), corpus.with_suffix(".store")
    assert model.count_arcs(extvec.load_propstore(store), "Tea", "drink", relation="dobj") == 4
    model.export(tmp_path / "all.vec", "all")
    flags = ("--relation", "dobj", "--top", 0, "--store", store)
    outcome = cli("fillers", tmp_path / "all.vec", "drink", *flags)
    rows = [line.split("\t") for line in outcome.out.splitlines()]
    assert [(word, seen) for word, _, seen in rows if seen != "0"] == [("tea", "4")]
    assert outcome.err == "key\tscore\tseen\n"


def test_a_store_that_cannot_give_the_models_counts(cli, corpus, stored, tmp_path):
    store = corpus.with_suffix(".store")
    train(corpus, with_pos=True).save(tmp_path / "m")
    outcome = cli("contexts", tmp_path / "m", "drink_X", "--top", 0, "--store", store, "--json")
    assert json.loads(outcome.out)["drink_X"]["dobj_tea_X"]["seen"] == 4
    assert outcome.err.count("differ in with_pos") == 1

    other = extvec.load_propstore(stored / "propstore-2")
    with pytest.warns(ExtvecWarning) as caught:
        assert train(corpus).count_arcs(other, "rain", "case_because") == 0
    assert any("same corpus" in str(each.message) for each in caught)
    with pytest.raises(ExtvecError, match="window model"):
        train(corpus, "win5").count_arcs(other, "tea", "drink")
