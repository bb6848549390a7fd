import pytest

import tabveil

ROWS = "id,born,site,crp\n1,1950-01-13,secret north,<0.3\n2,1960-01-13,secret south,2\n"
REGISTER = {"rows": "id,icd\n1,185\n", "role": "diagnoses", "icd9": "icd"}


@pytest.mark.parametrize(
    ("entry", "settings", "cause"),
    [
        ({"role": "visit"}, {}, r"tables\.p\.role: .* Did you mean 'visits'"),
        ({"colums": ["site"]}, {}, r"tables\.p: .* Did you mean 'columns'"),
        ({"date": "born"}, {}, r"tables\.p: The role 'people' has no setting 'date'"),
        ({"read": {"sheets": "a"}}, {}, r"tables\.p\.read: .* Did you mean 'sheet'"),
        ({"read": {"header": 9}}, {}, r"tables\.p\.file: .* read\.header"),
        ({"file": "absent.csv"}, {}, r"tables\.p\.file: There is no file"),
        ({"person": "ID"}, {}, r"tables\.p\.person: .* Did you mean 'id'"),
        ({"rename": {"site": "born"}}, {}, r"tables\.p\.rename: There is already a column 'born'"),
        ({"role": "visits", "date": "site"}, {}, r"tables\.p\.date: .* neither dates nor numbers"),
        ({"role": "visits", "keep": "all"}, {}, "one row a person"),
        ({"role": "diagnoses", "icd9": "site"}, {}, "Begin with a table of people"),
        ({"role": "samples"}, {}, r"tables\.p: The setting 'sample' is missing"),
        ({"date_formats": {"born": "%Q"}}, {}, "format of column 'born' is not valid"),
        ({"date_formats": {"born": "%d/%m/%Y"}}, {}, "do not fit their format"),
        ({}, {"format_version": 2}, "Upgrade"),
        ({}, {"level": 4}, "at level: "),
        ({}, {"filters": {}}, "Did you mean 'filter'"),
        ({}, {"filter": {"sight": "a"}}, "at filter: .* Did you mean 'site'"),
        ({}, {"filter": {"site": "east"}}, r"filter\.site: No row has an accepted value"),
        ({}, {"spans": {"age": ["born", "died"]}}, r"spans\.age: There is no column 'died'"),
        ({}, {"age": {"spans": "life"}}, r"age\.spans: There is no span 'life'"),
        ({}, {"round": {"crp": 0}}, r"round\.crp: 1 cells .* neither numbers nor dates"),
        ({}, {"rare": {"columns": "site"}}, "at rare: Nobody is left"),
        ({}, {"rare": {"min_peple": 3}}, "at rare: .* Did you mean 'min_people'"),
        ({}, {"outputs": {"target": "site"}}, r"outputs\.target: There is already a column 'site'"),
        ({}, {"columns": {"drop": ["born", "site", "crp"]}}, "No column is left"),
    ],
)
def test_an_error_points_at_the_entry_quotes_no_cell_and_writes_nothing(build, tmp_path, entry, settings, cause):
    level = settings.get("level", 3)
    others = {name: value for name, value in settings.items() if name != "level"}
    with pytest.raises(tabveil.InputError, match=cause) as refusal:
        build(level, {"p": {"rows": ROWS} | entry, "r": REGISTER}, out=tmp_path / "out", **others)
    assert "secret" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_a_recipe_finds_its_files_from_its_own_folder_as_windows_saves_it(tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "people.csv").write_text("Our people\n\nid;bmi\n1;22,5\n\n2;31,0\n")
    recipe = "\ufefflevel = 3\r\nperson = 'id'\r\n[tables.people]\r\nfile = 'raw\\people.csv'\r\nrole = 'People'\r\n"
    (tmp_path / "recipe.toml").write_text(recipe, encoding="utf-8")
    assert tabveil.cohort(tmp_path / "recipe.toml")["people"].bmi.tolist() == [22.5, 31]


def test_the_output_never_replaces_an_input_and_leaves_no_stale_table(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "p.csv").write_text(ROWS)
    recipe = {"level": 1, "person": "id", "tables": {"p": {"file": str(tmp_path / "tables" / "p.csv")}}}
    with pytest.raises(tabveil.OutputError, match="would replace the input"):
        tabveil.cohort(recipe, tmp_path, overwrite=True)
    tabveil.cohort(recipe, tmp_path / "out")
    with pytest.raises(tabveil.OutputError, match="not empty"):
        tabveil.cohort(recipe, tmp_path / "out")
    tabveil.cohort(recipe | {"level": 3}, tmp_path / "out", overwrite=True)
    assert [path.parent.name for path in (tmp_path / "out").rglob("*.csv")] == ["people"]


def test_a_file_that_is_not_a_key_is_refused(build, tmp_path):
    with pytest.raises(tabveil.InputError, match="is not a key"):
        build(1, {"p": {"rows": ROWS}}, key=tmp_path / "p.csv")


def test_a_key_that_was_passed_in_is_never_lost(build, tmp_path):
    build(1, {"p": {"rows": ROWS}}, out=tmp_path / "out")
    key = tmp_path / "out" / "private" / "pseudonyms.key"
    recipe = {"level": 3, "person": "id", "tables": {"p": {"file": str(tmp_path / "p.csv")}}}
    with pytest.raises(tabveil.OutputError, match="would replace the input"):
        tabveil.cohort(recipe, tmp_path / "out", key=key, overwrite=True, jobs=1)
    assert key.exists()


@pytest.mark.parametrize("path", [r"C:\Users\visits.csv", r"C:\data\visits.csv"])
def test_a_windows_path_in_double_quotes_gets_its_remedy(path, tmp_path):
    (tmp_path / "recipe.toml").write_text(f'[tables.visits]\nfile = "{path}"')
    with pytest.raises(tabveil.InputError, match="single quotes"):
        tabveil.cohort(tmp_path / "recipe.toml")
