"""How time and memory grow with rows and columns, on made-up tables. Prints the tables of docs/size.md."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import TABVEIL, WORK, measure, print_table

BLOCK_ROWS = 100_000


def block(rows: int, columns: int, rng: np.random.Generator) -> pa.Table:
    """Give a label with a rare class, then in turn numbers, counts and categories. Each depends on the one before."""
    label = rng.choice(3, rows, p=[0.9, 0.0999, 0.0001])
    cells, hidden = {"label": np.array(["benign", "flood", "scan"])[label]}, label + rng.normal(size=rows)
    for index in range(1, columns):
        hidden = 0.7 * hidden + 0.7 * rng.normal(size=rows)
        if index % 3 == 0:
            cells[f"category{index}"] = np.array(list("abcdefgh"))[(hidden * 2 + 4).astype(int).clip(0, 7)]
        elif index % 3 == 1:
            cells[f"number{index}"] = pa.array((50 + 10 * hidden).round(2), mask=rng.random(rows) < 0.05)
        else:
            cells[f"count{index}"] = np.exp(3 + hidden).astype(int)
    return pa.table(cells)


def table(rows: int, columns: int) -> Path:
    WORK.mkdir(exist_ok=True)
    path, rng = WORK / "size.csv", np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, rows, BLOCK_ROWS):
            style = pyarrow.csv.WriteOptions(include_header=not first, quoting_style="none")
            pyarrow.csv.write_csv(block(min(BLOCK_ROWS, rows - first), columns, rng), file, style)
    return path


def cost(*arguments: object) -> tuple[float, float]:
    """Give a command's processor seconds and its peak of memory in megabytes."""
    measured = measure([*TABVEIL, *arguments])
    return measured.cpu_seconds, measured.megabytes


def line(shape: str, jobs: list[str]) -> list[str]:
    rows, columns = map(int, shape.split("x"))
    real, model, out = table(rows, columns), WORK / "size.tabveil", WORK / "size.out.csv"
    fitting = cost("fit", real, "--out", model, "--target", "label", *jobs)
    sampling = cost("sample", model, "--out", out, "--seed", 0, *jobs)
    for path in (real, out):
        path.unlink()
    seconds = (f"{each:.1f}" for each in (fitting[0], sampling[0], fitting[0] + sampling[0]))
    return [f"{rows:,} × {columns:,}", *seconds, f"{fitting[1]:,.0f}", f"{sampling[1]:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shapes = ["10000x15", "100000x15", "1000000x15", "10000000x15", "5000x100", "5000x1000"]
    parser.add_argument("shapes", nargs="*", default=shapes, metavar="ROWSxCOLUMNS")
    parser.add_argument("--jobs", default="1")
    options = parser.parse_args()
    header = ("Table", "Fit, s", "Sample, s", "Both, s", "Fit, MB", "Sample, MB")
    line("1000x15", [])  # Compiles the kernels, once for each installation.
    print_table(header, (line(shape, ["--jobs", options.jobs]) for shape in options.shapes))


if __name__ == "__main__":
    main()
