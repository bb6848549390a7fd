"""Recipes on real linked tables, against counts made with plain loops."""

import csv
import gzip
from collections import Counter, defaultdict

import pandas as pd
import pytest
from tables import public

import tabveil

REASONS = ["RXDRSC1", "RXDRSC2", "RXDRSC3"]


def rows_of(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def cases(table):
    return int((table.diagnosis == "yes").sum())


@pytest.fixture(scope="module")
def nhanes():
    folder = public("nhanes_2017_linked")
    tables = {
        name: {"file": str(folder / f"{name}_J.XPT.gz")} for name in ("DEMO", "BMX", "BPX", "GHB", "BIOPRO", "DIQ")
    }
    tables["RX"] = {"file": str(folder / "RXQ_RX_J.XPT.gz"), "role": "diagnoses", "icd10": REASONS, "columns": []}
    demo = pd.read_sas(folder / "DEMO_J.XPT.gz", format="xport")
    examined = {str(int(person)) for person in demo.SEQN[demo.RIDSTATR == 2]}
    prescriptions = [row for row in rows_of(folder / "RXQ_RX_J.csv.gz") if row["SEQN"] in examined]
    return {"person": "SEQN", "tables": tables, "filter": {"RIDSTATR": 2}}, examined, prescriptions


def holders_of(prescriptions):
    holders = defaultdict(set)
    for row in prescriptions:
        for code in (row[name] for name in REASONS if row[name][:1].isalpha()):
            holders[code[:3]].add(row["SEQN"])
    return holders


def test_nhanes_at_level_1(nhanes):
    recipe, _, prescriptions = nhanes
    while True:
        holders = Counter(code for code, _ in {(row["RXDRSC1"], row["SEQN"]) for row in prescriptions})
        kept = [row for row in prescriptions if not row["RXDRSC1"] or holders[row["RXDRSC1"]] >= 5]
        if len(kept) == len(prescriptions):
            break
        prescriptions = kept
    records = tabveil.cohort(recipe | {"level": 1, "rare": {"columns": "RXDRSC1"}})["records"]
    assert (len(records), records.SEQN.nunique()) == (len(kept), len({row["SEQN"] for row in kept}))


def test_nhanes_at_level_2(nhanes):
    recipe, examined, prescriptions = nhanes
    made, holders = tabveil.cohort(recipe | {"level": 2}), holders_of(prescriptions)
    assert (len(made["breast"]), cases(made["breast"])) == (len(examined), len(holders["C50"]))


def test_nhanes_at_level_3(nhanes):
    recipe, examined, prescriptions = nhanes
    made = tabveil.cohort(recipe | {"level": 3})
    expected = {f"icd10-{code.lower()}": len(own) for code, own in holders_of(prescriptions).items() if len(own) >= 100}
    assert len(expected) > 10
    assert {name: cases(table) for name, table in made.items() if name != "multiclass"} == expected
    assert len(made["multiclass"]) == len(examined)
    refusals = sum(row[name].isdigit() for row in prescriptions for name in REASONS)
    assert f"tables.RX.icd10: Codes that do not have the shape of this revision were not used ({refusals}" in "".join(
        made.warnings
    )


@pytest.fixture(scope="module")
def nafld():
    folder = public("nafld_linked")
    files = [str(folder / f"nafld{number}.csv.gz") for number in (1, 2, 3)]
    tables = {
        "people": {"file": files[0], "drop": "case.id"},
        "labs": {"file": files[1], "role": "visits", "date": "days", "long": {"name": "test", "value": "value"}},
        "events": {"file": files[2], "role": "diagnoses", "date": "days", "code": "event"},
    }
    people, measurements, events = map(rows_of, files)
    visits = {row["id"]: defaultdict(dict) for row in people}
    for row in measurements:
        if row["id"] in visits and row["value"]:
            visits[row["id"]][int(row["days"])].setdefault(row["test"], float(row["value"]))
    return {"person": "id", "tables": tables}, [[own[day] for day in sorted(own)] for own in visits.values()], events


def test_nafld_at_level_2(nafld):
    recipe, visits, _ = nafld
    table = tabveil.cohort(recipe | {"level": 2})["multiclass"]
    for wave in range(1, 6):
        expected = [own[wave - 6].get("hdl", -1) if len(own) > 5 - wave else -1 for own in visits]
        assert table[f"hdl_{wave}"].fillna(-1).tolist() == expected


def test_nafld_at_level_3(nafld):
    recipe, visits, events = nafld
    made = tabveil.cohort(recipe | {"level": 3})
    assert made["multiclass"].chol.fillna(-1).tolist() == [own[0].get("chol", -1) if own else -1 for own in visits]
    holders = Counter(event for event, _ in {(row["event"], row["id"]) for row in events})
    expected = {event.lower().replace("/", "-").replace(" ", "-"): count for event, count in holders.items()}
    assert {name: cases(table) for name, table in made.items() if name != "multiclass"} == expected
    first = {}
    for row in sorted(events, key=lambda row: int(row["days"])):
        first.setdefault(row["id"], row["event"].lower())
    assert Counter(made["multiclass"].diagnosis) == Counter(first.values()) + Counter(
        {"no diagnosis": len(visits) - len(first)}
    )
