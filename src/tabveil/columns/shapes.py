"""Keys of the same shape as the real ones, drawn from a stretch of that shape which no real key uses."""

import math
import re
import string
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabveil.columns.column import Column
from tabveil.files.spelling import matches
from tabveil.stored import Array, Frozen, Ints

_CLASSES = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
_MAX_LENGTH = 64
_BLOCKS = 100
"""A shape's keys are cut into this many stretches, so that the free ones say little about any real key."""
_LEADING = 10**9
_BEYOND_CHANCE = 10**24
"""With this many possible keys, a random one meets no real one."""
_MOST, _STRIDE = 2**31, 2_654_435_761  # A prime above any size visits every key once.


class Shape(Frozen):
    alphabets: tuple[str, ...]
    """The possible characters at each position. Only letters and signs that all keys share are fixed."""
    start: int = 0
    size: int = 0
    """The free stretch, as numbers written in the leading positions. The other positions are random."""

    @classmethod
    def learn(cls, column: Column) -> Self | None:
        """Give the commonest shape, with more digits if it has no room. None if too few units share one."""
        outlines = pc.replace_substring_regex(column.texts, "[0-9A-Za-z]", "x").dictionary_encode()
        shared = np.asarray(outlines.indices) == np.bincount(outlines.indices).argmax()
        texts = column.texts.filter(shared)
        if column.holders_of(np.where(shared, 0, -1), 1)[0] < column.min_count or len(texts) < column.min_count:
            return None
        if not matches(texts[:1], f"^[ -~]{{1,{_MAX_LENGTH}}}$").all():
            return None
        is_hex = matches(texts, "^[^g-zG-Z]*$").all() and matches(texts, r"\d[a-fA-F]\d").any()
        alphabets = [_alphabet(np.unique(each).tobytes().decode(), bool(is_hex)) for each in _characters(texts).T]
        while (shape := cls(alphabets=tuple(alphabets))._with_room(column.texts, len(column.series))) is None:
            alphabets.append(string.digits)
        return shape

    def _leading(self) -> list[int]:
        positions: list[int] = []
        for position, alphabet in enumerate(self.alphabets):
            if len(alphabet) > 1 and math.prod(len(self.alphabets[each]) for each in positions) < _LEADING:
                positions.append(position)
        return positions

    def _with_room(self, texts: pa.Array, rows: int) -> Self | None:
        leading = self._leading()
        space = math.prod(len(self.alphabets[position]) for position in leading)
        real = texts.filter(matches(texts, f"^{''.join(f'[{re.escape(each)}]' for each in self.alphabets)}$"))
        start, size = 0, space
        if len(real) and math.prod(map(len, self.alphabets)) < _BEYOND_CHANCE:
            numbers, characters = np.zeros(len(real), np.int64), _characters(real)
            for position in leading:
                alphabet = _bytes(self.alphabets[position])
                numbers = numbers * len(alphabet) + np.searchsorted(alphabet, characters[:, position])
            width = -(-space // _BLOCKS)
            # A stretch is left free on each side of the used ones, for the keys of rows that were set aside.
            edges = np.concatenate([[-2], np.unique(numbers // width), [_BLOCKS + 1]])
            widest = int(np.diff(edges).argmax())
            start = int(edges[widest] + 2) * width
            size = min(space, int(edges[widest + 1] - 1) * width) - start
        return self.model_copy(update={"start": start, "size": min(size, _MOST)}) if size >= 1.5 * rows else None

    def make(self, row_numbers: Ints, rng: np.random.Generator) -> Array:
        """Give one key for each row number. Those below `size` are distinct."""
        drawn = [rng.integers(len(alphabet), size=len(row_numbers)) for alphabet in self.alphabets]
        numbers = self.start + (row_numbers.astype(np.int64) + 1) % self.size * _STRIDE % self.size
        for position in reversed(self._leading()):
            numbers, drawn[position] = np.divmod(numbers, len(self.alphabets[position]))
        characters = np.column_stack([_bytes(each)[codes] for each, codes in zip(self.alphabets, drawn, strict=True)])
        return characters.view(f"S{len(self.alphabets)}").ravel().astype(str)


def _bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _characters(texts: pa.Array) -> Array:
    """Give ASCII texts of one length as bytes, shaped (texts, length)."""
    return _bytes("".join(texts.to_pylist())).reshape(len(texts), -1)


def _alphabet(seen: str, is_hex: bool) -> str:
    if len(seen) == 1 and not seen.isdigit():
        return seen
    classes = (each for each in _CLASSES if set(each) & set(seen))
    return "".join(each[:6] if is_hex and each.isalpha() else each for each in classes)
