import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from extvec.cli import main

# A background job starts with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("EXTVEC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set EXTVEC_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def parser():
    """The folder of spaCy's en_core_web_sm."""
    pytest.importorskip("spacy", reason="needs spaCy: install the `parse` extra")
    folder = os.environ.get("EXTVEC_PARSER")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs a parser: run bin/fetch-parser FOLDER and set EXTVEC_PARSER to it")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def stored():
    """The folder with a small file of every released format."""
    return Path(__file__).parent / "stored"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run an extvec command in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capfd.readouterr())

    return run
