import pytest
from sentence_samples import small_model


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXTVEC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def model():
    return small_model("ext")


@pytest.fixture(scope="session")
def model_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentences") / "small.extvec"
    model.save(folder)
    return folder


@pytest.fixture(params=["svm", "cnn", "lstm"])
def kind(request):
    """Each kind of classifier."""
    if request.param != "svm":
        pytest.importorskip("torch", reason="needs torch: install the `neural` extra")
    return request.param
