"""A fitted model: sampling from it, saving and loading it."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from tabveil.columns import Encoding, Schema, Withheld
from tabveil.files import Data, Destination, Format, Origin, check_file, remember_format
from tabveil.generators import Fitted, Generator, check_device, choose
from tabveil.model.archive import damaged, read_archive, write_archive
from tabveil.model.basis import Basis
from tabveil.model.drawing import Drawer
from tabveil.model.rules import Rules
from tabveil.model.sampling import Request, Sample
from tabveil.privacy import Guarantee
from tabveil.stored import Array, Frozen
from tabveil.workers import Progress, Workers, open_workers


class Description(Frozen):
    """What a model knows about its table, whichever generator it has."""

    encoding: Encoding
    labels: tuple[str | int, ...]
    format: Format | None
    rows: int
    target: str | None
    unit: str | None
    withheld: tuple[Withheld, ...]
    basis: Basis | None = None
    guarantee: Guarantee | None = None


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

    @property
    def guarantee(self) -> str:
        """Either "no formal guarantee" or, for instance, "formal (ε = 1, δ = 1e-06)"."""
        return self._description.guarantee.label if self._description.guarantee else "no formal guarantee"

    @property
    def notes(self) -> list[str]:
        """What to know about the fit: whether it took a sample of the rows, and how many of them break each rule."""
        known = self._description.guarantee or self._description.basis
        return known.notes() if known else []

    @property
    def warnings(self) -> tuple[str, ...]:
        """What deserves a look. These describe the real rows, so the model file does not keep them."""
        return self.schema.warnings

    def __repr__(self) -> str:
        return f"<tabveil.Model: {self.generator}, {len(self._description.labels)} columns>"

    def sample(
        self,
        rows: int | None = None,
        *,
        where: Mapping[Any, Any] | None = None,
        balance: str | int | None = None,
        given: Data | None = None,
        seed: int | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Draw new rows, by default as many as the real table has. They are not audited; `run` releases audited rows.

        `where` fixes some columns' values, `balance` names a column whose classes get equal shares, and `given` is a
        table of some of the columns, whose rows are completed.
        """
        with open_workers(jobs, progress, cluster) as workers:
            return self._sample(Request(rows, where, balance, given), seed, workers)

    def _sample(self, request: Request, seed: int | None, workers: Workers) -> pd.DataFrame:
        frame = pd.concat(self._plan(request, seed).chunks(workers), ignore_index=True)
        return remember_format(frame.set_axis(list(self._description.labels), axis=1), self._description.format)

    def _plan(self, request: Request, seed: int | None) -> Sample:
        encoding, basis = self._description.encoding, self._description.basis
        rules = Rules.parse(self.schema.rules, encoding)
        drawer = Drawer(encoding.fields, self._fitted, rules, basis.thinning if basis else None)
        rows = basis.total_rows if basis else self._description.rows
        return Sample.plan(encoding, drawer, request, rows, secrets.randbits(63) if seed is None else seed)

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


def load(path: str | os.PathLike[str], *, device: str = "auto") -> Model:
    """Read a model that `Model.save` or `tabveil fit` wrote. A neural one samples on `device`."""
    check_device(device)
    path = Path(path).expanduser()
    document, arrays = read_archive(path)
    with _intact(path):
        saved = choose(document["generator"], document["settings"])
    generator = choose(saved.name, document["settings"], device)  # A device that does not suit is no damage.
    with _intact(path):
        fitted = generator.restore(TypeAdapter(generator.fitted).validate_python(document["fitted"], context=arrays))
        return Model(Schema.from_dict(document["schema"]), Description(**document["table"]), generator, fitted)


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def sample(
    model: Model | str | os.PathLike[str],
    rows: int | None = None,
    *,
    out: str | os.PathLike[str],
    table: str | None = None,
    overwrite: bool = False,
    where: Mapping[Any, Any] | None = None,
    balance: str | int | None = None,
    given: Data | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> int:
    """Write the rows that `Model.sample` would give, a few at a time and in the manner of the real file. Count them.

    If `out` is a database URL, they fill a new `table`, which replaces an earlier one only with `overwrite`.
    """
    given = Origin.of(given) if isinstance(given, str | os.PathLike | list | tuple) else given
    inputs = [Path(model).expanduser()] if not isinstance(model, Model) else []
    inputs += given.paths if isinstance(given, Origin) else ()
    model = model if isinstance(model, Model) else load(model, device=device)
    destination = Destination(out, model._description.format, table, overwrite)
    destination.check(inputs)
    planned = model._plan(Request(rows, where, balance, given), seed)
    with open_workers(jobs, progress, cluster) as workers:
        destination.write(planned.chunks(workers))
    return planned.rows
