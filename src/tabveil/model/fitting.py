"""From a real table to a `Model`."""

import os
from dataclasses import replace
from pathlib import Path

from tabveil.columns import Encoding, Schema, SchemaLike, as_schema, schema_paths
from tabveil.errors import InputError, OutputError
from tabveil.files import Data, Source, check_file
from tabveil.files.batches import open_large
from tabveil.generators import Generator
from tabveil.model.basis import Basis
from tabveil.model.model import Description, Model
from tabveil.model.private import PrivateFit
from tabveil.model.settings import Settings, SettingsLike, settings_paths
from tabveil.model.subsample import TRAIN_ROWS, bounded, check_train_rows
from tabveil.seeds import stream
from tabveil.workers import Progress, Workers, open_workers

MIN_ROWS = 50


def check_size(source: Source, least: int = MIN_ROWS) -> None:
    rows, columns = source.frame.shape
    if not columns:
        raise InputError("The table has no columns. Give a table with a header row and its data.")
    if rows < least:
        raise InputError(
            f"The table has {rows} rows, and at least {least} are needed: from fewer, a synthetic table would be "
            "either useless or a copy. Give more rows."
        )


def infer_schema(
    data: Data,
    *,
    schema: SchemaLike = None,
    target: str | int | None = None,
    unit: str | int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Schema:
    """Decide the kind of each column that `schema` does not name, and save the result to `out` if that is given."""
    declared, source = as_schema(schema), open_large(data, TRAIN_ROWS, (target,))
    check_size(source, least=1)
    source, _ = bounded(source, None, TRAIN_ROWS, declared, source.column(target), seed=0)
    inferred = declared.complete(source.frame, source.column(target), source.column(unit)).noting(source.notes)
    if out is not None:
        path = Path(out).expanduser()
        check_file(path, [*source.paths, *schema_paths(schema)])
        if path.exists() and not overwrite:
            raise OutputError(f"{path} exists, and may hold your edits. Choose another name, or pass --overwrite.")
        inferred.save(path)
    return inferred


def fit(
    data: Data,
    *,
    generator: str | None = None,
    settings: SettingsLike = None,
    schema: SchemaLike = None,
    target: str | int | None = None,
    unit: str | int | None = None,
    out: str | os.PathLike[str] | None = None,
    train_rows: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    rows_per_unit: int | None = None,
    ledger: str | os.PathLike[str] | None = None,
    total_epsilon: float | None = None,
    total_delta: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Model:
    """Fit a generator to at most `train_rows` rows, and save it to any `out`. Nothing is audited: `run` does that."""
    chosen = Settings.of(
        settings,
        generator=generator,
        target=target,
        unit=unit,
        epsilon=epsilon,
        delta=delta,
        rows_per_unit=rows_per_unit,
    )
    target, unit = chosen.target, chosen.unit
    budget = chosen.budget(ledger, total_epsilon, total_delta, train_rows)
    method, declared = chosen.method(budget, device), as_schema(schema)
    most = check_train_rows(train_rows)
    with open_workers(jobs, progress, cluster) as workers:
        with workers.step("Reading"):
            source = open_large(data, None if budget else most, (target,))
        if out is not None:
            check_file(Path(out).expanduser(), [*source.paths, *schema_paths(schema), *settings_paths(settings)])
        check_size(source, 0 if budget else MIN_ROWS)  # Under a guarantee, the noisy count decides.
        if budget:
            budget.check_outputs(*([] if out is None else [Path(out).expanduser()]))
            target = source.column(target)
            model = PrivateFit.of(
                data, source, method, declared, target, budget, seed, workers, tuned=chosen.tuning
            ).model
        else:
            source, _ = bounded(source, None, most, declared, source.column(target), seed)
            model = fit_source(source, method, declared, source.column(target), source.column(unit), seed, workers)
    if out is not None:
        model.save(out)
    return model


def fit_source(
    source: Source,
    generator: Generator,
    declared: Schema,
    target: str | None,
    unit: str | None,
    seed: int,
    workers: Workers,
) -> Model:
    """Infer the schema, withhold rare values and fit, all from these rows alone."""
    with workers.step("Encoding"):
        schema = declared.complete(source.frame, target, unit).noting(source.notes).keyed()
        columns = list(schema.examine(source.frame, target, unit))
        encoding = Encoding.learn(schema, columns)
        table = encoding.encode(columns)
        basis = Basis.of(source, schema, encoding, table, columns, target)
        table, withheld = encoding.withhold(table, columns, stream(seed, "withhold"))
    description = Description(
        encoding=encoding,
        labels=source.labels,
        format=source.format,
        rows=table.rows,
        target=target,
        unit=unit,
        withheld=tuple(withheld),
        basis=basis,
    )
    return Model(schema, description, generator, generator.fit(replace(table, target=target), seed, workers))
