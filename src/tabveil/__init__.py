"""Turn a sensitive table into a synthetic one, with evidence of its fidelity, usefulness and privacy risk.

The names in `__all__` are the public interface. All modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tabveil.errors import DependencyError, InputError, OutputError, TabveilError

if TYPE_CHECKING:
    from tabveil.cohorting import Cohort, cohort, example_biobank
    from tabveil.columns import Schema
    from tabveil.comparing import Comparison, compare
    from tabveil.exploring import Overview, overview
    from tabveil.files import read
    from tabveil.model import Model, fit, infer_schema, load, sample
    from tabveil.perturbing import Perturbed, perturb
    from tabveil.release import Release, demo, run
    from tabveil.report import Report, evaluate
    from tabveil.tuning import Tuning, tune

__version__ = "0.1.0"

# Loaded on first use, so that `tabveil --help` imports no numerical library.
_HOMES = {
    "Cohort": "cohorting",
    "Comparison": "comparing",
    "Model": "model",
    "Overview": "exploring",
    "Perturbed": "perturbing",
    "Release": "release",
    "Report": "report",
    "Schema": "columns",
    "Tuning": "tuning",
    "cohort": "cohorting",
    "compare": "comparing",
    "demo": "release",
    "evaluate": "report",
    "example_biobank": "cohorting",
    "fit": "model",
    "infer_schema": "model",
    "load": "model",
    "overview": "exploring",
    "perturb": "perturbing",
    "read": "files",
    "run": "release",
    "sample": "model",
    "tune": "tuning",
}

__all__ = [
    "Cohort",
    "Comparison",
    "DependencyError",
    "InputError",
    "Model",
    "OutputError",
    "Overview",
    "Perturbed",
    "Release",
    "Report",
    "Schema",
    "TabveilError",
    "Tuning",
    "cohort",
    "compare",
    "demo",
    "evaluate",
    "example_biobank",
    "fit",
    "infer_schema",
    "load",
    "overview",
    "perturb",
    "read",
    "run",
    "sample",
    "tune",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tabveil' has no attribute {name!r}")
        return getattr(import_module(f"tabveil.{_HOMES[name]}"), name)
