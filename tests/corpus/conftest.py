from pathlib import Path

import pytest
from treebanks import printed_pairs


@pytest.fixture(scope="session")
def inputs():
    """Small files as other tools write them."""
    return Path(__file__).parent / "inputs"


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="corpus"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def pairs(cli):
    return lambda model, *arguments: printed_pairs(cli("pairs", "--model", model, *arguments))
