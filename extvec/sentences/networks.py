"""The CNN of Kim (2014) and the LSTM, with the paper's settings."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from extvec.sentences.batches import Batch
from extvec.sentences.convolution import COLUMNS, FILTERS, WIDTHS, PooledConvolution
from extvec.sentences.recurrence import last_states


class Adadelta(torch.optim.Optimizer):
    """torch's, in fewer passes over the weights: the running means include epsilon."""

    RHO = 0.95
    EPSILON = 1e-6

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        weights = list(parameters)
        super().__init__(weights, {})
        self._means = [(w, *w.new_full((3, *w.shape), self.EPSILON)) for w in weights]

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for weight, slope_squares, step_squares, work in self._means:
            assert weight.grad is not None
            slope, epsilon = weight.grad, weight.new_tensor(self.EPSILON)
            slope_squares.lerp_(torch.addcmul(epsilon, slope, slope, out=work), 1 - self.RHO)
            weight.sub_(torch.div(slope_squares, step_squares, out=work).rsqrt_().mul_(slope))
            step_squares.lerp_(torch.addcmul(epsilon, work, work, out=work), 1 - self.RHO)


class Network(nn.Module):
    """From a Batch to each sentence's scores for the classes."""

    batch_size: int

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def constrain(self) -> None:
        """Called after each update."""


class Cnn(Network):
    batch_size = 50
    MAX_NORM = 3.0

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.columns = nn.Linear(width, COLUMNS * FILTERS, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(WIDTHS) * FILTERS))
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(len(WIDTHS) * FILTERS, classes)
        nn.init.uniform_(self.columns.weight, -0.01, 0.01)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, batch: Batch) -> Tensor:
        pooled = PooledConvolution.apply(self.columns.weight, batch)  # type: ignore[no-untyped-call]
        # tanh rises, so it may come after the maximum.
        scores: Tensor = self.output(self.dropout(torch.tanh(pooled + self.bias)))
        return scores

    def optimiser(self) -> torch.optim.Optimizer:
        return Adadelta(self.parameters())

    def constrain(self) -> None:
        with torch.no_grad():
            self.output.weight.renorm_(2, 0, self.MAX_NORM)


class Lstm(Network):
    batch_size = 100
    HIDDEN = 150

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, self.HIDDEN, batch_first=True)
        self.dropout = nn.Dropout(0.25)
        self.output = nn.Linear(self.HIDDEN, classes)
        # The forget gates, second of the four, start open.
        nn.init.ones_(self.lstm.get_parameter("bias_ih_l0")[self.HIDDEN : 2 * self.HIDDEN])

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.output(self.dropout(last_states(self.lstm, batch)))
        return scores

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), lr=0.01)


NETWORKS: dict[str, type[Cnn] | type[Lstm]] = {"cnn": Cnn, "lstm": Lstm}
