"""Buying one column's encoding. Its layout depends on declarations and paid answers, and on nothing else."""

from dataclasses import replace

from tabveil.columns.kinds import Kind
from tabveil.columns.kinds.address import Address
from tabveil.columns.kinds.category import Category
from tabveil.columns.kinds.datetime import DateTime
from tabveil.columns.kinds.identifier import Identifier
from tabveil.columns.kinds.number import Integer, Number, Numeric
from tabveil.columns.kinds.time import Time
from tabveil.files.text_cells import MISSING_WORDS
from tabveil.privacy.buying.bought import Bought
from tabveil.privacy.buying.categories import buy_categories, buy_listed
from tabveil.privacy.buying.identifiers import buy_identifier
from tabveil.privacy.buying.measures import buy_dates, buy_numbers, buy_times
from tabveil.privacy.buying.survey import Survey

__all__ = ["Bought", "Survey", "buy"]

_KINDS = {"text": Category(), "date": DateTime(), "time": Time(), "address": Address(), "email": Identifier()}


def buy(survey: Survey, declared: Kind | None, *, is_target: bool, is_ruled: bool, stores_dates: bool) -> Bought:
    """`stores_dates` says that the format has a type for the dates that arrive as ISO text."""
    kind = declared or _guess(survey)
    may_be_keys = not declared and (isinstance(kind, Category) or survey.is_named_like_a_key)
    if (may_be_keys or (isinstance(kind, Address) and not kind.categories)) and not is_target and _all_rare(survey):
        may_be_categories = type(kind) is Category and not survey.is_named_like_a_key
        return replace(buy_identifier(survey), threshold=survey.threshold if may_be_categories else None)
    if isinstance(kind, Category):
        return buy_listed(survey, kind, is_ruled) if kind.categories else buy_categories(survey, kind)
    if isinstance(kind, DateTime):
        return buy_dates(survey, kind, stores_dates)
    if isinstance(kind, Time):
        return buy_times(survey, kind)
    return buy_numbers(survey, kind) if isinstance(kind, Numeric) else buy_identifier(survey)


def _guess(survey: Survey) -> Kind:
    if survey.majority == "number":
        return Integer() if survey.decimals == 0 else Number(decimals=survey.decimals)
    return _KINDS[survey.majority]


def _all_rare(survey: Survey) -> bool:
    return all(text.lower() in MISSING_WORDS for text in survey.common) and survey.filled > 0
