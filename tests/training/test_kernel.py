"""Each instruction set against NumPy, through the trainer's own entry point."""

import numpy as np
import pytest

from extvec import ExtvecError
from extvec._native import sgns
from extvec.training.layers import Layers, zero_matrix
from extvec.training.sampling import chosen_kernel, noise_table, sharing
from extvec.training.settings import Settings

NEGATIVE = 5
ALWAYS = 2**32 - 1


@pytest.fixture(params=["avx512", "avx2", "portable"])
def kernel(request):
    if request.param not in sgns.kernels():
        pytest.skip(f"this CPU has no {request.param}")
    return request.param


def random_layers(targets, contexts, dim, scale=1.0):
    layers, rng = Layers.zeros(targets, contexts, dim), np.random.default_rng(dim)
    for matrix in layers.both:
        matrix[:, :dim] = rng.normal(0, scale / dim**0.25, (len(matrix), dim))
    return layers


def trainer_of(pairs, layers, kernel, noise, batch, negative=NEGATIVE):
    """Returns a function that trains these (target, context) rows once, and gives the tally."""
    first = len(layers.embedding)
    words = np.add(pairs, [0, first]).astype(np.uint32).ravel()
    keep = np.full(first + len(layers.prediction), ALWAYS, np.uint32)
    generator = sgns.Generator("pairs", np.arange(0, len(words) + 1, 2), words, keep, first)
    shared = {"batch": batch, "step_pairs": 16, "groups": [1, 1, 2, 2] + [3] * 13}
    worker = sgns.Worker(sgns.Trainer(kernel, *layers.both, first, noise, negative, shared))
    return lambda rate, seed=0: worker.train(generator, 0, len(words), 0, seed, rate)


def gradient(pairs, embedding, prediction, noise):
    """Of the objective, with NEGATIVE negatives a pair from the distribution `noise`."""
    x, y = embedding.astype(np.float64), prediction.astype(np.float64)
    counts = np.zeros((len(x), len(y)))
    np.add.at(counts, tuple(np.transpose(pairs)), 1)
    expected_negatives = NEGATIVE * counts.sum(axis=1, keepdims=True) * noise
    sigmoid = 1 / (1 + np.exp(-x @ y.T))
    gains = counts * (1 - sigmoid) - expected_negatives * sigmoid
    loss = -(counts * np.log(sigmoid) + expected_negatives * np.log(1 - sigmoid)).sum()
    return gains @ y, gains.T @ x, loss


def only(row, rows):
    """A noise table that always draws one row, and its distribution."""
    return np.tile(np.array([0, row], np.uint32), (rows, 1)), np.eye(rows)[row]


def make_packable(rows, dim):
    """Turns each row to a direction that 8 bits hold exactly: whole numbers, of length 112."""
    rng = np.random.default_rng(dim)
    for row in rows:
        left, whole = 112**2, np.zeros(dim)
        for place in range(dim):
            most = int(left**0.5)
            whole[place] = (
                most if dim - place <= 8 else rng.integers(min(most, 200 // dim**0.5) + 1)
            )
            left -= whole[place] ** 2
        assert not left
        row[:dim] = rng.permutation(whole) * rng.choice([-1, 1], dim) * np.linalg.norm(row) / 112


@pytest.mark.parametrize("dim", [1, 3, 16, 17, 48, 50, 80, 100, 128, 150, 176, 200, 300, 1000])
@pytest.mark.parametrize(("targets", "contexts"), [(1, 1), (3, 3), (4, 7), (4, 13)])
def test_a_batched_step_matches_numpy(kernel, dim, targets, contexts):
    pairs = [(t, contexts * t + c) for t in range(targets) for c in range(contexts)]
    layers = random_layers(4, 53, dim, scale=0.5)
    make_packable([*layers.embedding, layers.prediction[52]], dim)
    before = [matrix.copy() for matrix in layers.both]
    table, noise = only(52, 53)
    _, _, loss, loss_pairs = trainer_of(pairs, layers, kernel, table, batch=8)(0.01)
    *steps, expected_loss = gradient(pairs, *before, noise)
    taken, given = (matrix - old for matrix, old in zip(layers.both, before, strict=True))
    np.testing.assert_allclose(given[:52], 0.01 * steps[1][:52], atol=3e-6)
    # What passes between a target and a shared negative is rounded to 255 parts, give or take 4.
    push = (taken - 0.01 * steps[0]) @ before[1][52] / (before[1][52] ** 2).sum()
    assert np.abs(push).max() <= 0.01 * NEGATIVE * contexts * 4 / 255
    np.testing.assert_allclose(taken - np.outer(push, before[1][52]), 0.01 * steps[0], atol=3e-5)
    step = 0.01 * steps[1][52]
    np.testing.assert_allclose(given[52], step, atol=0.02 * np.abs(step).max())
    assert not any(matrix[:, dim:].any() for matrix in layers.both)
    assert (loss, loss_pairs) == pytest.approx((expected_loss, len(pairs)), rel=1e-3)


@pytest.mark.parametrize(
    ("dim", "step"), [(1, 1), (9, 8), (17, 16), (300, 1), (10_000, 1)]
)  # values a vector apart are multiplied as a pair
@pytest.mark.parametrize("sign", [1, -1])
def test_parallel_rows_overflow_nothing(kernel, dim, step, sign):
    pairs = [(t, 0) for t in range(60)]
    layers = Layers.zeros(60, 2, dim)
    value = len(range(0, dim, step)) ** -0.5
    layers.embedding[:, :dim:step], layers.prediction[1, :dim:step] = value, sign * value
    before = [matrix.copy() for matrix in layers.both]
    table, noise = only(1, 2)
    train, totals = trainer_of(pairs, layers, kernel, table, batch=60), np.zeros(2)
    for seed in range(100):
        train(1e-4, seed)
        for layer, (matrix, old) in enumerate(zip(layers.both, before, strict=True)):
            totals[layer] += (matrix - old)[-1].sum(dtype=np.float64)
            matrix[:] = old
    expected = [step[-1].sum() for step in gradient(pairs, *before, noise)[:2]]
    assert totals / (100 * 1e-4) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("dim", [1, 20, 100, 300])
@pytest.mark.parametrize("negative", [5, 15])
def test_exact_steps_match_numpy(kernel, dim, negative):
    pairs = [(0, 1), (0, 2), (1, 1), (0, 1), (2, 0)]
    layers = random_layers(3, 4, dim)
    x, y = (matrix.astype(np.float64) for matrix in layers.both)
    trainer_of(pairs, layers, kernel, only(3, 4)[0], 0, negative)(0.05)
    for target, context in pairs:
        rows, labels = [context] + [3] * negative, np.arange(1 + negative) == 0
        gains, old = 0.05 * (labels - 1 / (1 + np.exp(-y[rows] @ x[target]))), x[target].copy()
        for row, gain in zip(rows, gains, strict=True):
            x[target] += gain * y[row]
            y[row] += gain * old
    np.testing.assert_allclose(layers.embedding, x, atol=1e-4)
    np.testing.assert_allclose(layers.prediction, y, atol=1e-4)


@pytest.mark.parametrize(("batch", "dim"), [(0, 8), (12, 8), (60, 300)])
def test_the_mean_step_is_the_per_pair_gradient(kernel, batch, dim):
    rng = np.random.default_rng(0)
    # Light and heavy targets, one that is split, and some that come twice.
    sizes = [*rng.integers(1, 7, 60), 40]
    pairs = [(t % 25, c) for t, size in enumerate(sizes) for c in rng.integers(0, 12, size)]
    counts = np.arange(1, 13) ** 2
    layers = random_layers(25, 12, dim)
    before = [matrix.copy() for matrix in layers.both]
    train = trainer_of(pairs, layers, kernel, noise_table(counts), batch)
    totals, rate, runs = [np.zeros(matrix.shape) for matrix in before], 1e-4, 3000
    for seed in rng.integers(0, 2**63, runs).tolist():
        train(rate, seed)
        for total, matrix, old in zip(totals, layers.both, before, strict=True):
            total += matrix - old
            matrix[:] = old
    steps = gradient(pairs, *before, counts**0.75 / (counts**0.75).sum())[:2]
    for total, step in zip(totals, steps, strict=True):
        assert np.linalg.norm(total / (runs * rate) - step) < 0.02 * np.linalg.norm(step)


def test_a_rarely_met_group_is_updated_by_the_targets_that_met_it(kernel):
    # One heavy target, at each place in the ring of packed rows, among more light ones than fit.
    table, noise = only(1, 2)
    for heavy in range(0, 260, 4):
        pairs = [(t, 0) for t in range(600) for _ in range(16 if t == heavy else 1)]
        layers = Layers.zeros(600, 2, 2)
        layers.embedding[:, 1], layers.embedding[heavy] = 1, np.eye(16)[0]
        expected = gradient(pairs, *layers.both, noise)[1][1]
        trainer_of(pairs, layers, kernel, table, batch=60)(1e-6)
        np.testing.assert_allclose(layers.prediction[1] / 1e-6, expected, rtol=0.1)


def test_the_noise_table_is_exact_for_counts_over_32_bits():
    counts = np.array([2**40, 3, 2**33, 1, 2**32 + 5, *range(1, 2000)], np.int64)
    thresholds, aliases = noise_table(counts).T
    stay = thresholds / 2**32
    chances = (stay + np.bincount(aliases, 1 - stay, len(counts))) / len(counts)
    np.testing.assert_allclose(chances, counts**0.75 / (counts**0.75).sum(), rtol=1e-3)


def test_rows_past_two_to_the_31_values():
    rows = 2**31 // 10_000 + 5  # 8.6 GB, of which only the pages in use exist
    try:
        layers = Layers(zero_matrix(rows, 10_000), zero_matrix(2, 10_000), 10_000)
    except MemoryError:
        pytest.skip("this system will not reserve 8.6 GB")
    layers.prediction[0, -1] = 1
    trainer_of([(rows - 1, 0)], layers, sgns.kernels()[0], only(1, 2)[0], batch=8)(0.1)
    assert layers.embedding[-1, -1] == pytest.approx(0.05, rel=1e-3)


def test_every_legal_setting_gives_a_legal_sharing():
    layers, counts = random_layers(2, 2, 4), np.ones(2, np.int64)
    for alpha in (1e-6, 0.025, 0.3, 2):
        for negative in (1, 15, 127):
            shared = sharing(Settings(negative=negative), alpha, np.ones(5000, np.int64))
            sgns.Trainer("portable", *layers.both, 0, noise_table(counts), negative, shared)
            assert (shared["batch"] > 0) == (alpha < 1)


def test_the_environment_picks_the_kernel(monkeypatch):
    monkeypatch.setenv("EXTVEC_KERNEL", "portable")
    assert chosen_kernel() == "portable"
    monkeypatch.setenv("EXTVEC_KERNEL", "mmx")
    with pytest.raises(ExtvecError, match=r"EXTVEC_KERNEL.*portable"):
        chosen_kernel()
