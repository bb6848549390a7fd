"""From a real table to a `Model` with a formal guarantee."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from tabveil.columns import Schema
from tabveil.errors import InputError
from tabveil.files import Data, Source
from tabveil.generators import Generator
from tabveil.model.model import Description, Model
from tabveil.model.rules import Rules
from tabveil.model.rules.tokens import names_pattern, tokenize
from tabveil.model.settings import Tuned
from tabveil.privacy import CONTROL_SHARE, Budget, as_written, declared_encoding, prepare, secret_controls
from tabveil.privacy.auditable import auditable, check_auditable
from tabveil.seeds import stream
from tabveil.workers import Workers

_STAND_IN_ROWS = 50_000


@dataclass(frozen=True)
class PrivateFit:
    model: Model
    members: Source
    controls: Source
    stand_in: Callable[[], pd.DataFrame]
    """Draws independent columns from the noisy histograms that the encoding has paid for."""

    @classmethod
    def of(
        cls,
        data: Data,
        source: Source,
        generator: Generator,
        declared: Schema,
        target: str | None,
        budget: Budget,
        seed: int,
        workers: Workers,
        with_controls: bool = False,
        tuned: Tuned | None = None,
    ) -> Self:
        """Spend the budget on the encoding and the generator. `source` is `data` as usually read."""
        rng = stream(seed, "stand-in")
        if with_controls:
            check_auditable(source)
        ruled = _ruled_columns(declared, list(source.frame.columns))
        written = as_written(data, source)
        share = CONTROL_SHARE if with_controls else 0.0
        is_control = secret_controls(written, source.column(budget.unit), share, tuned.salt if tuned else None)
        members = written.take(~is_control)
        with prepare(members, declared, target, budget, generator.name, workers, ruled) as prepared:
            fitted = generator.fit_private(prepared.table, seed, workers.local)
        if with_controls:
            source = auditable(source, prepared.schema, prepared.encoding)
        statement = tuned.statement(budget.epsilon, budget.delta) if tuned else None
        guarantee = prepared.guarantee().model_copy(update={"tuning": statement})
        description = Description(
            encoding=prepared.encoding,
            labels=source.labels,
            format=prepared.format,
            rows=round(prepared.table.rows / (1 - share)),
            target=target,
            unit=budget.unit,
            withheld=(),
            guarantee=guarantee,
        )
        # The reader's notes are exact. Warnings are for the custodian: neither the model file nor share/ has them.
        schema = prepared.schema.noting([*source.notes, *guarantee.warnings()])
        return cls(
            Model(schema, description, generator, fitted),
            source.take(~is_control),
            source.take(is_control),
            lambda: prepared.encoding.decode(prepared.table.stand_in(_STAND_IN_ROWS, rng), rng),
        )


def _ruled_columns(declared: Schema, columns: list[str]) -> set[str]:
    """Check the rules against the schema alone, since a slip found in the bought encoding would cost the budget."""
    known, names = declared_encoding(declared), names_pattern(columns)
    tokens = (token for rule in declared.rules for token in tokenize(rule, names))
    used = {token.text.strip().casefold() for token in tokens if token.kind == "column"}
    for name in columns:
        if name.strip().casefold() in used and name not in known.positions:
            raise InputError(
                f"Under --epsilon, a rule can use only declared columns. In the schema, make {name!r} a number, an "
                "integer, a datetime or a time, or list its `categories`."
            )
    return {name for rule in Rules.parse(declared.rules, known).rules for name in rule.columns}
