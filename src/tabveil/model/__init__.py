"""A schema with a fitted generator: fitting, sampling, saving and loading."""

from tabveil.model.fitting import MIN_ROWS, check_size, fit, fit_source, infer_schema
from tabveil.model.model import Model, load, sample
from tabveil.model.private import PrivateFit
from tabveil.model.sampling import Request, check_rows
from tabveil.model.subsample import bounded, check_train_rows, typical_rows

__all__ = [
    "MIN_ROWS",
    "Model",
    "PrivateFit",
    "Request",
    "bounded",
    "check_rows",
    "check_size",
    "check_train_rows",
    "fit",
    "fit_source",
    "infer_schema",
    "load",
    "sample",
    "typical_rows",
]
