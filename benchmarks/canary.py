"""Empirical lower bounds on epsilon, on simulated rows. Prints the audit tables of docs/privacy.md.

The one-run audit follows Steinke, Nasr and Jagielski (2023). It cannot see a leak that concerns a single row, so
pairs of neighbouring tables are also fitted many times.
"""

import argparse
import math
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import beta, binom

import tabveil

CANARIES, GUESSES, ALPHA, DELTA = 1000, 200, 0.05, 1e-6
CODES = [f"C{number}" for number in range(10 + CANARIES)]
SCHEMA = {
    "columns": {
        "code": {"kind": "category", "categories": CODES},
        "site": {"kind": "category", "categories": list("abcdefgh")},
        "age": {"kind": "integer", "bounds": [0, 110]},
    }
}
Generator = Callable[[pd.DataFrame], pd.DataFrame]


def lower_bound(canaries: int, guesses: int, correct: int, delta: float, alpha: float = ALPHA) -> float:
    """Give the largest epsilon that this many correct guesses refute."""

    def p(epsilon: float) -> float:
        law, steps = binom(guesses, 1 / (1 + math.exp(-epsilon))), np.arange(1, correct + 1)
        just_below = law.pmf(correct - steps).cumsum() / steps
        return float(law.sf(correct - 1) + 2 * canaries * delta * just_below.max(initial=0))

    low, high = 0.0, 20.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if p(middle) < alpha else (low, middle)
    return low


def people(rng: np.random.Generator, rows: int = 5000) -> pd.DataFrame:
    code = rng.integers(0, 10, rows)
    site = np.array(list("abcd"))[(code + rng.integers(0, 2, rows)) % 4]
    return pd.DataFrame({"code": np.array(CODES)[code], "site": site, "age": 30 + 3 * code + rng.integers(0, 20, rows)})


def audit(generator: Generator, rng: np.random.Generator) -> tuple[int, float]:
    """Give the correct guesses and their bound. Each canary has a declared code that no other row has."""
    canaries = pd.DataFrame(
        {"code": CODES[10:], "site": rng.choice(list("efgh"), CANARIES), "age": rng.integers(0, 111, CANARIES)}
    )
    is_in = rng.random(CANARIES) < 0.5
    synthetic = generator(pd.concat([people(rng), canaries[is_in]], ignore_index=True))
    # The score is how often the output holds the canary's code. Ties are broken at random.
    scores = synthetic["code"].value_counts().reindex(canaries["code"], fill_value=0).to_numpy()
    order = np.lexsort((rng.random(CANARIES), scores))
    correct = int((~is_in[order[: GUESSES // 2]]).sum() + is_in[order[-GUESSES // 2 :]].sum())
    return correct, lower_bound(CANARIES, GUESSES, correct, DELTA)


def ours(name: str, epsilon: float, rows: pd.DataFrame) -> pd.DataFrame:
    return tabveil.fit(rows, generator=name, schema=SCHEMA, epsilon=epsilon, jobs=1).sample(200_000, jobs=1)


def exact_frequencies(rows: pd.DataFrame) -> pd.DataFrame:
    """Broken as published generators often are: it copies no row, but reads each column's frequencies for free."""
    return pd.DataFrame({name: rows[name].sample(200_000, replace=True).to_numpy() for name in rows})


def neighbours_bound(with_row: int, without_row: int, fits: int) -> float:
    """Give the bound from a detector's alarms on each table, by Clopper and Pearson's limits."""
    found = beta.ppf(ALPHA / 2, with_row, fits - with_row + 1) if with_row else 0.0
    false = beta.ppf(1 - ALPHA / 2, without_row + 1, fits - without_row) if without_row < fits else 1.0
    return max(0.0, math.log((found - DELTA) / false)) if found > DELTA else 0.0


def alarms(table: pd.DataFrame, odd: object, fits: int) -> int:
    """Count the fits whose sample or model file shows a sign of the odd cell."""
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(fits):
            model = tabveil.fit(table, epsilon=1, out=Path(folder, "model"), jobs=1)
            with zipfile.ZipFile(Path(folder, "model")) as archive:
                saved = archive.read("model.json").decode()
            cells = model.sample(2000, jobs=1)["x"]
            is_unusual = cells.max() > 1000 if cells.dtype == "int64" else not cells.isin(["a", "b"]).all()
            count += bool(is_unusual or f'"{odd}"' in saved)
    return count


def main() -> None:
    from harness import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200, help="the fits on each neighbouring table")
    fits, rng = parser.parse_args().fits, np.random.default_rng(0)
    generators: list[tuple[str, float, Generator]] = [
        ("Copies its rows (broken)", 1, lambda rows: rows),
        ("Reads exact frequencies (broken)", 1, exact_frequencies),
        ("Ignores its input", 0, lambda rows: people(rng)),
        *(
            (f"`{name}`", epsilon, partial(ours, name, epsilon))
            for name, epsilon in (("mst", 1), ("aim", 1), ("mst", 30))
        ),
    ]
    results = ((name, claim, *audit(generator, rng)) for name, claim, generator in generators)
    print_table(
        ["Generator", "Claimed ε", f"Correct of {GUESSES}", "Lower bound on ε", "Caught"],
        ([name, claim, right, f"{low:.2f}", "yes" if low > claim else "no"] for name, claim, right, low in results),
    )
    print(f"\nThe ceiling of this design is {lower_bound(CANARIES, GUESSES, GUESSES, DELTA):.2f}.\n")

    numbers, words = rng.integers(20, 90, 500).tolist(), ["a", "b"] * 250
    cases = {"An extreme outlier": (numbers, 10**9), "A marker": (numbers, "<0.3"), "A unique category": (words, "zq")}
    found = {
        name: [alarms(pd.DataFrame({"x": cells}), odd, fits) for cells in ([*usual, odd], usual)]
        for name, (usual, odd) in cases.items()
    }
    print_table(
        ["Added row", f"Alarms in {fits} fits with it", "Without it", "Lower bound on ε"],
        ([name, *counts, f"{neighbours_bound(*counts, fits):.2f}"] for name, counts in found.items()),
    )
    print(f"\nThe ceiling of this design is {neighbours_bound(fits, 0, fits):.2f}.")


if __name__ == "__main__":
    main()
