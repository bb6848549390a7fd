"""Cutting a rule into words. A column's name may hold spaces and symbols, so the longest name that fits is taken."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_KEYWORDS = frozenset({"if", "then", "and", "or", "not", "is", "in", "missing"})
_SYNONYMS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "**": "^", "×": "*", "−": "-"}
_TOKEN = re.compile(
    r"""`(?P<column>(?:[^`]|``)+)`
      | (?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w))
      | (?P<word>\w[\w.]*)
      | (?P<symbol><=|>=|==|!=|<>|\*\*|\S)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str
    """One of "column", "text", "number", "word" and "end", or else the keyword or symbol itself."""
    text: str
    start: int


def names_pattern(names: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, map(str.strip, names)), key=len, reverse=True)
    return re.compile(rf"(?:{'|'.join(map(re.escape, longest_first))})(?:(?<!\w)|(?!\w))", re.IGNORECASE)


def tokenize(rule: str, names: re.Pattern[str]) -> Iterator[Token]:
    """Give a rule's tokens. A name that is also a number, a keyword or a symbol needs backticks.

    >>> [token.text for token in tokenize("Bytes/s = Bytes / `1`", names_pattern(["Bytes", "Bytes/s", "1"]))]
    ['Bytes/s', '=', 'Bytes', '/', '1', '']
    """
    place = 0
    while found := _TOKEN.search(rule, place):
        kind, start = str(found.lastgroup), found.start()
        text, place = found[kind], found.end()
        is_plain = kind == "word" and text.lower() not in _KEYWORDS
        name = names.match(rule, start)
        if name and (name.end() > place or (name.end() == place and is_plain)):
            kind, text, place = "column", name[0], name.end()
        elif kind == "column":
            text = text.replace("``", "`")
        elif kind == "text":
            text = text[1:-1].replace(2 * text[0], text[0])
        elif kind != "number" and not is_plain:
            kind = _SYNONYMS.get(text, text.lower())
        yield Token(kind, text, start)
    yield Token("end", "", len(rule))
