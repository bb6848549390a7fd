"""Time reading a file and inferring its schema against pandas.read_csv: python benchmarks/reading.py FILE..."""

import sys
from pathlib import Path

import pandas as pd
from cohorts import cpu_seconds
from harness import print_table

import tabveil


def row(path: Path) -> list[str]:
    pandas = cpu_seconds(lambda: pd.read_csv(path))
    reading = cpu_seconds(lambda: tabveil.read(path))
    whole = cpu_seconds(lambda: tabveil.infer_schema(path))
    shape = "{:,} × {}".format(*tabveil.read(path).shape)
    return [f"`{path.name}`", shape, f"{pandas:.2f}", f"{reading:.2f}", f"{whole:.2f}", f"{whole / pandas:.1f}"]


if __name__ == "__main__":
    header = ["File", "Rows × columns", "`pandas.read_csv`", "`tabveil.read`", "Reading and inferring", "Ratio"]
    print_table(header, map(row, map(Path, sys.argv[1:])))
