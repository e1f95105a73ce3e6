"""docs/options.md and docs/api.md are what bin/write-reference writes from the code."""

import runpy

import pytest
from manual_inputs import ROOT

from extvec.training.options import RunOptions, Settings


@pytest.fixture(scope="module")
def pages():
    written = runpy.run_path(str(ROOT / "bin/reference.py"))["pages"]()
    return {path.name: text for path, text in written.items()}


@pytest.mark.parametrize("name", ["options.md", "api.md"])
def test_the_page_is_up_to_date(pages, name):
    assert (ROOT / "docs" / name).read_text("utf-8") == pages[name], "run bin/write-reference"


def test_each_keyword_has_one_row_under_the_flag_that_the_page_promises(pages):
    cells = [line.split("`")[1] for line in pages["options.md"].splitlines() if line[:3] == "| `"]
    flags = [word for cell in cells for word in cell.split() if word.startswith("--")]
    keywords = [*Settings.keywords(), *RunOptions.keywords()]
    assert sorted(flags) == sorted("--" + keyword.replace("_", "-") for keyword in keywords)
