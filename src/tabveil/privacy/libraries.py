"""The libraries of the `dp` extra, imported on first use."""

from importlib import import_module
from typing import Any

from tabveil.errors import DependencyError


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise DependencyError(
            'Differential privacy needs the dp extra. In your clone of Tabveil, run: pip install ".[dp]"'
        ) from None
