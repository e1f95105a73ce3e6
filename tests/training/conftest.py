import pytest
from treebanks import planted, write_conllu


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_conllu(tmp_path_factory.mktemp("corpus") / "planted.conllu", planted())
