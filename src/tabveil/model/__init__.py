"""A schema with a fitted generator: fitting, sampling, saving and loading."""

from tabveil.model.fitting import MIN_ROWS, check_size, fit, fit_source, infer_schema
from tabveil.model.model import Model, check_rows, load, sample

__all__ = ["MIN_ROWS", "Model", "check_rows", "check_size", "fit", "fit_source", "infer_schema", "load", "sample"]
