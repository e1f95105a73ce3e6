"""A word that is typed in an inflected form."""

import json

import pytest

import extvec
from extvec import ExtvecWarning

# How often the corpus has a form with a lemma, a tag and a modifier.
TOKENS = [
    (30, "banks bank NOUN big"),
    (8, "Banks banks PROPN odd"),
    (30, "ran run VERB fast"),
    (30, "found find VERB soon"),
    (9, "founded found VERB early"),
    (40, "saw see VERB clearly"),
    (3, "saw saw NOUN sharp"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terms")
    tree = "1\t{}\t{}\t{}\t_\t_\t0\troot\t_\t_\n2\t{}\t_\tX\t_\t_\t1\tdep\t_\t_\n\n"
    (folder / "c.conllu").write_text("".join(n * tree.format(*t.split()) for n, t in TOKENS))
    extvec.build_propstore(folder / "c.conllu", folder / "store")
    return folder / "store"


QUERIES = {
    "sketch": lambda store, word: store.sketch(word),
    "versus": lambda store, word: store.sketch("find", versus=word),
    "matrix": lambda store, word: store.query_matrix(word).to_dict(),
    "pair": lambda store, word: store.compose_pair(word, "dep", "pos=X").to_dict(),
    "around": lambda store, word: store.compose_phrase(
        [("pos=X", "dep_inv", word)], around=word
    ).to_dict(),
    "frequency": lambda store, word: store.frequency(word),
}


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize(("form", "lemma"), [("banks", "bank"), ("Ran", "run")])
def test_a_form_stands_for_its_usual_lemma(folder, query, form, lemma):
    store = extvec.load_propstore(folder)
    with pytest.warns(ExtvecWarning, match=f"usually a form of '{lemma}'"):
        found = QUERIES[query](store, form)
    assert found and found == QUERIES[query](store, lemma)


def test_the_commands_name_the_lemma(cli, folder):
    outcome = cli("sketch", folder, "banks", "--versus", "ran")
    assert outcome.out.startswith("bank | run: ")
    assert "for the 8 tokens with that very lemma, write lemma=banks" in outcome.err
    outcome = cli("propstore", "expect", folder, "ran", "--json")
    assert json.loads(outcome.out) == {"dep": {"fast": 30}}
    assert "'run'" in outcome.err


@pytest.mark.filterwarnings("error")
def test_a_rare_lemma_can_still_be_asked_for(folder):
    store = extvec.load_propstore(folder)
    assert store.query_matrix("lemma=banks").to_dict() == {"dep": {"odd": 8}}
    assert store.query_matrix("lemma=ran").to_dict() == {}
    assert [row["word"] for row in store.sketch("saw", pos="NOUN")] == ["sharp"]
    with pytest.warns(ExtvecWarning, match="form of 'find', but it is a lemma too"):
        assert [row["word"] for row in store.sketch("found")] == ["early"]
