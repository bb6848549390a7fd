import pandas as pd
import pytest

import tabveil


@pytest.fixture
def build(tmp_path):
    """Write each table's `rows` to a CSV file, and follow a recipe that names those files."""

    def build(level, tables, out=None, key=None, **settings):
        entries = {}
        for name, entry in tables.items():
            rows, path = entry["rows"], tmp_path / f"{name}.csv"
            path.write_text(rows if isinstance(rows, str) else pd.DataFrame(rows).to_csv(index=False))
            entries[name] = {"file": str(path), **{key: value for key, value in entry.items() if key != "rows"}}
        recipe = {"level": level, "person": "id", "tables": entries, **settings}
        return tabveil.cohort(recipe, out, key=key, jobs=1)

    return build


@pytest.fixture(scope="session")
def biobank(tmp_path_factory):
    """The folder of a small simulated biobank."""
    folder = tmp_path_factory.mktemp("biobank")
    tabveil.example_biobank(folder, people=6000)
    return folder
