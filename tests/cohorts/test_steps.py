import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabveil
from tabveil.cohorts.flow import PERSON, Lane
from tabveil.cohorts.steps import drop_rare

VISITS = """id,day,sex,bmi
b,2003-01-01,,23
a,2002-01-01,F,22
a,2001-01-01,,
b,2001-01-01,m,21
b,2004-01-01,m,24
b,2002-01-01, M ,
"""


def values(cells):
    return [None if pd.isna(cell) else cell for cell in cells]


def visits(build, level, **entry):
    table = {"rows": VISITS, "role": "visits", "date": "day", "fixed": "sex"} | entry
    return build(level, {"visits": table}, columns={"max_missing": 1})


def test_waves_are_aligned_to_the_latest_visit(build):
    made = visits(build, 2, waves=3)
    people = made["people"].set_index("sex")
    assert values(people.loc["f", ["bmi_1", "bmi_2", "bmi_3"]]) == [None, None, 22]
    assert values(people.loc["m", ["bmi_1", "bmi_2", "bmi_3"]]) == [None, 23, 24]
    assert values(people.day_1.dt.year) == [2002, None]
    assert made.flow.query("stage == 'input'").rows.tolist() == [6, 5, 2]


@pytest.mark.parametrize(("keep", "bmi"), [("first", [21, None]), ("First values", [21, 22])])
def test_the_first_visit_or_each_columns_first_value(build, keep, bmi):
    people = visits(build, 3, keep=keep)["people"]
    assert (values(people.sex), values(people.bmi)) == (["m", "f"], bmi)


def test_renamed_columns_get_their_waves(build):
    people = visits(build, 2, waves=1, rename={"bmi": "mass", "sex": "gender"})["people"]
    assert list(people) == ["gender", "day_1", "mass_1"]


def test_an_undated_visit_is_reported_and_its_person_is_kept(build):
    made = visits(build, 2, rows=VISITS + "c,,f,30\na,9999-12-31,f,99\n", waves=2)
    assert values(made["people"].bmi_2) == [24, 22, 30]
    assert (
        "tables.visits.date: Rows without a date were used only after all others (2, first in row 7)" in made.warnings
    )


def test_long_measurements_become_visits(build):
    rows = [(person, day, test, person + day) for person in range(5) for day in (20, 10) for test in ("HDL", "NA")]
    rows += [(0, 10, "hdl", 77), (1, 10, "a rare test", 1)]
    table = {"rows": pd.DataFrame(rows, columns=["id", "day", "test", "value"]), "role": "visits", "date": "day"}
    made = build(3, {"labs": table | {"long": {"name": "test", "value": "value"}}})
    assert made["people"].to_dict("list") == {"day": [10] * 5, "hdl": [*range(10, 15)], "na": [*range(10, 15)]}
    assert made.flow.query("stage == 'input'").rows.tolist() == [22, 22, 21, 20, 10, 5]


@pytest.mark.parametrize(("take", "ages"), [("largest", ["[70, 75)", "[0, 5)"]), ("first", ["[50, 55)", "[0, 5)"])])
def test_level_1_puts_every_date_and_span_in_bins_that_hold_their_lower_end(build, take, ages):
    rows = "id,born,seen,died,bmi\n1,1950-12-31,2000-01-01,2024-06-01,22.4\n2,1955-01-01,,1955-03-01,27.6\n"
    spans = {"at_visit": ["born", "seen"], "at_death": ["born", "died"]}
    age = {"spans": list(spans), "take": take}
    records = build(1, {"people": {"rows": rows}}, spans=spans, age=age, round={"bmi": 0})["records"].sort_values("bmi")
    assert values(records.born) == ["[1950, 1955)", "[1955, 1960)"]
    assert values(records.seen) == ["[2000, 2005)", None]
    assert (values(records.age), values(records.bmi)) == (ages, [22, 28])


def test_bins_of_a_decimal_width_have_exact_edges(build):
    people = build(3, {"people": {"rows": {"id": [1, 2], "x": [0.3, -0.05]}}}, bins={"x": 0.1})["people"]
    assert values(people.x) == ["[0.3, 0.4)", "[-0.1, 0)"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d", "%Y-%m-%d %H:%M"])
def test_dates_are_read_however_they_are_spelled(build, spelling):
    days = pd.to_datetime(["2001-02-28", "1999-03-04"])
    assert values(build(3, {"p": {"rows": {"id": [1, 2], "day": days.strftime(spelling)}}})["people"].day) == list(days)


def test_dates_that_could_have_the_day_or_the_month_first_need_their_format(build):
    table = {"rows": "id,day\n1,01/02/2020\n2,03/04/2020\n"}
    with pytest.raises(tabveil.InputError, match=r"tables\.people\.date_formats: .*ambiguous"):
        build(3, {"people": table})
    people = build(3, {"people": table | {"date_formats": {"day": "%d/%m/%Y"}}})["people"]
    assert values(people.day.dt.month) == [2, 4]


def test_dates_that_cannot_be_read_never_pass_level_1_as_text(build):
    days = ["2001-01-13", "14/01/1931", "15 March 1950", "1.2.1999"] * 5
    with pytest.raises(tabveil.InputError, match=r"tables\.p\.date_formats: .* unknown format, or in several"):
        build(1, {"p": {"rows": {"id": range(20), "day": days}}})


@given(st.lists(st.tuples(st.integers(0, 9), *[st.sampled_from(["a", "b", "c", None])] * 2), min_size=1, max_size=40))
def test_rare_values_are_removed_until_none_is_left_and_no_further(rows):
    expected = list(rows)
    while rare := [
        row for row in expected for at in (1, 2) if row[at] and len({it[0] for it in expected if it[at] == row[at]}) < 3
    ]:
        expected.remove(rare[0])
    left = drop_rare(pd.DataFrame(rows, columns=[PERSON, "x", "y"]), ["x", "y"], 3, Lane("cohort", "cohort"))
    assert [rows[position] for position in left.index] == expected


def test_level_1_gives_random_numbers_that_only_the_key_repeats(build, tmp_path):
    rows = {"id": [f"K{row // 2}" for row in range(200)], "code": [f"c{row % 20:02}" for row in range(200)]}
    tables = {"journal": {"rows": rows | {"row": range(200)}, "role": "events", "code": "code"}}
    records = build(1, tables, out=tmp_path / "out")["records"]
    assert records.equals(build(1, tables, key=tmp_path / "out" / "private" / "pseudonyms.key")["records"])
    assert not records.equals(build(1, tables)["records"])
    assert not records.row.is_monotonic_increasing

    records = records.sort_values("row")
    assert sorted(records.id[::2]) == list(range(1, 101)) != list(records.id[::2]) == list(records.id[1::2])
    assert sorted(records.code[:20]) == list(range(1, 21)) != list(records.code[:20])
    meanings = pd.read_csv(tmp_path / "out" / "private" / "pseudonyms.csv").set_index("pseudonym").value
    assert records.code.map(meanings).tolist() == rows["code"]


def test_level_2_drops_nearly_empty_columns_unless_told_to_keep_them(build):
    nearly_empty = [1.5] + [None] * 19
    rows = {"id": range(20), "full": 1, "sparse": nearly_empty, "died": nearly_empty}
    made = build(2, {"people": {"rows": rows}}, columns={"keep": "died"})
    assert list(made["people"]) == ["full", "died"]
    assert ("sparse",) in made.flow.dropped_columns.tolist()


def test_one_answer_has_one_spelling_and_only_sure_gaps_are_blanked(build):
    rows = "id,town,test\n1,Ume\u00e5,NA\n2, UMEA\u030a,-\n3,ume\u00e5,None\n4,Lund,+\n"
    people = build(3, {"p": {"rows": rows}}, filter={"town": "Umea\u030a"})["people"]
    assert (values(people.town), values(people.test)) == (["ume\u00e5"] * 3, [None, "-", "none"])


def test_a_date_in_the_future_is_reported(build):
    (finding,) = build(3, {"p": {"rows": "id,born\n1,1975-01-13\n2,2145-01-13\n"}}).warnings
    assert "'born' lie in the future" in finding


def test_missing_values_of_the_recipe_and_of_the_file_are_blanked(tmp_path):
    table = pd.DataFrame({"id": [1.0, 2, 3], "a": [-1.0, 9, 2], "b": [9.0, -1, 97]})
    pyreadstat.write_sav(table, tmp_path / "p.sav", missing_ranges={"b": [{"lo": 90, "hi": 99}]})
    entry = {"file": str(tmp_path / "p.sav"), "missing": {"*": -1, "a": [9]}}
    people = tabveil.cohort({"level": 3, "person": "id", "tables": {"p": entry}})["people"]
    np.testing.assert_array_equal(people, [[np.nan, 9], [np.nan, np.nan], [2, np.nan]])


def test_events_become_a_count_and_a_flag_for_each_frequent_code(build):
    journal = {"id": [0, 0, 1, 2, 3, 4, 4], "what": ["Flu", "flu", "flu", "FLU", "flu", "flu", "a rare thing"]}
    tables = {"p": {"rows": {"id": range(6), "x": 1}}, "j": {"rows": journal, "role": "events", "code": "what"}}
    people = build(2, tables)["people"].drop(columns="x")
    assert people.to_dict("list") == {"j_count": [2, 1, 1, 1, 2, 0], "j_has_flu": ["yes"] * 5 + ["no"]}
