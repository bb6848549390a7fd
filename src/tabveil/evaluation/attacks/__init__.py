"""The privacy audit. Every attack scores members and controls alike, and only the difference counts."""

import numpy as np

from tabveil.evaluation.attacks.copies import COPIES, breaches, exact_copies
from tabveil.evaluation.attacks.membership import MEMBERSHIP, membership
from tabveil.evaluation.attacks.permutation import judge_together
from tabveil.evaluation.attacks.pool import LEAST_UNITS, Pool
from tabveil.evaluation.results import Privacy
from tabveil.evaluation.rows import Part, Rows
from tabveil.seeds import stream
from tabveil.workers import Workers


def audit(rows: Rows, seed: int, workers: Workers) -> Privacy:
    members, controls = _count_units(rows.real), _count_units(rows.controls) if rows.controls else 0
    if rows.controls is None or min(members // 2, controls) < LEAST_UNITS or not rows.encoding.fields:
        reason = f"It needs at least {LEAST_UNITS} controls, and a column that is not an identifier."
        attacks = [attack.model_copy(update={"reason": reason}) for attack in (COPIES, *MEMBERSHIP)]
    else:
        pool = Pool.draw(rows.real.table, rows.controls.table, stream(seed, "pool"))
        trials = membership(pool, rows.synthetic.table, stream(seed, "membership"), workers)
        attacks = [
            exact_copies(rows.real.table, rows.controls.table, rows.synthetic.table),
            *judge_together(trials, pool.is_member, stream(seed, "permutations")),
        ]
    return Privacy(members=members, controls=controls, attacks=tuple(attacks), breaches=tuple(breaches(rows)))


def _count_units(part: Part) -> int:
    return len(np.unique(part.table.row_units()))
