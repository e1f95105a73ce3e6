"""Sketches of phrases, and of chosen documents."""

import json
import random
from collections import Counter

import pandas as pd
import pytest

import extvec

pytestmark = pytest.mark.filterwarnings("ignore:the store will have no supersenses")

EVERYTHING = {"min_count": 1, "top": 0, "all_relations": True}
# Each token is "form lemma tag head label".
GAVE_UP = "She she PRON 2 nsubj, gave give VERB 0 root, hope hope NOUN 2 obj, up up ADP 2 prt"
GIVE_TEA = "Give give VERB 0 root, tea tea NOUN 1 obj, high high ADV 1 advmod, up up ADV 3 advmod"
HOPE = "We we PRON 2 nsubj, hope hope VERB 0 root"
NEW_YORK = "Love love VERB 0 root, New New PROPN 3 compound, York York PROPN 1 obj"


def write(path, documents):
    lines = []
    for number, (fields, trees) in enumerate(documents):
        lines += [f"# newdoc id = d{number}", *(f"# meta::{n} = {v}" for n, v in fields.items())]
        for tree in trees:
            for i, (form, lemma, tag, head, label) in enumerate(map(str.split, tree.split(", "))):
                lines.append(f"{i + 1}\t{form}\t{lemma}\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
            lines.append("")
    path.write_text("\n".join(lines) + "\n")
    return path


def counts(sketch, ending=""):
    return {(r["relation"], r["word"]): r["count" + ending] for r in sketch if r["count" + ending]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choices")
    documents = [
        ({"year": 1850, "party": "A"}, [GAVE_UP, GAVE_UP, HOPE]),
        ({"year": 1950, "party": "B"}, [GIVE_TEA, GAVE_UP, NEW_YORK]),
        ({"year": 1990, "party": "C"}, [GIVE_TEA, HOPE, HOPE]),
    ]
    return extvec.build_propstore(write(folder / "c.conllu", documents), folder / "store")


def test_a_phrase_may_be_parted_and_inflected(store):
    sketch = store.sketch("give up", examples=1, **EVERYTHING)
    assert counts(sketch) == {("nsubj", "she"): 3, ("obj", "hope"): 3}
    (example,) = next(row for row in sketch if row["word"] == "hope")["examples"]
    assert [example["tokens"][i] for i in example["marked"]] == ["gave", "up", "hope"]
    assert example["document"]["year"] == "1850"
    assert counts(store.sketch("New York", pos="PROPN", **EVERYTHING)) == {("obj_inv", "love"): 1}
    with pytest.warns(extvec.ExtvecWarning, match="no token matches 'York New'"):
        assert store.sketch("York New") == []


def plain_phrase_counts(trees, words):
    def is_joined(tree, a, b):
        return tree[a][1] == b + 1 or tree[b][1] == a + 1

    found = Counter()
    for tree in trees:
        occurrences = [[i] for i, token in enumerate(tree) if token[0] == words[0]]
        for word in words[1:]:
            for each in occurrences:
                later = (i for i in range(each[-1] + 1, len(tree)) if tree[i][0] == word)
                fits = (
                    i
                    for i in later
                    if i == each[-1] + 1 or any(is_joined(tree, i, j) for j in each)
                )
                each.append(next(fits, None))
            occurrences = [each for each in occurrences if each[-1] is not None]
        for i, (_, head, label) in enumerate(tree):
            for relation, own, other in (
                (label, head - 1, i),
                (f"{label}_inv", i, head - 1),
            ) * bool(head):
                holders = [each for each in occurrences if own in each]
                if holders and not any(other in each for each in holders):
                    found[relation, tree[other][0]] += 1
    return found


def test_phrases_agree_with_a_plain_search(tmp_path):
    chance, trees = random.Random(3), []
    for _ in range(300):
        order = chance.sample(range(size := chance.randint(1, 9)), size)
        heads = {t: chance.choice(order[:n]) + 1 if n else 0 for n, t in enumerate(order)}
        trees.append([(chance.choice("abc"), heads[i], chance.choice("xy")) for i in range(size)])
    texts = [", ".join(f"{w} {w} X {head} {label}" for w, head, label in tree) for tree in trees]
    store = extvec.build_propstore(write(tmp_path / "c.conllu", [({}, texts)]), tmp_path / "store")
    for phrase in "a b", "a a", "c a b", "b b a b":
        expected = plain_phrase_counts(trees, phrase.split())
        assert expected and counts(store.sketch(phrase, **EVERYTHING)) == expected


def test_where_gives_the_sketch_of_a_store_of_those_documents(store, tmp_path):
    part = extvec.build_propstore(
        store.folder.parent / "c.conllu", tmp_path / "s", where="year!=1950"
    )
    assert store.sketch("give", where="year!=1950", **EVERYTHING) == part.sketch(
        "give", **EVERYTHING
    )


@pytest.mark.parametrize(
    ("choice", "sides", "conditions"),
    [
        ({"by": "year", "bins": 1900}, ["year<1900", "year>=1900"], ["year<1900", "year>=1900"]),
        ({"by": "party", "where": "party=C,A"}, ["A", "C"], ["party=A", "party=C"]),
    ],
)
def test_two_groups_stand_side_by_side(store, choice, sides, conditions):
    both = store.sketch("give", **choice, **EVERYTHING)
    assert both.sides == sides
    for ending, where in zip(("", "_versus"), conditions, strict=True):
        own = store.sketch("give", where=where, **EVERYTHING)
        assert counts(both, ending) == counts(own)
        assert {row["logdice" + ending] for row in both} - {None} == {row["logdice"] for row in own}


def test_the_command_names_groups_sources_and_mixed_tags(cli, store):
    flags = "--by", "year", "--bins", 1900, "--min-count", 1, "--examples", 1
    outcome = cli("sketch", store.folder, "hope", *flags)
    assert outcome.out.startswith("hope in year<1900 | year>=1900:")
    assert "She [gave] [hope] up (d1)" in outcome.out
    assert "mixes parts of speech (NOUN 50%, VERB 50%)" in outcome.err
    outcome = cli("sketch", store.folder, "hope", "--pos", "VERB", "--json")
    assert outcome.err == "" and counts(json.loads(outcome.out)) == {("nsubj", "we"): 3}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by party", "compares two groups"),
        ("--by year --bins 1900,1960", "takes one value"),
        ("--by year --bins 1700", "no document has year<1700"),
        ("--bins 1900", "needs --by"),
        ("--by party --versus hope", "not both"),
        ("--where genre=x", "no document has the field"),
    ],
)
def test_a_wrong_choice_gets_a_clear_error(cli, store, flags, message):
    outcome = cli("sketch", store.folder, "give", *flags.split())
    assert outcome.status == 1 and message in outcome.err


def test_whole_examples_and_tables(store):
    examples = store.examples("give", "obj", "hope", top=0)
    assert [example["document"]["id"] for example in examples] == ["d0", "d0", "d1"]
    assert store.parts_of_speech("up") == {"ADP": 3, "ADV": 2}
    sketch = store.sketch("give", examples=1)
    assert len(pd.DataFrame(sketch)) == len(sketch) == sketch._repr_html_().count("<tr>") - 1
