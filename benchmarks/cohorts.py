"""Time `cohort` and `overview` against reading their inputs: python benchmarks/cohorts.py"""

import json
import sys
import time
import tomllib
from collections.abc import Callable

import pandas as pd
from harness import WORK, measure, print_table

import tabveil
from tabveil.cohorts import simulate_biobank

BIOBANK, MILLION = WORK / "biobank", WORK / "million.csv"
EIGHT = "age,bmi,sex,smoking,centre,education,systolic,cholesterol"
JOBS = {
    "Level 1, 50,000 people": "level1.toml",
    "Level 2, 50,000 people": "level2.toml",
    "Level 3, 50,000 people": "level3.toml",
    "Overview of 4 columns, 1,000,000 rows": "age,bmi,sex,smoking",
    "Overview of 8 columns, 1,000,000 rows": EIGHT,
}


def prepare() -> None:
    if not BIOBANK.exists():
        tabveil.example_biobank(BIOBANK)
    if not MILLION.exists():
        simulate_biobank(1_000_000)[EIGHT.split(",")].to_csv(MILLION, index=False)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Give the least of three runs."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def time_job(job: str) -> list[float]:
    """Time the job, which includes its reading, and then the reading alone by Tabveil and by pandas."""
    if job.endswith(".toml"):
        files = [BIOBANK / table["file"] for table in tomllib.loads((BIOBANK / job).read_text())["tables"].values()]
        whole = cpu_seconds(lambda: tabveil.cohort(BIOBANK / job, jobs=1))
    else:
        files, whole = [MILLION], cpu_seconds(lambda: tabveil.overview(MILLION, job))
    return [whole, *(cpu_seconds(lambda read=read: list(map(read, files))) for read in (tabveil.read, pd.read_csv))]


def row(title: str, job: str) -> list[str]:
    cost = measure([sys.executable, __file__, job])
    whole, own, pandas = json.loads(cost.output)
    return [title, f"{whole:.2f}", f"{whole / own:.1f}", f"{whole / pandas:.1f}", f"{cost.megabytes:.0f}"]


if __name__ == "__main__":
    if sys.argv[1:] == ["prepare"]:
        prepare()
    elif sys.argv[1:]:
        print(json.dumps(time_job(sys.argv[1])))
    else:
        measure([sys.executable, __file__, "prepare"])  # In its own process, so that its memory is not counted.
        header = ["Job", "CPU seconds", "× `tabveil.read`", "× `pandas.read_csv`", "Peak MB"]
        print_table(header, [row(*each) for each in JOBS.items()])
