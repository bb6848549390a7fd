"""CSV and TSV."""

import csv
import io
from collections import Counter
from pathlib import Path
from typing import ClassVar, Literal, Self

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tabveil.errors import InputError
from tabveil.files.compression import open_to_write, read_bytes, split_suffix
from tabveil.files.text_cells import CellStyle, parse_column, write_column
from tabveil.stored import Frozen

_BOM = b"\xef\xbb\xbf"
_HEAD_BYTES = 1 << 20


class Delimited(Frozen):
    """A text table with one header row."""

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv", ".tab", ".txt")

    name: Literal["delimited"] = "delimited"
    suffix: str = ".csv"
    delimiter: str = ","
    newline: str = "\n"
    bom: bool = False
    headers: dict[str, str] = {}
    """The header as written, for columns that needed another name because it was empty or repeated."""
    styles: dict[str, CellStyle] = {}

    @classmethod
    def read(cls, path: Path) -> tuple[pd.DataFrame, Self]:
        content = read_bytes(path)
        head = content[:_HEAD_BYTES].decode("utf-8-sig", errors="replace").lstrip("\r\n")
        if not head.strip():
            raise InputError(f"{path} is empty. Give a table with a header row and its data.")
        if "\0" in head:
            raise InputError(f"{path} is not a UTF-8 text table. Save it as UTF-8 CSV, or give it its true suffix.")
        header_by_delimiter = {
            each: next(csv.reader(io.StringIO(head, newline=""), delimiter=each)) for each in ",\t;|"
        }
        delimiter, header = max(header_by_delimiter.items(), key=lambda item: len(item[1]))
        names = _distinct_names(header)
        parsed = dict(zip(names, map(parse_column, _read_cells(path, content, delimiter, len(names))), strict=True))
        return pd.DataFrame({name: column for name, (column, _) in parsed.items()}), cls(
            suffix="".join(split_suffix(path)),
            delimiter=delimiter,
            newline="\r\n" if head.partition("\n")[0].endswith("\r") else "\n",
            bom=content.startswith(_BOM),
            headers={name: written for name, written in zip(names, header, strict=True) if name != written},
            styles={name: style for name, (_, style) in parsed.items() if style},
        )

    def for_path(self, path: Path) -> Self:
        """Keep the dialect, unless the new name asks for the other of commas and tabs."""
        old, new = split_suffix(Path("table" + self.suffix))[0], split_suffix(path)[0]
        delimiter = self.delimiter if new == old else {".csv": ",", ".tsv": "\t", ".tab": "\t"}.get(new, self.delimiter)
        return self.model_copy(update={"delimiter": delimiter, "suffix": "".join(split_suffix(path))})

    def write(self, frame: pd.DataFrame, path: Path) -> None:
        columns = {str(label): column for label, column in frame.items()}
        texts = [write_column(column, self.styles.get(name)).to_numpy(object) for name, column in columns.items()]
        with open_to_write(path) as raw:
            text = io.TextIOWrapper(raw, "utf-8-sig" if self.bom else "utf-8", newline="")
            writer = csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline)
            writer.writerow([self.headers.get(name, name) for name in columns])
            writer.writerows(zip(*texts, strict=True))
            text.detach()


def _distinct_names(header: list[str]) -> list[str]:
    """Name empty and repeated headers as pandas does."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, written in enumerate(header):
        name = stem = written.strip() or f"Unnamed: {position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return list(names)


def _read_cells(path: Path, content: bytes, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    """Give every column as text, without its header. Arrow's own messages quote rows, so none is passed on."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    names = [str(position) for position in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=refuse),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if ragged:
            raise InputError(
                f"Row {ragged[0].number} of {path} has {ragged[0].actual_columns} cells, but the header has {width}. "
                "Mend that row, or put quotes around cells that hold the separator."
            ) from None
        raise InputError(f"{path} is not a UTF-8 text table. Save it as UTF-8 CSV.") from None
    return list(cells.slice(1).columns)
