"""What the attacker knows, and what the attacker is after."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabveil.columns import Table
from tabveil.evaluation.plan import Plan
from tabveil.stored import Mask


@dataclass(frozen=True)
class Attacker:
    is_known: Mask
    """One entry for each field. If all are known, each secret is guessed from the other fields."""
    secrets: list[int]

    @classmethod
    def of(cls, table: Table, plan: Plan) -> Self:
        is_known = np.array([field.source in plan.known or not plan.known for field in table.fields])
        is_secret = [
            field.source in plan.sensitive if plan.sensitive else field.source not in plan.known
            for field in table.fields
        ]
        return cls(is_known, np.flatnonzero(is_secret).tolist())

    @property
    def can_guess(self) -> bool:
        return bool(self.secrets) and bool(self.is_known.any()) and len(self.is_known) > 1

    @property
    def half(self) -> Mask:
        """One of two groups of fields: the known ones if they are declared, and else every other one."""
        is_declared = self.is_known.any() and not self.is_known.all()
        return self.is_known if is_declared else np.arange(len(self.is_known)) % 2 == 0
