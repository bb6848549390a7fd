"""The whole evaluation."""

from collections.abc import Callable
from operator import call
from typing import Any

from tabveil.evaluation.attacks import audit
from tabveil.evaluation.detection import detection
from tabveil.evaluation.fidelity import compare_columns, compare_pairs, mean_error
from tabveil.evaluation.plan import Plan
from tabveil.evaluation.results import Evaluation, Fidelity, Utility
from tabveil.evaluation.rows import Rows
from tabveil.evaluation.utility import train_on_synthetic
from tabveil.evaluation.verdict import decide
from tabveil.seeds import stream
from tabveil.workers import Workers


def evaluate_rows(rows: Rows, seed: int, workers: Workers, plan: Plan | None = None) -> Evaluation:
    pieces: list[Callable[[], Any]] = [
        lambda: train_on_synthetic(rows, stream(seed, "utility")),
        lambda: detection(rows, stream(seed, "detection")),
        lambda: compare_pairs(rows, stream(seed, "pairs")),
        lambda: compare_columns(rows),
    ]
    utility, detected, pairs, columns = workers.map("Measuring", call, pieces)
    privacy = audit(rows, seed, workers)
    verdict, reasons = decide(privacy)
    means = (mean_error("columns", "Mean column error", columns), mean_error("pairs", "Mean pair error", pairs))
    return Evaluation(
        verdict=verdict,
        reasons=reasons,
        real_rows=rows.real.table.rows,
        synthetic_rows=rows.synthetic.table.rows,
        control_rows=rows.controls.table.rows if rows.controls else 0,
        fidelity=Fidelity(measures=(*means, detected), columns=tuple(columns), pairs=tuple(pairs)),
        utility=Utility(target=rows.target, measures=(utility,)),
        privacy=privacy,
    )
