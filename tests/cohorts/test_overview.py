from itertools import product

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabveil
from tabveil.cohorts.overview import binning
from tabveil.cohorts.overview.axes import build_axis

METHODS = ["search", "greedy"]


def from_cells(columns, cells):
    return pd.DataFrame([values for *values, count in cells for _ in range(count)], columns=columns)


def cells_of(made):
    return {tuple(values): count for *values, count in made.counts.itertuples(index=False)}


def every_filter_is_safe(rows, columns, k):
    """Algorithm 6's brute-force test, word for word."""
    for column in columns:
        for value in {row[column] for row in rows}:
            selected = [row for row in rows if row[column] == value]
            if len(selected) < k or not every_filter_is_safe(selected, columns - {column}, k):
                return False
    return True


def belongs(value, label):
    """Read a label as a visitor would."""
    label = label.replace(" or later", " and over").replace("before", "under")
    if " or " in label:
        return any(belongs(value, part) for part in label.split(" or "))
    if pd.isna(value) or label == "(missing)":
        return pd.isna(value) and label == "(missing)"
    match label.split():
        case ["under", high]:
            return value < float(high)
        case [low, "and", "over"]:
            return value >= float(low)
        case [low, "to", "under", high]:
            return float(low) <= value < float(high)
        case [low, "to", high]:
            return float(low) <= value <= float(high)
    return value == (label if isinstance(value, str) else float(label))


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(12, 400))
    makers = {
        "word": lambda: rng.choice(list("abcdefg"), rows, p=rng.dirichlet(np.ones(7) / 2)),
        "whole": lambda: rng.poisson(rng.choice([1, 40]), rows),
        "skewed": lambda: rng.lognormal(0, 2, rows) * (rng.random(rows) < 0.7),
        "signed": lambda: rng.normal(0, 0.01, rows).round(3),
    }
    kinds = draw(st.lists(st.sampled_from(list(makers)), min_size=1, max_size=4))
    gaps = draw(st.sampled_from([0, 0.02, 0.3]))
    return pd.DataFrame(
        {f"{kind}{place}": pd.Series(makers[kind]()).mask(rng.random(rows) < gaps) for place, kind in enumerate(kinds)}
    )


@given(tables(), st.integers(2, 12), st.sampled_from(METHODS))
def test_every_filter_selects_nobody_or_at_least_k_real_people(table, k, method):
    made = tabveil.overview(table, list(table.columns), k=k, method=method)
    kept = list(made.counts.columns[:-1])

    def label_of(value, column):
        labels = list(made.counts[column].unique())
        named = [label for label in labels if "(other)" not in label and belongs(value, label)]
        (label,) = named or [label for label in labels if "(other)" in label]
        return label

    rows = [{column: label_of(row[column], column) for column in kept} for row in table.to_dict("records")]
    assert every_filter_is_safe(rows, set(kept), k)
    assert made.counts["count"].sum() == len(table)
    for cell in made.counts.to_dict("records"):
        assert cell.pop("count") == rows.count(cell)


@given(tables(), st.integers(2, 12))
def test_the_search_finds_the_best_of_all_choices(table, k):
    table = table.iloc[:, :3]
    axes = [build_axis(name, table[name], None, k) for name in table]
    best = (0, 1)
    for rungs in product(*(axis.with_gaps_joined() for axis in axes)):
        cells = sum(
            rung.bins[axis.atoms] * 100**place for place, (axis, rung) in enumerate(zip(axes, rungs, strict=True))
        )
        sizes = np.unique(cells, return_counts=True)[1]
        if sizes.min() >= k:
            best = max(best, (sum(len(rung.labels) > 1 for rung in rungs), len(sizes)))
    counts = tabveil.overview(table, list(table.columns), k=k).counts
    assert (counts.shape[1] - 1, len(counts)) == best


def test_a_search_that_is_cut_short_is_still_safe_and_no_worse_than_greedy(monkeypatch, patients):
    monkeypatch.setattr(binning, "SEARCH_BUDGET", 0)
    found, greedy = (tabveil.overview(patients, "age,bmi,sex,smoker", method=method).counts for method in METHODS)
    assert found["count"].min() >= 10
    assert found.shape[::-1] >= greedy.shape[::-1]


@pytest.mark.parametrize("method", METHODS)
def test_a_small_cell_that_the_greedy_check_misses_is_not_published(method):
    table = from_cells(["p", "q"], [("a", "x", 10), ("b", "x", 30), ("b", "y", 2), ("c", "y", 20)])
    assert not every_filter_is_safe(table.to_dict("records"), {"p", "q"}, 10)
    assert tabveil.overview(table, "p,q", method=method).counts["count"].min() >= 10


@pytest.mark.parametrize("method", METHODS)
def test_the_papers_ladder_for_birth_year_coarsens_once(method, tmp_path):
    sizes = {1935: (4, 11), 1940: (12, 13), 1959: (15, 14), 1960: (12, 10)}
    cells = [(year, sex, n) for year, pair in sizes.items() for sex, n in zip(("woman", "man"), pair, strict=True)]
    (tmp_path / "ladders.toml").write_text("format_version = 1\n[columns.born]\nedges = [[1940, 1950, 1960], [1950]]")
    made = tabveil.overview(
        from_cells(["born", "sex"], cells), "born, sex", ladders=tmp_path / "ladders.toml", method=method
    )
    assert cells_of(made) == {
        ("under 1950", "woman"): 16,
        ("under 1950", "man"): 24,
        ("1950 and over", "woman"): 27,
        ("1950 and over", "man"): 24,
    }
    assert made.notes == {"born": "Coarsened to wider ranges", "sex": "As recorded"}


def test_a_few_missing_values_cost_the_greedy_rule_a_column_but_not_the_search():
    table = from_cells(["sex"], [("f", 30), ("m", 20), (None, 3)])
    assert tabveil.overview(table, "sex", method="greedy").notes == {"sex": "Left out"}
    assert cells_of(tabveil.overview(table, "sex")) == {("f or (missing)",): 33, ("m",): 20}


def test_groups_and_spellings_of_one_value_are_counted_together():
    table = from_cells(["smokes"], [("Never", 20), (" never", 2), ("former", 4), ("CURRENT", 8), ("NA", 10)])
    ladders = {"columns": {"smokes": {"groups": [{}, {"ever": ["current", "Former"]}]}}}
    made = tabveil.overview(table, "smokes", ladders=ladders, method="greedy")
    assert cells_of(made) == {("ever",): 12, ("Never",): 22, ("(missing)",): 10}


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", "%Y%m%d"])
def test_dates_are_counted_by_year_however_they_are_spelled(spelling, tmp_path):
    days = pd.to_datetime(["1949-02-01"] * 11 + ["1950-01-02"] * 12)
    pd.DataFrame({"born": days.strftime(spelling), "sex": "f"}).to_csv(tmp_path / "people.csv", index=False)
    assert cells_of(tabveil.overview(tmp_path / "people.csv", "born")) == {("1949",): 11, ("1950",): 12}


def test_values_that_a_file_declares_missing_are_missing(tmp_path):
    table = from_cells(["drinks"], [(1.0, 10), (2.0, 11), (99.0, 12)])
    pyreadstat.write_sav(table, tmp_path / "people.sav", missing_ranges={"drinks": [99]})
    assert cells_of(tabveil.overview(tmp_path / "people.sav", "drinks"))["(missing)",] == 12


def test_value_labels_are_shown_in_place_of_their_codes(tmp_path):
    labels = {"sex": {1: "Woman", 2: "Man"}}
    pyreadstat.write_sav(pd.DataFrame({"sex": [1] * 12 + [2] * 10}), tmp_path / "t.sav", variable_value_labels=labels)
    assert cells_of(tabveil.overview(tmp_path / "t.sav", "sex")) == {("Man",): 10, ("Woman",): 12}


@pytest.mark.parametrize(("name", "spelling"), [("patient", "P{}"), ("source", "10.0.0.{}")])
def test_identifiers_with_many_rows_each_are_shown_only_on_request(name, spelling):
    rows = pd.DataFrame({name: [spelling.format(n) for n in range(12)] * 10})
    with pytest.raises(tabveil.InputError, match="identifiers or addresses"):
        tabveil.overview(rows, name)
    assert len(tabveil.overview(rows, name, ladders={"columns": {name: {"groups": [{}]}}}).counts) == 12


def test_single_precision_numbers_fall_on_the_side_of_an_edge_that_they_show():
    table = pd.DataFrame({"x": np.repeat([0.6, 0.7], 10).astype(np.float32)})
    made = tabveil.overview(table, "x", ladders={"columns": {"x": {"edges": [[0.7]]}}})
    assert cells_of(made) == {("under 0.7",): 10, ("0.7 and over",): 10}


def test_a_person_with_many_rows_is_counted_once():
    table = pd.DataFrame({"who": [*range(20), *[99] * 15], "ward": ["a"] * 10 + ["b"] * 10 + ["secret"] * 15})
    made = tabveil.overview(table, "ward", unit="who")
    assert made.counts["count"].sum() == 21
    assert "secret" not in made.counts.to_csv()


def test_no_rare_value_reaches_the_files(patients, tmp_path):
    patients.loc[:8, "sex"] = "a rare answer"
    patients.loc[0, "weight"] = 234.567
    made = tabveil.overview(patients, "patient,sex,weight", tmp_path / "page.html")
    assert made.notes["patient"] == "Left out"
    assert pd.read_csv(tmp_path / "page.csv").equals(made.counts.astype({"sex": "str", "weight": "str"}))
    for text in (path.read_text() for path in tmp_path.iterdir()):
        assert not any(secret in text for secret in ("P-0-", "rare answer", "234.5", str(patients.weight.min())))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "Age"}, "Did you mean 'age'"),
        ({"columns": ""}, "1 to 20 columns"),
        ({"k": 1}, "2 or greater"),
        ({"k": 1001}, "fewer than 1001 people"),
        ({"unit": "packs"}, "'packs' is empty in"),
        ({"unit": "age"}, "names the people"),
        ({"ladders": {"format_version": 2}}, "Upgrade"),
        ({"ladders": {"columns": {"agee": {"edges": [[50]]}}}}, "Did you mean 'age'"),
        ({"ladders": {"columns": {"age": {"edge": [[50]]}}}}, "columns.age: .* Did you mean 'edges'"),
        ({"ladders": {"columns": {"age": {"edges": [50, 60]}}}}, "columns.age.edges: This must be a list"),
        ({"ladders": {"columns": {"age": {"edges": [[60, 50]]}}}}, "must rise"),
        ({"ladders": {"columns": {"sex": {"edges": [[1]]}}}}, "Give groups"),
        ({"ladders": {"columns": {"sex": {"groups": [{"a": "male", "b": "Male"}]}}}}, "in two groups"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(options, cause, patients, tmp_path):
    with pytest.raises(tabveil.InputError, match=cause):
        tabveil.overview(patients, **{"columns": "age,sex", "out": tmp_path / "page.html"} | options)
    assert not any(tmp_path.iterdir())


def test_the_counts_replace_only_an_earlier_overview(patients, tmp_path):
    for name in ("data.csv", "other.csv"):
        patients.to_csv(tmp_path / name, index=False)
    (tmp_path / "other.html").write_text("Notes on the other table")
    for name in ("data", "other"):
        with pytest.raises(tabveil.OutputError, match="would replace"):
            tabveil.overview(tmp_path / "data.csv", "sex", tmp_path / f"{name}.html")
        assert len(pd.read_csv(tmp_path / f"{name}.csv")) == len(patients)
    for column in ("sex", "smoker"):
        tabveil.overview(tmp_path / "data.csv", column, tmp_path / "page.html")
    assert list(pd.read_csv(tmp_path / "page.csv")) == ["smoker", "count"]
