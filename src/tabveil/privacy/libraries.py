"""The libraries of the `dp` extra, imported on first use."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tabveil.errors import DependencyError

_ADVICE = 'Differential privacy needs the dp extra. In your clone of Tabveil, run: pip install ".[dp]"'


def check_installed() -> None:
    """Refuse before anything is read or spent."""
    if not all(map(find_spec, ("dp_accounting", "filelock", "mbi", "opendp"))):
        raise DependencyError(_ADVICE)


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise DependencyError(_ADVICE) from None
