"""Parquet."""

import base64
from pathlib import Path
from typing import ClassVar, Literal, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabveil.errors import InputError
from tabveil.files.compression import open_to_write, read_bytes, split_suffix
from tabveil.stored import Frozen


def frame_from_arrow(table: pa.Table) -> pd.DataFrame:
    """Convert a table, without turning integers or booleans that have gaps into floats or objects."""
    frame: pd.DataFrame = table.to_pandas()
    frame = frame.reset_index(drop=all(name is None for name in frame.index.names))
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
            nullable = str(column.type).title().replace("Uint", "UInt").replace("Bool", "boolean")
            frame[name] = pd.array(column.to_pandas(integer_object_nulls=True), dtype=nullable)
    frame.attrs.clear()
    return frame


class Parquet(Frozen):
    """A Parquet file. Its column types are kept; its other metadata may describe real rows and is dropped."""

    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")

    name: Literal["parquet"] = "parquet"
    suffix: str = ".parquet"
    types: str | None = None
    """The Arrow schema, in base64."""

    @classmethod
    def read(cls, path: Path) -> tuple[pd.DataFrame, Self]:
        try:
            table = pq.read_table(pa.BufferReader(read_bytes(path)))
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(f"{path} is not a complete Parquet file. Copy or export it again.") from None
        types = pa.schema([(field.name, field.type) for field in table.schema]).serialize().to_pybytes()
        return frame_from_arrow(table), cls(suffix="".join(split_suffix(path)), types=base64.b64encode(types).decode())

    def for_path(self, path: Path) -> Self:
        return self.model_copy(update={"suffix": "".join(split_suffix(path))})

    def write(self, frame: pd.DataFrame, path: Path) -> None:
        frame = frame.rename(columns=str)
        frame.attrs.clear()
        for name, column in frame.items():
            if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer"):  # Parquet has one type a column.
                frame[name] = column.astype("str")
        table = pa.Table.from_pandas(frame, preserve_index=False)
        for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.types))) if self.types else ():
            position = table.schema.get_field_index(field.name)
            if position >= 0:
                table = table.set_column(position, field.name, _cast(table.column(position), field.type))
        with open_to_write(path) as raw:
            pq.write_table(table, raw)


def _cast(column: pa.ChunkedArray, wanted: pa.DataType) -> pa.ChunkedArray:
    try:
        return column.cast(wanted)
    except pa.ArrowException:  # Surrogates can outgrow the type of the identifiers that they replace.
        return column
