import json

import numpy as np
import pytest
from scipy import stats
from sentence_samples import small_model

from extvec import ExtvecError, Vectors, evaluate_similarity, refine
from extvec.evaluation.datasets import read_pairs
from extvec.evaluation.matching import matching_rows

PAIRS = [("cup", "mug", 9.5), ("cup", "tea", 6.25), ("tea", "car", 1.0), ("car", "yak", 0.5)]
TABS = "".join(f"{first}\t{second}\t{score}\n" for first, second, score in PAIRS)
HEADED = "Word 1\tWord 2\tHuman (mean)\n" + TABS
VECTORS = Vectors(["cup", "mug", "tea", "car"], [[1, 0], [9, 1], [1, 1], [-1, 0]])

PUBLISHED = {
    "wordsim353/combined.tab": (353, "\t", 1, 2),
    "wordsim353/combined.csv": (353, ",", 1, 2),
    "SimLex-999/SimLex-999.txt": (999, "\t", 1, 3),
    "MEN/MEN_dataset_natural_form_full": (3000, " ", 0, 2),
    "MEN/MEN_dataset_lemma_form_full": (3000, " ", 0, 2),
    "rw/rw.txt": (2034, "\t", 0, 2),
    "SimVerb-3500/SimVerb-3500.txt": (3500, "\t", 0, 3),
}


def each_line(text, change):
    return "".join(change(at, line.split("\t")) + "\n" for at, line in enumerate(text.splitlines()))


SAVINGS = {
    "clean": lambda text: text,
    "spaces": lambda text: text.replace("\t", "  "),
    "commas": lambda text: text.replace("\t", ", "),
    "semicolons, decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "tabs and spaces": lambda text: text.replace("tea\tcar", "tea car"),
    "capitals": str.upper,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title and comment": lambda text: f"My 4 pairs\n\n{text}# seen 2 times\n\t\t\n",
    "quoted": lambda text: each_line(text, lambda _, row: '"' + '","'.join(row) + '",,'),
    "numbered": lambda text: each_line(text, lambda at, row: ",".join([str(at or ""), *row])),
    "pandas": lambda text: SAVINGS["numbered"](text) + "9,,,\n",
    "tagged": lambda text: each_line(text, lambda _, row: "\t".join(["N", *row])),
    "score first": lambda text: each_line(text, lambda _, row: "\t".join([row[2], *row[:2]])),
}


@pytest.fixture
def write(tmp_path):
    def run(text, name="pairs.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return run


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [TABS, HEADED], ids=["bare", "headed"])
def test_pairs_as_they_are_saved(write, text, saving):
    path = write(SAVINGS[saving](text))
    assert [(a.lower(), b.lower(), score) for a, b, score in read_pairs(path)] == PAIRS
    score = evaluate_similarity(VECTORS, path)
    assert (score.spearman, score.pairs, score.covered) == (pytest.approx(1), 4, 3)


def test_a_heading_that_is_repeated_by_joining_files(write):
    assert read_pairs(write(HEADED + HEADED)) == PAIRS * 2


def test_the_heading_names_the_columns(write):
    path = write("pos,word1,word2,sd,score\nnoun,cup,mug,0.5,9\nnoun,new york,7,0.25,3\n")
    assert read_pairs(path) == [("cup", "mug", 9), ("new york", "7", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABS.replace("6.25", "n/a"), "line 2: expected words .* score in column 3"),
        (TABS.replace("9.5", "NaN"), "line 1: expected"),
        (TABS.replace("\t9.5", ""), "line 1: expected"),
        (HEADED.replace("9.5", "about 9"), "line 2: expected"),
        (TABS.replace("\t1.0", ""), "line 3: expected"),
        (HEADED.replace("\t", ",").replace(".", ","), "line 2: .* 9,5 is one score"),
        ("cup mug\n", "no line has two words and a score"),
        ("", "no line"),
        (TABS.replace("yak", "café").encode("latin-1"), "`encoding`"),
        ("chat chien 1\nrue route 2\n", "0 of its 2 pairs are covered.*'chat'.*'cup'"),
        ("cup mug 1\ncup tea 1\n", "same score"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ExtvecError, match=f"pairs.txt.*{message}"):
        evaluate_similarity(VECTORS, write(text))


def test_case_and_part_of_speech_suffixes(write):
    vectors = Vectors(["Cup", "cup", "mug", "tea"], [[0, 1], [1, 0], [9, 1], [1, 9]])
    path = write("cup mug 9\ncup tea 1\n")
    assert evaluate_similarity(vectors, path).spearman == pytest.approx(-1)
    assert evaluate_similarity(vectors, path, keep_case=True).spearman == pytest.approx(1)
    path = write("cup-n mug-n 9\ncup-n tea-n 1\n")
    tagged = Vectors([f"{key}-n" for key in VECTORS], VECTORS.matrix)
    assert [evaluate_similarity(each, path).covered for each in (VECTORS, tagged)] == [2, 2]


@pytest.mark.parametrize("key", ["i\u0307rmik", "irmik", "İrmik"])
def test_keys_are_found_however_they_were_lower_cased(write, key):
    vectors = Vectors([key, "ışık", "tea"], [[1, 0], [9, 1], [1, 9]])
    assert evaluate_similarity(vectors, write("İrmik Işık 9\nİrmik tea 1\n")).covered == 2


def test_a_turkic_model_reads_a_capital_i_as_dotless():
    words = small_model("win5", ["ilik", "ılık", "ılik", "a", "b"], turkic=True).words
    assert matching_rows(["Ilik", "ILIK"], words, keep_case=False) == {"Ilik": [2], "ILIK": [1]}


def test_a_row_of_zeros_is_not_covered(write):
    vectors = Vectors([*VECTORS, "yak"], [*VECTORS.matrix, [0, 0]])
    score = evaluate_similarity(vectors, write("cup mug 9\ncup yak 0\ncup car 1\n"))
    assert (score.spearman, score.covered) == (pytest.approx(1), 2)


def test_tagged_keys_cover_only_tagged_words(write):
    tagged = refine(Vectors([f"{key}_NOUN" for key in VECTORS], VECTORS.matrix)).words
    with pytest.raises(ExtvecError, match="keys have parts of speech, as in 'cup_NOUN'"):
        evaluate_similarity(tagged, write(TABS))
    score = evaluate_similarity(tagged, write("cup_NOUN mug_NOUN 9\ncup_NOUN cars_NOUN 1\n"))
    assert (score.covered, score.built) == (1, 1)


def test_the_interval_is_a_percentile_bootstrap(write):
    random = np.random.default_rng(0)
    vectors = Vectors([f"w{row}" for row in range(201)], random.normal(size=(201, 5)))
    cosines = np.array([vectors.similarity("w200", f"w{row}") for row in range(200)])
    gold = np.round(3 * cosines + random.normal(size=200))
    path = write("".join(f"w200 w{row} {score}\n" for row, score in enumerate(gold)))
    score = evaluate_similarity(vectors, path)
    assert score.spearman == pytest.approx(stats.spearmanr(gold, cosines)[0])
    expected = stats.bootstrap(
        (gold, cosines),
        lambda x, y: np.corrcoef(stats.rankdata([x, y], axis=1))[0, 1],
        paired=True,
        method="percentile",
        n_resamples=2000,
        random_state=1,
    ).confidence_interval
    assert (score.low, score.high) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files_score_as_in_gensim(data, write, name):
    count, delimiter, heading, column = PUBLISHED[name]
    path = data / "similarity" / name
    rows = [line.split(delimiter) for line in path.read_text().splitlines()[heading:]]
    end = -2 if "lemma" in name else None
    plain = [(row[0][:end], row[1][:end], row[column]) for row in rows]
    words = sorted({word for row in plain for word in row[:2]})
    keys = list(dict.fromkeys([word.title() for word in words[::7]] + words[40:]))
    vectors = Vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 8)))

    score = evaluate_similarity(vectors, path)
    three_columns = write("".join("\t".join(row) + "\n" for row in plain))
    _, spearman, unknown = vectors.to_gensim().evaluate_word_pairs(three_columns)
    assert score.spearman == pytest.approx(spearman[0], abs=1e-4)
    assert (score.pairs, score.covered) == (count, round(count * (1 - unknown / 100)))


def test_subwords_cover_unseen_words_and_the_command_says_so(cli, write, tmp_path):
    refined = refine(VECTORS)
    refined.save(tmp_path / "v.extvec")
    pairs = [("cup", "mug"), ("Cups", "tea"), ("teas", "mugs"), ("car", "cup")]
    rows = [f"{a} {b} {refined.words.similarity(a, b)}\n" for a, b in pairs]
    path = write("".join(rows) + "cup § 1\n")
    score = evaluate_similarity(refined.words, path)
    assert (score.spearman, score.covered, score.built) == (pytest.approx(1), 2, 2)
    heading, row = cli("eval", "similarity", tmp_path / "v.extvec", path).out.splitlines()
    assert heading.endswith("by n-grams") and row.split()[-2:] == ["2/5", "2"]


def test_the_command(cli, write, tmp_path):
    VECTORS.save(tmp_path / "v.vec")
    good, bad = write(TABS), write("chat chien 1\nrue route 2\n", "french.txt")
    (result,) = json.loads(cli("eval", "similarity", tmp_path / "v.vec", good, "--json").out)
    assert result["spearman"] == pytest.approx(1)
    assert result.items() >= {"dataset": str(good), "pairs": 4, "covered": 3}.items()
    outcome = cli("eval", "similarity", tmp_path / "v.vec", bad, good)
    assert outcome.out.splitlines()[1].split()[1::4] == ["1.000", "3/4"]
    assert outcome.status == 1
    assert "french.txt: 0 of its 2" in outcome.err
