"""What the benchmarks share: the kit of public tables and outside tools, measured processes, and Markdown tables."""

import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import ModuleType

WORK = Path(__file__).resolve().parent / "work"
TABVEIL = (sys.executable, "-m", "tabveil")
_LAUNCHER = (
    sys.executable,
    "-Sc",
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], 'w')); sys.exit(status)",
)
"""A process inherits its parent's peak of memory, so a small one stands between."""


@dataclass(frozen=True)
class Kit:
    """A folder with data/ and tools/, as docs/benchmarks.md describes it."""

    folder: Path

    def tool(self, name: str) -> ModuleType:
        spec = importlib.util.spec_from_file_location(name, self.folder / "tools" / f"{name}.py")
        assert spec is not None
        assert spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    @property
    def tables(self) -> list[str]:
        return list(self.tool("splits").TABLES)

    def split(self, table: str) -> tuple[Path, Path, str]:
        """Give a table's training file, its holdout file and its target."""
        WORK.mkdir(exist_ok=True)
        splits = self.tool("splits")
        splits.TABLES["metabolomics"] = ("metabolomics_mtbls90", "Class", ["Idx", "SampleID"])
        train, holdout = splits.write(table, WORK)
        return train, holdout, splits.TABLES[table][1]

    def score(self, train: Path, holdout: Path, synthetic: Path, target: str | None) -> dict[str, float]:
        score = self.tool("score")
        score.LEARNER["n_jobs"] = 1  # The same scores, but its threads do not wait for each other on a busy machine.
        return dict(score.score(*map(score.read, (train, holdout, synthetic)), target))

    def peer(self, name: str, train: Path, out: Path, environments: Path) -> list[str | Path]:
        """Give the command that runs a peer, after installing it in an environment of its own if it needs one."""
        peers = self.folder / "tools" / "peers"
        python = Path(sys.executable) if name == "cart" else environments / name / "bin" / "python"
        if not python.exists():
            subprocess.run(["bash", peers / "install.sh", environments, name], check=True, stdout=sys.stderr)
        return [python, "-B", peers / f"run_{name}.py", train, out, *(["copula"] if name == "sdv" else [])]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    """What the last process printed."""


def measure(*commands: Sequence[object], accept: Sequence[int] = (0,)) -> Cost:
    """Run whole processes one after another. Give their total times and their highest peak of memory."""
    start, cpu, peak, output = time.perf_counter(), 0.0, 0, ""
    WORK.mkdir(exist_ok=True)
    for command in commands:
        with (WORK / "last.log").open("w") as log:
            process = subprocess.Popen(
                [*_LAUNCHER, WORK / "peak", *map(str, command)], stdout=subprocess.PIPE, stderr=log, text=True
            )
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in accept:
            sys.exit(f"{' '.join(map(str, command))} failed. See {WORK / 'last.log'}.")
        cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, int((WORK / "peak").read_text()))
    return Cost(time.perf_counter() - start, cpu, peak / 1024, output)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain((header, ["---"] * len(header)), rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
