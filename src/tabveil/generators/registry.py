"""The generators by name. Each is imported on first use, so that none costs time or a dependency until then."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from tabveil.errors import invalid, unknown
from tabveil.generators.base import Generator

_PLACES = {
    "boosted": "boosted:Boosted",
}
NAMES = tuple(_PLACES)
DEFAULT = "boosted"


def choose(name: str | None, settings: Mapping[str, Any] | None = None) -> Generator:
    """Give the named generator with these settings, which may be text as typed on a command line."""
    key = (name or DEFAULT).strip().lower()
    if key not in _PLACES:
        raise unknown("generator", name, NAMES)
    module, attribute = _PLACES[key].split(":")
    kind: type[Generator] = getattr(import_module(f"tabveil.generators.{module}"), attribute)
    try:
        return kind.model_validate(settings or {})
    except ValidationError as error:
        raise invalid(f"The generator {key}", error, kind.model_fields) from None
