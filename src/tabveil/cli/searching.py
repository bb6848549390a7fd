"""The commands `tune` and `compare`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import tabveil
from tabveil.cli import options, perturbing
from tabveil.cli.evaluating import Known, Sensitive
from tabveil.cli.terminal import progress_bar, say, warn

_search = partial(Option, rich_help_panel="Trials")
Generators = Annotated[
    list[str] | None, _search(metavar="A,B", help="The generators.", show_default="boosted, or with --epsilon aim")
]
_LOSSES = "Of plain, correlation, distribution and both."
Weight = Annotated[
    list[str] | None, _search(metavar="GROUP=W", help="The weight of fidelity, utility or privacy.", show_default="1")
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="The trials to run at once, each on one core.", show_default="all")
]


def tune(
    data: options.Data,
    out: options.Folder,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    generator: Generators = None,
    set_: Annotated[list[str] | None, _search("--set", metavar="KEY=VALUE", help="A setting to hold fixed.")] = None,
    loss: Annotated[list[str] | None, _search(metavar="A,B", help=_LOSSES, show_default="all")] = None,
    trials: Annotated[int, _search(metavar="N", help="The trials of the generators.")] = 30,
    learner_trials: Annotated[int, _search(metavar="N", help="The trials of each of five learners, or 0.")] = 30,
    minutes: Annotated[float | None, _search(metavar="M", help="Start no trial after this long.")] = None,
    aggregate: Annotated[str, _search(metavar="iorbo|flat|mean|median", help="How scores are combined.")] = "iorbo",
    weight: Weight = None,
    at_once: Annotated[int, _search(metavar="N", help="The most trials that wait for results together.")] = 4,
    train_rows: options.TrainRows = None,
    epsilon: Annotated[float | None, perturbing.formal(metavar="E", help="The most that one fit may spend.")] = None,
    delta: perturbing.Delta = None,
    rows_per_unit: perturbing.RowsPerUnit = None,
    accounting: Annotated[
        str | None, perturbing.formal(metavar="MODE", help="Tuning’s own cost: public, accounted or unaccounted.")
    ] = None,
    ledger: perturbing.Ledger = None,
    total_epsilon: perturbing.TotalEpsilon = None,
    total_delta: perturbing.TotalDelta = None,
    known: Known = None,
    sensitive: Sensitive = None,
    seed: options.Seed = 0,
    jobs: Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Search for the settings that suit a table, and write DIR/settings.toml. Repeat the command to resume."""
    with progress_bar(quiet) as progress:
        tuning = tabveil.tune(
            options.origin(data, sheet, table, query, read),
            out,
            generator=generator,
            settings=options.pairs("--set", set_),
            loss=loss,
            schema=schema,
            target=target,
            unit=unit,
            known=known,
            sensitive=sensitive,
            trials=trials,
            learner_trials=learner_trials,
            minutes=minutes,
            aggregate=aggregate,
            weights=options.pairs("--weight", weight),
            at_once=at_once,
            train_rows=train_rows,
            epsilon=epsilon,
            delta=delta,
            rows_per_unit=rows_per_unit,
            accounting=accounting,
            ledger=ledger,
            total_epsilon=total_epsilon,
            total_delta=total_delta,
            overwrite=overwrite,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            device=device,
            progress=progress,
        )
    warn(tuning.warnings)
    if not quiet:
        say(repr(tuning))
        say(f"Keep private: {out / 'tuning.html'}, with the settings and the trials beside it")
        say(f"Next: {tuning._history.command}")


def compare(
    data: Annotated[
        list[str],
        Argument(metavar="DATA", help="A file for each table, or one comparison file (.toml).", show_default=False),
    ],
    out: options.Folder,
    target: options.Target = None,
    unit: options.Unit = None,
    schema: options.Schema = None,
    sheet: options.Sheet = None,
    table: options.Table = None,
    query: options.Query = None,
    read: options.Read = None,
    generator: Generators = None,
    set_: options.Set = None,
    loss: Annotated[list[str] | None, _search(metavar="A,B", help=_LOSSES, show_default="plain")] = None,
    perturb: Annotated[list[str] | None, _search(metavar="A,B", help=f"Of none, {perturbing.MECHANISMS}.")] = None,
    noise_epsilon: perturbing.NoiseEpsilon = None,
    epsilon: Annotated[float | None, perturbing.formal(metavar="E", help="For the generators that take it.")] = None,
    delta: perturbing.Delta = None,
    trials: Annotated[int | None, _search(metavar="N", help="Tune each method first, with so many trials.")] = None,
    learner_trials: Annotated[
        int | None, _search(metavar="N", help="Add five learners, tuned by so many trials.")
    ] = None,
    repeats: Annotated[int | None, _search(metavar="N", help="The seeds for each table.", show_default="3")] = None,
    weight: Weight = None,
    train_rows: options.TrainRows = None,
    known: Known = None,
    sensitive: Sensitive = None,
    thorough: Annotated[bool, _search("--thorough", help="Add the slow attacks.")] = False,
    seed: Annotated[int | None, Option(metavar="N", help="The first seed.", show_default="0")] = None,
    jobs: Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Rank and test generators side by side, and write DIR/comparison.html. Repeat the command to resume."""
    is_plain = not (sheet or table or query or read)
    if not is_plain and any(each.lower().endswith(".toml") for each in data):
        raise tabveil.InputError("A comparison file says how each table is read. Put the reading options there.")
    with progress_bar(quiet) as progress:
        comparison = tabveil.compare(
            [each if is_plain else options.origin([each], sheet, table, query, read) for each in data],
            out,
            generator=generator,
            settings=options.pairs("--set", set_),
            loss=loss,
            perturb=perturb,
            noise_epsilon=noise_epsilon,
            epsilon=epsilon,
            delta=delta,
            trials=trials,
            schema=schema,
            target=target,
            unit=unit,
            known=known,
            sensitive=sensitive,
            learner_trials=learner_trials,
            repeats=repeats,
            train_rows=train_rows,
            thorough=thorough or None,
            weights=options.pairs("--weight", weight),
            overwrite=overwrite,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            device=device,
            progress=progress,
        )
    warn(comparison.warnings)
    if not quiet:
        say(repr(comparison))
        say(f"Keep private: {out / 'comparison.html'}, with ranks.csv and runs.csv beside it")
