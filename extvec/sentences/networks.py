"""The CNN of Kim (2014) and the LSTM, with the paper's settings."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Batch:
    """The nodes of some sentences, end to end. Node n is at `positions[n]` in `rows[n]`."""

    nodes: Tensor
    rows: Tensor
    positions: Tensor
    lengths: Tensor
    longest: int

    def padded(self, values: Tensor, margin: int = 0) -> Tensor:
        """A row of values for each node, as sentences by positions, with zeros all round."""
        steps = max(self.longest, 1) + 2 * margin
        grid = values.new_zeros(len(self.lengths) * steps, values.shape[1])
        grid = grid.index_copy(0, self.rows * steps + self.positions + margin, values)
        return grid.view(len(self.lengths), steps, -1)


class Network(nn.Module):
    """From a Batch to each sentence's scores for the classes."""

    batch_size: int

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def constrain(self) -> None:
        """Called after each update."""


class Cnn(Network):
    batch_size = 50
    WIDTHS = (2, 3, 4)
    FILTERS = 100
    MAX_NORM = 3.0

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        # A filter of width h is h columns, each applied to one node. Applying them all to the
        # nodes first, and summing the shifted results, spends no products on padding.
        self.columns = nn.Linear(width, sum(self.WIDTHS) * self.FILTERS, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(self.WIDTHS) * self.FILTERS))
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(len(self.WIDTHS) * self.FILTERS, classes)
        nn.init.uniform_(self.columns.weight, -0.01, 0.01)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, batch: Batch) -> Tensor:
        by_width = self.columns(batch.nodes).split([w * self.FILTERS for w in self.WIDTHS], 1)
        pooled = []
        for width, products in zip(self.WIDTHS, by_width, strict=True):
            columns = batch.padded(products, width - 1).chunk(width, 2)
            windows = columns[0].shape[1] - width + 1
            sums = torch.stack([c[:, i : i + windows] for i, c in enumerate(columns)]).sum(0)
            # Only windows that touch the sentence count, or its batch would change its class.
            outside = (
                torch.arange(windows, device=sums.device) >= batch.lengths[:, None] + width - 1
            )
            pooled.append(sums.masked_fill(outside[:, :, None], -torch.inf).amax(1))
        # tanh rises, so it may come after the maximum.
        scores: Tensor = self.output(self.dropout(torch.tanh(torch.cat(pooled, 1) + self.bias)))
        return scores

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adadelta(self.parameters(), rho=0.95, eps=1e-6)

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
        packed = nn.utils.rnn.pack_padded_sequence(
            batch.padded(batch.nodes),
            batch.lengths.clamp(min=1).cpu(),
            batch_first=True,
            enforce_sorted=False,
        )
        _, (last, _) = self.lstm(packed)
        scores: Tensor = self.output(self.dropout(last[0]))
        return scores

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), lr=0.01)


NETWORKS: dict[str, type[Cnn] | type[Lstm]] = {"cnn": Cnn, "lstm": Lstm}
