"""`tune`."""

import os
import secrets
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from tabveil.columns import SchemaLike, as_schema, schema_paths
from tabveil.evaluation import Names, Plan
from tabveil.files import Data, Origin, Reading, staged_folder, write_file
from tabveil.model import check_train_rows
from tabveil.model.settings import Accounting, Settings, Tuned
from tabveil.pages.search import tuning_page, tuning_summary
from tabveil.privacy import Budget
from tabveil.privacy.guarantee import check_range
from tabveil.search.accounting import Allowance, check_accounting, is_booked
from tabveil.search.bench import Bench
from tabveil.search.history import History
from tabveil.search.journal import FOLDER, Journal, check_installed, digest, open_journal
from tabveil.search.optimising import Optimiser, check_count
from tabveil.search.ranking import Ranking
from tabveil.search.runner import open_runner
from tabveil.search.spaces import Candidate, Space, check_losses, listed
from tabveil.search.splitting import Opened
from tabveil.search.stages import check_some_succeeded, tune_generators, tune_learners
from tabveil.stored import Frozen, Mask
from tabveil.workers import Progress, open_workers

FILES = ("settings.toml", "tuning.html", "trials.csv")
_SALT = "salt"
_LEARNERS_SHARE = 0.25
"""Of `minutes`."""


@dataclass(frozen=True, repr=False, eq=False)
class Tuning:
    """What `tune` found. It describes real rows, so it is for their custodian only."""

    path: Path
    """The settings file, which `run` and `fit` take as `settings`."""
    _history: History

    @property
    def generator(self) -> str:
        return self._history.trials[self._history.best].point.generator

    @property
    def settings(self) -> dict[str, Any]:
        """The generator's own. A release needs the file instead, to set aside the controls that tuning never saw."""
        return dict(self._history.settings.settings)

    @property
    def trials(self) -> pd.DataFrame:
        """One row for each trial, with all its scores."""
        return self._history.frame()

    @property
    def warnings(self) -> tuple[str, ...]:
        """What deserves a look, in the table and in the trials."""
        return tuple(self._history.warnings)

    def __repr__(self) -> str:
        return tuning_summary(self._history)

    def _repr_html_(self) -> str:
        return tuning_page(self._history, framed=True)


def tune(
    data: Data,
    out: str | os.PathLike[str],
    *,
    generator: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    loss: str | Sequence[str] | None = None,
    schema: SchemaLike = None,
    target: str | int | None = None,
    unit: str | int | None = None,
    known: Names = None,
    sensitive: Names = None,
    trials: int = 30,
    learner_trials: int = 30,
    minutes: float | None = None,
    aggregate: str = "iorbo",
    weights: Mapping[str, float | str] | None = None,
    at_once: int = 4,
    train_rows: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    rows_per_unit: int | None = None,
    accounting: str | None = None,
    ledger: str | os.PathLike[str] | None = None,
    total_epsilon: float | None = None,
    total_delta: float | None = None,
    overwrite: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Tuning:
    """Search for the settings that suit a table, and write them to `out`/settings.toml.

    Several generators are searched together. `settings` are held fixed, and `epsilon` and `delta` are caps. Finished
    trials are kept in `out`, so the same call resumes a search that was stopped, or with more `trials` extends it.
    """
    check_installed()
    folder, declared = Path(out).expanduser(), as_schema(schema)
    mode = check_accounting(accounting, epsilon, ledger, minutes, bool(known or sensitive))
    # A search that is resumed has been booked, so the ledger need not have room.
    booking = (None, None, None) if is_booked(folder) and not overwrite else (ledger, total_epsilon, total_delta)
    budget = Budget.of(epsilon, delta, unit, rows_per_unit, *booking, train_rows)
    spaces = Space.each_of(listed(generator) or [None], settings or {}, check_losses(listed(loss)), budget, device)
    optimiser = Optimiser.of(trials, Ranking.of(aggregate, weights), seed, at_once, mode == "accounted")
    learning = Optimiser(check_count("--learner-trials", learner_trials, 0), Ranking(), seed, at_once)
    allowance = Allowance.of(budget, trials, folder) if budget and mode == "accounted" else None
    seconds = inf if minutes is None else 60 * check_range("--minutes", minutes, (0.001, 10**6), "Or leave it out.")
    most = check_train_rows(train_rows)

    with open_workers(jobs, progress, cluster) as workers:
        with workers.step("Reading"):
            table = Opened.of(data, target, unit, bool(budget))
        salt = _secret_salt(folder) if budget else seed
        is_control, whole = table.formal_controls(data, salt) if budget else (table.controls(salt), table.source)
        if not allowance:
            training, validation = table.divide(is_control & (mode != "public"), 1, most, seed)
            plan = Plan.of(training, known, sensitive)
            bench = Bench.of(training, validation, declared, table.target, table.unit, plan, seed, device)
        identity = {
            "command": "tune",
            "table": table.digest(),
            "generators or settings": [(space.default.model_dump(), space.losses, space.weights) for space in spaces],
            "schema": digest(declared.to_dict()),
            "--target": table.target,
            "--unit": table.unit,
            "--seed": seed,
            "--accounting": mode,
            "--train-rows": most,
            "--learner-trials": learner_trials,
            **(allowance.identity(optimiser, ledger) if allowance else {}),
        }
        inputs = [*table.source.paths, *schema_paths(schema)]
        with open_journal(folder, FILES, inputs, identity, overwrite) as journal, open_runner(journal, workers) as run:
            if budget:
                journal.write(_SALT, _Salt(salt=salt))
            if allowance:
                bench = allowance.bench(whole.take(~is_control), declared, table.target, seed, journal, workers)
            start = time.monotonic()
            learners = tune_learners(bench, learning, run, workers.progress, start + _LEARNERS_SHARE * seconds)
            bench = replace(bench, learners=learners, ranks_budget=True)
            tried = tune_generators(bench, spaces, optimiser, run, workers.progress, start + seconds)
            check_some_succeeded([trial.outcome.error for trial in tried], journal.folder)

            best = optimiser.best(tried)
            chosen = _settings(tried[best].point, mode, table, salt, is_control, allowance)
            command = _command(data, mode, folder, schema)
            history = History(tried, len(spaces), best, optimiser.ranking, bench, chosen, command)
            with workers.step("Writing"), staged_folder(folder, FILES) as staged:
                (staged / "settings.toml").touch(0o600)
                (staged / "settings.toml").write_text(chosen.to_toml(), encoding="utf-8")
                (staged / "tuning.html").write_text(tuning_page(history), encoding="utf-8")
                write_file(history.frame(), staged / "trials.csv", None)
    return Tuning(folder / "settings.toml", history)


class _Salt(Frozen):
    salt: int


def _secret_salt(folder: Path) -> int:
    earlier = Journal(folder / FOLDER).read(_SALT, _Salt)
    return earlier.salt if earlier else secrets.randbits(63)


def _settings(
    best: Candidate, mode: Accounting, table: Opened, salt: int, is_control: Mask, allowance: Allowance | None
) -> Settings:
    chosen = best.model_dump(exclude_defaults=True)
    if mode == "public":  # The release is of another table, with columns and controls of its own.
        return Settings(**chosen, tuning=Tuned(accounting=mode))
    spent = {"epsilon": allowance.epsilon, "delta": allowance.delta} if allowance else {}
    tuned = Tuned(accounting=mode, salt=salt, controls=table.digest(is_control), **spent)
    return Settings(**chosen, target=table.target, unit=table.unit, tuning=tuned)


def _command(data: Data, mode: Accounting, folder: Path, schema: SchemaLike) -> str:
    """Name the table only if its files are all that it takes to read it. A URL may hold a password."""
    origin = Origin.of(data) if isinstance(data, str | os.PathLike | list | tuple) else data
    paths = ["DATA"]
    if isinstance(origin, Origin) and not origin.url and origin.reading == Reading() and mode != "public":
        paths = [str(path) for path in origin.paths]
    declared = [word for path in schema_paths(schema) for word in ("--schema", str(path))]
    settings = ["--settings", str(folder / "settings.toml")]
    return shlex.join(["tabveil", "run", *paths, *declared, *settings, "--out", "release"])
