"""What an evaluation finds, as plain data. report.json is this, and the pages are views of it."""

from typing import Literal, Self

from tabveil.stored import Frozen

Verdict = Literal["pass", "review", "fail"]


class Measure(Frozen):
    """One figure. If it could not be taken it has no value, and `reason` says why."""

    name: str
    title: str
    better: Literal["lower", "higher"]
    value: float | None = None
    baseline: float | None = None
    """What real rows score in the synthetic rows' place."""
    reason: str | None = None

    def taken(self, value: float, baseline: float | None) -> Self:
        return self.model_copy(update={"value": value, "baseline": baseline})

    def not_taken(self, reason: str) -> Self:
        return self.model_copy(update={"reason": reason})


class Bar(Frozen):
    """The share of real and of synthetic rows in one level or range."""

    label: str
    real: float
    synthetic: float


class ColumnFidelity(Frozen):
    name: str
    statistic: Literal["KS", "TV"]
    error: float
    baseline: float | None
    missing_real: float
    missing_synthetic: float
    bars: tuple[Bar, ...]


class PairFidelity(Frozen):
    first: str
    second: str
    statistic: Literal["Pearson", "TV"]
    error: float
    baseline: float | None


class Fidelity(Frozen):
    measures: tuple[Measure, ...]
    columns: tuple[ColumnFidelity, ...]
    """Worst first."""
    pairs: tuple[PairFidelity, ...]
    """Worst first."""


class Utility(Frozen):
    target: str | None
    measures: tuple[Measure, ...]


class Estimate(Frozen):
    """A value with its one-sided 95% bounds."""

    value: float
    low: float
    high: float


class Attack(Frozen):
    """How much better one attack does on members than on controls."""

    name: str
    title: str
    statistic: str
    neutral: float
    """The statistic's value when nothing leaks."""
    estimate: Estimate | None = None
    on_members: Estimate | None = None
    on_controls: Estimate | None = None
    p: float | None = None
    outcome: Verdict | Literal["not run"] = "not run"
    reason: str | None = None


class Privacy(Frozen):
    members: int
    controls: int
    """Both are counted in units."""
    attacks: tuple[Attack, ...]
    breaches: tuple[str, ...]
    """Findings that fail a release without any statistics."""


class Evaluation(Frozen):
    verdict: Verdict
    reasons: tuple[str, ...]
    real_rows: int
    synthetic_rows: int
    control_rows: int
    fidelity: Fidelity
    utility: Utility
    privacy: Privacy

    def measure(self, name: str) -> Measure:
        return next(each for each in (*self.fidelity.measures, *self.utility.measures) if each.name == name)
