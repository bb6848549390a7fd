"""Every generator on one public table, on one core. Prints the tables of docs/generators.md."""

import argparse
import json
import os
import resource
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import TABVEIL, WORK, Kit, measure, print_table

GENERATORS = ("boosted", "tabddpm", "tabsyn", "tabdiff", "tvae", "ctgan", "copulagan", "dpcgans", "ctabgan")
FORMATS = {"shape": ".2f", "trend": ".2f", "detect": ".3f", "tstr": ".3f", "member": ".3f", "copies": ".2f"}


def cpu_seconds(command: Sequence[object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measure(command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def row(name: str, kit: Kit, table: str, out: Path, *seconds: float) -> list[str]:
    train, holdout, target = kit.split(table)
    scores = kit.score(train, holdout, out, target)
    return [name, *(format(scores[key], spec) for key, spec in FORMATS.items()), *(f"{each:.0f}" for each in seconds)]


def ours(kit: Kit, generator: str, options: argparse.Namespace, settings: Sequence[str]) -> list[str]:
    train, _, target = kit.split(options.table)
    model, out = WORK / f"{generator}.tabveil", WORK / f"{options.table}.{generator}.csv"
    shared = ["--seed", options.seed, "--jobs", 1]
    fit = [*TABVEIL, "fit", train, "--out", model, "--generator", generator, "--target", target, *shared]
    fit += [word for setting in settings for word in ("--set", setting)]
    fit += ["--epsilon", options.epsilon] if options.epsilon else []
    fit += ["--schema", options.schema] if options.schema else []
    seconds = cpu_seconds(fit), cpu_seconds([*TABVEIL, "sample", model, "--out", out, *shared])
    return row(generator, kit, options.table, out, *seconds)


def sdv(kit: Kit, generator: str, options: argparse.Namespace) -> list[str]:
    """SDV's process times its fit and its sampling together, so its own clock tells the share of each."""
    train, _, _ = kit.split(options.table)
    out = WORK / f"{options.table}.sdv-{generator}.parquet"
    command = [*kit.peer("sdv", train, out, options.environments)[:-1], generator, options.sdv]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    clock = json.loads(measure(command).output.splitlines()[-1])
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    sampling = total * clock["sample_s"] / (clock["fit_s"] + clock["sample_s"])
    return row(f"SDV's {generator}", kit, options.table, out, total - sampling, sampling)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path, help="the folder that holds data/ and tools/")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--generators", nargs="+", default=GENERATORS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for all of them")
    parser.add_argument("--epsilon", type=float)
    parser.add_argument("--schema", type=Path)
    parser.add_argument("--sdv", type=int, metavar="EPOCHS", help="run the paper preset beside SDV (ctgan and tvae)")
    parser.add_argument("--environments", type=Path, default=WORK, help="where the peers are installed")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OMP_THREAD_LIMIT="1")  # LightGBM heeds only the second.
    kit = Kit(options.kit.resolve())
    settings = [*(["preset=paper", f"epochs={options.sdv}"] if options.sdv else []), *options.set]

    def rows() -> Iterator[list[str]]:
        for generator in options.generators:
            yield ours(kit, generator, options, settings)
            if options.sdv:
                yield sdv(kit, generator, options)

    print_table(["Generator", *FORMATS, "Fit (CPU s)", "Sample (CPU s)"], rows())


if __name__ == "__main__":
    main()
