"""Each instruction set agradientst NumPy, through the trainer's own entry point."""

import numpy as np
import pytest

from extvec import ExtvecError
from extvec._native import sgns
from extvec.training.layers import LARGEST, Layers
from extvec.training.options import Settings
from extvec.training.sampling import chosen_kernel, noise_table, sharing

NEGATIVE = 5
ALWAYS = 2**32 - 1


@pytest.fixture(params=["avx512", "avx2", "portable"])
def kernel(request):
    if request.param not in sgns.kernels():
        pytest.skip(f"this CPU has no {request.param}")
    return request.param


def random_layers(targets, contexts, dim, size=1.0):
    layers, rng = Layers(targets, contexts, dim), np.random.default_rng(dim)
    for matrix in layers.both:
        matrix[:, :dim] = rng.normal(0, layers.scale * size / dim**0.25, (len(matrix), dim))
    return layers


def values(layers):
    return [matrix / layers.scale for matrix in layers.both]


def mean_steps(train, layers, rate, runs):
    """What `train` adds to each layer, for a rate of 1. It must leave the padding at zero."""
    before = [matrix.copy() for matrix in layers.both]
    totals = [np.zeros(matrix.shape, np.int64) for matrix in before]
    for seed in np.random.default_rng(1).integers(0, 2**63, runs).tolist():
        train(rate, seed)
        for total, matrix, old in zip(totals, layers.both, before, strict=True):
            assert not matrix[:, layers.dim :].any()
            total += matrix - old
            matrix[:] = old
    return [total / (runs * rate * layers.scale) for total in totals]


def trainer_of(pairs, layers, kernel, noise, batch, negative=NEGATIVE, hot_pairs=0):
    """Returns a function that trains these (target, context) rows once, and gives its stats."""
    first, contexts = map(len, layers.both)
    words = np.add(pairs, [0, first]).astype(np.uint32).ravel()
    keep = np.full(first + contexts, ALWAYS, np.uint32)
    generator = sgns.Generator("listed", np.arange(0, len(words) + 1, 2), words, keep, first)
    groups = [1, 1, 2, 2] + [3] * 13
    shared = {"batch": batch, "step_pairs": 16, "groups": groups, "hot_pairs": hot_pairs}
    worker = sgns.Worker(sgns.Trainer(kernel, *layers.both, first, noise, negative, shared))
    return lambda rate, seed=0: worker.train(generator, 0, len(words), 0, seed, rate)


def gradient(pairs, layers, noise):
    """Of the objective, with NEGATIVE negatives a pair from the distribution `noise`."""
    x, y = values(layers)
    counts = np.zeros((len(x), len(y)))
    np.add.at(counts, tuple(np.transpose(pairs)), 1)
    expected_negatives = NEGATIVE * counts.sum(axis=1, keepdims=True) * noise
    sigmoid = 1 / (1 + np.exp(-x @ y.T))
    gradients = counts * (1 - sigmoid) - expected_negatives * sigmoid
    loss = -(counts * np.log(sigmoid) + expected_negatives * np.log(1 - sigmoid)).sum()
    return gradients @ y, gradients.T @ x, loss


def only(row, rows):
    """A noise table that always draws one row, and its distribution."""
    return np.tile(np.array([0, row], np.uint32), (rows, 1)), np.eye(rows)[row]


def make_quantizable(rows, dim, unit):
    """Turns each row to a direction that 8 bits hold exactly: whole numbers, of length 112,
    times `unit`."""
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
        row[:dim] = rng.permutation(whole) * rng.choice([-1, 1], dim) * unit


@pytest.mark.parametrize("dim", [1, 3, 16, 17, 48, 50, 80, 100, 128, 150, 176, 200, 300, 1000])
@pytest.mark.parametrize(("targets", "contexts"), [(1, 1), (3, 3), (4, 7), (4, 13)])
def test_a_batched_step_matches_numpy(kernel, dim, targets, contexts):
    pairs = [(t, contexts * t + c) for t in range(targets) for c in range(contexts)]
    layers = random_layers(4, 53, dim, size=0.5)
    make_quantizable([*layers.both[0], layers.both[1][52]], dim, layers.scale / 64)
    table, noise = only(52, 53)
    *expected, expected_loss = gradient(pairs, layers, noise)
    train, rate = trainer_of(pairs, layers, kernel, table, batch=8), 0.01
    (taken, given), integer = mean_steps(train, layers, rate, 200), 1 / (rate * layers.scale)
    np.testing.assert_allclose(taken, expected[0], rtol=0.01, atol=integer)
    np.testing.assert_allclose(given[:52], expected[1][:52], atol=0.25 * integer)
    np.testing.assert_allclose(given[52], expected[1][52], rtol=0.01, atol=1.5 * integer)
    assert train(rate)[2:] == pytest.approx((expected_loss, len(pairs)), rel=1e-3)


@pytest.mark.parametrize(
    ("dim", "step"), [(1, 1), (9, 8), (17, 16), (300, 1), (10_000, 1)]
)  # values a vector apart are multiplied as a pair
@pytest.mark.parametrize("sign", [1, -1])
def test_parallel_rows_overflow_nothing(kernel, dim, step, sign):
    pairs = [(t, 0) for t in range(60)]
    layers = Layers(60, 2, dim)
    value = round(layers.scale * len(range(0, dim, step)) ** -0.5)
    layers.both[0][:, :dim:step], layers.both[1][1, :dim:step] = value, sign * value
    table, noise = only(1, 2)
    steps = mean_steps(trainer_of(pairs, layers, kernel, table, batch=60), layers, 1e-3, 200)
    expected = [step[-4:].sum() for step in gradient(pairs, layers, noise)[:2]]
    assert [step[-4:].sum() for step in steps] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("dim", [1, 100, 300, 600, 10_000])
def test_long_rows_are_scored_rightly(kernel, dim):
    # Sound rows stay under a length of 15.
    layers = Layers(1, 2, dim)
    direction = np.random.default_rng(0).normal(size=dim)
    direction *= layers.scale / np.linalg.norm(direction)
    layers.both[0][0, :dim], layers.both[1][:, :dim] = 25 * direction, [[-0.3], [0.2]] * direction
    table, noise = only(1, 2)
    expected = gradient([(0, 0)], layers, noise)[2]
    _, _, loss, _ = trainer_of([(0, 0)], layers, kernel, table, batch=8)(1e-3)
    assert loss == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("batch", [0, 8])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_value_stops_at_the_end_of_its_range(kernel, batch, sign):
    layers = Layers(1, 2, 2)
    (target,), (context, _) = layers.both
    target[:2], context[:2] = (sign * 32760, -sign * 32760), sign * 32760
    trainer_of([(0, 0)], layers, kernel, only(1, 2)[0], batch)(0.1)
    assert sign * int(target[0]) >= LARGEST and sign * int(context[0]) >= LARGEST


@pytest.mark.parametrize("dim", [1, 20, 100, 300])
@pytest.mark.parametrize("negative", [5, 15])
def test_exact_steps_match_numpy(kernel, dim, negative):
    pairs = [(0, 1), (0, 2), (1, 1), (0, 1), (2, 0)]
    layers = random_layers(3, 4, dim)
    before, (x, y), rate = values(layers), values(layers), 0.02
    train = trainer_of(pairs, layers, kernel, only(3, 4)[0], 0, negative)
    steps = mean_steps(train, layers, rate, 400)
    for target, context in pairs:
        rows, labels = [context] + [3] * negative, np.arange(1 + negative) == 0
        gradients, old = rate * (labels - 1 / (1 + np.exp(-y[rows] @ x[target]))), x[target].copy()
        for row, g in zip(rows, gradients, strict=True):
            x[target] += g * y[row]
            y[row] += g * old
    for old, step, new in zip(before, steps, (x, y), strict=True):
        np.testing.assert_allclose(old + rate * step, new, atol=4 / layers.scale)


@pytest.mark.parametrize(("batch", "dim"), [(0, 8), (12, 8), (60, 300)])
def test_the_mean_step_is_the_per_pair_gradient(kernel, batch, dim):
    rng = np.random.default_rng(0)
    # Light and heavy targets, one that is split, and some that come twice.
    sizes = [*rng.integers(1, 7, 60), 40]
    pairs = [(t % 25, c) for t, size in enumerate(sizes) for c in rng.integers(0, 12, size)]
    counts = np.arange(1, 13) ** 2
    layers = random_layers(25, 12, dim)
    train = trainer_of(pairs, layers, kernel, noise_table(counts), batch)
    expected = gradient(pairs, layers, counts**0.75 / (counts**0.75).sum())[:2]
    # At this rate most steps are under one integer.
    for step, wanted in zip(mean_steps(train, layers, 2e-4, 6000), expected, strict=True):
        assert np.linalg.norm(step - wanted) < 0.02 * np.linalg.norm(wanted)


@pytest.mark.parametrize("contexts", [3, 400])
@pytest.mark.parametrize("hot_pairs", [1, 8, 128])
def test_one_thread_gets_the_same_bytes_with_copies_of_hot_rows(contexts, hot_pairs):
    pairs = np.random.default_rng(0).integers(0, [4, contexts], (3000, 2))
    table, results = noise_table(np.arange(1, contexts + 1)), []
    for chosen in (0, hot_pairs):
        layers = random_layers(4, contexts, 40)
        train = trainer_of(pairs, layers, sgns.kernels()[0], table, 12, hot_pairs=chosen)
        train(0.02, 1)
        layers.both[1][:, :40] += 7  # as a merge between jobs would
        train(0.02, 2)
        results.append(layers.both)
    assert all((one == other).all() for one, other in zip(*results, strict=True))


def test_threads_hold_back_few_pairs_between_them():
    def hot_pairs(threads, alpha=0.025):
        return sharing(Settings(), alpha, np.ones(5000, np.int64), threads)["hot_pairs"]

    assert [hot_pairs(threads) for threads in (1, 2, 16, 64)] == [0, 128, 8, 0]
    assert hot_pairs(2, alpha=0.1) == 32


def test_a_rarely_met_group_is_updated_by_the_targets_that_met_it(kernel):
    # One heavy target, at each place in the ring of quantized rows, among more light ones than fit.
    table, noise = only(1, 2)
    for heavy in range(0, 260, 4):
        pairs = [(t, 0) for t in range(600) for _ in range(16 if t == heavy else 1)]
        layers = Layers(600, 2, 2)
        layers.both[0][:, 1], layers.both[0][heavy] = layers.scale, layers.scale * np.eye(32)[0]
        train = trainer_of(pairs, layers, kernel, table, batch=60)
        step = mean_steps(train, layers, 2e-4, 120)[1][1]
        np.testing.assert_allclose(step, gradient(pairs, layers, noise)[1][1], rtol=0.15)


def test_the_noise_table_is_exact_for_counts_over_32_bits():
    counts = np.array([2**40, 3, 2**33, 1, 2**32 + 5, *range(1, 2000)], np.int64)
    thresholds, aliases = noise_table(counts).T
    stay = thresholds / 2**32
    chances = (stay + np.bincount(aliases, 1 - stay, len(counts))) / len(counts)
    np.testing.assert_allclose(chances, counts**0.75 / (counts**0.75).sum(), rtol=1e-3)


def test_rows_past_two_to_the_31_values():
    rows = 2**31 // 10_000 + 5  # 8.6 GB, of which only the pages in use exist
    try:
        layers = Layers(rows, 2, 10_000)
    except MemoryError:
        pytest.skip("this system will not reserve 8.6 GB")
    layers.both[1][0, 9999] = layers.scale
    trainer_of([(rows - 1, 0)], layers, sgns.kernels()[0], only(1, 2)[0], batch=8)(0.1)
    assert layers.both[0][-1, 9999] == pytest.approx(0.05 * layers.scale, abs=1)


def test_every_legal_setting_gives_a_legal_sharing():
    layers, counts = random_layers(2, 2, 4), np.ones(2, np.int64)
    for alpha in (1e-6, 0.025, 0.15, 0.25, 2):
        for negative in (1, 15, 127):
            shared = sharing(Settings(negative=negative), alpha, np.ones(5000, np.int64), 2)
            sgns.Trainer("portable", *layers.both, 0, noise_table(counts), negative, shared)
            assert (shared["batch"] > 0) == (alpha < 0.2)


def test_the_environment_picks_the_kernel(monkeypatch):
    monkeypatch.setenv("EXTVEC_KERNEL", "portable")
    assert chosen_kernel() == "portable"
    monkeypatch.setenv("EXTVEC_KERNEL", "mmx")
    with pytest.raises(ExtvecError, match=r"EXTVEC_KERNEL.*portable"):
        chosen_kernel()
