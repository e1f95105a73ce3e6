import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sentence_samples import chases, small_model
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from extvec import ExtvecError, SentenceClassifier, Vectors, load_classifier
from extvec.sentences import svm
from extvec.sentences.features import Encoder
from extvec.sentences.scores import accuracy
from extvec.sentences.sentence import to_sentences

STORED = Path(__file__).parents[1] / "stored"
TREES, LABELS = chases()
TRAIN, TEST = (TREES[:200], LABELS[:200]), (TREES[200:], LABELS[200:])


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs torch: install the `neural` extra")


def blobs(classes, samples=400):
    points, found = make_classification(
        samples, 12, n_informative=6, n_classes=classes, random_state=classes
    )
    points[:, 0] = 7
    return (points * np.arange(1, 13)).astype(np.float32), found


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("search_limit", "gram_limit"), [(500, 1000), (90, 1000), (90, 100)])
def test_svm_predicts_as_scikit_learn_does(classes, search_limit, gram_limit, monkeypatch):
    monkeypatch.setattr(svm, "_SEARCH_SENTENCES", search_limit)
    monkeypatch.setattr(svm, "_GRAM_SENTENCES", gram_limit)
    monkeypatch.setattr(svm, "_BLOCK_NUMBERS", 5000)
    points, found = blobs(classes)
    machine, chosen = svm.train_svm(points[:250], found[:250], accuracy, seed=1)
    plain = make_pipeline(StandardScaler(), Normalizer(), SVC(C=chosen["C"], gamma=1))
    expected = plain.fit(points[:250], found[:250]).predict(points[250:])
    assert_array_equal(machine.predict(points[250:]), expected)


def test_svm_cross_validation_holds_each_fold_out():
    points, found = blobs(3, 150)
    points = StandardScaler().fit_transform(points)
    folds = PredefinedSplit(np.arange(150) % svm.FOLDS)
    scores = svm._search(svm._gram(points), found, accuracy, False)
    assert len(scores) >= 3
    for cost, score in scores.items():
        plain = cross_val_predict(SVC(C=cost, gamma=1 / 12), points, found, cv=folds)
        assert score == accuracy(found, plain)


@pytest.mark.parametrize(
    ("peak", "tried"),
    [(2, [1, 2, 4]), (8, [1, 2, 4, 8, 16]), (0.25, [0.25, 0.5, 1, 2, 4]), (None, svm.COSTS)],
)
def test_the_search_for_c_goes_on_until_it_has_passed_the_best(peak, tried, monkeypatch):
    def distances(gram, classes, fold, costs):
        return [[abs(np.log2(cost / peak)) if peak else 0] for cost in costs]

    monkeypatch.setattr(svm, "_predict_fold", distances)
    scores = svm._search(None, np.arange(3), lambda _, found: -found[0], False)
    assert sorted(scores) == list(tried)


def test_adadelta_takes_the_steps_of_torchs(torch):
    from extvec.sentences.networks import Adadelta

    torch.manual_seed(0)
    ours, theirs = (torch.zeros(5, 40, requires_grad=True) for _ in range(2))
    optimisers = Adadelta([ours]), torch.optim.Adadelta([theirs], rho=0.95, eps=1e-6)
    for _ in range(100):
        ours.grad = theirs.grad = torch.randn(5, 40) * torch.logspace(-6, 1, 40)
        for optimiser in optimisers:
            optimiser.step()
    assert_allclose(ours.detach(), theirs.detach(), rtol=1e-3, atol=1e-6)


def test_each_classifier_learns_and_survives_saving(kind, model, tmp_path):
    before = model.embedding.copy()
    trained = SentenceClassifier(model, "conc", kind, epochs=12).fit(*TRAIN)
    assert trained.score(*TEST) > 0.9
    assert_array_equal(model.embedding, before)
    trained.save(tmp_path / "saved")
    assert {file.suffix for file in (tmp_path / "saved").iterdir()} == {".json", ".npy"}
    loaded = load_classifier(tmp_path / "saved", model)
    assert_array_equal(loaded.predict(TREES), trained.predict(TREES))
    assert len(loaded.predict([])) == 0
    assert loaded.predict([[]])[0] in ("animal", "person")


def test_one_example_of_each_class_is_enough_to_run(kind, model):
    trained = SentenceClassifier(model, classifier=kind, epochs=1).fit(TREES[:2], [3, 7])
    assert set(trained.predict(TREES)) <= {3, 7}


def test_it_works_in_cross_validation(model):
    assert cross_val_score(SentenceClassifier(model), TREES, LABELS, cv=2).min() > 0.9


@pytest.mark.parametrize("kind", ["cnn", "lstm"])
def test_the_seed_decides_the_weights_and_the_best_epoch_is_kept(kind, model, torch):
    def fit(dev, **settings):
        return SentenceClassifier(model, classifier=kind, **settings).fit(*TRAIN, dev=dev)

    # With its labels swapped, the development set does worse as training goes on.
    swapped = TEST[0], ["animal" if label == "person" else "person" for label in TEST[1]]
    state = torch.get_rng_state()
    long = fit(swapped, epochs=8)
    assert torch.equal(state, torch.get_rng_state())
    best = long.summary_["epoch"]
    assert best < 8 and long.score(*swapped) == long.summary_["validation_score"]
    for name, weights in fit(swapped, epochs=best).weights_.items():
        assert_array_equal(weights, long.weights_[name])
    other = fit(swapped, epochs=best, seed=2)
    assert not np.allclose(other.weights_["output.weight"], long.weights_["output.weight"])


@pytest.mark.parametrize("kind", ["cnn", "lstm", "lstm as on a gpu"])
@pytest.mark.parametrize(("features", "threads"), [("words", 1), ("conc", 1), ("conce", 2)])
@pytest.mark.parametrize("chosen", [[2, 0, 5, 3, 1, 4, 6], [0], [3]])
def test_a_batch_has_the_scores_and_gradients_of_plain_layers(
    kind, features, threads, chosen, model, torch, monkeypatch
):
    from extvec.sentences import networks, recurrence
    from extvec.sentences.batches import Batches

    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    if kind.endswith("gpu"):
        monkeypatch.setattr(networks, "last_states", recurrence.packed_last_states)
    unknown = TREES[1].copy()
    unknown[0] = {**unknown[0], "form": "unknown"}
    word = [{"id": 1, "form": "dog", "head": 0, "deprel": "root"}]
    trees = [word, TREES[0], unknown, word[:0], TREES[2], TREES[0], word]
    encoded = Encoder(model, features).encode(to_sentences(trees, "no parser", parse=False))
    width = encoded.width
    torch.manual_seed(0)
    network = networks.NETWORKS[kind.split()[0]](width, 3).eval()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, 0, 0.2)

    def plain(nodes):
        nodes = nodes if len(nodes) else torch.zeros(1, width)
        if kind != "cnn":
            return network.lstm(nodes)[1][0][0]
        filters = network.columns.weight.split([200, 300, 400])
        maps = [
            torch.conv1d(nodes.T, each.view(span, 100, width).permute(1, 2, 0), bias, 1, span - 1)
            for span, each, bias in zip((2, 3, 4), filters, network.bias.chunk(3), strict=True)
        ]
        return torch.cat([each.tanh().amax(1) for each in maps])

    nodes = np.hstack([weights @ encoded.table for weights in encoded.node_weights()])
    sentences = np.split(nodes, encoded.offsets[1:-1])
    hidden = torch.stack([plain(torch.from_numpy(sentences[index])) for index in chosen])
    dropout = torch.rand(hidden.shape) < 0.5
    monkeypatch.setattr(network.dropout, "forward", lambda values: values * dropout)
    expected = network.output(hidden * dropout)
    found = network(Batches(encoded, torch.device("cpu")).take(np.array(chosen)))
    assert_allclose(found.detach(), expected.detach(), atol=1e-5)
    slopes = torch.randn(found.shape)
    gradients = (torch.autograd.grad(s, network.parameters(), slopes) for s in (found, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert_allclose(ours, theirs, atol=1e-4)


def test_a_gpu_is_used_where_there_is_one_and_its_classifier_runs_on_a_cpu(model, torch, tmp_path):
    trained = SentenceClassifier(model, classifier="cnn", epochs=10).fit(*TRAIN)
    assert trained.summary_["device"] == ("cuda" if torch.cuda.is_available() else "cpu")
    trained.save(tmp_path / "saved")
    assert load_classifier(tmp_path / "saved", model, device="cpu").score(*TEST) > 0.9
    with pytest.raises(ExtvecError, match="--device abacus"):
        trained.set_params(device="abacus").predict(TREES)


def test_missing_torch_names_the_extra(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ExtvecError, match=r"\[neural\]"):
        SentenceClassifier(model, classifier="cnn").fit(*TRAIN)


@pytest.mark.parametrize(
    ("settings", "sentences", "labels", "message"),
    [
        ({}, TREES[:2], ["a", "a"], "1 different label"),
        ({}, TREES[:2], ["a"], "2 sentences and 1 labels"),
        ({}, TREES[:2], ["a", None], "sentence 2 has no label"),
        ({}, ["a"] * 1001, range(1001), "from 2 to 1,000"),
        ({}, ["a"] * 200_002, [0, 1] * 100_001, "limit is 200,000"),
        ({"epochs": 0}, *TRAIN, "--epochs"),
        ({"classifier": "forest"}, *TRAIN, "must be one of"),
    ],
)
def test_bad_training_data_or_settings(model, settings, sentences, labels, message):
    with pytest.raises(ExtvecError, match=message):
        SentenceClassifier(model, **settings).fit(sentences, labels)


def test_version_1_still_loads(kind):
    folder = STORED / f"classifier-v1-{kind}"
    assert load_classifier(folder, small_model("ext")).score(*TEST) > 0.9


@pytest.mark.parametrize(("version", "equal_lengths"), [(1, False), (2, True)])
def test_a_stored_svm_keeps_its_own_scaling_when_saved_again(version, equal_lengths, tmp_path):
    model = small_model("ext")
    load_classifier(STORED / f"classifier-v{version}-svm", model).save(tmp_path / "again")
    again = load_classifier(tmp_path / "again", model)
    assert again.weights_["equal_lengths"].tolist() == [equal_lengths]
    assert again.score(*TEST) > 0.9


def test_other_vectors_are_refused_but_an_export_of_the_same_is_not(tmp_path):
    model = small_model("ext")
    keys = model.word_keys + model.context_keys
    Vectors(keys, model.embedding).save(tmp_path / "all.vec")
    assert load_classifier(STORED / "classifier-v1-svm", tmp_path / "all.vec").score(*TEST) > 0.9
    for other in (Vectors(keys, model.prediction), small_model("ext", dim=4), small_model("lg")):
        with pytest.raises(ExtvecError, match="other vectors"):
            load_classifier(STORED / "classifier-v1-svm", other)


@pytest.mark.filterwarnings("ignore::extvec.ExtvecWarning")
def test_a_damaged_folder_is_an_error(kind, tmp_path):
    folder = shutil.copytree(STORED / f"classifier-v1-{kind}", tmp_path / "copy")
    model = small_model("ext")
    for file in folder.iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[:-3])
        with pytest.raises(ExtvecError, match="damaged"):
            load_classifier(folder, model)
        file.write_bytes(whole)
    manifest = json.loads((folder / "classifier.json").read_text())
    changes = [{"classes": list("abc")}, {"classifier": "x"}, {"trees": {}}, {"summary": {}}]
    for field in ("C", "validation_score", "coverage"):
        changes.append({"summary": manifest["summary"] | {field: None}})
    for change in changes:
        (folder / "classifier.json").write_text(json.dumps(manifest | change))
        with pytest.raises(ExtvecError, match="damaged"):
            load_classifier(folder, model)
