"""The squared distance between groups' mean uses, and its interval."""

import numpy as np
from scipy.special import stdtrit

from extvec.contrasting.uses import DocumentUses


def distance_with_interval(uses: DocumentUses) -> tuple[float, float, float]:
    """The mean over all pairs of groups, and a 95% interval from a jackknife over documents.

    Products of uses from one document are left out. They would add the noise of each mean to the
    distance, which would then grow as counts fall. So an estimate may be a little below zero.
    """
    groups, sizes = uses.groups, uses.sizes.astype(np.float32)
    documents = np.bincount(groups)
    count, sums = len(documents), uses.means * sizes[:, None]
    members = (groups == np.arange(count)[:, None]).astype(np.float32)
    group_sums, group_sizes = members @ sums, members @ sizes
    means = group_sums / group_sizes[:, None]
    others = means.sum(axis=0) - means

    # For each document, the sum and the number of its products with the rest of its group.
    rows = np.arange(len(groups))
    products = (sums @ group_sums.T)[rows, groups] - np.einsum("ij,ij->i", sums, sums)
    pairs = sizes * (group_sizes[groups] - sizes)
    all_products, all_pairs = members @ products, members @ pairs
    within, between = all_products / all_pairs, np.einsum("ij,ij->i", means, others)
    distance = float(2 * (within - between / (count - 1)).mean())

    within_without = (all_products[groups] - 2 * products) / (all_pairs[groups] - 2 * pairs)
    between_without = (between * group_sizes)[groups] - (sums @ others.T)[rows, groups]
    between_without /= group_sizes[groups] - sizes
    without = 2 / count * (within_without - 2 * between_without / (count - 1))
    deviations = without - (members @ without / documents)[groups]
    error = np.sqrt((members @ deviations**2) @ (1 - 1 / documents))
    margin = float(stdtrit(documents.min() - 1, 0.975) * error)
    return distance, distance - margin, distance + margin
