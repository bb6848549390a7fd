"""What the user's schema makes public. `tabveil schema` also writes settings that it found in the rows, and a file
cannot say who wrote a line. So only the settings that inference never writes are taken, with the kind and date format.
"""

import math

import pyarrow as pa

from tabveil.columns import Schema
from tabveil.columns.kinds import Kind
from tabveil.columns.kinds.category import MAX_LEVELS, Category
from tabveil.columns.kinds.datetime import DateTime
from tabveil.columns.kinds.identifier import Identifier
from tabveil.columns.kinds.measure import Measure
from tabveil.columns.kinds.number import Integer, Number
from tabveil.errors import InputError
from tabveil.privacy import dates

_PRICED: dict[str, type[Kind]] = {
    "address": Identifier,
    "boolean": Category,
    "category": Category,
    "code": Category,
    "datetime": DateTime,
    "identifier": Identifier,
    "integer": Integer,
    "number": Number,
    "port": Integer,
}
_PUBLIC = {"categories", "bounds", "decimals", "format"}


def declared_kinds(schema: Schema) -> dict[str, Kind]:
    """Give the kinds that the user declared, with their public settings only."""
    return {name: _public(name, kind) for name, kind in schema.columns.items() if name not in schema.reasons}


def _public(name: str, kind: Kind) -> Kind:
    if kind.name not in _PRICED or getattr(kind, "epoch", None):
        raise InputError(
            f"Column {name!r} has a kind that cannot be fitted under --epsilon. In the schema, remove its entry, or "
            "make it a category, an integer, a number or an identifier."
        )
    priced = _PRICED[kind.name]
    # Placeholders may have been inferred. Beside bounds, the user has gone over the entry.
    wanted = _PUBLIC | ({"missing"} if getattr(kind, "bounds", None) else set())
    public = priced(**kind.model_dump(include=wanted & priced.model_fields.keys()))
    if isinstance(public, Measure):
        bounds_on_scale(name, public)
    if isinstance(public, Category) and public.categories is not None and not 0 < len(public.categories) <= MAX_LEVELS:
        raise InputError(f"Column {name!r} must list from 1 to {MAX_LEVELS:,} categories. Correct it in the schema.")
    return public


def bounds_on_scale(name: str, kind: Measure) -> tuple[float, float] | None:
    if kind.bounds is None:
        return None
    texts, is_date = pa.array([str(bound) for bound in kind.bounds]), isinstance(kind, DateTime)
    try:
        low, high = dates.seconds(texts, None).tolist() if is_date else map(float, kind.bounds)
    except ValueError:
        low = high = math.nan
    if not -1e100 < low <= high < 1e100:
        what = 'dates such as "2020-12-31"' if is_date else "finite numbers"
        raise InputError(f"The bounds of column {name!r} must be two {what}, the least first. Correct the schema.")
    return low, high
