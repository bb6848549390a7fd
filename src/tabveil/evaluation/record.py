"""The record of a release: what went in, and how it was made."""

from importlib.metadata import version
from typing import Any, Self

from tabveil.columns import Schema, Withheld
from tabveil.files import Source
from tabveil.stored import Frozen

NO_GUARANTEE = "no formal guarantee"


class Making(Frozen):
    """How `run` made the synthetic table."""

    generator: str
    summary: str
    settings: dict[str, Any]
    withheld: tuple[Withheld, ...]


class Record(Frozen):
    version: str
    guarantee: str = NO_GUARANTEE
    inputs: tuple[str, ...]
    is_simulated: bool = False
    """The input is the demo's made-up table."""
    unit: str | None
    min_count: int
    identifiers: tuple[str, ...]
    seed: int
    making: Making | None = None
    """None for another tool's output."""

    @classmethod
    def of(cls, source: Source, schema: Schema, unit: str | None, seed: int, **more: Any) -> Self:
        return cls(
            version=version("tabveil"),
            inputs=tuple(path.name for path in source.paths),
            unit=unit,
            min_count=schema.min_count,
            identifiers=tuple(name for name, kind in schema.columns.items() if not kind.codec.keeps_values),
            seed=seed,
            **more,
        )
