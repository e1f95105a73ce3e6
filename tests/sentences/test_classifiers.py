import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sentence_samples import chases, small_model
from sklearn import clone, config_context
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score as accuracy
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted

from extvec import ExtvecError, SentenceClassifier, SentenceFeatures, Vectors, load_classifier
from extvec.sentences import svm

STORED = Path(__file__).parents[1] / "stored"
TREES, LABELS = chases()
TRAIN, TEST = (TREES[:200], LABELS[:200]), (TREES[200:], LABELS[200:])
# What release 0.1.0 computes from the stored networks, for TREES[0], no words, and TREES[1].
RELEASE_SCORES = {
    "cnn": [[-2.73251, 2.73251], [-0.0848, 0.0848], [3.57544, -3.57544]],
    "lstm": [[-3.24124, 3.33163], [0.03673, 0.0606], [3.11004, -2.84937]],
}
# What the release that saved version 3 computes for TREES[0].
MIXED_SCORES = {"words": -0.6844, "conc": -0.6392}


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
    weights, cost, _ = svm.train_svm(points[:250], found[:250], np.arange(250), accuracy, seed=1)
    plain = make_pipeline(StandardScaler(), Normalizer(), SVC(C=cost, gamma=1))
    expected = plain.fit(points[:250], found[:250]).predict(points[250:])
    values = svm.Svm(**weights).decision_values(points[250:])
    assert (values.argmax(1) != expected).sum() <= 1  # a near tie may round either way
    theirs = plain.decision_function(points[250:])
    if classes == 2:
        assert_allclose(values[:, 1] - values[:, 0], theirs, atol=0.01)
    else:
        # Where votes are tied, SVC's greatest value need not be its answer.
        agreeing = theirs.argmax(1) == expected
        assert (abs(values - theirs)[agreeing].max(1) > 0.01).sum() <= 2


def test_svm_cross_validation_holds_each_fold_out():
    points, found = blobs(3, 150)
    points = StandardScaler().fit_transform(points)
    folds = PredefinedSplit(np.arange(150) % svm.FOLDS)
    predictions = svm._search(rbf_kernel(points), found, folds.test_fold, accuracy, False)
    assert len(predictions) >= 3
    for cost, predicted in predictions.items():
        plain = cross_val_predict(SVC(C=cost, gamma=1 / 12), points, found, cv=folds)
        assert_array_equal(predicted, plain)


@pytest.mark.parametrize(
    ("peak", "tried"),
    [(2, [1, 2, 4]), (8, [1, 2, 4, 8, 16]), (0.25, [0.25, 0.5, 1, 2, 4]), (None, svm.COSTS)],
)
def test_the_search_for_c_goes_on_until_it_has_passed_the_best(peak, tried, monkeypatch):
    def distance(gram, classes, folds, cost):
        return [abs(np.log2(cost / peak)) if peak else 0]

    monkeypatch.setattr(svm, "_cross_validate", distance)
    assert list(svm._search(None, None, None, lambda _, found: -found[0], False)) == list(tried)


def test_each_classifier_learns_and_survives_saving(kind, model, tmp_path):
    before = model.embedding.copy()
    trained = SentenceClassifier(model, "conc", kind, epochs=12).fit(*TRAIN)
    assert trained.score(*TEST) > 0.9
    assert_array_equal(model.embedding, before)
    trained.save(tmp_path / "saved")
    assert {file.suffix for file in (tmp_path / "saved").iterdir()} == {".json", ".npy"}
    loaded = load_classifier(tmp_path / "saved", model)
    assert_array_equal(loaded.predict(TREES), trained.predict(TREES))
    assert len(loaded.predict([])) == len(loaded.decision_function([])) == 0
    is_person = trained.predict(TREES) == "person"
    assert_array_equal(trained.decision_function(TREES) > 0, is_person)
    assert hasattr(trained, "predict_proba") == (kind != "svm")
    if kind != "svm":
        assert_allclose(trained.predict_proba(TREES).sum(1), 1)
        assert_array_equal(trained.predict_proba(TREES)[:, 1] > 0.5, is_person)
    assert loaded.predict([[]])[0] in ("animal", "person")


def test_one_example_of_each_class_is_enough_to_run(kind, model):
    trained = SentenceClassifier(model, classifier=kind, epochs=1).fit(TREES[:2], [3, 7])
    assert set(trained.predict(TREES)) <= {3, 7}


def test_it_works_in_cross_validation(model):
    assert (
        cross_val_score(SentenceClassifier(model), TREES, LABELS, cv=2, scoring="roc_auc").min()
        > 0.9
    )


def test_a_pipeline_routes_weights_to_the_score_and_a_clone_keeps_the_request(model):
    labels = [*TEST[1][:-1], "neither"]
    with config_context(enable_metadata_routing=True):
        classifier = SentenceClassifier(model).set_score_request(sample_weight=True)
        pipeline = clone(make_pipeline(classifier)).fit(*TRAIN)
        assert pipeline[0].vectors is model
        right = pipeline.predict(TEST[0]) == labels
        assert pipeline.score(TEST[0], labels) == pytest.approx(right.mean())
        assert pipeline.score(TEST[0], labels, sample_weight=right * 2.0) == 1
    with pytest.raises(ExtvecError, match="sample_weight"):
        pipeline[0].score(*TEST, sample_weight=[1])


def test_labels_may_be_a_column(model):
    column = np.array(TRAIN[1])[:, None]
    plain = SentenceClassifier(model).fit(*TRAIN)
    for labels in (column, column.tolist()):
        fitted = SentenceClassifier(model).fit(TRAIN[0], labels)
        assert_array_equal(fitted.predict(TREES), plain.predict(TREES))
        assert fitted.score(TRAIN[0], labels) == plain.score(*TRAIN)
    with pytest.raises(ExtvecError, match="single column"):
        plain.fit(TRAIN[0], np.hstack([column, column]))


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


@pytest.mark.parametrize("kind", ["cnn", "lstm"])
def test_a_sentence_scores_the_same_in_any_batch(kind, torch):
    from extvec.sentences.networks import NETWORKS

    torch.manual_seed(0)
    network = NETWORKS[kind](8, 3).eval()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, 0, 0.2)
    sentences = [torch.randn(length, 8) for length in (40, 1, 7, 70, 33, 2, 20)]
    with torch.no_grad():
        assert_allclose(network(sentences), torch.cat([network([s]) for s in sentences]), atol=1e-5)


@pytest.mark.parametrize("kind", ["cnn", "lstm"])
def test_a_stored_network_gives_the_scores_that_it_gave_when_saved(kind, torch):
    from extvec.sentences import networks, neural

    stored = load_classifier(STORED / f"classifier-v1-{kind}", small_model("ext"))
    encoded = stored._encode([TREES[0], [], TREES[1]])
    network = networks.NETWORKS[kind](encoded.width, 2).eval()
    network.load_state_dict({name: torch.tensor(w) for name, w in stored.weights_.items()})
    found = neural._forward(network, encoded, np.arange(3)).detach()
    assert_allclose(found, RELEASE_SCORES[kind], atol=1e-4)


@pytest.mark.parametrize("kind", ["cnn", "lstm"])
def test_a_gpu_is_used_and_its_classifier_runs_on_a_cpu(kind, model, torch, tmp_path):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    trained = SentenceClassifier(model, classifier=kind, epochs=12).fit(*TRAIN)
    assert trained.summary_["device"] == "cuda" and trained.score(*TEST) > 0.9
    trained.save(tmp_path / "saved")
    assert load_classifier(tmp_path / "saved", model, device="cpu").score(*TEST) > 0.9


def test_an_unknown_device_is_named(model, torch):
    with pytest.raises(ExtvecError, match="`device` abacus"):
        SentenceClassifier(model, classifier="cnn", device="abacus").fit(*TRAIN)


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
        ({}, TREES[:2], None, "requires y to be passed"),
        ({}, TREES[:2], [0.5, 1.5], "Unknown label type: continuous"),
        ({}, TREES[:2], ["a", 1], "mix text and numbers"),
        ({"epochs": 0}, *TRAIN, "`epochs`"),
        ({"classifier": "forest"}, *TRAIN, "must be one of"),
    ],
)
def test_bad_training_data_or_settings(model, settings, sentences, labels, message):
    with pytest.raises(ExtvecError, match=message):
        SentenceClassifier(model, **settings).fit(sentences, labels)


def test_version_3_still_loads(torch):
    assert load_classifier(STORED / "classifier-v3-cnn", small_model("ext")).score(*TEST) > 0.9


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


@pytest.mark.parametrize("estimator", [SentenceClassifier, SentenceFeatures])
def test_scikit_learns_contract(estimator, model_folder):
    model = str(model_folder)
    tags = get_tags(estimator(model)).input_tags
    assert tags.string and not tags.two_d_array
    # The other checks feed it arrays of numbers.
    for check in (
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_valid_tag_types,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_estimators_unfitted,
    ):
        check(estimator.__name__, estimator(model))
    fitted = estimator(model).fit(*TRAIN)
    assert fitted.get_params() == estimator(model).get_params()
    assert pickle.loads(pickle.dumps(fitted)).coverage(TREES) == fitted.coverage(TREES)
    with pytest.raises(ValueError, match="must be one of"):
        fitted.set_params(features="sum").fit(*TRAIN)
    with pytest.raises(NotFittedError):
        check_is_fitted(fitted)


def test_a_fit_that_fails_late_leaves_it_unfitted(model):
    fitted = SentenceClassifier(model).fit(*TRAIN)
    with pytest.raises(ValueError, match="sentence 2"):
        fitted.fit([TREES[0], 7], ["a", "b"])
    with pytest.raises(NotFittedError):
        fitted.predict(TREES)


@pytest.mark.parametrize("features", ["words", "conc"])
def test_what_a_release_saved_against_a_file_in_mixed_order_opens(features, tmp_path):
    model = small_model("ext")
    keys = model.word_keys + model.context_keys
    order = np.argsort([key not in ("the", "det_the", "punct_.") for key in keys], kind="stable")
    mixed = Vectors([keys[row] for row in order], model.embedding[order])
    mixed.save(tmp_path / "mixed.vec")
    stored = load_classifier(STORED / f"classifier-v3-mixed-{features}", tmp_path / "mixed.vec")
    assert_allclose(stored.decision_function(TREES[:1]), MIXED_SCORES[features], atol=1e-3)


def test_what_a_release_saved_against_a_refined_file_opens():
    folder = STORED / "classifier-v3-refined"
    stored = load_classifier(folder, folder.with_suffix(".extvec"))
    assert_allclose(stored.decision_function(TREES[:1]), -0.6686, atol=1e-3)
