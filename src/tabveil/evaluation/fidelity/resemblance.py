"""The columns' and the pairs' distances, and their means over the table."""

from collections.abc import Sequence

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.evaluation.fidelity.bars import bars
from tabveil.evaluation.fidelity.distances import column_distances
from tabveil.evaluation.fidelity.pairs import compare_pairs
from tabveil.evaluation.results import ColumnFidelity, Measure, PairFidelity
from tabveil.evaluation.rows import Rows
from tabveil.seeds import stream

_NUMBERS, _CATEGORIES = "numbers that vary", "categories"
# Name: title, which way is better, and what the table must have.
_MEASURES = {
    "sdv": ("SDV fidelity", "higher", "a pair of columns that vary"),
    "columns": ("Column error: KS or total variation", "lower", "a column that is not an identifier"),
    "pairs": ("Pair error", "lower", "a pair of columns that vary"),
    "jsd": ("Jensen–Shannon divergence", "lower", "a column with values"),
    "ks": ("Kolmogorov–Smirnov distance (KS)", "lower", "numbers"),
    "kst": ("KST: 1 − KS", "higher", "numbers"),
    "wasserstein": ("Wasserstein distance, in real ranges", "lower", _NUMBERS),
    "wasserstein_sd": ("Wasserstein distance, in standard deviations", "lower", _NUMBERS),
    "kl_numbers": ("Kullback–Leibler divergence of numbers", "lower", _NUMBERS),
    "dwp_numbers": ("Dimension-wise probability of numbers", "lower", _NUMBERS),
    "tv": ("Total variation of categories", "lower", _CATEGORIES),
    "kl_categories": ("Kullback–Leibler divergence of categories", "lower", _CATEGORIES),
    "chi_square": ("Chi-square distance", "lower", _CATEGORIES),
    "dwp_categories": ("Dimension-wise probability of categories", "lower", _CATEGORIES),
    "pearson": ("Gap in Pearson’s r", "lower", "two numbers that vary"),
    "cramer": ("Gap in Cramér’s V", "lower", "two categories that vary"),
    "ratio": ("Gap in the correlation ratio", "lower", "a number and a category that vary"),
}


def resemblance(real: Table, synthetic: Table, seed: int = 0) -> dict[str, float]:
    """Give the means over columns and pairs, by their names in the report. One that does not apply is absent."""
    columns = [column_distances(real, synthetic, index) for index in range(len(real.fields))]
    return _means(columns, compare_pairs([real, synthetic], 2, stream(seed, "pairs")), of_controls=False)


def compare_columns(rows: Rows) -> list[ColumnFidelity]:
    real, synthetic = rows.real.table, rows.synthetic.table
    found = [
        ColumnFidelity(
            name=field.name,
            statistic="KS" if isinstance(field, Numbers) else "TV",
            distances=column_distances(real, synthetic, index),
            baselines=column_distances(real, rows.controls.table, index) if rows.controls else {},
            bars=bars(real, synthetic, index, rows.min_count),
        )
        for index, field in enumerate(real.fields)
    ]
    # KS is blind to gaps, but a column that lost them is unfaithful too.
    return sorted(found, key=lambda column: -max(column.distances["error"], column.distances["missing"]))


def summarise(columns: Sequence[ColumnFidelity], pairs: Sequence[PairFidelity]) -> list[Measure]:
    values = _means([column.distances for column in columns], pairs, of_controls=False)
    baselines = _means([column.baselines for column in columns], pairs, of_controls=True)
    measures = []
    for name, (title, better, needed) in _MEASURES.items():
        measure = Measure.model_validate({"name": name, "title": title, "better": better})
        taken = name in values
        measures.append(
            measure.taken(values[name], baselines.get(name)) if taken else measure.not_taken(f"It needs {needed}.")
        )
    return measures


def _means(columns: Sequence[dict[str, float]], pairs: Sequence[PairFidelity], of_controls: bool) -> dict[str, float]:
    found: dict[str, list[float]] = {name: [] for name in _MEASURES}
    for column in filter(None, columns):
        found["columns"].append(column["error"])
        for name in column.keys() & found.keys():
            # That of categories is pooled over all real levels, so a column counts once for each.
            found[name] += [column[name]] * (int(column["levels"]) if name == "dwp_categories" else 1)
    for pair in pairs:
        real, other = pair.association.real, pair.association.controls if of_controls else pair.association.synthetic
        if (error := pair.baseline if of_controls else pair.error) is not None:
            found["pairs"].append(error)
        if real is not None and other is not None:
            found[pair.statistic].append(abs(real - other))
    means = {name: float(np.mean(values)) for name, values in found.items() if values}
    return means | ({"sdv": 1 - (means["columns"] + means["pairs"]) / 2} if "pairs" in means else {})
