"""The command `evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tabveil
from tabveil.cli import options
from tabveil.cli.terminal import progress_bar, say, summarise

_evidence = partial(Option, rich_help_panel="Evidence")
Known = Annotated[
    list[str] | None, _evidence(metavar="A,B", help="What an attacker knows.", show_default="all other columns")
]
Sensitive = Annotated[
    list[str] | None, _evidence(metavar="A,B", help="What an attacker wants to learn.", show_default="each column")
]
Thorough = Annotated[bool, _evidence("--thorough", help="Add five learners and the slow attacks. Takes minutes.")]
Time = Annotated[str | None, _evidence(metavar="COLUMN", help="The duration of follow-up, for survival curves.")]
Event = Annotated[str | None, _evidence(metavar="COLUMN[=VALUE]", help="Whether follow-up ended in the event.")]
Threshold = Annotated[
    list[str] | None, _evidence(metavar="NAME=VALUE", help="A limit of the verdict, such as auc.fail=0.53.")
]


def evaluate(
    real: Annotated[str, Argument(metavar="REAL", help="The rows that the tool learned from.", show_default=False)],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="The tool's output.", show_default=False)],
    out: options.Folder,
    holdout: Annotated[Path | None, Option(metavar="FILE", help="Real rows that the tool never saw.")] = None,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    known: Known = None,
    sensitive: Sensitive = None,
    thorough: Thorough = False,
    time: Time = None,
    event: Event = None,
    threshold: Threshold = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Judge any tool's synthetic table, and write DIR/report.html and DIR/report.json."""
    with progress_bar(quiet) as progress:
        report = tabveil.evaluate(
            options.origin([real], sheet, table, query, read),
            options.file(synthetic, read),
            holdout=None if holdout is None else options.file(holdout, read),
            schema=schema,
            target=target,
            unit=unit,
            known=known,
            sensitive=sensitive,
            thorough=thorough,
            time=time,
            event=event,
            thresholds=options.pairs("--threshold", threshold),
            out=out,
            overwrite=overwrite,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    summarise(report, quiet)
    if not quiet:
        say(f"Keep private: {out / 'report.html'}")
