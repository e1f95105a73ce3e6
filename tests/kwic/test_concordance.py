import csv
import io
import json
import random
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
import pytest
from wcwidth import width

import extvec
from extvec.cli import main
from extvec.corpus.strings import Strings
from extvec.kwic.query import Lexicon

pytestmark = pytest.mark.filterwarnings("ignore:the store will have no supersenses")

FORMS = ["a", "A", "ab", "Aba", "ba", "bab", "é", "abab", "c", "cb", "B", "ca"]
TEXTS = [
    {"id": "one", "year": "1850", "text": 'He said: "Energy, zeal (and vigor)!" It was so.'},
    {"id": "two", "year": "1990", "text": "Clean energy isn’t cheap.\nWe need ENERGY, they say."},
]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Sentences of (form, lemma, tag) with their years, and the three ways to hold them."""
    folder, chance, sentences, lines = tmp_path_factory.mktemp("kwic"), random.Random(1), [], []
    for year in range(1900, 1930):
        lines += [f"# newdoc id = d{year}", f"# meta::year = {year}"]
        for _ in range(10):
            forms = chance.choices(FORMS, k=chance.randint(1, 9))
            tokens = [(form, form[0].lower(), chance.choice(["NOUN", "VERB"])) for form in forms]
            sentences.append((year, tokens))
            for i, (form, lemma, tag) in enumerate(tokens):
                lines.append(f"{i + 1}\t{form}\t{lemma}\t{tag}\t_\t_\t{i}\tdep\t_\t_")
            lines.append("")
    (folder / "c.conllu").write_text("\n".join(lines) + "\n", "utf-8")
    assert main(["encode", str(folder / "c.conllu"), "-o", str(folder / "encoded")]) == 0
    extvec.build_propstore(folder / "c.conllu", folder / "store")
    return folder, sentences


def plain_concordance(sentences, query, since):
    def fits(term, token):
        values = dict(zip(("form", "lemma", "pos"), token, strict=True))
        parts = (part.rpartition("=") for part in term.split("&"))
        return all(fnmatchcase(values[n or "form"].lower(), text.lower()) for n, _, text in parts)

    terms = query.split()
    for year, tokens in sentences:
        for start in range(len(tokens) - len(terms) + 1) if year >= since else ():
            if all(map(fits, terms, tokens[start:])):
                forms, end = [token[0] for token in tokens], start + len(terms)
                yield forms[:start], forms[start:end], forms[end:], f"d{year}"


@pytest.mark.parametrize("source", ["c.conllu", "encoded", "store"])
@pytest.mark.parametrize(
    "query",
    ["a", "É", "*", "* * *", "a* *b", "*a*b*", "lemma=b pos=noun *", "lemma=a&pos=VERB c*", "zz"],
)
def test_matches_agree_with_a_plain_search(generated, source, query, monkeypatch):
    monkeypatch.setattr("extvec.kwic.matches._BLOCK", 64)
    folder, sentences = generated
    for since, where in (0, None), (1917, "year>=1917"):
        expected = list(plain_concordance(sentences, query, since))
        lines = extvec.concordance(folder / source, query, top=0, where=where)
        parts = [
            (*(x[p].split() for p in ("left", "match", "right")), x["document"]["id"])
            for x in lines
        ]
        assert (parts, lines.total) == (expected, len(expected))
        sample = extvec.concordance(folder / source, query, top=7, where=where)
        places = [int((i + 0.5) * len(lines) / 7) for i in range(7)]
        assert sample == ([lines[place] for place in places] if len(lines) > 7 else lines)


def test_wildcards_agree_with_fnmatch():
    chance = random.Random(2)
    words = ["".join(chance.choices("abé", k=chance.randint(1, 6))) for _ in range(200)]
    lexicon = Lexicon(Strings("".join(f"{word}\n" for word in words).encode()), False)
    for _ in range(500):
        pattern = "".join(chance.choices("abé**", k=chance.randint(1, 7)))
        assert lexicon.matching(pattern).tolist() == [fnmatchcase(w, pattern) for w in words]


def test_lines_are_spaced_as_they_were_written():
    lines = extvec.concordance(TEXTS, "energy")
    written = [line for text in TEXTS for line in text["text"].splitlines()]
    assert [line["left"] + line["match"] + line["right"] for line in lines] == written
    assert [line["document"]["year"] for line in lines] == ["1850", "1990", "1990"]
    (line,) = extvec.concordance(TEXTS, "energy, zeal", context=2)
    assert (line["left"], line["match"], line["right"]) == (': "', "Energy, zeal", " (and")
    assert extvec.concordance(TEXTS, "isn't").total == 1


@pytest.mark.parametrize(
    ("text", "query", "match"),
    [
        ("我们喜欢喝咖啡，他们喜欢喝茶。", "喜欢喝咖啡", "喜欢喝咖啡"),
        ("Η ΟΔΟΣ, λοιπόν.", "οδοσ*", "ΟΔΟΣ"),
        ("Yes, 2 * 3 is six.", r"\*", "*"),
        ("Well, AT&T sold it.", "at&t", "AT&T"),
    ],
)
def test_a_query_is_typed_as_the_text_is_written(text, query, match):
    assert [line["match"] for line in extvec.concordance([{"text": text}], query)] == [match]


@pytest.mark.parametrize(("side", "step"), [("left", -1), ("right", 1)])
def test_sorting_starts_at_the_match(generated, side, step):
    lines = extvec.concordance(generated[0] / "store", "ab", sort=side, top=0)
    keys = [line[side].lower().split()[::step] for line in lines]
    assert keys == sorted(keys) and keys[0] != keys[-1]


def test_counts(generated):
    folder, sentences = generated
    forms = [form for _, tokens in sentences for form, lemma, _ in tokens if lemma == "a"]
    counts = extvec.Concordancer(folder / "encoded").count("lemma=a")
    assert counts == {form: forms.count(form) for form in forms}


@pytest.fixture
def table(tmp_path):
    rows = [*TEXTS, {"id": "=1+1", "year": "@x\ny", "text": '=cmd("猫猫"), \x1b[2J energy -2+3.'}]
    pd.DataFrame(rows).assign(left="mine").to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_the_terminal_aligns_the_matches_and_gives_the_total(cli, table, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    outcome = cli("concordance", table, "--query", "energy", "--show", "id,year")
    lines = outcome.out.splitlines()
    assert len({width(line[: line.lower().index("[energy]")]) for line in lines}) == 1
    assert max(map(width, lines)) <= 60 and lines[0].startswith("one 1850")
    assert "\x1b" not in outcome.out and outcome.err == "4 matches\n"
    assert "2 of 4 matches" in cli("concordance", table, "--query", "energy", "--top", 2).err


def test_json_csv_and_notebooks_keep_text_as_text(cli, table):
    lines = extvec.concordance(table, "energy")
    assert json.loads(cli("concordance", table, "--query", "energy", "--json").out) == lines
    printed = cli("concordance", table, "--query", "energy", "--csv").out
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert len(rows) == 4 and rows[0]["document.left"] == "mine"
    assert not any(cell.startswith(tuple("=+-@")) for cell in rows[3].values())
    assert list(pd.DataFrame(lines)) == ["left", "match", "right", "document"]
    page = extvec.concordance([{"text": "a <img> b", "<b>": "<i>"}], "a")._repr_html_()
    assert "&lt;img&gt;" in page and "<b>" not in page and "<i>" not in page


def test_metadata_is_added_to_a_store(generated, tmp_path):
    (tmp_path / "m.csv").write_text(
        "id,side\n" + "".join(f"d{y},{y % 2}\n" for y in range(1900, 1930))
    )
    lines = extvec.concordance(
        generated[0] / "store", "a", metadata=tmp_path / "m.csv", where="side=1"
    )
    assert {int(line["document"]["year"]) % 2 for line in lines} == {1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--query", " "], "the query is empty"),
        (["--query", "lemma="], "lacks a value"),
        (["--query", "pos=NOUN"], "no parts of speech"),
        (["--query", "lemma=be"], "no lemmas"),
        (["--query", "a " * 17], "up to 16 terms"),
        (["--query", "a", "--top", "-1"], "--top"),
        (["--query", "a", "--where", "yaer=1"], "no document has the field 'yaer'"),
        (["--query", "a", "--where", "year=1"], "keeps none of the 3 documents"),
        (["--query", "energy", "--show", "x"], "no line has 'x'"),
    ],
)
def test_bad_input_gets_a_clear_error(cli, table, arguments, message):
    outcome = cli("concordance", table, *arguments)
    assert (outcome.status, outcome.out) == (1, "") and message in outcome.err


def test_too_many_lines_are_refused(monkeypatch):
    monkeypatch.setattr("extvec.kwic.search.MAX_LINES", 2)
    assert len(extvec.concordance(TEXTS, "energy", top=2)) == 2
    with pytest.raises(extvec.ExtvecError, match="3 matches, and a concordance takes up to 2"):
        extvec.concordance(TEXTS, "energy", top=0)


@pytest.mark.parametrize("name", ["form", "space", "offsets"])
def test_damage_to_what_is_read_is_noticed(cli, table, tmp_path, name):
    cli("encode", table, "-o", tmp_path / "encoded")
    np.load(tmp_path / f"encoded/{name}.npy", "r+")[1] ^= 1
    assert "damaged" in cli("concordance", tmp_path / "encoded", "--query", "energy").err


def test_stores_of_earlier_releases(stored, meals_corpus):
    expected = [line["match"] for line in extvec.concordance(meals_corpus, "lemma=eat *")]
    for folder in sorted(stored.glob("propstore-?")):
        assert [line["match"] for line in extvec.concordance(folder, "lemma=eat *")] == expected
    assert expected


def test_a_contraction_is_found_in_a_treebank(tmp_path):
    forms = enumerate(["I", "do", "n't", "know"], 1)
    rows = (f"{i}\t{form}\t_\tX\t_\t_\t{i - 1}\tdep\t_\t_\n" for i, form in forms)
    (tmp_path / "c.conllu").write_text("".join(rows))
    assert [line["match"] for line in extvec.concordance(tmp_path / "c.conllu", "don't")] == [
        "do n't"
    ]
