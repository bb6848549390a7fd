"""Undoing pseudonyms, so that synthetic rows can be compared with real ones. This needs the key."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabveil.columns.encoding import Encoding
from tabveil.columns.kinds.address import AddressCodec
from tabveil.columns.kinds.category import Category, CategoryCodec, cells_at
from tabveil.columns.schema import Schema


def comparable(
    schema: Schema, real: Sequence[pd.DataFrame], synthetic: pd.DataFrame, target: str | None, unit: str | None
) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """Give real and synthetic rows in which the same host has the same name. The fitted rows come first in `real`.

    Rare hosts, which the output gives by their subnet only, take its name on both sides. So an attack on these rows
    is that of someone who knows every pseudonym. Without a key in the schema, nothing changes.
    """
    if schema.pseudonym_key is None:
        return list(real), synthetic
    columns = list(schema.examine(real[0], target, unit))
    categories = [column for column in columns if isinstance(schema.columns[column.name], Category)]
    real, synthetic = [frame.copy(deep=False) for frame in real], synthetic.copy(deep=False)
    for column in Encoding.learn(schema, categories, beside=columns).columns:
        name, codec = column.name, column.codec
        assert isinstance(codec, CategoryCodec)
        if name in synthetic.columns and (originals := codec.originals()):
            cells = synthetic[name].astype(object)
            synthetic[name] = (
                cells.map(originals).fillna(cells).astype(real[0][name].astype(object).infer_objects().dtype)
            )
        for frame in real if isinstance(codec, AddressCodec) and codec.pools else ():
            if name in frame.columns:
                (own,) = schema.examine(frame[[name]])
                positions = own.by_row(codec.positions(own), -1)
                frame[name] = np.where(positions < 0, frame[name].astype(object), cells_at(codec.levels, positions))
    return list(real), synthetic
