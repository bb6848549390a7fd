"""How much work goes into a fit."""

from dataclasses import dataclass

from tabveil.generators.boosted.boosting import Growth


@dataclass(frozen=True)
class Effort:
    bins: int
    inputs: int
    """The earlier columns that a column's trees may use."""
    trees: Growth
    guide: Growth
    critic: Growth | None = None
    surplus: float = 1.0
    """The most rows that are drawn for each one that the critic keeps."""


EFFORTS = {
    "quick": Effort(
        bins=256,
        inputs=32,
        trees=Growth(rounds=8, depth=8, rate=0.7, evidence=7),
        guide=Growth(rounds=12, depth=8, rate=0.6, evidence=14),
    ),
    "normal": Effort(
        bins=1024,
        inputs=64,
        trees=Growth(rounds=30, depth=10, rate=0.5, evidence=7, explored=3000),
        guide=Growth(rounds=60, depth=10, rate=0.4, evidence=12, explored=2000),
        critic=Growth(rounds=120, depth=8, rate=0.3, evidence=0, least_rows=150, explored=4000, patience=30),
        surplus=3,
    ),
    "best": Effort(
        bins=1024,
        inputs=128,
        trees=Growth(rounds=80, depth=16, rate=0.3, evidence=4, explored=3000, patience=3),
        guide=Growth(rounds=150, depth=18, rate=0.2, evidence=8, explored=1500, patience=10),
        critic=Growth(rounds=250, depth=8, rate=0.25, evidence=0, least_rows=150, explored=4000, patience=100),
        surplus=5,
    ),
}
