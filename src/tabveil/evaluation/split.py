"""Setting controls aside before anything is fitted."""

import numpy as np
import pandas as pd

from tabveil.columns import unit_codes
from tabveil.errors import InputError
from tabveil.seeds import stream
from tabveil.stored import Array, Mask

LEAST_SHARE, MOST_SHARE = 0.1, 0.2
WANTED_CONTROLS = 500
"""A small table gives up a larger share, to reach the number of controls that an audit needs."""


def choose_controls(frame: pd.DataFrame, unit: str | None, seed: int) -> Mask:
    """Choose the units with the lowest salted hashes. The order of the rows makes no difference."""
    try:
        hashes = pd.util.hash_pandas_object(frame if unit is None else frame[unit], index=False)
    except TypeError:
        raise InputError("A column holds lists or records. Split it into plain columns, or drop it.") from None
    if unit is None:  # Equal rows may be different people, so each occurrence is chosen on its own.
        keys = _mix(hashes.to_numpy()) + hashes.groupby(hashes).cumcount().to_numpy(np.uint64)
    else:
        keys = hashes.to_numpy()
        if len(np.unique(np.asarray(unit_codes(frame, unit)))) < 2:
            raise InputError(f"All rows have the same {unit!r}, so none can be set aside. Name another unit, or none.")
    keys = _mix(keys ^ stream(seed, "controls").integers(2**64, dtype=np.uint64))
    distinct = np.unique(keys)
    count = round(np.clip(WANTED_CONTROLS, LEAST_SHARE * len(distinct), MOST_SHARE * len(distinct)))
    return np.asarray(keys <= distinct[max(1, count) - 1])


def _mix(keys: Array) -> Array:
    """Scramble 64-bit numbers one to one."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(keys ^ (keys >> np.uint64(31)))
