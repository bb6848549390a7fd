"""Time reading a file and inferring its schema against pandas.read_csv: python benchmarks/reading.py FILE..."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from harness import print_table

import tabveil

ROUNDS = 5


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def row(path: Path) -> list[str]:
    """Take turns, so that a busy spell of the machine slows all alike."""
    readers = (pd.read_csv, tabveil.read, tabveil.infer_schema)
    rounds = [[cpu_seconds(read, path) for read in readers] for _ in range(ROUNDS)]
    pandas, reading, whole = map(min, zip(*rounds, strict=True))
    shape = "{:,} × {}".format(*tabveil.read(path).shape)
    return [f"`{path.name}`", shape, f"{pandas:.2f}", f"{reading:.2f}", f"{whole:.2f}", f"{whole / pandas:.1f}"]


if __name__ == "__main__":
    header = ["File", "Rows × columns", "`pandas.read_csv`", "`tabveil.read`", "Reading and inferring", "Ratio"]
    print_table(header, map(row, map(Path, sys.argv[1:])))
