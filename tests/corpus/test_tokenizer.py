import random
from collections import Counter

import numpy as np
import pytest

import extvec
from extvec.corpus import tokenizer
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions

SMALL = {"dim": 4, "epochs": 1, "min_count": 1, "sample": 0, "quiet": True}


def forms(corpus):
    return corpus.strings["form"].take(corpus.columns["form"])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("“The whale,” he said--twice...", "“ The whale , ” he said -- twice ..."),
        (
            "don't, _sperm-whale_ (1,000.5; a,b) $3",
            "don't , _ sperm-whale _ ( 1,000.5 ; a , b ) $ 3",
        ),
        ("«\u00a0cafe\u0301\u202f!» col·legi ¿Qué?", "« cafe\u0301 ! » col·legi ¿ Qué ?"),
        ("यह हिन्दी है। भारत-चीन, கடல்", "यह हिन्दी है । भारत-चीन , கடல்"),
        ('می\u200cروم، كَتَبَ؟ צה"ל.', 'می\u200cروم ، كَتَبَ ؟ צה"ל .'),
        (
            "👩🏽‍🌾, 🇫🇷! (#tag @name) C++. O‘zbekiston EU:n",
            "👩🏽‍🌾 , 🇫🇷 ! ( #tag @name ) C++ . O‘zbekiston EU:n",
        ),
        (
            "(https://a.org/x?y=1&z=%20), www.a.org/b.",
            "( https://a.org/x?y=1&z=%20 ) , www.a.org/b .",
        ),
        ("a@b.org at 12:30, well- -5", "a@b.org at 12:30 , well - - 5"),
        ("Il boit l'eau. L’eau, o'clock", "Il boit l' eau . L’ eau , o'clock"),
        ("山羊在山上吃草，绵羊。", "山羊 在 山上 吃草 ， 绵羊 。"),
        ("私は学生です ฉันกินข้าว", "私 は 学生 です ฉัน กิน ข้าว"),
        ("ཁང་པ ཆེན་པོ འདུག །", "ཁང་པ ཆེན་པོ འདུག །"),
    ],
)
def test_tokens(file_of, text, tokens):
    assert forms(encode(file_of(text), words=TreeOptions(tokenize=True))) == tokens.split(" ")


@pytest.mark.parametrize("remembered", [0, 1 << 20])
def test_the_reader_agrees_with_one_line_at_a_time(file_of, monkeypatch, remembered):
    monkeypatch.setattr(tokenizer, "_MOST_REMEMBERED_BYTES", remembered)
    monkeypatch.setattr("extvec.corpus.sources.CHUNK_BYTES", 300)
    rng, options = random.Random(0), TreeOptions(tokenize=True)
    lines = [
        "".join(rng.choices("ab1   .,-'’:/_@#é語\u00a0", k=rng.randrange(40))) for _ in range(400)
    ]
    corpus = encode(file_of("\n".join(lines)), words=options, columns=["space", "lemma"])
    found = np.split(np.array(forms(corpus), object), corpus.offsets[1:-1])
    expected = [tokenizer.tokenize(line, options) for line in lines]
    assert [each.tolist() for each in found] == [*filter(None, expected)]
    assert corpus.strings["lemma"].take(corpus.columns["lemma"]) == forms(corpus)
    spaced = (
        form + " " * int(s) for form, s in zip(forms(corpus), corpus.columns["space"], strict=True)
    )
    assert "".join(spaced).split() == " ".join(lines).split()


@pytest.mark.parametrize(
    ("text", "is_prose"),
    [
        ("They saw the whale. The whale, they said, saw it.\n", True),
        ("山羊在山上吃草，绵羊在河边喝水。\n", True),
        ("แพะกินหญ้าอยู่บนภูเขาสูง แกะดื่มน้ำ\n", True),
        ("Bonjour ! Tu viens ? Oui ; il dit : « viens ». Il pleut, dit-il. Quoi ?\n", True),
        ("Mr. Flask saw the whale , and it saw them .\n", False),
        ("山羊 在 山上 吃草 ， 中华人民共和国 。\n" + "山羊 在 河边 。\n" * 20, False),
        ("anarchism originated as a term of abuse\n", False),
        ("A-12/3 B.7 x+y\nB.7 A-12/3\n", False),
    ],
)
def test_only_prose_is_tokenised_and_the_model_records_it(file_of, text, is_prose):
    model = extvec.train(file_of(text * 3), "win5", keep_case=True, **SMALL)
    assert model.settings["tokenize"] == is_prose
    assert (set(model.word_keys) != set(text.split())) == is_prose


def test_flags_choose_and_the_run_says_which(cli, file_of, tmp_path):
    prose = file_of("They saw the whale. The whale, they said, saw it.\n" * 3)
    flags = "--dim", 4, "--min-count", 1, "--sample", 0, "-o", tmp_path / "m"
    for arguments, is_split in (
        ([prose, "--model", "win5"], True),
        ([prose, "--model", "win5", "--no-tokenize"], False),
        (["-train", prose], False),
        (["-train", prose, "--tokenize"], True),
    ):
        errors = cli("train", *arguments, *flags).err
        assert ("tokens tokenised" if is_split else "at white space only") in errors
        assert ("whale." in extvec.load_vectors(tmp_path / "m.vec")) != is_split
    assert "whale." in extvec.train([prose.read_text().split()], "win5", **SMALL).words
    assert "whale." in extvec.train(prose, "win5", tokenize=False, **SMALL).words
    cli("encode", prose, "-o", tmp_path / "as-typed", "--no-tokenize")
    assert "encode it again" in cli("pairs", "--model", "win5", tmp_path / "as-typed").err
    cli("encode", prose, "-o", tmp_path / "split")
    assert extvec.train(tmp_path / "split", "win5", **SMALL).settings["tokenize"]


def test_both_apostrophes_give_one_key(file_of):
    text = "Il boit l'eau. L’eau coule. Une eau claire. I don’t, I don't."
    words = extvec.train(file_of(text), "win5", **SMALL).words
    assert [words.get_vecattr(key, "count") for key in ("eau", "don’t", "don't")] == [3, 2, 2]


def test_windows_cross_the_ends_of_wrapped_lines(pairs, file_of):
    path = file_of("a b\r\nc\n \nd\ne")
    wrapped = pairs("win5", path, "--layout", "wrapped", "--window", 1)
    assert wrapped == Counter(map(tuple, ["ab", "ba", "bc", "cb", "de", "ed"]))
    assert ("b", "c") not in pairs("win5", path)


def test_a_model_of_the_last_release_keeps_its_own_tokens(stored):
    options = extvec.load_model(stored / "model-v2-tokenized.extvec").words.spelling.options
    tokens = ["l’eau", ",", "C", "+", "+", "山羊在山上", "...", "1,000"]
    assert tokenizer.tokenize("l’eau, C++ 山羊在山上... 1,000", options) == tokens
    assert options.normalise("L’eau") == "l’eau"


@pytest.mark.parametrize("kind", [list, np.array])
def test_whole_numbers_are_words(kind):
    words = extvec.train(kind([[10, 20, 30], [20, 30, 40]]), "win5", **SMALL).wv
    assert (words[10] == words["10"]).all() and 40 in words and 50 not in words
    assert words.most_similar(10) == words.most_similar("10")
    assert words.similarity(np.int64(10), 20) == words.similarity("10", "20")


@pytest.mark.parametrize(
    ("theirs", "ours"), [("vector_size", "dim="), ("sg", "win5"), ("workers", "threads=")]
)
def test_gensims_keywords_get_our_names(theirs, ours):
    with pytest.raises(TypeError, match=ours):
        extvec.train([["a"]], **{theirs: 1})


def test_invisible_marks_make_no_other_word():
    text = "Donau\xaddampf \u200f שלום\u200f"
    assert tokenizer.tokenize(text, TreeOptions()) == ["Donaudampf", "שלום"]
