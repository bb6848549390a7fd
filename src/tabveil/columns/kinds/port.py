"""TCP and UDP ports. A much used one names a service, and must not be blurred into its neighbours."""

import numpy as np

from tabveil.columns.column import Column
from tabveil.columns.kinds.base import Guess
from tabveil.columns.kinds.number import Integer, NumberCodec, learn_numbers, numbers_in

_WORDS = {"port", "prt", "sport", "dport", "dsport", "srcport", "dstport", "spt", "dpt"}
_WELL_KNOWN = 1024
_MOST_PINNED = 32


class Port(Integer):
    name = "port"

    @classmethod
    def detect(cls, column: Column) -> Guess | None:
        is_named = _WORDS & set(column.words) or column.words[-2:] in (["orig", "p"], ["resp", "p"])
        numbers = numbers_in(column) if is_named and not column.is_target else None
        if numbers is None or not len(numbers) or (numbers != np.rint(numbers).clip(0, 65_535)).any():
            return None
        return Guess(cls(), "port numbers")

    def learn(self, column: Column) -> NumberCodec:
        kind = self.model_copy(update={"bounds": self.bounds or (0, 65_535)})
        numbers = NumberCodec(missing=self.missing).numbers(column)
        share = column.counts / max(1, column.present)
        is_service = column.common & ~np.isnan(numbers) & (share >= np.where(numbers < _WELL_KNOWN, 0.001, 0.01))
        busiest = np.lexsort((numbers[is_service], -share[is_service]))[:_MOST_PINNED]
        return learn_numbers(column, kind, decimals=0, pinned=numbers[is_service][busiest].tolist())
