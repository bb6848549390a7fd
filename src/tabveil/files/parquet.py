"""Parquet."""

import base64
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabveil.errors import InputError
from tabveil.files.base import FileFormat
from tabveil.files.compression import open_to_write, read_bytes, split_suffix
from tabveil.files.limits import check_unpacked, check_width
from tabveil.files.reading import Reading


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


class Parquet(FileFormat):
    """A Parquet file. Its column types are kept; its other metadata may describe real rows and is dropped."""

    suffixes = (".parquet", ".pq")

    name: Literal["parquet"] = "parquet"
    suffix: str = ".parquet"
    types: str | None = None
    """The Arrow schema, in base64."""

    @classmethod
    def read(cls, path: Path, reading: Reading) -> tuple[pd.DataFrame, Self]:
        try:
            file = pq.ParquetFile(pa.BufferReader(read_bytes(path)))
            check_width(file.metadata.num_columns, path)
            check_unpacked(file.metadata.num_rows * file.metadata.num_columns, path)  # At one byte a cell.
            return cls.of(file.read(), path)
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(f"{path} is not a complete Parquet file. Copy or export it again.") from None

    @classmethod
    def of(cls, table: pa.Table, path: Path) -> tuple[pd.DataFrame, Self]:
        """Give the frame and the format for rows that were read from a file."""
        types = pa.schema([(field.name, field.type) for field in table.schema]).serialize().to_pybytes()
        return frame_from_arrow(table), cls(suffix="".join(split_suffix(path)), types=base64.b64encode(types).decode())

    def write(self, frame: pd.DataFrame, path: Path) -> None:
        with open_to_write(path) as raw:
            pq.write_table(self.to_arrow(frame), raw)

    def write_batches(self, frames: Iterable[pd.DataFrame], path: Path) -> None:
        """Spool the parts, since a later one may need a wider type than the first."""
        with tempfile.TemporaryFile(dir=path.parent) as spool:
            schemas, sizes = [], []
            for table in map(self.to_arrow, frames):
                with pa.ipc.new_stream(part := pa.BufferOutputStream(), table.schema) as stream:
                    stream.write_table(table)
                schemas.append(table.schema)
                sizes.append(spool.write(part.getvalue()))
            spool.seek(0)
            schema = pa.schema(map(_widest, zip(*schemas, strict=True)), schemas[0].metadata)
            with open_to_write(path) as raw, pq.ParquetWriter(raw, schema) as writer:
                for size in sizes:
                    writer.write_table(pa.ipc.open_stream(spool.read(size)).read_all().cast(schema))

    def to_arrow(self, frame: pd.DataFrame) -> pa.Table:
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
        return table


def _widest(fields: Sequence[pa.Field]) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.large_string())


def _cast(column: pa.ChunkedArray, wanted: pa.DataType) -> pa.ChunkedArray:
    try:
        return column.cast(wanted)
    except pa.ArrowException:  # Surrogates can outgrow the type of the identifiers that they replace.
        return column
