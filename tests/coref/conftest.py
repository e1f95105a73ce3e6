from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def mentions():
    """A table of 16 generated mentions in three topics."""
    return Path(__file__).with_name("mentions.csv")
