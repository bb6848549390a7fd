"""From linked raw tables to analysis tables, written with their schemas and flow charts."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from tabveil.cohorts import Built, build, read_inputs, read_recipe
from tabveil.cohorts.outputs import Output
from tabveil.cohorts.pseudonyms import obtain_key
from tabveil.cohorts.raw_simulation import RECIPES, simulate_raw_biobank
from tabveil.documents import FORMAT_VERSION, Document
from tabveil.errors import InputError
from tabveil.files import check_folder, staged_folder, write_file
from tabveil.pages.flow import cohort_note, flow_page
from tabveil.workers import Progress, open_workers

_ENTRIES = ("tables", "private", "README.md", "flow.json")
_EXAMPLE_SIZES = (200, 1_000_000)


class Cohort(Mapping[str, pd.DataFrame]):
    """The analysis tables that `cohort` made, by name. They are still personal data."""

    def __init__(self, built: Built) -> None:
        self._built = built
        self._outputs = {output.name: output for output in built.outputs}

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._outputs[name].frame

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    @property
    def flow(self) -> pd.DataFrame:
        """A row for each step, with the rows and people before and after it."""
        lanes = self._built.all_lanes
        return pd.DataFrame({"stage": it.stage, "table": it.name, **asdict(step)} for it in lanes for step in it.steps)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What deserves a look, each with the recipe's entry and a count."""
        return tuple(map(str, self._built.findings))

    def __repr__(self) -> str:
        return "\n".join([f"{len(self)} table{'s' * (len(self) > 1)}:", *map(_describe, self._built.outputs)])


def _describe(output: Output) -> str:
    rows, columns = output.frame.shape
    return f"  {output.name}: {rows:,} rows, {columns:,} columns" + (
        f", {output.cases:,} cases" if output.cases else ""
    )


def cohort(
    recipe: Document,
    out: str | os.PathLike[str] | None = None,
    *,
    key: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Cohort:
    """Join raw tables into analysis tables, as a recipe says, and write them to `out` if that is given.

    Pseudonyms follow from a new secret key, or from the `key` file of an earlier cohort.
    """
    key_file = None if key is None else Path(key).expanduser()
    plan, secret = read_recipe(recipe), obtain_key(key_file)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        check_folder(folder, _ENTRIES, plan.inputs, overwrite)
    with open_workers(jobs, progress) as workers:
        with workers.step("Reading"):
            inputs = read_inputs(plan)
        with workers.step("Building"):
            built = build(plan, inputs, secret)
        if folder and key_file and built.pseudonyms is None:  # The key would not be written again.
            check_folder(folder, _ENTRIES, [key_file], overwrite)
        if folder:
            with staged_folder(folder, _ENTRIES) as staged:
                _write_account(built, secret, staged)
                workers.map("Writing", lambda output: _write_output(built, output, staged / "tables"), built.outputs)
    return Cohort(built)


def _write_account(built: Built, key: bytes, folder: Path) -> None:
    (folder / "tables").mkdir(0o700)
    (folder / "README.md").write_text(cohort_note(built), encoding="utf-8")
    account = {"format_version": FORMAT_VERSION, "personal_data": True, "lanes": list(map(asdict, built.all_lanes))}
    (folder / "flow.json").write_text(json.dumps(account, indent=1), encoding="utf-8")
    if built.pseudonyms is not None:
        (folder / "private").mkdir(0o700)
        (folder / "private" / "pseudonyms.key").write_text(key.hex() + "\n", encoding="ascii")
        write_file(built.pseudonyms, folder / "private" / "pseudonyms.csv", None)


def _write_output(built: Built, output: Output, tables: Path) -> None:
    folder = tables / output.name
    folder.mkdir()
    write_file(output.frame, folder / "table.csv", None)
    output.schema.save(folder / "schema.toml")
    (folder / "flow.html").write_text(flow_page(built, output), encoding="utf-8")


def example_biobank(out: str | os.PathLike[str], *, people: int = 50_000, overwrite: bool = False) -> None:
    """Write a simulated biobank's raw files, with a recipe for each level, to try `cohort` on."""
    if not _EXAMPLE_SIZES[0] <= people <= _EXAMPLE_SIZES[1]:
        raise InputError("The example has {:,} to {:,} people. Choose a number in that range.".format(*_EXAMPLE_SIZES))
    folder = Path(out).expanduser()
    tables = {f"{name}.csv": frame for name, frame in simulate_raw_biobank(people).items()}
    entries = [*tables, *(recipe.name for recipe in RECIPES)]
    check_folder(folder, entries, (), overwrite)
    with staged_folder(folder, entries) as staged:
        for name, frame in tables.items():
            write_file(frame, staged / name, None)
        for recipe in RECIPES:
            shutil.copyfile(recipe, staged / recipe.name)
