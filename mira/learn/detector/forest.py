"""A fitted scikit-learn random forest as flat arrays, for votes without its per-call overhead."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mira.core.arrays import Array, Floats
from mira.core.native.kernels import kernel

_IN_FLIGHT = 64
"""Rows that descend a tree together, so that no row's loads wait for another's."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Complete binary trees of one depth. The root is node 1, and node n forks to 2n and 2n + 1.

    All three arrays are (trees, 2**depth); the first two are by node and `leaves` is left to right.
    """

    features: Array
    thresholds: Floats
    leaves: Floats
    depth: int

    @classmethod
    def flatten(cls, classifier: Any) -> Self:
        """Copy a two-class RandomForestClassifier of small depth, padding its short branches."""
        trees = [estimator.tree_ for estimator in classifier.estimators_]
        depth = max(tree.max_depth for tree in trees)
        shape = len(trees), 2**depth
        features, exact, leaves = np.zeros(shape, np.uint8), np.zeros(shape), np.zeros(shape)
        for index, tree in enumerate(trees):
            nodes = np.zeros(1, np.intp)
            for level in range(depth):
                span = index, slice(2**level, 2 ** (level + 1))
                features[span], exact[span] = tree.feature[nodes].clip(0), tree.threshold[nodes]
                children = np.stack([tree.children_left[nodes], tree.children_right[nodes]], axis=1)
                # An early leaf becomes both of its own children.
                nodes = np.where(children < 0, nodes[:, None], children).ravel()
            leaves[index] = tree.value[nodes, 0, 1]
        # Rounding down keeps every float32 on the same side as in scikit-learn's float64 test.
        thresholds = exact.astype(np.float32)
        np.nextafter(thresholds, np.float32(-np.inf), out=thresholds, where=thresholds > exact)
        return cls(features, thresholds, leaves.astype(np.float32), depth)

    def vote(self, rows: Floats) -> Floats:
        """The probability of the second class for each of `rows` (rows, features)."""
        votes = np.zeros(len(rows), np.float32)
        _add_leaves(self.features, self.thresholds, self.leaves, self.depth, rows, votes)
        return votes / np.float32(len(self.leaves))


@kernel
def _add_leaves(
    features: Array, thresholds: Floats, leaves: Floats, depth: int, rows: Floats, sums: Floats
) -> None:
    """Add to `sums` (rows,) the leaf that each row reaches in each tree, without branching.

    Nodes are unsigned, which spares Numba's test for negative indices.
    """
    nodes, first_leaf = np.empty(_IN_FLIGHT, np.uint32), np.uint32(leaves.shape[1])
    for first in range(0, len(rows), _IN_FLIGHT):
        block, block_sums = rows[first : first + _IN_FLIGHT], sums[first : first + _IN_FLIGHT]
        for tree in range(len(leaves)):
            for row in range(_IN_FLIGHT):
                nodes[row] = 1
            for _ in range(depth):
                for row in range(len(block)):
                    node = nodes[row]
                    right = block[row, features[tree, node]] > thresholds[tree, node]
                    nodes[row] = node + node + right
            for row in range(len(block)):
                block_sums[row] += leaves[tree, nodes[row] - first_leaf]
