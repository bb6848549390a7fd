"""MST (McKenna, Miklau and Sheldon, 2021): measure the pairs of a privately chosen maximum spanning tree."""

from itertools import combinations

import numpy as np

from tabveil.generators.marginal.graphical import Graphical
from tabveil.generators.marginal.measuring import Measurements
from tabveil.privacy import PrivateTable

_ITERATIONS = 300


def fit_mst(table: PrivateTable, bins: int) -> Graphical:
    """Spend a third each on the one-way marginals, on choosing the pairs and on measuring them."""
    third = table.rho / 3
    measured = Measurements(table, bins, third)
    pairs = list(combinations(measured.varying, 2))
    if not pairs:
        return measured.model()
    shares = {index: measured.shares(index) for index in measured.varying}
    errors = table.gate.errors(
        [measured.marginal(pair) for pair in pairs],
        (table.rows * np.outer(shares[a], shares[b]) for a, b in pairs),
        weights=np.ones(len(pairs)),
        penalties=np.zeros(len(pairs)),
    )
    first, second = np.array(pairs).T
    component, tree = np.arange(len(table.columns)), []
    while (joining := component[first] != component[second]).any():
        a, b = pairs[errors.worst(joining, third / (len(measured.varying) - 1))]
        component[component == component[a]] = component[b]
        tree.append((a, b))
    measured.spend_rest(tree)
    measured.refit(_ITERATIONS)
    return measured.model()
