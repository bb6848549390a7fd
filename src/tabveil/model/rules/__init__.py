"""The rules that a schema declares: orderings, formulas and if-then rules, which hold in every output row."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabveil.columns import Encoding, Table
from tabveil.columns.column import Column
from tabveil.columns.kinds.category import CategoryCodec
from tabveil.errors import InputError
from tabveil.model.rules.expressions import FALSE, TRUE, AllOf, Equation, Expression
from tabveil.model.rules.grammar import Parser, Rule
from tabveil.model.rules.terms import Unsound
from tabveil.model.rules.tokens import names_pattern, tokenize
from tabveil.stored import Array, Mask

MAX_RULES = 2_000
MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Rules:
    rules: tuple[Rule, ...]
    encoding: Encoding

    @classmethod
    def parse(cls, texts: Sequence[str], encoding: Encoding) -> Self:
        if len(texts) > MAX_RULES or any(len(text) > MAX_CHARACTERS for text in texts):
            raise InputError(
                f"A schema may have {MAX_RULES:,} rules of {MAX_CHARACTERS:,} characters. Give fewer or shorter ones."
            )
        rules, names = [], names_pattern(encoding.positions if texts else ())
        for number, text in enumerate(texts, start=1):
            parser = Parser(tokenize(text, names), encoding)
            try:
                rules.append(parser.rule())
            except Unsound as error:
                problem = str(error) if str(error).endswith("?") else f"{error}."
                raise InputError(
                    f"Rule {number} of the schema, near character {parser.last.start + 1}: {problem}"
                ) from None
        return cls(tuple(rules), encoding)

    def __len__(self) -> int:
        return len(self.rules)

    def broken(self, arrays: Sequence[Array], rows: int) -> Mask:
        """Say which rows break each rule, shaped (rules, rows)."""
        return np.array([_breaks(rule, arrays, rows) for rule in self.rules], bool).reshape(len(self), rows)

    def compute(self, arrays: Sequence[Array], keep: Container[int]) -> list[Array]:
        """Replace the result of each formula by its value, except in the fields to keep. What is missing stays so."""
        arrays = list(arrays)
        formulas = [
            (rule.premise, equation)
            for rule in self.rules
            for equation in _equations(rule.claim)
            if equation.result.position not in keep
        ]
        for _ in formulas:  # One formula may need the result of a later one.
            before = list(arrays)
            for premise, equation in formulas:
                result = equation.result
                exact, drawn = equation.source(arrays), result(arrays)
                values = result.field.round(exact.clip(*result.limits))
                wrong = (premise(arrays) == TRUE) & ~np.isnan(values + drawn) & (values != drawn)
                if wrong.any():
                    arrays[result.position] = np.where(wrong, values, arrays[result.position])
            if all(old is new for old, new in zip(before, arrays, strict=True)):
                break
        return arrays

    def check_given(self, given: Mapping[int, Array]) -> None:
        """Refuse given values that break a rule whatever else is drawn."""
        arrays = [given.get(position, np.empty(0)) for position in range(len(self.encoding.fields))]
        for number, rule in enumerate(self.rules, start=1):
            if all(position in given for name in rule.columns for position in self.encoding.positions[name]):
                broken = _breaks(rule, arrays, max(map(len, arrays)))
                if broken.any():
                    raise InputError(
                        f"The values asked for break rule {number} of the schema (first in row "
                        f"{broken.argmax() + 1:,}). Change them, or fit without that rule."
                    )

    def count_breaches(self, table: Table, columns: Sequence[Column]) -> tuple[int, ...]:
        """Count the real rows that break each rule. A row with a withheld category in its columns is not judged."""
        used = {name for rule in self.rules for name in rule.columns}
        withheld = {
            own.name: column.by_row(own.codec.withheld(column) & isinstance(own.codec, CategoryCodec), False)
            for own, column in zip(self.encoding.columns, columns, strict=True)
            if own.name in used
        }
        return tuple(
            int((broken & ~np.any([withheld[name] for name in rule.columns], axis=0)).sum())
            for rule, broken in zip(self.rules, self.broken(table.arrays, table.rows), strict=True)
        )


def _breaks(rule: Rule, arrays: Sequence[Array], rows: int) -> Mask:
    return np.broadcast_to((rule.premise(arrays) == TRUE) & (rule.claim(arrays) == FALSE), rows)


def _equations(claim: Expression) -> Iterator[Equation]:
    if isinstance(claim, Equation):
        yield claim
    elif isinstance(claim, AllOf):
        for part in claim.parts:
            yield from _equations(part)
