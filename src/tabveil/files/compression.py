"""Compressed files, recognised by their last suffix."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tabveil.errors import InputError
from tabveil.files.limits import check_packing, check_unpacked

_BLOCK_BYTES = 1 << 24
_WRAPPERS: dict[str, Callable[[IO[bytes], Any], Any]] = {
    # No name or time in the gzip header, so that one table always gives the same bytes.
    ".gz": lambda raw, mode: gzip.GzipFile("", mode, compresslevel=4, fileobj=raw, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
    ".zst": lambda raw, mode: (pa.CompressedInputStream if mode == "rb" else pa.CompressedOutputStream)(raw, "zstd"),
}


def split_suffix(path: Path) -> tuple[str, str]:
    """Give the suffix that names the format and the one that names the compression, in lower case.

    >>> split_suffix(Path("visits.2020.CSV.gz"))
    ('.csv', '.gz')
    """
    last = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), last) if last in _WRAPPERS else (last, "")


@contextmanager
def open_to_read(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that unpacks as it is read, if its name says so."""
    compression = split_suffix(path)[1]
    with path.open("rb") as raw:
        if not compression:
            yield raw
            return
        try:
            yield _WRAPPERS[compression](raw, "rb")
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise InputError(
                f"{path} is not a complete {compression} file. Copy it again, or rename it if it is not compressed."
            ) from None


def read_bytes(path: Path) -> bytes:
    """Give a file's unpacked content."""
    size = path.stat().st_size
    check_unpacked(size, path)
    content = io.BytesIO()
    with open_to_read(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            content.write(block)
            check_unpacked(content.tell(), path)
            check_packing(content.tell(), size, path)
    return content.getvalue()


@contextmanager
def open_to_write(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that compresses what it is given, if its name says so."""
    compression = split_suffix(path)[1]
    with path.open("wb") as raw:
        if compression:
            with _WRAPPERS[compression](raw, "wb") as packed:
                yield packed
        else:
            yield raw
