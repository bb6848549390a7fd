"""The commands `run` and `demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

import tabveil
from tabveil.cli import options, perturbing
from tabveil.cli.evaluating import Event, Known, Sensitive, Thorough, Threshold, Time
from tabveil.cli.terminal import complain, progress_bar, say, summarise

HELD_BACK = 3


def run(
    data: options.Data,
    out: options.Folder,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    generator: options.Generator = None,
    set_: options.Set = None,
    settings: options.Settings = None,
    rows: options.Rows = None,
    train_rows: options.TrainRows = None,
    epsilon: perturbing.Epsilon = None,
    delta: perturbing.Delta = None,
    rows_per_unit: perturbing.RowsPerUnit = None,
    ledger: perturbing.Ledger = None,
    total_epsilon: perturbing.TotalEpsilon = None,
    total_delta: perturbing.TotalDelta = None,
    perturb: perturbing.Perturb = None,
    noise_epsilon: perturbing.NoiseEpsilon = None,
    require: Annotated[
        Literal["pass", "review"], typer.Option(case_sensitive=False, help="The least verdict that reaches share/.")
    ] = "review",
    known: Known = None,
    sensitive: Sensitive = None,
    thorough: Thorough = False,
    time: Time = None,
    event: Event = None,
    threshold: Threshold = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Make a synthetic table, audit it, and write DIR/share and DIR/private."""
    with progress_bar(quiet) as progress:
        release = tabveil.run(
            options.origin(data, sheet, table, query, read),
            out,
            generator=generator,
            settings=[*filter(None, [settings]), options.pairs("--set", set_)],
            schema=schema,
            target=target,
            unit=unit,
            known=known,
            sensitive=sensitive,
            thorough=thorough,
            time=time,
            event=event,
            thresholds=options.pairs("--threshold", threshold),
            rows=rows,
            train_rows=train_rows,
            epsilon=epsilon,
            delta=delta,
            rows_per_unit=rows_per_unit,
            ledger=ledger,
            total_epsilon=total_epsilon,
            total_delta=total_delta,
            perturb=perturb,
            noise_epsilon=noise_epsilon,
            require=require,
            overwrite=overwrite,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            device=device,
            progress=progress,
        )
    _close(release, out, quiet)


def demo(
    out: options.Folder = Path("demo"),
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Try `run` on a simulated biobank. Needs no file."""
    with progress_bar(quiet) as progress:
        release = tabveil.demo(out, overwrite=overwrite, seed=seed, jobs=jobs, progress=progress)
    if not quiet:
        say("The input was a simulated biobank: no real people.")
    _close(release, out, quiet)


def _close(release: tabveil.Release, out: Path, quiet: bool) -> None:
    summarise(release.report, quiet)
    if not quiet:
        for note in release.model.notes:
            say(note)
        if not release.held_back:
            is_ready = release.verdict == "pass" or release.model.guarantee.startswith("formal")
            say(f"{'To share' if is_ready else 'To share only after review'}: {release.path}")
        say(f"Keep private: {out / 'private' / 'report.html'}, with the model and the schema beside it")
    if release.held_back:
        complain(f"Held back: the synthetic table is in {release.path}, and must not be shared as it is.")
        raise typer.Exit(HELD_BACK)
