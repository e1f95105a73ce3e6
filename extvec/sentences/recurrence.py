"""An LSTM's last state. On a CPU torch's own spends its time on padding, or on unpacking."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from extvec.sentences.batches import Batch, Indices, multiply


def last_states(lstm: nn.LSTM, batch: Batch) -> Tensor:
    """An empty sentence is read as one node of zeros."""
    if not batch.parts[0][0].is_cpu:
        return packed_last_states(lstm, batch)
    w_input, w_state, b_input, b_state = lstm.parameters()
    states: Tensor = _Recurrence.apply(w_input, w_state, b_input + b_state, batch)  # type: ignore[no-untyped-call]
    return states


def packed_last_states(lstm: nn.LSTM, batch: Batch) -> Tensor:
    """By torch's layer, which on a GPU is cuDNN's."""
    nodes, sizes, last = _by_step(batch)
    inputs = torch.cat([vectors[batch.tensor(rows[nodes])] for vectors, rows in batch.parts], 1)
    states: Tensor = lstm(nn.utils.rnn.PackedSequence(inputs, torch.tensor(sizes)))[0].data
    return states[batch.tensor(last)]


def _by_step(batch: Batch) -> tuple[Indices, list[int], Indices]:
    """The nodes step by step, longest sentence first; how many in each step; each one's last."""
    lengths = np.maximum(batch.lengths, 1)
    order = np.argsort(-lengths, kind="stable")
    steps = np.arange(lengths.max())
    running = steps[:, None] < lengths[order]
    sizes = running.sum(1)
    last = (sizes.cumsum() - sizes)[lengths - 1] + np.argsort(order)
    return batch.nodes_at(steps[None])[order].T[running], sizes.tolist(), last


class _Recurrence(torch.autograd.Function):
    """The gates are in torch's order: input, forget, candidate, output.

    tanh(x) is computed as 2 sigmoid(2x) - 1, which takes torch less than half as long.
    """

    @staticmethod
    def forward(ctx: Any, w_input: Tensor, w_state: Tensor, bias: Tensor, batch: Batch) -> Tensor:
        nodes, sizes, last = _by_step(batch)
        (values, rows), *others = batch.products(w_input)
        gates = values.add_(bias).index_select(0, batch.tensor(rows[nodes]))
        for values, rows in others:
            gates += values.index_select(0, batch.tensor(rows[nodes]))
        cells, squashed, states = gates.new_empty(3, len(nodes), w_state.shape[1])
        recurrent = w_state.T.contiguous()
        cell = state = torch.zeros_like(states[: sizes[0]])
        for step, (gate, new_cell, tanh, new_state) in enumerate(
            zip(*(each.split(sizes) for each in (gates, cells, squashed, states)), strict=True)
        ):
            if step:
                gate.addmm_(state[: len(gate)], recurrent)
            enter, forget, candidate, leave = gate.chunk(4, 1)
            candidate += candidate
            gate.sigmoid_()
            candidate.add_(candidate).sub_(1)
            cell = torch.mul(enter, candidate, out=new_cell).addcmul_(forget, cell[: len(gate)])
            torch.add(cell, cell, out=tanh).sigmoid_().add_(tanh).sub_(1)
            state = torch.mul(leave, tanh, out=new_state)
        ctx.kept = batch, nodes, sizes, w_state, gates, cells, squashed, states
        return torch.index_select(states, 0, batch.tensor(last))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        batch, nodes, sizes, w_state, gates, cells, squashed, states = ctx.kept
        del ctx.kept  # Each gate is overwritten by its slope.
        # A sentence keeps its row through the steps, and waits there until its last is reached.
        longest_first = batch.tensor(np.argsort(-np.maximum(batch.lengths, 1), kind="stable"))
        d_states = gradients[0][longest_first]
        d_cells = torch.zeros_like(d_states)
        earlier_cells = [torch.zeros_like(d_cells), *cells.split(sizes)[:-1]]
        steps = zip(gates.split(sizes), squashed.split(sizes), earlier_cells, strict=True)
        through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input
        through_tanh = torch.ops.aten.tanh_backward.default
        for step, (gate, tanh, earlier) in reversed(list(enumerate(steps))):
            d_state, d_cell = d_states[: len(gate)], d_cells[: len(gate)]
            enter, forget, candidate, leave = gate.chunk(4, 1)
            d_cell += through_tanh(d_state * leave, tanh)
            through_sigmoid(d_state * tanh, leave, grad_input=leave)
            d_enter, d_forget = d_cell * candidate, d_cell * earlier[: len(gate)]
            candidate.copy_(through_tanh(d_cell * enter, candidate))
            d_cell *= forget
            through_sigmoid(d_enter, enter, grad_input=enter)
            through_sigmoid(d_forget, forget, grad_input=forget)
            if step:
                torch.mm(gate, w_state, out=d_state)
        before = np.arange(sizes[0], len(nodes)) - np.repeat(sizes[:-1], sizes[1:]).astype(np.int64)
        d_recurrent = multiply(gates[sizes[0] :].T, states.index_select(0, batch.tensor(before)))
        d_inputs = [
            multiply(_sums_by_row(gates, rows[nodes], len(vectors)).T, vectors)
            for vectors, rows in batch.parts
        ]
        return torch.cat(d_inputs, 1), d_recurrent, gates.sum(0), None


def _sums_by_row(values: Tensor, rows: Indices, count: int) -> Tensor:
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(count))
    return nn.functional.embedding_bag(
        torch.from_numpy(order), values, torch.from_numpy(starts), mode="sum"
    )
