import json

import numpy as np
import pytest

from extvec import ExtvecError, Vectors, evaluate_analogies, refine
from extvec.evaluation.analogy import analogy_accuracy
from extvec.evaluation.datasets import read_questions

TEXT = ": royal\nman king woman queen\nman king woman apple\n: rare\nman king yak queen\n"
VECTORS = Vectors(
    ["man", "king", "woman", "queen", "apple", "Woman"],
    [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [0, -1, 0], [-0.3, 1, 0.7]],
)


@pytest.fixture(scope="module")
def planted(data):
    """Noisy vectors in which each section of the published questions has its own offset."""
    path = data / "similarity" / "questions-words.txt"
    questions, random, table = read_questions(path), np.random.default_rng(0), {}
    offsets = {}
    for section, a, b, *_ in questions:
        offset = offsets.setdefault(section, random.normal(size=24))
        base = table.setdefault(a, random.normal(size=24))
        table.setdefault(b, base + offset + random.normal(0, 0.6, 24))
    keys = random.permutation(list(table)).tolist()
    return path, questions, Vectors(keys, [table[key] for key in keys])


def test_3cosadd_equals_gensims_in_each_section(planted):
    path, _, vectors = planted
    scores = evaluate_analogies(vectors, path, restrict=700)
    total, sections = vectors.to_gensim().evaluate_word_analogies(path, restrict_vocab=700)
    assert (len(scores), scores[-1].section, scores[-1].questions) == (15, "total", 19544)
    assert 0.2 < total < 0.95
    for ours, theirs in zip(scores, sections, strict=True):
        right, wrong = len(theirs["correct"]), len(theirs["incorrect"])
        assert ours.covered == right + wrong
        assert ours.add == pytest.approx(right / ours.covered, abs=1.5 / ours.covered)


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")
def test_3cosmul_equals_gensims(planted):
    _, questions, vectors = planted
    rows = {key.lower(): row for row, key in enumerate(vectors)}
    lower = Vectors(list(rows), vectors.matrix[list(rows.values())])
    keyed, right = lower.to_gensim(), []
    for question in questions[::20]:
        a, b, c, answer = map(str.lower, question[1:])
        right.append(keyed.most_similar_cosmul([b, c], [a], topn=1)[0][0] == answer)
    accuracy = analogy_accuracy(lower, questions[::20], 10_000, "mul")
    assert accuracy == pytest.approx(np.mean(right), abs=2.5 / len(right))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", " \r\n\r\n"),
        TEXT.replace("man ", "MAN\t"),
        TEXT.replace(" ", ",").replace(":,", ": ").replace("royal", "royal,,,"),
    ],
)
def test_the_command(cli, tmp_path, text):
    VECTORS.save(tmp_path / "v.vec")
    (tmp_path / "q.txt").write_bytes(text.encode())
    arguments = ["eval", "analogy", tmp_path / "v.vec", tmp_path / "q.txt"]
    assert [line.split() for line in cli(*arguments).out.splitlines()[1:]] == [
        ["royal", "0.500", "0.500", "2/2"],
        ["rare", "-", "-", "0/1"],
        ["total", "0.500", "0.500", "2/3"],
    ]
    assert json.loads(cli(*arguments, "--json", "--restrict", 4).out)[-1]["add"] == 1


def test_subwords_stand_in_for_a_given_word_but_not_for_the_answer(tmp_path):
    words = refine(Vectors(VECTORS.keys[:5], VECTORS.matrix[:5])).words
    ((answer, _),) = words.analogy("man", "kings", "woman", topn=1)
    (tmp_path / "q.txt").write_text(f"man kings woman {answer}\nman king woman queens\n")
    total = evaluate_analogies(words, tmp_path / "q.txt")[-1]
    assert (total.add, total.covered, total.built) == (1, 0, 1)


def test_a_row_of_zeros_is_neither_asked_about_nor_an_answer(tmp_path):
    matrix = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, -1, 0.1], [0, 0, 0]]
    (tmp_path / "q.txt").write_text("a b c d\na b zero d\na b c zero\n")
    total = evaluate_analogies(Vectors([*"abcd", "zero"], matrix), tmp_path / "q.txt")[-1]
    assert (total.add, total.mul, total.covered) == (1, 1, 1)


@pytest.mark.parametrize(
    ("text", "section"),
    [
        (",type,word1,word2,word3,target\n0,sky,sun,moon,star,lake\n1,,,,,\n", "sky"),
        ("Mine\nAnswer;Word 3;Word 2;Word 1;Note\nlake;star;moon;sun;\n", "unnamed"),
        ("word1 word2 word3 word4\n: sky\nsun moon star lake\n", "sky"),
        ("a\tb\tc\td\tcategory\nsun\tmoon\tstar\tlake\tsky\n", "sky"),
        (",0,1,2,3\n0,sun,moon,star,lake\n", "unnamed"),
        ('"word1" "word2" "word3" "word4"\n"1" "sun" "moon" "star" "lake"\n', "unnamed"),
        ("0,sun,moon,star,lake\n", "unnamed"),
    ],
)
def test_tables_of_questions(tmp_path, text, section):
    (tmp_path / "q.csv").write_text(text)
    assert read_questions(tmp_path / "q.csv") == [(section, "sun", "moon", "star", "lake")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace(" apple", ""), "line 3: expected four words"),
        ("royal,man,king,woman,queen\n", "line 1: .*name the columns"),
        (": empty\n", "no questions"),
        ("un deux trois quatre\n", "no question is covered.*'un'"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "q.txt").write_text(text)
    with pytest.raises(ExtvecError, match=f"q.txt.*{message}"):
        evaluate_analogies(VECTORS, tmp_path / "q.txt")
