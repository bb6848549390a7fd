"""How often each attack flags a table that is known to leak, and how often fresh real rows raise an alarm.

Every run draws new members and controls from Adult. Prints a table of docs/evaluation.md.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Kit, print_table

import tabveil
from tabveil.evaluation import Plan, Rows, audit
from tabveil.workers import open_workers

KNOWN, SECRET = ("age", "education", "marital-status", "race", "sex", "hours-per-week"), "occupation"
Frame, Random = pd.DataFrame, np.random.Generator


def noisy(members: Frame, fresh: Frame, rng: Random) -> Frame:
    numbers = members.select_dtypes("number")
    return members.assign(
        **numbers + rng.normal(size=numbers.shape) * 0.02 * (numbers.max() - numbers.min()).to_numpy()
    )


def partly_copied(share: float) -> Callable[[Frame, Frame, Random], Frame]:
    return lambda members, fresh, rng: pd.concat([members.head(n := round(share * len(members))), fresh.iloc[n:]])


def shuffled(members: Frame, fresh: Frame, rng: Random) -> Frame:
    return members.apply(lambda column: column.sample(frac=1, random_state=rng, ignore_index=True))


def keys_and_secret(members: Frame, fresh: Frame, rng: Random) -> Frame:
    return fresh.assign(**members[[*KNOWN, SECRET]])


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[Frame, Frame, Random], Frame]
    attacks: tuple[str, ...]
    plan: Plan | None = None
    members: int = 4000
    controls: int = 2000
    added: str | None = None


CASES = (
    Case("A copy", partly_copied(1), ("attribution", "singling_one", "singling_four")),
    Case("A copy with noise", noisy, ("inference", "distance", "density", "linkability", "nearest_share")),
    Case("10% copied rows", partly_copied(0.1), ("distance_top",)),
    Case("2% copied rows", partly_copied(0.02), ("copies",)),
    Case("Shuffled columns, one of unique codes", shuffled, ("rare_values",), added="code"),
    Case(
        "Known and secret columns copied",
        keys_and_secret,
        ("reidentification",),
        Plan(known=KNOWN, sensitive=(SECRET,)),
    ),
    Case(
        "A copy of 500 rows",
        partly_copied(1),
        ("reconstruction",),
        Plan(thorough=True, sensitive=("income",)),
        500,
        500,
    ),
    Case(
        "A copy of 1,000 rows with random labels",
        partly_copied(1),
        ("shadow",),
        Plan(thorough=True),
        1000,
        1000,
        "label",
    ),
)
FRESH = Case("Fresh real rows", partly_copied(0), (), members=2000, controls=1000)


def flagged(case: Case, adult: Frame, seed: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    rows = adult.sample(2 * case.members + case.controls, random_state=rng, ignore_index=True)
    if case.added == "code":
        rows["code"] = [f"C{number}" for number in rng.permutation(len(rows))]
    if case.added == "label":
        rows["label"] = rng.choice(list("abcdefghij"), len(rows))
    members, fresh, controls = (
        rows.iloc[start : start + size].reset_index(drop=True)
        for start, size in ((0, case.members), (case.members, case.members), (2 * case.members, case.controls))
    )
    target = "label" if case.added == "label" else None
    synthetic = case.make(members, fresh, rng).reset_index(drop=True)
    aligned = Rows.align(members, synthetic, controls, tabveil.infer_schema(members), target, None)
    with open_workers(1) as workers:
        privacy = audit(aligned, case.plan or Plan(), seed, workers)
    found = {attack.name: attack.outcome in ("review", "fail") for attack in privacy.attacks}
    return found | {"any": any(found.values()) or bool(privacy.breaches or privacy.doubts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path, help="the folder that holds data/ and tools/")
    parser.add_argument("--runs", type=int, default=20, help="for each leaky table")
    parser.add_argument("--fresh-runs", type=int, default=500)
    options = parser.parse_args()
    adult = tabveil.read(Kit(options.kit.resolve()).split("adult")[0])

    def lines(case: Case, runs: int) -> list[list[str]]:
        found = [flagged(case, adult, seed) for seed in range(runs)]
        return [[case.name, name, f"{sum(each[name] for each in found)} of {runs}"] for name in case.attacks or ["any"]]

    cases = [*((case, options.runs) for case in CASES), (FRESH, options.fresh_runs)]
    print_table(["Synthetic table", "Attack", "Flagged"], (line for case, runs in cases for line in lines(case, runs)))


if __name__ == "__main__":
    main()
