"""`--store`: how often an answer was really seen."""

import json
from collections import Counter

import pytest
from treebanks import printed_pairs

import extvec
from extvec import ExtvecError

SENTENCES = [
    "Cats cat 2 nsubj, drink drink 0 root, tea tea 2 dobj, tea tea 2 dobj",
    "cat cat 2 nsubj, drinks drink 0 root, tea tea 2 dobj, in in 5 case, New_York New_York 2 obl",
    "drink drink 0 root, because because 4 case, of of 2 fixed, rain rain 1 obl, _ _ 1 punct",
    "cats cat 2 nsubj, Drink drink 0 root, Tea tea 2 dobj, tea tea 2 dobj, drink drink 2 dobj",
    "pos=X pos=X 0 root, inv_tea inv_tea 1 dep, = = 1 punct",
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("arcs") / "c.conllu"
    with open(path, "w") as file:
        for sentence in SENTENCES * 2:
            for number, token in enumerate(sentence.split(","), 1):
                form, lemma, head, label = token.split()
                tag = "NOUN" if number == 3 else "X"
                print(number, form, lemma, tag, "_\t_", head, label, "_\t_", sep="\t", file=file)
            print(file=file)
    extvec.build_propstore(path, path.with_suffix(".store"))
    return path


def train(corpus, model="ext", **options):
    return extvec.train(corpus, model, dim=4, min_count=1, threads=1, quiet=True, **options)


@pytest.mark.parametrize(
    "flags", ["", "--column lemma", "--keep-case", "--with-pos", "--with-pos --keep-case"]
)
def test_every_count_is_that_of_the_trainers_pairs(cli, corpus, tmp_path, flags):
    printed = cli("pairs", "--model", "lg", *flags.split(), corpus)
    pairs, store = Counter(printed_pairs(printed)), corpus.with_suffix(".store")
    assert len(pairs) > 20
    column = "lemma" if "lemma" in flags else "form"
    model = train(corpus, column=column, keep_case="case" in flags, with_pos="pos" in flags)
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
    assert model.count_arcs(extvec.load_propstore(store), "Tea", "drink", relation="dobj") == 8
    model.export(tmp_path / "all.vec", "all")
    flags = ("--relation", "dobj", "--top", 0, "--store", store)
    outcome = cli("fillers", tmp_path / "all.vec", "drink", *flags)
    rows = [line.split("\t") for line in outcome.out.splitlines()]
    assert {word: seen for word, _, seen in rows if seen != "0"} == {"tea": "8", "drink": "2"}
    assert outcome.err == "key\tscore\tseen\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"no_collapse": True}, "only collapsed trees"),
        ({"turkic": True}, "turkic"),
        ({"keep_case": True, "column": "lemma"}, "lower-cased"),
        ({"model": "win5"}, "window model"),
    ],
)
def test_a_model_with_other_arcs_is_refused(corpus, options, cause):
    store = extvec.load_propstore(corpus.with_suffix(".store"))
    with pytest.raises(ExtvecError, match=cause):
        train(corpus, **options).count_arcs(store, "drink", "dobj_tea")


def test_a_store_of_another_corpus_is_refused(corpus, stored):
    other = extvec.load_propstore(stored / "propstore-4")
    with pytest.raises(ExtvecError, match="model's own corpus"):
        train(corpus).count_arcs(other, "rain", "case_because")
    with pytest.raises(ExtvecError, match="has 7 tokens"):
        other.count_arcs("eat", "dobj_pasta", tokens=7)
