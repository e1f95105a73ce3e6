import pytest

from extvec import ExtvecError
from extvec.sdsm.wordnet import PARTS, find_wordnet, part_of_speech


@pytest.mark.parametrize(
    ("lemma", "tag", "supersense"),
    [
        ("eat", "VERB", "verb.consumption"),
        ("drink", "NOUN", "noun.food"),
        ("drink", "VBD", "verb.consumption"),
        ("lincoln", "PROPN", "noun.person"),
        ("ice_cream", "NNS", "noun.food"),
        ("quickly", "ADV", "adv.all"),
        ("dental", "ADJ", "adj.pert"),
        ("rain", "VERB", "verb.weather"),
        ("it", "PRON", None),
        ("pasta", "VERB", None),
    ],
)
def test_supersense_is_that_of_the_first_sense(wordnet, lemma, tag, supersense):
    assert wordnet.supersense(lemma, part_of_speech(tag)) == supersense


def test_nominal_events_become_verbs(wordnet):
    verbs = {"destruction": "destroy", "death": "die", "attack": "attack", "earthquake": "quake"}
    assert {noun: wordnet.verb_of(noun) for noun in verbs} == verbs
    assert wordnet.verb_of("aftershock") is None


def tiny_wordnet(folder, synset="00000001 13 n 01 pasta 0 000 | food"):
    folder.mkdir()
    for part in PARTS:
        (folder / f"index.{part}").write_bytes(b"  1 licence\r\npasta n 1 0 1 0 00000001\r\n")
        (folder / f"data.{part}").write_bytes(f"  1 licence\r\n{synset}\r\n".encode())


def test_the_unpacked_release_is_found_through_wnhome(tmp_path, monkeypatch, no_wordnet):
    assert find_wordnet() is None
    tiny_wordnet(tmp_path / "dict")
    monkeypatch.setenv("WNHOME", str(tmp_path))
    assert find_wordnet().supersense("pasta", "noun") == "noun.food"


def test_wrong_and_damaged_folders(tmp_path):
    with pytest.raises(ExtvecError, match=r"no WordNet here.*wordnet-base"):
        find_wordnet(tmp_path)
    tiny_wordnet(tmp_path / "dict", "00000002 13 n")
    with pytest.raises(ExtvecError, match="damaged WordNet"):
        find_wordnet(tmp_path).supersense("pasta", "noun")
