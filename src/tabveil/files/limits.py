"""The largest input that is read. Each limit lies well above real use, and docs/files.md lists them."""

from tabveil.errors import InputError

MAX_UNPACKED_BYTES = 8 << 30
MAX_PACKING = 500
"""How many times its own size a file may unpack to, once that is more than `ANY_PACKING_BYTES`."""
ANY_PACKING_BYTES = 256 << 20
MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 1 << 20
MAX_SHEET_CELLS = 200_000_000
MAX_NESTING = 16
MAX_CELLS_A_CHARACTER = 20
"""How many cells a text may stand for once its short rows are filled, if that is more than `ANY_FILLING_CELLS`."""
ANY_FILLING_CELLS = 20_000_000


def check_unpacked(size: int, where: object) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{where} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
            "Give a sample of its rows, or fewer columns."
        )


def check_packing(size: int, packed: int, where: object) -> None:
    if size > max(ANY_PACKING_BYTES, MAX_PACKING * packed):
        raise InputError(
            f"{where} unpacks to more than {MAX_PACKING} times its size, which is the limit. "
            "If it is a real table, unpack it first."
        )


def check_width(columns: int, where: object) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{where} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep those that analysts need, and check that the table is not on its side."
        )


def check_filling(rows: int, columns: int, characters: int, where: object) -> None:
    if rows * columns > max(ANY_FILLING_CELLS, MAX_CELLS_A_CHARACTER * characters):
        raise InputError(
            f"{where} would have {rows:,} rows of {columns:,} columns, nearly all empty, and the limit is "
            f"{MAX_CELLS_A_CHARACTER} cells for each character. Remove empty lines, and rows with stray extra columns."
        )


def cell_too_long(where: object) -> InputError:
    return InputError(
        f"{where} has a cell longer than the limit of {MAX_CELL_BYTES >> 20} MiB, or a row over twice that. "
        "Drop the column that holds documents, or close the quote that was left open."
    )
