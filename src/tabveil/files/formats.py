"""The registry of file formats. A new one is a class with these members, added to `Format` and `FORMATS`."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import Field

from tabveil.errors import InputError
from tabveil.files.compression import split_suffix
from tabveil.files.delimited import Delimited
from tabveil.files.parquet import Parquet

Format = Annotated[Delimited | Parquet, Field(discriminator="name")]
FORMATS: tuple[type[Format], ...] = (Delimited, Parquet)


def _format_named_by(path: Path) -> type[Format]:
    suffix = split_suffix(path)[0]
    for candidate in FORMATS:
        if suffix in candidate.suffixes:
            return candidate
    known = ", ".join(suffix for candidate in FORMATS for suffix in candidate.suffixes)
    raise InputError(f"The name {path.name!r} does not say which format the file has. End it in one of {known}.")


def read_file(path: Path) -> tuple[pd.DataFrame, Format]:
    """Read a table in the format that its name says."""
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    try:
        return _format_named_by(path).read(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from None


def format_for(path: Path, like: Format | None) -> Format:
    """Give the format that a name asks for, as close to an earlier one as that allows."""
    wanted = _format_named_by(path)
    return (like if isinstance(like, wanted) else wanted()).for_path(path)


def write_file(frame: pd.DataFrame, path: Path, like: Format | None) -> None:
    """Write a table in the format that its name says. Callers stage the path, so that it appears whole."""
    format_for(path, like).write(frame, path)
