"""Boosted trees over one-byte features, stored as arrays and evaluated with bit masks.

Each tree has at most 64 leaves, one bit each. A feature's value rules out some leaves of every tree, and the one
bit that survives all features is the row's leaf (after QuickScorer; Lucchese et al., 2015). The features that
belong to a row are applied once, and shared by all the questions that are asked about it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabveil.compiled import kernel
from tabveil.stored import Array, Floats, Ints

MAX_LEAVES = 64
CODES = 256
# Multiplying a single bit by this de Bruijn sequence leaves a different number in the top six bits for each.
_DE_BRUIJN, _TOP_SIX = np.uint64(0x03F79D71B4CB0A89), np.uint64(58)
_BITS = np.uint64(1) << np.arange(MAX_LEAVES, dtype=np.uint64)
_SLOTS = (_BITS * _DE_BRUIJN) >> _TOP_SIX


@dataclass(frozen=True)
class Forest:
    tree: Ints
    """The tree of each split."""
    feature: Ints
    goes_right: Array
    """For each split, one bit for each code."""
    leaves: Array
    """For each split, the masks of the leaves to its left and to its right."""
    values: Array
    """Shaped (trees, 64)."""

    def __post_init__(self) -> None:
        # The compiled loops do not check their indices, and these arrays may come from a damaged file.
        splits = len(self.tree)
        shapes = (self.feature.shape, self.goes_right.shape, self.leaves.shape, self.values.shape[1:])
        if shapes != ((splits,), (splits, CODES // 8), (splits, 2), (MAX_LEAVES,)):
            raise ValueError("The arrays of a forest do not agree.")
        if splits and (min(self.tree.min(), self.feature.min()) < 0 or self.tree.max() >= len(self.values)):
            raise ValueError("A split belongs to no tree.")

    @classmethod
    def parse(cls, dump: str) -> Self:
        """Read the trees of a LightGBM text dump. An empty text gives a forest that predicts zero."""
        blocks = dump.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [dict(line.split("=") for line in block.splitlines() if "=" in line) for block in blocks]
        trees = [tree for tree in trees if tree["num_leaves"] != "1"]
        values = np.zeros((len(trees), MAX_LEAVES), np.float32)
        for index, tree in enumerate(trees):
            leaf_values = _numbers(tree["leaf_value"])
            values[index, _SLOTS[: len(leaf_values)]] = leaf_values
        features = [_numbers(tree["split_feature"]) for tree in trees]
        return cls(
            np.repeat(np.arange(len(trees), dtype=np.int16), [len(each) for each in features]),
            np.concatenate([np.empty(0), *features]).astype(np.int16),
            np.packbits(np.concatenate([np.empty((0, CODES), bool), *map(_goes_right, trees)]), axis=1),
            np.array([pair for tree in trees for pair in _leaf_masks(tree)], np.uint64).reshape(-1, 2),
            values,
        )

    def __len__(self) -> int:
        return len(self.values)

    def bind(self, by_row: Array, extra: int = 0) -> "Bound":
        """Apply the first features, shaped (rows, features). `extra` more follow with each question."""
        width = by_row.shape[1] + extra
        if self.feature.max(initial=-1) >= width:
            raise ValueError("A split uses a feature that is not there.")
        masks = np.full((width, len(self), CODES), ~np.uint64(0))
        _fill_masks(masks, self.tree, self.feature, np.unpackbits(self.goes_right, axis=1), self.leaves)
        masks = np.ascontiguousarray(masks.transpose(0, 2, 1))  # (features, codes, trees)
        alive = _apply_rows(masks, np.ascontiguousarray(by_row, np.uint8))
        return Bound(alive, masks[by_row.shape[1] :], self.values)

    def predict(self, features: Array) -> Floats:
        return self.bind(features).predict(np.arange(len(features)), np.empty((len(features), 0), np.uint8))


@dataclass(frozen=True)
class Bound:
    """A forest that has seen its rows."""

    alive: Array
    masks: Array
    values: Array

    def predict(self, rows: Ints, extra: Array) -> Floats:
        assert extra.shape == (len(rows), len(self.masks))
        return _add_leaves(self.alive, self.masks, self.values, rows.astype(np.int64), np.ascontiguousarray(extra))


def _numbers(text: str) -> Floats:
    return np.array(text.split(), dtype=np.float64)


def _goes_right(tree: dict[str, str]) -> Array:
    thresholds = _numbers(tree["threshold"])
    right: Array = np.arange(CODES) > thresholds[:, None]
    if tree["num_cat"] != "0":
        bounds = _numbers(tree["cat_boundaries"]).astype(int)
        left = np.unpackbits(_numbers(tree["cat_threshold"]).astype("<u4").view(np.uint8), bitorder="little")
        for split in np.flatnonzero(_numbers(tree["decision_type"]) % 2):
            own = left[32 * bounds[int(thresholds[split])] : 32 * bounds[int(thresholds[split]) + 1]]
            right[split] = True
            right[split, : len(own)] = own == 0
    return right


def _leaf_masks(tree: dict[str, str]) -> list[tuple[int, int]]:
    children = list(zip(map(int, tree["left_child"].split()), map(int, tree["right_child"].split()), strict=True))
    masks = [(0, 0)] * len(children)
    for split in reversed(range(len(children))):  # A split's children come after it.
        left, right = (1 << ~child if child < 0 else sum(masks[child]) for child in children[split])
        masks[split] = left, right
    return masks


@kernel
def _fill_masks(masks: Array, tree: Ints, feature: Ints, goes_right: Array, leaves: Array) -> None:
    for split in range(len(tree)):
        own = masks[feature[split], tree[split]]
        not_left, not_right = ~leaves[split, 0], ~leaves[split, 1]
        for code in range(CODES):
            own[code] &= not_left if goes_right[split, code] else not_right


@kernel
def _apply_rows(masks: Array, features: Array) -> Array:
    alive = np.empty((len(features), masks.shape[2]), np.uint64)
    for row in range(len(features)):
        own = alive[row]
        for tree in range(len(own)):
            own[tree] = ~np.uint64(0)
        for feature in range(features.shape[1]):
            mask = masks[feature, features[row, feature]]
            for tree in range(len(own)):
                own[tree] &= mask[tree]
    return alive


@kernel
def _add_leaves(alive: Array, masks: Array, values: Array, rows: Ints, extra: Array) -> Floats:
    totals = np.empty(len(rows), np.float64)
    own = np.empty(alive.shape[1], np.uint64)
    for index in range(len(rows)):
        start = alive[rows[index]]
        for tree in range(len(own)):
            own[tree] = start[tree]
        for feature in range(extra.shape[1]):
            mask = masks[feature, extra[index, feature]]
            for tree in range(len(own)):
                own[tree] &= mask[tree]
        total = 0.0
        for tree in range(len(own)):
            lowest = own[tree] & (~own[tree] + np.uint64(1))  # Bits above the tree's last leaf are never cleared.
            total += values[tree, (lowest * _DE_BRUIJN) >> _TOP_SIX]
        totals[index] = total
    return totals
