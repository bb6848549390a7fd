"""`evaluate`, and the report that it and `run` give."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from tabveil.columns import SchemaLike, as_schema, schema_paths
from tabveil.evaluation import Evaluation, Names, Plan, Rows, evaluate_rows
from tabveil.evaluation.record import Record
from tabveil.evaluation.results import Verdict
from tabveil.files import Data, check_folder, open_source, staged_folder
from tabveil.model import check_size
from tabveil.model.rules import Rules
from tabveil.pages import headlines, report_page
from tabveil.workers import Progress, open_workers

FORMAT_VERSION = 1
FILES = ("report.html", "report.json")


@dataclass(frozen=True, repr=False)
class Report:
    """The evidence about one synthetic table. It describes real rows, so it is for their custodian only."""

    _evaluation: Evaluation
    _record: Record

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "review" and "fail". A pass means that these attacks detected no leakage, and no more."""
        return self._evaluation.verdict

    @property
    def reasons(self) -> tuple[str, ...]:
        return self._evaluation.reasons

    @property
    def warnings(self) -> tuple[str, ...]:
        """What deserves a look, in the real table and in the synthetic one. It does not decide the verdict."""
        return (*self._record.warnings, *self._evaluation.findings)

    def to_dict(self) -> dict[str, Any]:
        """Give the content of report.json."""
        content = self._evaluation.model_dump(mode="json")
        return {"format_version": FORMAT_VERSION, **content, "record": self._record.model_dump(mode="json")}

    def to_html(self) -> str:
        """Give one self-contained page."""
        return report_page(self._evaluation, self._record)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write report.html and report.json."""
        check_folder(Path(folder).expanduser(), FILES, (), overwrite)
        with staged_folder(Path(folder).expanduser(), FILES) as staged:
            self._write(staged)

    def _about(self, table: Path) -> "Report":
        """Record the file that the audited rows were written to, so that a sign-off is tied to its bytes."""
        return replace(self, _record=self._record.with_file("synthetic", table))

    def _write(self, folder: Path) -> None:
        texts = (self.to_html(), to_json(self.to_dict(), indent=1, inf_nan_mode="null").decode() + "\n")
        for name, text in zip(FILES, texts, strict=True):
            (folder / name).write_text(text, encoding="utf-8")

    def _summary(self) -> list[str]:
        scores = [f"{each.title}: {each.value} ({each.note})" for each in headlines(self._evaluation)]
        return [f"Verdict: {self.verdict}", *self.reasons, *scores]

    def __repr__(self) -> str:
        return "\n".join([*self._summary(), *(f"Check: {each}" for each in self.warnings)])

    def _repr_html_(self) -> str:
        return report_page(self._evaluation, self._record, framed=True)


def evaluate(
    real: Data,
    synthetic: Data,
    *,
    holdout: Data | None = None,
    schema: SchemaLike = None,
    target: str | int | None = None,
    unit: str | int | None = None,
    known: Names = None,
    sensitive: Names = None,
    thorough: bool = False,
    time: str | int | None = None,
    event: str | int | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Judge any tool's synthetic table against the real rows that it was made from.

    `holdout` is real rows, chosen at random, that the tool never saw. Utility and the attacks need them.
    `known` and `sensitive` are the columns that an attacker has and wants. `time` and `event` name a follow-up, for
    survival curves. `thresholds` changes limits of the verdict, as in `{"auc.fail": 0.53}`.
    """
    declared = as_schema(schema)
    with open_workers(jobs, progress) as workers:
        with workers.step("Reading"):
            source, made = open_source(real), open_source(synthetic)
            controls = None if holdout is None else open_source(holdout)
        if out is not None:
            inputs = [*source.paths, *made.paths, *(controls.paths if controls else ()), *schema_paths(schema)]
            check_folder(Path(out).expanduser(), FILES, inputs, overwrite)
        check_size(source)
        target, unit = source.column(target), source.column(unit)
        plan = Plan.of(source, known, sensitive, thorough, time, event, thresholds)
        with workers.step("Aligning"):
            complete = declared.complete(source.frame, target, unit).noting(source.notes)
            rows = Rows.align(source.frame, made.frame, controls.frame if controls else None, complete, target, unit)
            Rules.parse(complete.rules, rows.encoding)  # Refuses a mistyped rule before the slow work.
        record = Record.of(source, complete, unit, seed).with_other("synthetic", made)
        record = record.with_other("holdout", controls) if controls else record
        report = Report(evaluate_rows(rows, seed, workers, plan, vet_controls=True), record)
    if out is not None:
        report.save(out, overwrite=overwrite)
    return report
