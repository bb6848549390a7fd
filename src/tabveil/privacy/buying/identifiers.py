"""Identifiers. All that is bought is what their surrogates should look like, and how often they are empty."""

from dataclasses import dataclass

import numpy as np

from tabveil.columns.kinds.identifier import Identifier, IdentifierCodec
from tabveil.privacy.buying.bought import Bought
from tabveil.privacy.buying.survey import Survey
from tabveil.privacy.cells import Cells
from tabveil.stored import Floats, Ints

_SURROGATES = {
    "number": IdentifierCodec(first=9 * 10**14),  # Above real keys, yet within the 15 digits that spreadsheets keep.
    "address": IdentifierCodec(style="address"),
    "email": IdentifierCodec(style="email", prefix="syn-"),
}


@dataclass(frozen=True)
class _Presence(Bought):
    """The levels are a value, and none."""

    def read(self, cells: Cells) -> tuple[Ints, Floats | None]:
        return cells.are_missing().astype(np.int32), None


def buy_identifier(survey: Survey) -> Bought:
    codec = _SURROGATES.get(survey.majority, IdentifierCodec(prefix="syn-"))
    codec = codec.model_copy(update={"has_missing": survey.empty > 0})
    dtype = "str" if codec.first is None else "Int64" if survey.empty else "int64"
    return _Presence.of(survey.column, Identifier(), codec, dtype, [survey.filled, survey.empty])
