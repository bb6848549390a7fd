"""Quality, time and memory on ten public tables, beside the peers. Prints the tables of docs/benchmarks.md."""

import argparse
import json
import sys
import time
from pathlib import Path
from statistics import mean

from harness import TABVEIL, WORK, Kit, measure, print_table

import tabveil

Result = dict[str, float]
FORMATS = {
    "shape": ".2f",
    "trend": ".2f",
    "copies": ".2f",
    "copies_ref": ".2f",
    "seconds": ".1f",
    "sampling": ".2f",
    "megabytes": ".0f",
}
SHOWN = ("detect", "member", "tstr", "shape", "trend", "copies", "seconds", "megabytes")


def run(kit: Kit, tool: str, table: str, options: argparse.Namespace) -> Result:
    train, holdout, target = kit.split(table)
    if tool == "tabveil":
        model, out, seed = WORK / "model.tabveil", WORK / f"{table}.tabveil.csv", ("--seed", options.seed)
        settings = [word for setting in options.set for word in ("--set", setting)]
        cost = measure(
            [*TABVEIL, "fit", train, "--out", model, *seed, *settings], [*TABVEIL, "sample", model, "--out", out, *seed]
        )
        start = time.perf_counter()
        tabveil.load(model).sample(seed=0)
        sampling = time.perf_counter() - start
    else:
        out = WORK / f"{table}.{tool}.parquet"
        cost = measure(kit.peer(tool, train, out, options.environments))
        sampling = json.loads(cost.output.splitlines()[-1])["sample_s"]
    result = kit.score(train, holdout, out, target)
    result |= {"seconds": cost.seconds, "sampling": sampling, "megabytes": cost.megabytes}
    print(table, tool, result, file=sys.stderr, flush=True)
    return result


def cells(results: list[Result], keys: tuple[str, ...]) -> list[str]:
    return [" / ".join(format(result[key], FORMATS.get(key, ".3f")) for result in results) for key in keys]


def overall(results: list[Result]) -> Result:
    return {key: {"seconds": sum, "megabytes": max}.get(key, mean)(each[key] for each in results) for key in results[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path, help="the folder that holds data/ and tools/")
    parser.add_argument("--tables", nargs="+", help="default: all ten; there is also metabolomics")
    parser.add_argument("--mostly", nargs="*", default=["adult"], help="the tables for MOSTLY AI; default: adult")
    parser.add_argument("--sdv", nargs="*", default=["adult"], help="the tables for SDV's copula; default: adult")
    parser.add_argument("--environments", type=Path, default=WORK, help="where the peers are installed")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for Tabveil")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    kit = Kit(options.kit.resolve())
    tables = options.tables or kit.tables

    measure([*TABVEIL, "demo", "--out", WORK / "demo", "--overwrite"])  # Compiles the kernels, once per installation.
    tabveil.load(WORK / "demo" / "private" / "model.tabveil").sample(10)
    results = {table: [run(kit, tool, table, options) for tool in ("tabveil", "cart")] for table in tables}
    results["mean (seconds: total; megabytes: most)"] = [
        overall(list(own)) for own in zip(*results.values(), strict=True)
    ]
    print("Each cell is Tabveil / CART.\n")
    print_table(
        ["Table", *SHOWN, "trtr", "copies_ref"],
        ([table, *cells(both, SHOWN), *cells(both[:1], ("trtr", "copies_ref"))] for table, both in results.items()),
    )
    others = [(tool, table) for tool in ("mostly", "sdv") for table in getattr(options, tool) if table in tables]
    found = [(table, tool, run(kit, tool, table, options)) for tool, table in others]
    found += [(table, "tabveil", results[table][0]) for table in {table for _, table in others}]
    print()
    print_table(
        ["Table", "Tool", *SHOWN, "sampling"],
        ([table, tool, *cells([result], (*SHOWN, "sampling"))] for table, tool, result in sorted(found)),
    )


if __name__ == "__main__":
    main()
