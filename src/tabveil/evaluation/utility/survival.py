"""Kaplan-Meier curves of the real and the synthetic rows."""

import numpy as np
from scipy.special import chdtrc

from tabveil.evaluation.plan import FollowUp
from tabveil.evaluation.results import Measure, Survival
from tabveil.evaluation.rows import Rows, figures
from tabveil.stored import Floats, Ints

_MOST_STEPS = 40
_LEAST_AT_RISK = 0.02
"""As a share of the real rows. Beyond that the curves are mostly noise."""
_MEASURE = Measure(name="survival", title="Largest gap between the survival curves", better="lower")


def compare_survival(rows: Rows, follow_up: FollowUp | None) -> tuple[Measure, Survival | None]:
    if follow_up is None:
        return _MEASURE.not_taken("No follow-up was named. Name it with --time and --event."), None
    read = [follow_up.read(part.frame) for part in (rows.real, rows.synthetic, rows.controls) if part]
    known = [~np.isnan(times + events) for times, events in read]
    if not all(own.any() for own in known):
        return _MEASURE.not_taken("A table has no row with both a time and an event."), None
    samples = [(times[own], events[own]) for (times, events), own in zip(read, known, strict=True)]
    grid = np.unique(np.concatenate([times for times, _ in samples]))
    counts = [_risk_table(grid, *sample) for sample in samples]
    curves = np.array([np.cumprod(1 - events / np.maximum(at_risk, 1)) for at_risk, events in counts])
    horizon = grid[counts[0][0] >= max(rows.min_count, _LEAST_AT_RISK * len(samples[0][0]))].max(initial=0)
    times = _shown_times(*samples[0], rows.real.table.row_units()[known[0]], horizon, rows.min_count)
    if not times:
        return _MEASURE.not_taken(f"Fewer than {rows.min_count} real events are in the follow-up."), None
    gaps = np.abs(curves[1:] - curves[0])[:, grid <= horizon].max(axis=1)
    shown = np.column_stack([np.ones(len(curves)), curves])[:, np.searchsorted(grid, times, side="right")]
    survival = Survival(times=tuple(times), surviving=tuple(map(figures, shown.T)), p=_log_rank(*counts[0], *counts[1]))
    return _MEASURE.taken(gaps[0], gaps[1] if rows.controls else None), survival


def _risk_table(grid: Floats, times: Floats, events: Floats) -> tuple[Floats, Floats]:
    """Give the rows at risk and the events at each time."""
    places = np.searchsorted(grid, times)
    at_risk = np.bincount(places, minlength=len(grid))[::-1].cumsum()[::-1]
    return at_risk.astype(np.float64), np.bincount(places, events, len(grid)).astype(np.float64)


def _shown_times(times: Floats, events: Floats, units: Ints, horizon: float, min_count: int) -> list[float]:
    """Give evenly spaced times, skipping those that the events of too few units separate from the last."""
    shown: list[float] = []
    for time in np.linspace(0, horizon, _MOST_STEPS + 1)[1:].tolist():
        since = (events == 1) & (times <= time) & (times > (shown[-1] if shown else -1))
        if horizon and len(np.unique(units[since])) >= min_count:
            shown.append(time)
    return shown


def _log_rank(at_risk: Floats, events: Floats, other_at_risk: Floats, other_events: Floats) -> float | None:
    total, all_events = np.maximum(at_risk + other_at_risk, 1), events + other_events
    share = at_risk / total
    variance = (all_events * share * (1 - share) * (total - all_events) / np.maximum(total - 1, 1)).sum()
    return float(chdtrc(1, (events - all_events * share).sum() ** 2 / variance)) if variance else None
