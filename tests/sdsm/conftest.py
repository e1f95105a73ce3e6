from pathlib import Path

import pytest

import extvec
from extvec.sdsm import wordnet as wordnet_module

MEALS = Path(__file__).with_name("meals.conllu")


@pytest.fixture(scope="session")
def wordnet():
    return wordnet_module.find_wordnet() or pytest.skip("needs WordNet: install wordnet-base")


@pytest.fixture
def no_wordnet(monkeypatch):
    monkeypatch.setattr(wordnet_module, "USUAL_FOLDERS", ())
    monkeypatch.delenv("WNHOME", raising=False)
    monkeypatch.delenv("WNSEARCHDIR", raising=False)


@pytest.fixture(scope="session")
def meals_corpus():
    return MEALS


@pytest.fixture(scope="session")
def meals(tmp_path_factory, wordnet):
    """The folder of a store of six sentences."""
    folder = tmp_path_factory.mktemp("meals") / "store"
    extvec.build_propstore(MEALS, folder)
    return folder


@pytest.fixture(scope="session")
def treebank(tmp_path_factory, data, wordnet):
    """The folder of a store of UD English's development set."""
    folder = tmp_path_factory.mktemp("treebank") / "store"
    extvec.build_propstore(data / "ud/en_ewt-ud-dev.conllu.xz", folder)
    return folder


@pytest.fixture(scope="session")
def mentions():
    """A table of 16 generated mentions in three topics."""
    return Path(__file__).with_name("mentions.csv")
