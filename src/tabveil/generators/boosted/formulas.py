"""Formulas: a value that follows from earlier columns. Each is an outcome that applies to some rows, not a law."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.columns import Numbers
from tabveil.stored import Array, Floats, Mask

RELATIVE_TOLERANCE = 1e-6

# Each form as a template for the report, and as a function.
FORMS: dict[str, Callable[..., Floats]] = {
    "{0}": lambda a: a,
    "{0}²": lambda a: a * a,
    "√{0}": np.sqrt,
    "{0} + {1}": np.add,
    "{0} − {1}": np.subtract,
    "{0} / {1}": np.divide,
    "{0} × {1}": np.multiply,
    "({0} + {1}) / 2": lambda a, b: (a + b) / 2,
    "{0} / ({1} − 1)": lambda a, b: a / (b - 1),
    "|{0} − {1}| / √2": lambda a, b: np.abs(a - b) / np.sqrt(2),
    "{0} / {1}²": lambda a, b: a / (b * b),
}


@dataclass(frozen=True)
class Formula:
    form: str
    inputs: tuple[int, ...]
    factor: float = 1.0

    def apply(self, arrays: Sequence[Array] | dict[int, Floats]) -> Floats:
        """Give each row's result, or NaN where there is none."""
        with np.errstate(all="ignore"):
            results = self.factor * FORMS[self.form](*(arrays[index] for index in self.inputs))
        return np.where(np.isfinite(results), results, np.nan)

    def describe(self, names: Sequence[str]) -> str:
        """Spell the formula out.

        >>> Formula("{0} / {1}²", (1, 0), 10000).describe(["height", "weight"])
        '10000 × (weight / height²)'
        """
        text = self.form.format(*(names[index] for index in self.inputs))
        return text if self.factor == 1 else f"{self.factor:g} × ({text})"


@dataclass(frozen=True)
class Tolerance:
    """How near a result must be to count as the value: within its rounding, or within a millionth."""

    spacing: float
    span: float
    """The column's range. A millionth of a timestamp would be half an hour."""

    @classmethod
    def of(cls, field: Numbers, low: float, high: float) -> "Tolerance":
        return cls(field.spacing, min(high / 2 - low / 2, 1e300) * 2)

    def at(self, values: Floats) -> Floats:
        return np.maximum(0.5000001 * self.spacing, RELATIVE_TOLERANCE * np.minimum(np.abs(values), self.span))

    def matches(self, values: Floats, results: Floats) -> Mask:
        with np.errstate(over="ignore"):
            return np.abs(results - values) <= self.at(values)

    def snap(self, results: Floats, frequent: Floats) -> Floats:
        """Move results onto a frequent value nearby. Real tables compute from inputs that they then round."""
        if not len(frequent):
            return results
        nearest = frequent[np.searchsorted(frequent[:-1] / 2 + frequent[1:] / 2, results)]
        return np.where(self.matches(nearest, results), nearest, results)
