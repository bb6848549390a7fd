"""The three shipped recipes, against calculations that share no code with them."""

import json
import shlex
import sqlite3

import pandas as pd
import pytest

import tabveil

MEMBERS = "select participant_id from consent where cohort = 'main' and consent = 'given'"


@pytest.fixture(scope="module")
def ask(biobank):
    database = sqlite3.connect(":memory:")
    for path in biobank.glob("*.csv"):
        pd.read_csv(path, dtype=str).to_sql(path.stem, database)
    yield lambda query: database.execute(query).fetchone()[0]
    database.close()


@pytest.fixture(scope="module")
def levels(biobank, tmp_path_factory):
    out = tmp_path_factory.mktemp("cohorts")
    return {level: tabveil.cohort(biobank / f"level{level}.toml", out / str(level)) for level in (1, 2, 3)}, out


def test_level_1_is_coarse_and_has_no_rare_code(levels, ask):
    made = levels[0][1]
    joined = "consent left join samples using (participant_id) left join register using (participant_id)"
    filtered = made.flow.query("entry == 'filter.consent'").rows.item()
    assert filtered == ask(f"select count(*) from {joined} where participant_id in ({MEMBERS})")
    records = made["records"]
    assert 0.99 * filtered < len(records) < filtered
    for column in ("centre", "icd7", "icd9"):
        assert records.groupby(column).participant_id.nunique().min() >= 5
    assert not records.astype("str").stack().str.contains(r"\d{4}-\d\d|^SIM-|^S\d", case=False).any()


def test_level_2_has_everyone_in_each_groups_table(levels, ask):
    made = levels[0][2]
    assert {"prostate", "breast", "colorectal", "urothelial-and-kidney", "lung", "haematological"} < set(made)
    assert len(made["lung"]) == ask(f"select count(*) from ({MEMBERS})")
    assert (made["colorectal"].diagnosis == "yes").sum() == ask(
        f"select count(distinct participant_id) from register where participant_id in ({MEMBERS}) "
        "and behaviour = 'malignant' and substr(coalesce(icd9, icd7), 1, 3) in ('153', '154')"
    )
    assert made["lung"].bmi_4.notna().sum() == ask(
        f"select count(*) from (select 1 from questionnaires where participant_id in ({MEMBERS}) "
        "group by participant_id having count(*) > 1)"
    )
    assert not {"bmi_1", "stage", "diagnosis_date", "participant_id", "edta_plasma"} & set(made["metabolomics"])


def test_level_3_has_the_first_visit_and_the_assayed_people(levels, ask):
    made = levels[0][3]
    assert (made["icd9-174"].diagnosis == "yes").sum() == ask(
        f"select count(*) from register where participant_id in ({MEMBERS}) and icd7 = '170'"
    )
    assert made["multiclass"].systolic.sum() == ask(
        "select sum(systolic) from (select systolic, min(visit_date) from questionnaires "
        f"where participant_id in ({MEMBERS}) group by participant_id)"
    )
    assert len(made["metabolomics"]) == ask(
        "select count(distinct participant_id) from samples join metabolomics using (sample_id) "
        f"where participant_id in ({MEMBERS})"
    )


@pytest.mark.parametrize("level", [1, 2, 3])
def test_every_output_is_accounted_for_labelled_and_fits_its_schema(levels, level):
    made, folder = levels[0][level], levels[1] / str(level)
    assert "Still personal data" in (folder / "README.md").read_text()
    lanes = json.loads((folder / "flow.json").read_text())["lanes"]
    ends = {lane["name"]: lane["steps"][-1]["rows"] for lane in lanes if lane["stage"] == "output"}
    assert ends == {name: len(table) for name, table in made.items()}
    for name in list(made)[:3]:
        table, schema = folder / "tables" / name / "table.csv", folder / "tables" / name / "schema.toml"
        assert not tabveil.infer_schema(table, schema=schema).reasons  # Nothing was left to infer.
    assert not any("SIM-" in path.read_text().upper() for path in folder.rglob("*.*"))


def test_the_note_at_level_1_names_the_unit(levels):
    command = (levels[1] / "1" / "README.md").read_text().split("`")[-2]
    assert "--unit=participant_id" in shlex.split(command)
