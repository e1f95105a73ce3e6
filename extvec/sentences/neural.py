"""Training and running a network on frozen embeddings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torch.utils.data import BatchSampler
from tqdm import trange

from extvec.errors import ExtvecError
from extvec.sentences.features import Encoded
from extvec.sentences.networks import NETWORKS, Network
from extvec.sentences.validation import Ids, Scorer, Trials
from extvec.vectors.arrays import Matrix

Weights = dict[str, NDArray[Any]]


def choose_device(name: str | None) -> torch.device:
    """The one named, or else a CUDA GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ExtvecError(f"--device {name}: {str(error).splitlines()[0]}") from error
    return device


def train_network(
    kind: str,
    encoded: Encoded,
    classes: Ids,
    is_dev: NDArray[np.bool_],
    score: Scorer,
    epochs: int,
    seed: int,
    device: torch.device,
    progress: bool = False,
) -> tuple[Weights, int, Trials]:
    """The weights after the epoch that does best on the `is_dev` sentences, and that epoch."""
    train, dev = np.flatnonzero(~is_dev), np.flatnonzero(is_dev)
    shuffler = np.random.default_rng(seed)
    predictions: dict[float, Ids] = {}
    best_score = -1.0
    with _repeatable(seed, device), trange(1, epochs + 1, desc=kind, disable=not progress) as bar:
        targets = torch.from_numpy(classes).to(device)
        network = NETWORKS[kind](encoded.width, int(classes.max()) + 1).to(device)
        optimiser = network.optimiser()
        for epoch in bar:
            network.train()
            for batch in BatchSampler(shuffler.permutation(train), network.batch_size, False):
                optimiser.zero_grad()
                found = _forward(network, encoded, batch)
                torch.autograd.backward(functional.cross_entropy(found, targets[batch]))
                optimiser.step()
                network.constrain()
            predictions[epoch] = _logits(network, encoded, dev).argmax(1)
            dev_score = score(classes[dev], predictions[epoch])
            # Of equal epochs the last, since a few sentences are all right early by luck.
            if dev_score >= best_score:
                best = {name: w.cpu().numpy().copy() for name, w in network.state_dict().items()}
                best_score, best_epoch = dev_score, epoch
            bar.set_postfix(development=f"{100 * dev_score:.1f}")
    return best, best_epoch, Trials(dev, dict(reversed(predictions.items())))


def logits(kind: str, weights: Weights, encoded: Encoded, device: torch.device) -> Matrix:
    with _repeatable(0, device):
        network = NETWORKS[kind](encoded.width, len(weights["output.bias"]))
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return _logits(network.to(device), encoded, range(len(encoded)))


@torch.no_grad()
def _logits(network: Network, encoded: Encoded, sentences: Iterable[int]) -> Matrix:
    network.eval()
    batches = BatchSampler(sentences, network.batch_size, drop_last=False)
    found = (_forward(network, encoded, batch).cpu().numpy() for batch in batches)
    return np.vstack([np.zeros((0, network.output.out_features), np.float32), *found])


def _forward(network: Network, encoded: Encoded, sentences: Iterable[int]) -> torch.Tensor:
    """An empty sentence is read as one token of zeros."""
    empty = np.zeros((1, encoded.width), np.float32)
    matrices = (each if len(each) else empty for each in encoded.node_vectors(sentences))
    device = network.output.weight.device
    scores: torch.Tensor = network([torch.from_numpy(matrix).to(device) for matrix in matrices])
    return scores


@contextmanager
def _repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch, and give the caller's random state back afterwards."""
    gpus = [device] if device.type == "cuda" else []
    try:
        with torch.random.fork_rng(gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            yield
    except torch.cuda.OutOfMemoryError as error:
        raise ExtvecError(f"{device} is out of memory; try --device cpu") from error
