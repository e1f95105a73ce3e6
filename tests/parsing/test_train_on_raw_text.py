import pytest
from numpy.testing import assert_array_equal

import extvec
from extvec.training.inputs import Input

TEXT = "She asked for a cup\nof coffee. The café closed.\n\nHe drank a cup of tea.\n"
SETTINGS = {"dim": 8, "epochs": 3, "min_count": 1, "sample": 0, "threads": 1}


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.txt").write_text(TEXT, "latin-1")
    return tmp_path / "book.txt"


def test_it_trains_what_the_command_that_it_names_would_parse(cli, parser, book, tmp_path):
    reading = "--parser", parser, "--layout", "wrapped", "--encoding", "latin-1"
    training = "--dim", 8, "--min-count", 1, "--threads", 1
    outcome = cli("train", "book.txt", *reading, *training)
    assert {p.name for p in tmp_path.iterdir()} == {"book.txt", "book.ext.vec", "book.ext.extvec"}
    assert cli(*outcome.err.partition("make it with `extvec ")[2].split("`")[0].split()).status == 0
    cli("train", "parsed.conllu.gz", *training)
    assert (tmp_path / "parsed.ext.vec").read_bytes() == (tmp_path / "book.ext.vec").read_bytes()
    assert "cup\tnmod:of_coffee\n" in cli("pairs", "book.txt", *reading).out


def test_a_resumed_run_does_not_parse_again(parser, book, tmp_path, monkeypatch):
    def fail_in_epoch_2(epoch, loss):
        if epoch == 2:
            raise KeyboardInterrupt

    keywords = {**SETTINGS, "parser": parser, "encoding": "latin-1"}
    whole = extvec.train(book, **keywords)
    with pytest.raises(KeyboardInterrupt):
        extvec.train(tmp_path, output="m", callback=fail_in_epoch_2, **keywords)
    book.write_text("Another text.")
    with pytest.raises(extvec.ExtvecError, match="checkpoint"):
        extvec.train(book, output="m", resume=True, **keywords)
    book.write_text(TEXT, "latin-1")
    monkeypatch.setattr(Input, "_parse", None)
    resumed = extvec.train(book, output="m", resume=True, **keywords)
    assert_array_equal(resumed.embedding, whole.embedding)


def test_lists_of_words_are_parsed(parser):
    model = extvec.train([["A", "cup", "of", "tea"], []], parser=parser, **SETTINGS)
    assert "nmod:of_tea" in model.contexts


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--layout", "wrapped"), "--layout goes with --parser"),
        (("--parser", "x", "--model", "pairs"), "takes no --parser"),
        (("--parser", "x", "--input-format", "conll"), "for raw text"),
        (("--parser", "x"), "book.txt, line 2: not utf-8"),
        (("--parser", "x", "-o", "absent/m"), "cannot write"),
    ],
)
def test_refusals_come_before_the_parser_is_loaded(cli, book, tmp_path, flags, message):
    outcome = cli("train", book, *flags)
    assert outcome.status == 1 and message in outcome.err
    assert list(tmp_path.iterdir()) == [book]
