"""Whatever a caller passes as a table, in one form."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter

from tabveil.errors import InputError, unknown
from tabveil.files.formats import Format, read_file
from tabveil.files.parquet import frame_from_arrow
from tabveil.stored import Mask

_FORMAT_KEY = "tabveil.format"


class ArrowStream(Protocol):
    """A Polars, Arrow or DuckDB table, or anything else that exports Arrow data."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = pd.DataFrame | ArrowStream | str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    """A table whose columns have distinct text names and whose rows are numbered from 0."""

    frame: pd.DataFrame
    labels: tuple[str | int, ...]
    """The caller's own column labels, which may be integers."""
    format: Format | None = None
    paths: tuple[Path, ...] = ()

    def column(self, label: str | int | None) -> str | None:
        """Give the name of a column that an option refers to."""
        if label is not None and str(label) not in self.frame.columns:
            raise unknown("column", label, self.frame.columns)
        return None if label is None else str(label)

    def take(self, rows: Mask) -> Self:
        return replace(self, frame=self.frame[rows].reset_index(drop=True))


def read(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a table from a file. The frame remembers the file's format, so that a release can be written alike."""
    return remember_format(*read_file(Path(path).expanduser()))


def remember_format(frame: pd.DataFrame, found: Format | None) -> pd.DataFrame:
    if found is not None:
        frame.attrs[_FORMAT_KEY] = found.model_dump_json()
    return frame


def open_source(data: Data) -> Source:
    """Read a path, or convert a table. The caller's table is never changed."""
    found: Format | None = None
    paths: tuple[Path, ...] = ()
    if isinstance(data, str | os.PathLike):
        paths = (Path(data).expanduser(),)
        frame, found = read_file(paths[0])
    elif isinstance(data, pd.DataFrame):
        frame = data
        if _FORMAT_KEY in data.attrs:
            found = TypeAdapter(Format).validate_json(data.attrs[_FORMAT_KEY])
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        frame = frame_from_arrow(pa.table(data))
    else:
        raise InputError(f"A {type(data).__name__} is not a table. Give a path, or a pandas, Polars or Arrow table.")
    names = pd.Index([str(label) for label in frame.columns])
    if names.has_duplicates:
        raise InputError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one of them.")
    labels = tuple(label if type(label) is int else str(label) for label in list[Any](frame.columns.tolist()))
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    frame.attrs = {}
    return Source(frame, labels, found, paths)
