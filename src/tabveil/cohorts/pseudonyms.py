"""Random numbers in place of people and codes. They follow from a secret key, never from a seed."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tabveil.cohorts.cells import spread
from tabveil.cohorts.flow import PERSON
from tabveil.columns.column import Column
from tabveil.errors import InputError
from tabveil.stored import Ints

KEY_BYTES = 32


def obtain_key(path: Path | None) -> bytes:
    """Read an earlier key, or make a new one."""
    if path is None:
        return secrets.token_bytes(KEY_BYTES)
    try:
        with path.open("rb") as file:
            key = bytes.fromhex(file.read(4 * KEY_BYTES).decode("ascii"))
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}. Check its name and folder.") from None
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise InputError(f"{path} is not a key. Give the private/pseudonyms.key of an earlier cohort.")
    return key


def _permutation(key: bytes, purpose: str, size: int) -> Ints:
    stream = hashlib.shake_256(key + purpose.encode()).digest(8 * size)
    return np.argsort(np.frombuffer(stream, "<u8"), kind="stable")


def pseudonymise(frame: pd.DataFrame, names: Sequence[str], key: bytes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Number each column's values in a random order, since sorted numbers are easily reversed. Give the list too."""
    frame, listed = frame.copy(deep=False), []
    for name in names:
        column = Column(name, frame[name])
        numbers = 1 + _permutation(key, f"column {name}", len(column.values))
        frame[name] = spread(column, pd.Index(numbers, dtype="Int64"))
        listed += [(name, *pair) for pair in sorted(zip(numbers, column.values.astype("str"), strict=True))]
    return frame, pd.DataFrame(listed, columns=["column", "pseudonym", "value"])


def renumber(frame: pd.DataFrame, key: bytes) -> pd.DataFrame:
    """Shuffle the rows, and number the people from 1 in another random order."""
    frame = frame.iloc[_permutation(key, "rows", len(frame))].reset_index(drop=True)
    codes, people = pd.factorize(frame[PERSON])
    frame[PERSON] = 1 + _permutation(key, "people", len(people))[codes]
    return frame
