"""The options that several commands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tabveil.errors import InputError

if TYPE_CHECKING:
    from tabveil.files import Origin

_reading = partial(Option, rich_help_panel="Reading")
Data = Annotated[
    list[str],
    Argument(metavar="DATA", help="The real table: one or more files, or a database URL.", show_default=False),
]
Sheet = Annotated[str | None, _reading(metavar="NAME", help="The sheet of a workbook.")]
Table = Annotated[str | None, _reading(metavar="NAME", help="The table of a database.")]
Query = Annotated[str | None, _reading(metavar="SQL", help="The query that gives the rows.")]
Read = Annotated[
    list[str] | None,
    _reading(metavar="KEY=VALUE", help="Settle a file's encoding, separator, decimal, header or text columns."),
]
Folder = Annotated[Path, Option(metavar="DIR", help="The folder to write into.")]
Schema = Annotated[Path | None, Option(metavar="FILE", help="A schema.toml that overrides what is inferred.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column that analysts will predict.")]
Unit = Annotated[str | None, Option(metavar="COLUMN", help="The person or host that several rows belong to.")]
Generator = Annotated[
    str | None, Option(metavar="NAME", help="The generator.", show_default="boosted, or with --epsilon aim")
]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A generator setting. May be repeated.")]
Settings = Annotated[Path | None, Option(metavar="FILE", help="A settings.toml from `tune`. Options override it.")]
Rows = Annotated[int | None, Option(metavar="N", help="The rows to make.", show_default="as many as the real table")]
TrainRows = Annotated[int | None, Option(metavar="N", help="The most real rows to fit on.", show_default="500,000")]
Seed = Annotated[int, Option(metavar="N", help="One seed gives one output.")]
Jobs = Annotated[int | None, Option(metavar="N", help="The cores to use.", show_default="all")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler. Its workers receive real rows.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where a neural generator runs.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Quiet = Annotated[bool, Option("--quiet", help="Show only warnings and errors.")]


def origin(
    data: list[str], sheet: str | None, table: str | None, query: str | None, read: list[str] | None
) -> "Origin":
    """Join DATA and the reading options into what every function takes as a table."""
    from tabveil.files import Origin

    return Origin.of(data, **{"sheet": sheet, "table": table, "query": query, **pairs("--read", read)})


def file(path: Path, read: list[str] | None) -> "Origin":
    """Give a table that is one file. `--read` applies to every file of a command."""
    return origin([str(path)], None, None, None, read)


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """Split each KEY=VALUE.

    >>> pairs("--set", ["draws = independent"])
    {'draws': 'independent'}
    """
    parts = [text.partition("=") for text in texts or ()]
    if not all(sign for _, sign, _ in parts):
        raise InputError(f"Each {option} needs a name and a value, joined by '='.")
    found = {key.strip(): value.strip() for key, _, value in parts}
    if any(found[key.strip()] != value.strip() for key, _, value in parts):
        raise InputError(f"One name has two values in {option}. Keep one of them.")
    return found
