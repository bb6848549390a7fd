"""The template engine. In a page every value is escaped; in Markdown, users' text goes through `code`."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def _number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    text = f"{value:.5g}" if abs(value) >= 10 else f"{round(value, digits) + 0.0:.{digits}f}"
    return text.replace("-", "−")


def _chance(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else _number(value)


def _percent(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def _code(text: str) -> str:
    """Give a Markdown code span that nothing in the text can end.

    >>> _code("a`b")
    '`` a`b ``'
    """
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


_TEMPLATES = Environment(
    loader=PackageLoader("tabveil.pages"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(number=_number, chance=_chance, percent=_percent, code=_code, count="{:,}".format)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
