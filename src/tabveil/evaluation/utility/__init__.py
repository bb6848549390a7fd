"""Which analyses give the same answer on the synthetic rows as on the real ones."""

from tabveil.evaluation.plan import Plan
from tabveil.evaluation.results import Utility
from tabveil.evaluation.rows import Rows
from tabveil.evaluation.utility.prediction import train_on_synthetic
from tabveil.evaluation.utility.regression import compare_regressions
from tabveil.evaluation.utility.survival import compare_survival
from tabveil.seeds import stream
from tabveil.workers import Workers


def measure_utility(rows: Rows, plan: Plan, seed: int, workers: Workers) -> Utility:
    predicted, scores, classes = train_on_synthetic(rows, plan.thorough, stream(seed, "utility"), workers)
    overlap, regression = compare_regressions(rows, stream(seed, "regression"))
    gap, survival = compare_survival(rows, plan.follow_up)
    return Utility(
        target=rows.target,
        measures=(predicted, overlap, gap),
        scores=tuple(scores),
        classes=tuple(classes),
        regression=regression,
        survival=survival,
    )
