import pytest

import tabveil

PEOPLE = {"rows": "id,age\n1,31\n2,32\n3,33\n"}
SAMPLES = {
    "rows": "id,tube,day\n1,t1,2005-01-01\n1,t2,2001-01-01\n1,t0,2000-01-01\n2,t3,2001-01-01\n9,t9,2001-01-01\n",
    "role": "samples",
    "sample": "tube",
    "date": "day",
}


@pytest.mark.parametrize(("level", "join", "rows"), [(1, None, 4), (3, None, 3), (3, "Inner", 2), (3, "outer", 4)])
def test_a_join_accounts_for_everyone(build, level, join, rows):
    made = build(level, {"people": PEOPLE, "body": {"rows": "id,bmi\n2,22\n3,23\n4,24\n,25\n", "join": join}})
    assert len(next(iter(made.values()))) == rows
    body = made.flow.query("table == 'body'")
    assert body.people.iloc[-1] == (3 if rows == 4 else 2)
    assert list(made.warnings) == [
        "tables.body.person: Rows whose person is in no earlier table (1, first in row 3)",
        "tables.body.person: Rows without a person were dropped (1, first in row 4)",
    ]


def test_a_person_who_repeats_in_a_table_of_people_is_refused(build):
    with pytest.raises(tabveil.InputError, match=r"tables\.body: .* first row 3\. Joining them would multiply rows"):
        build(3, {"people": PEOPLE, "body": {"rows": "id,bmi\n1,21\n2,22\n1,23\n"}})


def test_rows_multiply_only_where_the_recipe_says_so(build):
    journal = {"rows": "id,n\n1,1\n1,2\n", "role": "events"}
    with pytest.raises(tabveil.InputError, match=r"tables\.journal: 1 people have several rows"):
        build(1, {"samples": SAMPLES, "journal": journal})
    assert len(build(1, {"samples": SAMPLES, "journal": journal | {"multiply": True}})["records"]) == 3 * 2 + 2
    assert len(build(1, {"samples": SAMPLES, "journal": journal | {"keep": "first"}})["records"]) == 3 + 2


def test_a_join_past_the_size_limit_is_refused_before_it_is_made(build):
    table = {"rows": {"id": [1] * 20_000, "a": 1}, "role": "events", "multiply": True}
    with pytest.raises(tabveil.InputError, match="400,000,000 rows"):
        build(1, {"first": table, "second": table | {"rename": {"a": "b"}}})


def test_keys_match_as_whole_numbers_floats_and_padded_text(build):
    people = build(3, {"people": PEOPLE, "body": {"rows": "nr,bmi\n3.0,23\n 1 ,21\n2,22\n", "person": "nr"}})["people"]
    assert people.to_dict("list") == {"age": [31, 32, 33], "bmi": [21, 22, 23]}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["001", "002", "3"], "leading zeros"),
        (["P1", "P2"], "No key is in any earlier table"),
        (["1", "1.95003E+11"], "rounded as numbers"),
    ],
)
def test_keys_of_another_type_are_refused(build, keys, cause):
    with pytest.raises(tabveil.InputError, match=rf"tables\.body\.person: .*{cause}") as refusal:
        build(3, {"people": PEOPLE, "body": {"rows": {"id": keys, "bmi": 20}}})
    assert keys[1] not in str(refusal.value)


def test_a_column_in_two_tables_must_be_renamed(build):
    with pytest.raises(tabveil.InputError, match=r"tables\.again: There is already a column 'age'"):
        build(3, {"people": PEOPLE, "again": PEOPLE})
    assert list(build(3, {"people": PEOPLE, "again": PEOPLE | {"rename": {"age": "old"}}})["people"]) == ["age", "old"]


def test_assays_reach_people_through_their_earliest_assayed_sample(build):
    assays = {"role": "assays", "sample": "tube", "through": "samples"}
    rows = "tube,level\nt1,1.5\nt2,2.5\nt3,3.5\nt9,9.5\nlost,0.5\n"
    made = build(3, {"people": PEOPLE, "samples": SAMPLES, "nmr": assays | {"rows": rows}})
    assert made["nmr"].to_dict("list") == {"age": [31, 32], "level": [2.5, 3.5]}
    assert list(made.warnings) == [
        "tables.samples.person: Rows whose person is in no earlier table (1, first in row 5)",
        "tables.nmr.sample: Results whose sample is not in samples were dropped (1, first in row 5)",
    ]
    assert made.flow.query("stage == 'input' and table == 'nmr'").rows.tolist() == [5, 4, 3, 2]
    with pytest.raises(tabveil.InputError, match=r"tables\.nmr\.sample: A sample has several rows"):
        build(3, {"people": PEOPLE, "samples": SAMPLES, "nmr": assays | {"rows": rows + "t1,1.6\n"}})


def test_strangers_misspelt_filters_and_empty_codes_are_findings(build):
    people = {"rows": {"id": ["a", "b", "c"], "arm": ["main", "main", "pilot"]}}
    register = {"rows": "id,site\na,\nx,\nx,\n", "role": "diagnoses", "icd10": "site"}
    made = build(3, {"people": people, "register": register}, filter={"arm": ["main", "pilto"]})
    assert list(made.warnings) == [
        "tables.register.person: Rows whose person is in no earlier table (2, first in row 2)",
        "tables.register: The column of codes 'site' is empty",
        "filter.arm: Accepted values that no row has; check how the file spells them (1)",
    ]
