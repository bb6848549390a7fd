"""Finding formulas: try every form on a few rows, and confirm the best on all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tabveil.generators.boosted.formulas import FORMS, Formula, Tolerance
from tabveil.stored import Floats, Ints, Mask

_MOST = 5
_PROBE = 100
_FACTOR_PROBE = 16
_CONFIRMED = 6
"""The candidates of each search that are tried on all rows."""
_LEAST_ROWS, _LEAST_SHARE, _TIMES_CHANCE = 30, 0.03, 5
_FILLER_SHARE = 0.15
_SCALED = ("{0}", "{0} / {1}", "{0} × {1}", "{0} / {1}²", "{0} − {1}", "{0} / ({1} − 1)")
"""The forms that may carry a constant factor."""


@dataclass(frozen=True)
class Search:
    """One column, and the columns that may explain it."""

    values: Floats
    others: dict[int, Floats]
    tolerance: Tolerance
    rng: np.random.Generator

    def telling_rows(self) -> Mask:
        """Leave out zeros and values that fill much of the column, since they match too many formulas."""
        present = ~np.isnan(self.values)
        distinct, counts = np.unique(self.values[present], return_counts=True)
        return present & ~np.isin(self.values, np.append(distinct[counts > _FILLER_SHARE * present.sum()], 0))

    def find_all(self) -> tuple[Formula, ...]:
        """Give formulas one after another, each for rows that the earlier ones leave unexplained."""
        found: list[Formula] = []
        left = self.telling_rows()
        while len(found) < _MOST and (best := self.find_best(np.flatnonzero(left), _PROBE)):
            found.append(best[0])
            left &= ~self.tolerance.matches(self.values, best[0].apply(self.others))
        return tuple(found)

    def find_best(self, rows: Ints, probes: int) -> tuple[Formula, float] | None:
        """Give the formula that explains most of these rows, and their share, if that is well beyond chance."""
        if len(rows) < _LEAST_ROWS or not self.others:
            return None
        rows = self.rng.permutation(rows)
        with np.errstate(all="ignore"):
            tried = [*self._plain(rows[:probes]), *self._scaled(rows[:_FACTOR_PROBE], rows[:2000])]
        values = self.values[rows]
        best, most = None, max(_LEAST_ROWS, _LEAST_SHARE * len(rows)) - 1
        for _, formula in sorted(tried, key=lambda entry: -entry[0])[:_CONFIRMED]:
            results = formula.apply({index: self.others[index][rows] for index in formula.inputs})
            hits = np.count_nonzero(self.tolerance.matches(values, results))
            if hits > most and hits >= _TIMES_CHANCE * np.count_nonzero(
                self.tolerance.matches(np.roll(values, 1), results)
            ):
                best, most = formula, int(hits)
        return (best, most / len(rows)) if best else None

    def _results(self, form: str, rows: Ints) -> Floats:
        """Give a form's results for every choice of inputs, shaped (rows, columns) or (rows, columns, columns)."""
        inputs = np.array([other[rows] for other in self.others.values()]).T.copy()
        return FORMS[form](inputs[:, :, None], inputs[:, None, :]) if "{1}" in form else FORMS[form](inputs.copy())

    def _best_inputs(self, scores: Floats) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Give the place of the highest score, and the columns that it stands for."""
        if scores.ndim == 2:
            np.fill_diagonal(scores, -1)
        place = tuple(int(each) for each in np.unravel_index(scores.argmax(), scores.shape))
        columns = list(self.others)
        return place, tuple(columns[each] for each in place)

    def _plain(self, rows: Ints) -> Iterator[tuple[float, Formula]]:
        values = self.values[rows]
        for form in FORMS:
            results = self._results(form, rows)
            shape = (-1,) + (1,) * (results.ndim - 1)
            low, high = ((values + sign * self.tolerance.at(values)).reshape(shape) for sign in (-1, 1))
            hits = ((results >= low) & (results <= high)).sum(axis=0, dtype=np.int16)
            place, inputs = self._best_inputs(hits)
            if hits[place] >= 2:
                yield hits[place] / len(rows), Formula(form, inputs)

    def _scaled(self, rows: Ints, more_rows: Ints) -> Iterator[tuple[float, Formula]]:
        """Look for a constant ratio between neighbouring rows. Coarse values would show one by chance."""
        values = self.values[rows]
        slack = self.tolerance.at(values) / np.abs(values)
        slack = np.where((values[1:] != values[:-1]) & (slack[1:] + slack[:-1] < 0.02), slack[1:] + slack[:-1], -1)
        if (slack > 0).sum() < _FACTOR_PROBE // 4:
            return
        for form in _SCALED:
            results = self._results(form, rows)
            shape = (-1,) + (1,) * (results.ndim - 1)
            ratios = results / values.reshape(shape)
            hits = (np.abs(ratios[1:] / ratios[:-1] - 1) <= slack.reshape(shape)).sum(axis=0, dtype=np.int16)
            place, inputs = self._best_inputs(hits)
            if hits[place] >= max(3, (slack > 0).sum() / 3) and (
                scaled := self._fit_factor(Formula(form, inputs), more_rows)
            ):
                yield scaled

    def _fit_factor(self, formula: Formula, rows: Ints) -> tuple[float, Formula] | None:
        """Choose the shortest factor that does as well as any."""
        values = self.values[rows]
        results = formula.apply({index: self.others[index][rows] for index in formula.inputs})
        ratios = values / results
        if not (ratios := ratios[np.isfinite(ratios)]).size:
            return None
        factors = [float(f"{np.median(ratios):.{digits}g}") for digits in (1, 2, 3, 4, 6, 9, 15)]
        shares = np.array([self.tolerance.matches(values, factor * results).mean() for factor in factors])
        choice = int(np.argmax(shares >= shares.max() - 0.002))
        is_new = factors[choice] != 1 and shares[choice] > 0.3
        return (float(shares[choice]), replace(formula, factor=factors[choice])) if is_new else None
