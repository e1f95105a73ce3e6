"""Convolution and max-over-time pooling as one step, whose gradient is sparse."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from extvec.sentences.batches import Batch, weighted_sums

WIDTHS = (2, 3, 4)
FILTERS = 100
# A filter of width h is h columns, each applied to one node.
COLUMNS = sum(WIDTHS)


class PooledConvolution(torch.autograd.Function):
    """Each filter's greatest value in each sentence, over the windows that touch it.

    The weight has a row for each width, column and filter, in that order.
    """

    @staticmethod
    def forward(ctx: Any, weight: Tensor, batch: Batch) -> Tensor:
        # With every column applied to every node first, no product is spent on padding.
        products = batch.products(weight)
        maxima, winners = [], []
        for index, width in enumerate(WIDTHS):
            # A short sentence repeats its last window, which leaves its maximum as it is.
            ends = np.arange(batch.lengths.max() + width - 1)
            ends = np.minimum(ends, batch.lengths[:, None] + width - 2)
            windows = batch.nodes_at(ends[:, :, None] + np.arange(1 - width, 1))
            columns = sum(WIDTHS[:index]) + np.arange(width)
            sums, *others = (
                functional.embedding_bag(
                    batch.tensor((rows[windows] * COLUMNS + columns).reshape(-1, width)),
                    values.view(-1, FILTERS),
                    mode="sum",
                )
                for values, rows in products
            )
            for other in others:
                sums += other
            # As an image with its channels last, for which torch's pooling is vectorised.
            image = sums.view(len(ends), 1, -1, FILTERS).permute(0, 3, 1, 2)
            greatest, where = functional.max_pool2d(image, image.shape[2:], return_indices=True)
            maxima.append(greatest.flatten(1))
            winners.append((windows, where.flatten(1)))
        ctx.batch, ctx.winners = batch, winners
        return torch.cat(maxima, 1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        """A column's gradient is a sum of one node from each sentence: that under the maximum."""
        batch: Batch = ctx.batch
        nodes, slopes, counts = [], [], []
        for (windows, where), slope in zip(
            ctx.winners, gradients[0].chunk(len(WIDTHS), 1), strict=True
        ):
            # Dropout has made half of the slopes zero.
            by_filter = slope.T.cpu().numpy()
            filters, sentences = by_filter.nonzero()
            width = windows.shape[2]
            chosen = sentences * windows.shape[1] + where.cpu().numpy()[sentences, filters]
            nodes.append(windows.reshape(-1, width).T.take(chosen, 1).ravel())
            slopes += [by_filter[filters, sentences]] * width
            counts += [np.bincount(filters, minlength=FILTERS)] * width
        under, weights = np.concatenate(nodes), batch.tensor(np.concatenate(slopes))
        starts = batch.tensor(np.append(0, np.cumsum(counts)[:-1]))
        shares = [
            weighted_sums(vectors, batch.tensor(rows[under]), starts, weights)
            for vectors, rows in batch.parts
        ]
        return torch.cat(shares, 1), None
