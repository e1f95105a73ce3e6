"""The CNN of Kim (2014) and the LSTM, with the paper's settings."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

WIDTHS = (2, 3, 4)
FILTERS = 100
_SHORT_SENTENCE = 16


class Network(nn.Module):
    """From sentences, each a matrix with a row for each token, to their scores for the classes."""

    batch_size: int

    def __init__(self, hidden: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, classes)

    def forward(self, sentences: list[Tensor]) -> Tensor:
        # Buckets of similar lengths, so that one long sentence does not pad the whole batch.
        buckets: dict[int, list[int]] = {}
        for index, sentence in enumerate(sentences):
            buckets.setdefault((len(sentence) // _SHORT_SENTENCE).bit_length(), []).append(index)
        hidden = sentences[0].new_empty(len(sentences), self.output.in_features)
        for bucket in buckets.values():
            members = [sentences[index] for index in bucket]
            lengths = torch.tensor([len(member) for member in members], device=hidden.device)
            hidden[bucket] = self.encode(pad_sequence(members, batch_first=True), lengths)
        scores: Tensor = self.output(self.dropout(hidden))
        return scores

    def encode(self, padded: Tensor, lengths: Tensor) -> Tensor:
        """A vector for each sentence, on which its padding has no effect."""
        raise NotImplementedError

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def constrain(self) -> None:
        """Called after each update."""


class Cnn(Network):
    batch_size = 50
    MAX_NORM = 3.0

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__(len(WIDTHS) * FILTERS, 0.5, classes)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(dim, FILTERS, width, padding=width - 1) for width in WIDTHS
        )
        for name, weights in self.named_parameters():
            nn.init.zeros_(weights)
            if name.startswith("convolutions") and name.endswith("weight"):
                nn.init.uniform_(weights, -0.01, 0.01)

    def encode(self, padded: Tensor, lengths: Tensor) -> Tensor:
        pooled = []
        for width, convolution in zip(WIDTHS, self.convolutions, strict=True):
            maps = convolution(padded.transpose(1, 2))
            windows = torch.arange(maps.shape[2], device=maps.device)
            past_the_end = windows >= lengths[:, None, None] + width - 1
            pooled.append(maps.masked_fill(past_the_end, -torch.inf).max(2).values)
        # tanh rises, so it may come after the maximum.
        return torch.cat(pooled, 1).tanh()

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adadelta(self.parameters(), rho=0.95, eps=1e-6)

    @torch.no_grad()
    def constrain(self) -> None:
        self.output.weight.renorm_(2, 0, self.MAX_NORM)


class Lstm(Network):
    batch_size = 100
    HIDDEN = 150

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__(self.HIDDEN, 0.25, classes)
        self.lstm = nn.LSTM(dim, self.HIDDEN, batch_first=True)
        # The forget gates, second of the four, start open.
        nn.init.ones_(self.lstm.get_parameter("bias_ih_l0")[self.HIDDEN : 2 * self.HIDDEN])

    def encode(self, padded: Tensor, lengths: Tensor) -> Tensor:
        states: Tensor = self.lstm(padded)[0]
        return states[torch.arange(len(lengths)), lengths - 1]

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), lr=0.01)


NETWORKS: dict[str, type[Cnn] | type[Lstm]] = {"cnn": Cnn, "lstm": Lstm}
