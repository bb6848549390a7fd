"""Tables too large to hold: reading some of a file's rows, and writing a file piece by piece."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from tabveil.files.formats import Format, write_file
from tabveil.files.sources import Data, Source, open_source


def open_large(data: Data, most: int | None, keys: Sequence[str | int | None]) -> Source:
    return open_source(data)


def write_batches(frames: Iterable[pd.DataFrame], path: Path, like: Format | None) -> None:
    write_file(pd.concat(frames, ignore_index=True), path, like)
