"""The main job: set controls aside, fit, sample, evaluate, and write what may leave apart from what may not."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from tabveil.cohorts import simulate_biobank
from tabveil.columns import SchemaLike, as_schema, schema_paths
from tabveil.errors import InputError, unknown
from tabveil.evaluation import Names, Plan, Rows, choose_controls, evaluate_rows
from tabveil.evaluation.record import Making, Record
from tabveil.evaluation.results import Verdict
from tabveil.files import Data, check_folder, open_source, staged_folder, write_file
from tabveil.files.batches import open_large
from tabveil.model import (
    MIN_ROWS,
    Model,
    PrivateFit,
    Request,
    bounded,
    check_rows,
    check_size,
    check_train_rows,
    fit_source,
    typical_rows,
)
from tabveil.model.settings import Settings, SettingsLike, rows_digest, settings_paths
from tabveil.model.subsample import TRAIN_ROWS
from tabveil.pages import share_note
from tabveil.perturbing import safeguard
from tabveil.privacy.perturbation import Perturbation
from tabveil.report import Report
from tabveil.workers import Progress, open_workers

_ENTRIES = ("share", "private")
_ACCEPTED: dict[str, tuple[Verdict, ...]] = {"pass": ("pass",), "review": ("pass", "review")}


@dataclass(frozen=True, repr=False, eq=False)
class Release:
    """What `run` made."""

    synthetic: pd.DataFrame
    report: Report
    model: Model
    held_back: bool
    """True if the verdict kept the table out of share/."""
    path: Path | None
    """The synthetic table's file, if `out` was given."""

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.report.warnings

    def __repr__(self) -> str:
        return f"<tabveil.Release: {len(self.synthetic):,} rows, {self.verdict}{', held back' * self.held_back}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def run(
    data: Data,
    out: str | os.PathLike[str] | None = None,
    *,
    generator: str | None = None,
    settings: SettingsLike = None,
    schema: SchemaLike = None,
    target: str | int | None = None,
    unit: str | int | None = None,
    known: Names = None,
    sensitive: Names = None,
    thorough: bool = False,
    time: str | int | None = None,
    event: str | int | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    rows: int | None = None,
    train_rows: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    rows_per_unit: int | None = None,
    ledger: str | os.PathLike[str] | None = None,
    total_epsilon: float | None = None,
    total_delta: float | None = None,
    perturb: str | None = None,
    noise_epsilon: float | None = None,
    require: Literal["pass", "review"] = "review",
    overwrite: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Release:
    """Make a synthetic table and audit it against real rows that the generator never saw.

    The table goes into `out`/share if its verdict is at least `require`, and else into `out`/private. With
    `epsilon` it has a formal guarantee and always goes into share/, since choosing by the verdict would void that.
    """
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
    noise = Perturbation.of(perturb, noise_epsilon, budget)
    folder = None if out is None else Path(out).expanduser()
    if require not in _ACCEPTED:
        raise unknown("verdict to require named", require, _ACCEPTED)
    if budget and require != "review":
        raise InputError(
            "Under --epsilon the verdict holds nothing back, or the guarantee would be void. Drop --require."
        )
    if noise and declared.rules:
        raise InputError("--perturb would break the schema's rules. Leave out one or the other.")
    if budget and folder:
        budget.check_outputs(*(folder / entry for entry in _ENTRIES))
    most = check_train_rows(train_rows)
    with open_workers(jobs, progress, cluster) as workers:
        with workers.step("Reading"):
            # Controls follow from a file's outline if it is outlined, so a tuned one must be opened as tuning did.
            outlined_above = None if budget else most if chosen.salt is None else TRAIN_ROWS
            source = open_large(data, outlined_above, (target, unit), digests=unit is None)
        if folder:
            check_folder(folder, _ENTRIES, [*source.paths, *schema_paths(schema), *settings_paths(settings)], overwrite)
        check_size(source, 0 if budget else MIN_ROWS)  # Under a guarantee, the noisy count decides.
        count = check_rows(rows) if rows is not None else None if budget else len(source.frame)
        target, unit = source.column(target), source.column(unit)
        wishes = (known, sensitive, thorough, time, event, thresholds)

        if budget:
            plan = Plan.of(source, *wishes)
            fit = PrivateFit.of(
                data, source, method, declared, target, budget, seed, workers, with_controls=True, tuned=chosen.tuning
            )
            model, members, controls, stand_in = fit.model, fit.members, fit.controls, fit.stand_in
            set_aside = controls.frame
        else:
            is_control = choose_controls(source.frame, unit, seed if chosen.salt is None else chosen.salt)
            set_aside = source.frame[is_control]
            members, controls = bounded(source, is_control, most, declared, target, seed)
            plan = Plan.of(members, *wishes)  # Of a large file, `source` is only an outline.
            model, stand_in = fit_source(members, method, declared, target, unit, seed, workers), None
        synthetic = model._sample(Request(count), seed, workers)
        synthetic, safeguards = safeguard(synthetic, model, members.frame, noise, stand_in, seed, workers)
        with workers.step("Aligning"):
            held_out = controls.frame if len(controls.frame) else None
            aligned = Rows.align(members.frame, open_source(synthetic).frame, held_out, model.schema, target, unit)
        evaluation = evaluate_rows(aligned, seed, workers.local, plan, typical=typical_rows(members, controls))

        making = Making(
            generator=method.name, summary=method.summary, settings=model.settings, withheld=model._description.withheld
        )
        is_simulated = isinstance(data, pd.DataFrame) and data.attrs.get(_SIMULATED, False)
        report = Report(
            evaluation,
            Record.of(
                source,
                model.schema,
                unit,
                seed,
                making=making,
                safeguards=safeguards,
                is_simulated=is_simulated,
                notes=() if budget else tuple(model.notes),
                warnings=chosen.tuning.doubts(rows_digest(set_aside)) if chosen.tuning else (),
            ),
        )
        held_back = not budget and report.verdict not in _ACCEPTED[require]
        place = Path(
            "private" if held_back else "share", "synthetic" + (source.format.suffix if source.format else ".csv")
        )
        release = Release(synthetic, report, model, held_back, folder / place if folder else None)
        if folder:
            with workers.step("Writing"), staged_folder(folder, _ENTRIES) as staged:
                _write(release, staged, place)
    return release


def _write(release: Release, folder: Path, place: Path) -> None:
    private = folder / "private"
    private.mkdir(0o700)
    release.model.schema.save(private / "schema.toml")
    release.model.save(private / "model.tabveil")
    if not release.held_back:
        (folder / "share").mkdir()
        note = share_note(release.report._record, place.name, *release.synthetic.shape)
        (folder / "share" / "README.md").write_text(note, encoding="utf-8")
    write_file(release.synthetic, folder / place, release.model._description.format)
    release.report._about(folder / place)._write(private)


_SIMULATED = "tabveil.simulated"


def demo(
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Release:
    """Do what `run` does, on a simulated biobank of 20,000 people."""
    people = simulate_biobank()
    people.attrs[_SIMULATED] = True
    return run(people, out, target="died", overwrite=overwrite, seed=seed, jobs=jobs, progress=progress)
