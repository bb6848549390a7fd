"""A fitted model: sampling from it, saving and loading it."""

import numbers
import os
import secrets
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from tabveil.columns import Encoding, Schema, Table, Withheld
from tabveil.errors import InputError
from tabveil.files import Format, check_file, format_for, remember_format, staged_file, write_file
from tabveil.generators import Fitted, Generator, choose
from tabveil.model.archive import damaged, read_archive, write_archive
from tabveil.seeds import stream
from tabveil.stored import Array, Frozen
from tabveil.workers import Progress, Workers, open_workers

CHUNK_ROWS = 8192
"""Rows are drawn in chunks of this size, each from its own seed, so that the number of jobs changes nothing."""


class Description(Frozen):
    """What a model knows about its table, whichever generator it has."""

    encoding: Encoding
    labels: tuple[str | int, ...]
    format: Format | None
    rows: int
    target: str | None
    unit: str | None
    withheld: tuple[Withheld, ...]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `fit` learns. It holds no real row, but without a formal guarantee it is still personal data."""

    schema: Schema
    _description: Description
    _generator: Generator
    _fitted: Fitted

    @property
    def generator(self) -> str:
        return self._generator.name

    @property
    def settings(self) -> dict[str, Any]:
        return self._generator.model_dump(mode="json")

    def __repr__(self) -> str:
        return f"<tabveil.Model: {self.generator}, {len(self._description.labels)} columns>"

    def sample(
        self,
        rows: int | None = None,
        *,
        seed: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Draw new rows, by default as many as were fitted. They are not audited; `run` releases audited rows."""
        with open_workers(jobs, progress) as workers:
            return self._sample(rows, secrets.randbits(63) if seed is None else seed, workers)

    def _sample(self, rows: int | None, seed: int, workers: Workers) -> pd.DataFrame:
        rows = self._description.rows if rows is None else check_rows(rows)
        chunks = workers.map("Sampling", partial(self._chunk, rows, seed), range(0, rows, CHUNK_ROWS))
        frame = pd.concat(chunks, ignore_index=True).set_axis(list(self._description.labels), axis=1)
        return remember_format(frame, self._description.format)

    def _chunk(self, rows: int, seed: int, first: int) -> pd.DataFrame:
        encoding, count = self._description.encoding, min(CHUNK_ROWS, rows - first)
        rng = stream(seed, "sample", first // CHUNK_ROWS)
        arrays = self._fitted.sample(encoding.fields, count, rng)
        return encoding.decode(Table(encoding.fields, tuple(arrays), count), rng, first)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file."""
        arrays: dict[str, Array] = {}
        document = {
            "schema": self.schema.to_dict(),
            "table": self._description.model_dump(mode="json"),
            "generator": self.generator,
            "settings": self.settings,
            "fitted": TypeAdapter(self._generator.fitted).dump_python(self._fitted, mode="json", context=arrays),
        }
        check_file(Path(path).expanduser())
        write_archive(Path(path).expanduser(), document, arrays)


def check_rows(rows: int) -> int:
    if not isinstance(rows, numbers.Integral) or rows < 1:
        raise InputError("The number of rows must be a whole number, 1 or greater.")
    return int(rows)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `tabveil fit` wrote."""
    path = Path(path).expanduser()
    document, arrays = read_archive(path)
    try:
        generator = choose(document["generator"], document["settings"])
        fitted = TypeAdapter(generator.fitted).validate_python(document["fitted"], context=arrays)
        return Model(Schema.from_dict(document["schema"]), Description(**document["table"]), generator, fitted)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def sample(
    model: Model | str | os.PathLike[str],
    rows: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Draw rows from a model or a model file, and write them to `out` in the manner of the real file."""
    inputs = [] if isinstance(model, Model) else [Path(model).expanduser()]
    model = model if isinstance(model, Model) else load(model)
    path = None if out is None else Path(out).expanduser()
    if path:
        format_for(path, model._description.format)
        check_file(path, inputs)
    frame = model.sample(rows, seed=seed, jobs=jobs, progress=progress)
    if path:
        with staged_file(path) as staged:
            write_file(frame, staged, model._description.format)
    return frame
