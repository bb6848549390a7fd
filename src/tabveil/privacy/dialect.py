"""What a file's format may say under a guarantee. No format or setting gets through unless it is listed here."""

from collections.abc import Mapping

from tabveil.errors import InputError
from tabveil.files import Format
from tabveil.files.delimited import Delimited
from tabveil.files.text_cells import CellStyle

_PUBLIC = {
    "delimited": {"suffix", "delimiter", "newline", "bom", "headers"},
    "parquet": {"suffix"},  # Writers choose column types by the cells, so those follow the bought encoding.
}


def check_format(found: Format | None) -> None:
    if found is not None and found.name not in _PUBLIC:
        raise InputError(
            f"Under --epsilon each cell must be read on its own, which a {found.name} file does not allow. "
            "Save the table as CSV or Parquet."
        )


def missing_text(found: Format | None, column: str) -> str:
    """Give the text that the reader turned into gaps. It would have stayed text, had one cell been a word."""
    style = found.styles.get(column) if isinstance(found, Delimited) else None
    return style.missing if style else ""


def public_format(found: Format | None, missing_texts: Mapping[str, str]) -> Format | None:
    """Keep the dialect, and add the bought spellings of an empty cell."""
    if found is None:
        return None
    public = type(found)(**found.model_dump(include=_PUBLIC[found.name]))
    if isinstance(public, Delimited):
        styles = {column: CellStyle(missing=text) for column, text in missing_texts.items() if text}
        return public.model_copy(update={"styles": styles})
    return public
