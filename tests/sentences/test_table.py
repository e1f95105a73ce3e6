import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extvec import ExtvecError, ExtvecWarning
from extvec.sentences.table import TableOptions, read_examples, read_texts
from extvec.sentences.tasks import Examples

EXPECTED = Examples(['"Café", she said', "No; never"], ["yes", "no"])
CLEAN = 'text,label\n"""Café"", she said",yes\nNo; never,no\n'


def read(tmp_path, content, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_examples(path, TableOptions(**options))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "My data,\n\n" + CLEAN + ",\n\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("No;", "text,label\nNo;"),
        'id; Label ;Sentence\n1;yes;"""Café"", she said"\n2; no ;"No; never"',
        'label, text\nyes, """Café"", she said"\nno, No; never\n',
        'text\tlabel\n"Café", she said\tyes\nNo; never\tno\n',
        'text\tlabel\n"""Café"", she said"\tyes\n"No; never"\t"no"\n',
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    assert read(tmp_path, content) == EXPECTED


def test_named_or_numbered_columns_and_other_encodings(tmp_path):
    renamed = CLEAN.replace("text,label", "Body,Verdict")
    assert read(tmp_path, renamed, text_column="body", label_column="VERDICT") == EXPECTED
    assert read(tmp_path, CLEAN.partition("\n")[2], text_column="1", label_column="2") == EXPECTED
    assert read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16") == EXPECTED


def test_stray_quotes_in_tsv_swallow_no_rows(tmp_path):
    found = read(tmp_path, 'text\tlabel\n"It began\ta\nin between\tb\nand ended"\tc\n')
    assert found.labels == ["a", "b", "c"]


_CELLS = st.text('ab ,;\t"\n|é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(_CELLS, min_size=1), st.sampled_from(",;|"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with open(path, "w", newline="", encoding="utf-8") as file:
        rows = [("label", "text"), *enumerate(texts)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert read_examples(path, TableOptions()).texts == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('text,label\n"two\nlines",a\nwell, no,b\n', "line 4: 3 cells under 2 columns.*quotes"),
        ("text,label\nalone\n", "line 2: 1 cell"),
        ("text,label\nfine,a\nunlabelled,\n", "line 3: the label is empty"),
        ("text,label\n ,a\n", "line 2: the text is empty"),
        ('text,label\nfine,a\n"open,b\nmore,c\n', "line 3: a quoted cell is not closed"),
        ("text,label\n<e1>a</e1> b,c\n", "line 2: a marked sentence"),
        ("text,label\n" + "a " * 10_001 + ",b\n", "line 2: the text is over 10,000"),
        (CLEAN.encode("cp1252"), "line 2: not utf-8.*`encoding`"),
        (CLEAN.encode("utf-16"), "line 1: not utf-8.*`encoding`"),
        ("text,class,label\na,b,c\n", "line 1: the columns 'class' and 'label' both fit"),
        ("good,1\nbad,0\n", "no header.*`text_column`"),
        ("text,label\n", "no rows"),
        ("", "empty"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_row_is_an_error_with_its_line(content, message, tmp_path):
    with pytest.raises(ExtvecError, match=message):
        read(tmp_path, content)


def test_a_header_is_not_taken_for_an_example(tmp_path):
    with pytest.raises(ExtvecError, match="this is a header"):
        read(tmp_path, CLEAN, text_column="1", label_column="2")


@pytest.mark.parametrize(("odd", "usual"), [("Yes.", "yes"), ("1.0", "1"), ("07", "7")])
def test_a_label_has_one_spelling(odd, usual, tmp_path):
    with pytest.warns(ExtvecWarning, match=f"'{odd}' as '{usual}'"):
        found = read(tmp_path, f"text,label\na,{odd}\nb,{usual}\nc,{usual}\nd,10\n")
    assert found.labels == [usual, usual, usual, "10"]


def test_a_row_of_totals_is_warned_of(tmp_path):
    with pytest.warns(ExtvecWarning, match=r"only once, such as '20' \(line 42\)"):
        read(tmp_path, "text,label\n" + "a,1\nb,0\n" * 20 + "Total,20\n")


def test_texts_to_predict_keep_their_places(tmp_path):
    (tmp_path / "new.txt").write_text("One, two.\n\nThree\n")
    (tmp_path / "new.csv").write_text('id,text\n1,"One, two."\n2,\n3,Three\n')
    for name in ("new.txt", "new.csv"):
        assert read_texts(tmp_path / name, TableOptions()) == ["One, two.", "", "Three"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\tlabel\tnote\n"Yes," he said\ta\nNo\tb\tx\n', ['"Yes," he said', "No"]),
        ('text\tlabel\tnote\n"It began\ta\nand ended"\tb\tx\n', ['"It began', 'and ended"']),
        ('text\tlabel\n"a\tb\nc\nd"\ta\n', ["a\tb\nc\nd"]),
    ],
)
def test_quotes_in_tsv_whose_lines_differ_in_length(content, texts, tmp_path):
    assert read(tmp_path, content).texts == texts
