"""The commands `cohort` and `overview`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tabveil
from tabveil.cli import options
from tabveil.cli.terminal import progress_bar, say, warn


def cohort(
    out: options.Folder,
    recipe: Annotated[
        Path | None, Argument(metavar="RECIPE", help="A TOML file that gives raw tables their roles.")
    ] = None,
    example: Annotated[
        bool, Option("--example", help="Write a simulated raw biobank with three recipes, to start from.")
    ] = False,
    key: Annotated[Path | None, Option(metavar="FILE", help="An earlier pseudonyms.key.", show_default="new")] = None,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Join linked raw tables into analysis tables, each with a schema and a flow chart."""
    if example == (recipe is not None):
        raise tabveil.InputError("Give either a recipe, or --example for a simulated biobank with three recipes.")
    if recipe is None:
        tabveil.example_biobank(out, overwrite=overwrite)
        if not quiet:
            say(f"Wrote a simulated biobank to {out}: no real people. Try its recipe {out / 'level3.toml'}.")
        return
    with progress_bar(quiet) as progress:
        made = tabveil.cohort(recipe, out, key=key, overwrite=overwrite, jobs=jobs, progress=progress)
    warn(made.warnings)
    if not quiet:
        say(repr(made))
        say(f"Keep private: {out} is still personal data. Its README.md says what to run next.")


def overview(
    data: options.Data,
    columns: Annotated[str, Option(metavar="A,B,C", help="The columns to count by.")],
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write. FILE.csv lists its counts.")],
    k: Annotated[int, Option("--k", metavar="N", help="The fewest people that any filter may select.")] = 10,
    ladders: Annotated[Path | None, Option(metavar="FILE", help="Your own bins, as TOML.")] = None,
    method: Annotated[
        Literal["search", "greedy"], Option(case_sensitive=False, help="How the bins are chosen.")
    ] = "search",
    unit: options.Unit = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    quiet: options.Quiet = False,
) -> None:
    """Write a page of exact counts, in which every filter selects either nobody or at least k people."""
    real = options.origin(data, sheet, table, query, read)
    made = tabveil.overview(real, columns, out, k=k, ladders=ladders, method=method, unit=unit)
    if not quiet:
        say(repr(made))
        say(f"To share: {out} and {out.with_suffix('.csv')}")
    warn(made.warnings)
