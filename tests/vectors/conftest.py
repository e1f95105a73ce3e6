import numpy as np
import pytest

from extvec import Model

WORDS = ["drink", "coffee", "tea", "cup", "new_york", "café", "det_a"]
CONTEXTS = ["dobj_inv_drink", "det_a", "det_inv_cup", "dobj_tea", "AT_inv_café"]


@pytest.fixture
def make_model():
    """A model of random vectors whose rows are strided, as the trainer's are."""

    def make(kind="ext", keep_case=False):
        contexts = [] if kind == "win5" else CONTEXTS
        both = len(WORDS) + len(contexts)
        rows = (len(WORDS), len(contexts)) if kind == "lg" else (both, both)
        random = np.random.default_rng(0)
        layers = [random.normal(size=(count, 16)).astype(np.float32)[:, :6] for count in rows]
        return Model(
            settings={"model": kind, "dim": 6, "keep_case": keep_case},
            word_keys=WORDS,
            context_keys=contexts,
            word_counts=np.arange(len(WORDS), 0, -1) << 32,
            context_counts=np.arange(len(contexts), 0, -1),
            embedding=layers[0],
            prediction=layers[1],
            summary={"tokens": 1234},
        )

    return make


@pytest.fixture
def folder(make_model, tmp_path):
    make_model().save(tmp_path / "m.extvec")
    return tmp_path / "m.extvec"
