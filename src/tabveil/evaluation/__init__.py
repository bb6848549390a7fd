"""Judging a synthetic table: rows in, plain data out."""

from tabveil.evaluation.evaluate import evaluate_rows
from tabveil.evaluation.plan import Names, Plan
from tabveil.evaluation.results import Evaluation
from tabveil.evaluation.rows import Rows
from tabveil.evaluation.split import choose_controls

__all__ = ["Evaluation", "Names", "Plan", "Rows", "choose_controls", "evaluate_rows"]
