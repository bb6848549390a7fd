"""The command `evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tabveil
from tabveil.cli import options
from tabveil.cli.terminal import progress_bar, say, summarise


def evaluate(
    real: Annotated[Path, Argument(metavar="REAL", help="The rows that the tool learned from.", show_default=False)],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="The tool's output.", show_default=False)],
    out: options.Folder,
    holdout: Annotated[Path | None, Option(metavar="FILE", help="Real rows that the tool never saw.")] = None,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Judge any tool's synthetic table, and write DIR/report.html and DIR/report.json."""
    with progress_bar(quiet) as progress:
        report = tabveil.evaluate(
            real,
            synthetic,
            holdout=holdout,
            schema=schema,
            target=target,
            unit=unit,
            out=out,
            overwrite=overwrite,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    summarise(report, quiet)
    if not quiet:
        say(f"Keep private: {out / 'report.html'}")
