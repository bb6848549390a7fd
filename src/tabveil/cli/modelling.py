"""The commands `schema`, `fit` and `sample`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tabveil
from tabveil.cli import options, perturbing
from tabveil.cli.terminal import progress_bar, say, warn


def schema(
    data: options.Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="The file to write.", show_default="print it")] = None,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Infer each column's kind, as TOML to review and edit."""
    real = options.origin(data, sheet, table, query, read)
    inferred = tabveil.infer_schema(real, schema=schema, target=target, unit=unit, out=out, overwrite=overwrite)
    if out is None:
        sys.stdout.buffer.write(inferred.to_toml().encode())  # TOML is UTF-8, whatever the terminal is.
    elif not quiet:
        say(f"Wrote {out}. Edit what is wrong, and pass it as --schema.")
    warn(inferred.warnings)


def fit(
    data: options.Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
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
    train_rows: options.TrainRows = None,
    epsilon: perturbing.Epsilon = None,
    delta: perturbing.Delta = None,
    rows_per_unit: perturbing.RowsPerUnit = None,
    ledger: perturbing.Ledger = None,
    total_epsilon: perturbing.TotalEpsilon = None,
    total_delta: perturbing.TotalDelta = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
    quiet: options.Quiet = False,
) -> None:
    """Fit a model, without an audit."""
    with progress_bar(quiet) as progress:
        model = tabveil.fit(
            options.origin(data, sheet, table, query, read),
            generator=generator,
            settings=[*filter(None, [settings]), options.pairs("--set", set_)],
            schema=schema,
            target=target,
            unit=unit,
            out=out,
            train_rows=train_rows,
            epsilon=epsilon,
            delta=delta,
            rows_per_unit=rows_per_unit,
            ledger=ledger,
            total_epsilon=total_epsilon,
            total_delta=total_delta,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            device=device,
            progress=progress,
        )
    warn(model.warnings)
    if not quiet:
        for note in model.notes:
            say(note)
        if not model.guarantee.startswith("formal"):
            say(f"Wrote {out}. It has no formal guarantee, so keep it as private as the real table.")
        else:
            say(f"Wrote {out}. Its guarantee is {model.guarantee}, and covers every sample drawn from it.")


def sample(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `fit` or `run`.", show_default=False)],
    out: Annotated[
        str, Option(metavar="FILE", help="The file to write, whose name sets its format, or a database URL.")
    ],
    table: Annotated[str | None, Option(metavar="NAME", help="The table to create in that database.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that table if it exists.")] = False,
    rows: options.Rows = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="A value for every row. May be repeated.")
    ] = None,
    balance: Annotated[str | None, Option(metavar="COLUMN", help="Give this column's classes equal shares.")] = None,
    given: Annotated[Path | None, Option(metavar="FILE", help="A table of some of the columns, to complete.")] = None,
    read: options.Read = None,
    seed: Annotated[int | None, Option(metavar="N", help="One seed gives one output.", show_default="fresh")] = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
    quiet: options.Quiet = False,
) -> None:
    """Draw new rows from a model, without an audit."""
    if read and given is None:
        raise tabveil.InputError("--read has no effect without --given. Add --given, or leave --read out.")
    with progress_bar(quiet) as progress:
        count = tabveil.sample(
            model,
            rows,
            out=out,
            table=table,
            overwrite=overwrite,
            where=options.pairs("--where", where),
            balance=balance,
            given=None if given is None else options.file(given, read),
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            device=device,
            progress=progress,
        )
    if not quiet:
        place = out if table is None else f"the table {table!r}"  # A URL may hold a password.
        say(f"Wrote {count:,} rows to {place}. They are not audited: `tabveil run` releases audited rows.")
