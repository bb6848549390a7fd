"""`perturb`, and the step of `run` that adds the same noise."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tabveil.columns import Numbers, Schema, SchemaLike, Table, as_schema, schema_paths
from tabveil.errors import InputError
from tabveil.evaluation import Plan, Rows, evaluate_rows
from tabveil.evaluation.attacks.attribution import disclosure_protection
from tabveil.evaluation.fidelity import kolmogorov_smirnov, total_variation
from tabveil.evaluation.record import Record
from tabveil.files import (
    Data,
    check_file,
    check_folder,
    format_for,
    open_source,
    remember_format,
    staged_file,
    write_file,
)
from tabveil.model import Model, check_size
from tabveil.pages.safeguards import perturbation_note
from tabveil.privacy.perturbation import Perturbation
from tabveil.privacy.safeguards import Change, Safeguards, lost_categories
from tabveil.report import FILES, Report
from tabveil.seeds import stream
from tabveil.workers import Progress, Workers, open_workers

_TARGETS, _SYNTHETIC_ROWS, _KNOWN = 1000, 10_000, 30
"""The most real rows, synthetic rows and known columns with which DisclosureProtection is measured."""


@dataclass(frozen=True, repr=False, eq=False)
class Perturbed:
    """What `perturb` made."""

    synthetic: pd.DataFrame
    note: str
    """What was done and what it does not guarantee, in Markdown, to pass on with the table."""
    report: Report | None
    warnings: tuple[str, ...]
    """What was left out in reading the tables."""

    def __repr__(self) -> str:
        return f"<tabveil.Perturbed: {len(self.synthetic):,} rows, no formal guarantee>"


def perturb(
    synthetic: Data,
    mechanism: str,
    *,
    noise_epsilon: float = 1.0,
    reference: Data | None = None,
    schema: SchemaLike = None,
    out: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Perturbed:
    """Add noise to a finished synthetic table. This gives no formal guarantee.

    `reference` is the real table, which "updp" and "dp-quantiles" match. `out` gets the table, with the note beside
    it. The folder `report` gets a comparison with the reference, before and after.
    """
    noise, declared = Perturbation.of(str(mechanism), noise_epsilon), as_schema(schema)
    assert noise is not None
    if reference is None and (noise.needs_reference or report is not None):
        user = noise.mechanism if noise.needs_reference else "--report"
        raise InputError(f"{user} compares with the real table. Name it with --reference.")
    if reference is not None and report is None and not noise.needs_reference:
        raise InputError(f"{noise.mechanism} needs no real rows. Leave out --reference, or add --report to compare.")
    with open_workers(jobs, progress) as workers:
        with workers.step("Reading"):
            source, real = open_source(synthetic), None if reference is None else open_source(reference)
        inputs = [*source.paths, *(real.paths if real else ()), *schema_paths(schema)]
        path = None if out is None else Path(out).expanduser()
        if path:
            format_for(path, source.format)
            check_file(path, inputs)
            check_file(note_path(path), inputs)
        if report is not None:
            check_folder(Path(report).expanduser(), FILES, inputs, overwrite)
        for table in (source, real) if real else (source,):
            check_size(table, least=1)
        if real and (lacking := source.frame.columns.difference(real.frame.columns)).size:
            raise InputError(f"The reference lacks the column {lacking[0]!r}. Give both tables the same columns.")
        complete = declared.complete(source.frame)
        with workers.step("Perturbing"):
            noised = noise.apply(source.frame, complete, real.frame if real else None)
        safeguards, evidence = Safeguards(perturbation=noise, perturbed=noised.columns), None
        if real and report is not None:
            rows = real.frame[source.frame.columns]
            changes = _compare(rows, source.frame, noised.frame, complete, noised.columns, 0, workers)
            record = Record.of(real, complete, None, 0, safeguards=safeguards.model_copy(update={"changes": changes}))
            aligned = Rows.align(rows, noised.frame, None, complete, None, None)
            evidence = Report(evaluate_rows(aligned, 0, workers, Plan.of(real)), record)
    frame = remember_format(noised.frame.set_axis(list(source.labels), axis=1), source.format)
    note = perturbation_note(safeguards, path.name if path else None)
    if path:
        with staged_file(path) as table_file, staged_file(note_path(path)) as note_file:
            write_file(frame, table_file, source.format)
            note_file.write_text(note, encoding="utf-8")
            if evidence and report is not None:
                evidence.save(report, overwrite=True)
    elif evidence and report is not None:
        evidence.save(report, overwrite=True)
    return Perturbed(frame, note, evidence, source.notes_as("synthetic") + (real.notes_as("real") if real else ()))


def note_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.README.md")


def safeguard(
    synthetic: pd.DataFrame,
    model: Model,
    members: pd.DataFrame,
    noise: Perturbation | None,
    stand_in: Callable[[], pd.DataFrame] | None,
    seed: int,
    workers: Workers,
) -> tuple[pd.DataFrame, Safeguards]:
    """Add any noise to a release's rows, and record its safeguards. Under a guarantee, `members` reach only those."""
    formal, encoding = model._description.guarantee, model._description.encoding
    lost = lost_categories(members, encoding, formal, model.schema.min_count) if formal else ()
    if noise is None:
        return synthetic, Safeguards(formal=formal, lost=lost)
    before = open_source(synthetic).frame
    with workers.step("Perturbing"):
        reference = None if not noise.needs_reference else stand_in() if stand_in else members
        assert formal is None or reference is not members
        noised = noise.apply(before, model.schema, reference)
    changes = _compare(members, before, noised.frame, model.schema, noised.columns, seed, workers)
    return remember_format(noised.frame.set_axis(synthetic.columns, axis=1), model._description.format), Safeguards(
        formal=formal, lost=lost, perturbation=noise, perturbed=noised.columns, changes=changes
    )


def _compare(
    real: pd.DataFrame,
    before: pd.DataFrame,
    after: pd.DataFrame,
    schema: Schema,
    columns: tuple[str, ...],
    seed: int,
    workers: Workers,
) -> tuple[Change, ...]:
    rows = Rows.align(real, before, after, replace(schema, rules=()), None, None)
    assert rows.controls is not None
    fields = [rows.encoding.positions[name][-1] for name in columns]
    tables = (rows.real.table, rows.synthetic.table, rows.controls.table)
    return tuple(workers.local.map("Comparing", partial(_change, *tables, fields, seed), fields))


def _change(real: Table, before: Table, after: Table, fields: list[int], seed: int, index: int) -> Change:
    rng = stream(seed, "perturbation")
    targets, drawn = real.take(rng.permutation(real.rows)[:_TARGETS]), rng.permutation(before.rows)[:_SYNTHETIC_ROWS]
    known = [each for each in fields if each != index][:_KNOWN]

    def fidelity(table: Table) -> float | None:
        first, second = real.arrays[index], table.arrays[index]
        if not isinstance(real.fields[index], Numbers):
            return 1 - total_variation(first, second)
        first, second = first[~np.isnan(first)], second[~np.isnan(second)]
        return 1 - kolmogorov_smirnov(first, second) if len(first) and len(second) else None

    def protection(table: Table) -> float | None:
        return disclosure_protection(targets, table.take(drawn), known, [index]).protection if known else None

    return Change(
        column=real.fields[index].source,
        fidelity=(fidelity(before), fidelity(after)),
        protection=(protection(before), protection(after)),
    )
