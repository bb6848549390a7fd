import pandas as pd
import pytest

import tabveil


def diagnose(build, level, records, entry=(), **settings):
    """Give the cohort of people 0 to n, whose register has one of these records for each but the last."""
    register = pd.DataFrame(records)
    codes = {name: name for name in register if name.startswith("icd") or name == "code"}
    register = register if "id" in register else register.assign(id=range(len(register)))
    people = {"rows": {"id": range(register.id.max() + 2), "x": 1}}
    return build(level, {"p": people, "r": {"rows": register, "role": "diagnoses", **codes, **dict(entry)}}, **settings)


def labels(made):
    *diagnosed, healthy = made["multiclass"].diagnosis
    assert healthy == "no diagnosis"
    return diagnosed


@pytest.mark.parametrize(
    ("revision", "groups"),
    [
        (
            "icd7",
            {"170": "breast", "177": "prostate", "162.1": "lung", "1622": "other", "181.0": "urothelial and kidney"},
        ),
        ("icd9", {"170": "other", "185": "prostate", "174,9": "breast", "203.9": "other", "203.0": "haematological"}),
        ("icd9", {"189.0": "urothelial and kidney", "189.2": "other", "189": "unmapped", "154": "colorectal"}),
        (
            "icd10",
            {" c61 ": "prostate", "C21.0": "colorectal", "C22": "other", "C25.9": "pancreatic", "61": "unmapped"},
        ),
    ],
)
def test_level_2_groups_a_code_by_its_revision_and_longest_prefix(build, revision, groups):
    assert labels(diagnose(build, 2, {revision: list(groups)})) == list(groups.values())


def test_the_newest_revision_wins_unless_another_is_preferred(build):
    records = {"icd7": ["170", "177", "180"], "icd9": ["162", None, "189"]}
    made = diagnose(build, 2, records)
    assert labels(made) == ["lung", "prostate", "urothelial and kidney"]
    assert any("tables.r.icd7: Codes that disagree" in finding for finding in made.warnings)
    assert labels(diagnose(build, 2, records, {"prefer": "ICD7"}))[0] == "breast"


def test_level_3_translates_before_it_cuts_and_never_passes_a_code_through(build):
    icd7 = ["155.0", "155.1", "170", "155", "193.0", "199", "177", None, None]
    made = diagnose(build, 3, {"icd7": icd7, "icd9": [None] * 6 + ["174.9", "38.9", "E880.1"]})
    assert labels(made) == ["155", "156", "174", "unmapped", "unmapped", "unmapped", "174", "038", "E880"]
    assert [finding.rpartition("(")[2] for finding in made.warnings if finding.startswith("tables.r.icd7")] == [
        "2, first in row 4)",  # Ambiguous
        "1, first in row 3)",  # Ambiguous, with a default
        "1, first in row 6)",  # Not listed
        "1, first in row 7)",  # Overruled by ICD-9
    ]


def test_level_3_takes_the_earliest_malignant_code_and_flags_every_one(build):
    records = [(person, "2010-01-01", "185", "bad") for person in range(5)]
    records += [(0, "2005-01-01", "153", "bad"), (1, "2001-01-01", "153", "Benign"), (2, "2001-01-01", None, "bad")]
    records = pd.DataFrame(records, columns=["id", "day", "icd9", "kind"])
    made = diagnose(build, 3, records, {"date": "day", "benign": {"kind": "benign"}}, outputs={"min_cases": 5})
    assert labels(made) == ["153", "185", "185", "185", "185"]
    assert list(made) == ["multiclass", "icd9-185"]
    assert made["icd9-185"].to_dict("list") == {"x": [1] * 6, "diagnosis": ["yes"] * 5 + ["no"]}
    assert made.flow.query("table == 'r'").rows.tolist() == [8, 8, 7, 6, 6]


def test_codes_of_another_revision_are_refused(build):
    with pytest.raises(tabveil.InputError, match=r"tables\.r\.icd9: Most codes .* not of this revision"):
        diagnose(build, 3, {"icd9": ["C61", "C50.9"]})


def test_any_label_gives_a_safe_and_distinct_folder(build, tmp_path):
    diagnose(build, 2, {"code": ["../a/b", "a b", "multiclass"] * 5}, out=tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out" / "tables").iterdir()) == [
        "a-b",
        "a-b-2",
        "multiclass",
        "multiclass-3",
    ]


def test_a_users_maps_replace_the_shipped_ones(build, tmp_path):
    (tmp_path / "groups.csv").write_text("Revision;Code;Group\nICD-7;155,0;Liver\n")
    (tmp_path / "translation.csv").write_text("revision,code,icd9\n7,155.0,155.2\n7,193,191\n")
    maps = {name: str(tmp_path / f"{name}.csv") for name in ("groups", "translation")}
    records = {"icd7": ["155.0", "193.1", "177"]}
    assert labels(diagnose(build, 2, records, maps=maps)) == ["liver", "other", "other"]
    assert labels(diagnose(build, 3, records, maps=maps)) == ["155", "191", "unmapped"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("revision,code,name\n7,177,a", "needs one column 'group'"),
        ("revision,code,group\n8,177,a", "Row 1 .* no revision"),
        ("revision,code,group\n7,177,a\n7,200-208,b", "Row 2 .* one code a row"),
        ("revision,code,group\n7,177,a\n7,177,b", "Row 2 .* another meaning"),
        ("revision,code,group,status\n7,177,a,sure", "unknown status"),
    ],
)
def test_a_bad_map_is_refused(build, tmp_path, content, cause):
    (tmp_path / "map.csv").write_text(content)
    with pytest.raises(tabveil.InputError, match=rf"maps\.groups: .*{cause}"):
        diagnose(build, 2, {"icd7": ["177"]}, maps={"groups": str(tmp_path / "map.csv")})
