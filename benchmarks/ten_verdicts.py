"""The verdict of `run` on each of the ten public tables, with its time and memory."""

import argparse
import json
from pathlib import Path

from harness import TABVEIL, WORK, Kit, measure, print_table

HELD_BACK = 3


def run(kit: Kit, table: str, seed: int) -> list[str]:
    train, _, target = kit.split(table)
    out = WORK / f"{table}.release"
    command = [*TABVEIL, "run", train, "--target", target, "--out", out, "--overwrite", "--seed", seed]
    cost = measure(command, accept=(0, HELD_BACK))
    report = json.loads((out / "private" / "report.json").read_text(encoding="utf-8"))
    attacks = {each["name"]: each["result"] for each in report["privacy"]["attacks"]}
    strongest = max(attacks[name]["everyone"]["estimate"]["value"] for name in ("distance", "density"))
    reasons = "" if report["verdict"] == "pass" else " ".join(report["reasons"])
    return [table, report["verdict"], f"{strongest:.3f}", f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}", reasons]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path, help="the folder that holds data/ and tools/")
    parser.add_argument("--tables", nargs="+", help="default: all ten")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    kit = Kit(options.kit.resolve())
    print_table(
        ["Table", "Verdict", "Membership AUC", "Seconds", "Megabytes", "Reasons"],
        (run(kit, table, options.seed) for table in options.tables or kit.tables),
    )


if __name__ == "__main__":
    main()
