import pytest
from conllu import Token, TokenList

import extvec
from extvec.coref.events import collapsed_trees
from extvec.coref.pairs import PairTable, Resources
from extvec.coref.roles import roles
from extvec.coref.structured import StructuredFeatures
from extvec.corpus.options import TreeOptions

# Tokens are word/head/label, with /V for a verb or /N for a past participle. * marks the event.
CASES = {
    "Booth/2/nsubj *shot/0/root/V Lincoln/2/dobj": ("booth", "lincoln"),
    "Lincoln/3/nsubjpass was/3/auxpass *shot/0/root/N by/3/agent Booth/4/pobj": (
        "booth",
        "lincoln",
    ),
    "Lincoln/3/nsubj:pass was/3/aux:pass *shot/0/root/N by/5/case Booth/3/obl": (
        "booth",
        "lincoln",
    ),
    "he/3/nsubjpass was/3/auxpass held/0/root/N and/3/cc *charged/3/conj/N": (None, "he"),
    "he/3/nsubj has/3/aux come/0/root/N and/3/cc *gone/3/conj/N": ("he", None),
    "Acme/2/nsubj agreed/0/root/V to/4/aux *buy/2/xcomp/V Bolt/4/dobj": ("acme", "bolt"),
    "we/2/nsubj urged/0/root/V him/2/obj to/5/mark *go/2/xcomp/V": ("him", None),
    "we/2/nsubj promise/0/root/V him/2/dobj to/5/aux *go/2/xcomp/V": ("we", None),
    "he/2/nsubj wants/0/root/V to/5/aux be/5/auxpass *freed/2/xcomp/N": (None, "he"),
    "her/2/poss plan/0/root to/4/aux *leave/2/acl/V": ("her", None),
    "man/0/root who/3/nsubj *robbed/1/relcl/V banks/3/dobj": ("man", "banks"),
    "firm/0/root which/4/obj Acme/4/nsubj *bought/1/acl:relcl/V": ("acme", "firm"),
    "firm/0/root Acme/3/nsubj *bought/1/relcl/V": ("acme", "firm"),
    "town/0/root where/4/advmod they/4/nsubj *met/1/relcl/V": ("they", None),
    "man/0/root who/3/nsubj tried/1/relcl/V to/5/aux *flee/3/xcomp/V": ("man", None),
    "man/0/root *shot/1/acl/N by/2/agent police/3/pobj": ("police", "man"),
    "Rome/3/poss 's/1/case *destruction/0/root of/3/prep Carthage/4/pobj": ("rome", "carthage"),
    "an/2/det *earthquake/0/root": (None, None),
}


@pytest.mark.parametrize("case", CASES)
def test_roles(case):
    fields = [[*token.split("/"), ""] for token in case.split()]
    tokens = [
        Token(
            id=i,
            form=word.lstrip("*"),
            lemma="_",
            upos="VERB" if kind else "X",
            xpos="VBN" if kind == "N" else None,
            feats=None,
            head=int(head),
            deprel=label,
            deps=None,
            misc=None,
        )
        for i, (word, head, label, kind, *_) in enumerate(fields, 1)
    ]
    (tree,) = collapsed_trees([TokenList(tokens)], TreeOptions(column="lemma"))
    found = roles(tree, next(i for i, field in enumerate(fields) if field[0][0] == "*"))
    assert tuple(None if token is None else tree.forms[token] for token in found) == CASES[case]


def test_nouns_become_verbs_and_the_store_fills_roles(meals, parser, wordnet, tmp_path):
    (tmp_path / "t.csv").write_text(
        "sentence,event\nThe dog has eaten.,has eaten\nThe destruction of Troy began.,destruction"
    )
    resources = Resources(meals, None, parser, None)
    (topic,) = PairTable([extvec.read_mentions(tmp_path / "t.csv")], resources).topics
    features = StructuredFeatures(extvec.load_propstore(meals), wordnet)
    triples = [tuple(features.lemmas(event).values()) for event in topic.events]
    assert triples == [("eat", "dog", "pasta"), ("destroy", "", "troy")]
