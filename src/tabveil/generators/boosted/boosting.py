"""Growing a `Forest`: for each question, trees are added for as long as some split is significant.

Stopping by significance and not by held-out loss lets every row teach, and lets each question stop on its own.
Each split's effect is shrunk by the share of its gain that chance would give, since that share is what a tree learns
of its own rows and not of the population.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabveil.compiled import inner, lean_kernel
from tabveil.generators.boosted.forest import CODES, Forest
from tabveil.generators.boosted.splitting import BUCKETS, best_split, fill, pack
from tabveil.stored import Array, Floats, Ints

_LOGISTIC = 0.0
_NEWTON_STEPS = 4
_PRIOR_WEIGHT = 0.15
"""The ridge on a leaf's log-odds. It is small, so that what never happens in a leaf hardly ever does."""
_CERTAINTY, _SURPRISE = 6.0, 10.0
"""A leaf whose answers all agree gains log-odds: one, and one more for each so many exceptions that were expected."""
_MARGIN = 2.0
"""A tree that explores must beat the evidence by this much a split, on average, for another to follow."""
_EXAMPLES_A_SPLIT = 5


@dataclass(frozen=True)
class Feature:
    codes: int
    """Its values run from 0 up to this."""
    is_category: bool = False


class Growth(NamedTuple):
    rounds: int
    depth: int
    rate: float
    evidence: float
    """The chi-square that a split needs, beyond what the many features and cuts would give by chance."""
    least_rows: int = 20
    explored: int = 2**40
    """This many examples are split without evidence, in search of an effect that shows only further down."""
    patience: int = 0
    """So many more trees explore after one that found nothing, each along other features."""
    choice: float = 0.0
    """The chi-square that choosing among the features gives by chance."""
    clustering: float = 1.0
    """How much the likeness of a unit's rows inflates a chi-square."""

    def suited(self, features: int, clustering: float, min_count: int) -> "Growth":
        """Ask for more evidence where there are more features to try, and for larger leaves where units repeat."""
        return self._replace(
            rate=float(self.rate),
            evidence=float(self.evidence),
            choice=math.log(max(1, features)),
            least_rows=int(max(self.least_rows, min_count * clustering)),
            explored=int(self.explored * clustering),
            clustering=float(clustering),
        )


def classify(
    features: Array, kinds: Sequence[Feature], rows: Ints, sizes: Ints, answers: Array, start: Floats, growth: Growth
) -> tuple[Forest, Floats]:
    """Learn log-odds on top of `start`, and give the sums too. Examples come node by node, `sizes` of each."""
    odds = np.exp(start)
    return _grow(features, kinds, rows, sizes, answers, odds, _LOGISTIC, growth), np.log(odds + 1e-300)


def regress(
    features: Array, kinds: Sequence[Feature], rows: Ints, targets: Floats, scale: float, growth: Growth
) -> Forest:
    """Learn numbers under the pseudo-Huber loss, in which errors beyond `scale` count for less."""
    return _grow(features, kinds, rows, np.array([len(rows)]), targets, np.zeros(len(rows)), scale, growth)


def _grow(
    features: Array,
    kinds: Sequence[Feature],
    rows: Ints,
    sizes: Ints,
    targets: Array,
    state: Floats,
    scale: float,
    growth: Growth,
) -> Forest:
    """`state` holds each example's odds, or its prediction. `scale` is `_LOGISTIC`, or the Huber loss's."""
    offsets = np.cumsum([0, *(kind.codes for kind in kinds)], dtype=np.uint32)
    is_category = np.array([kind.is_category for kind in kinds])
    rows, targets = rows.astype(np.int32), targets.astype(np.float64)
    most, room = int(sizes.max()), 64 + len(rows) // _EXAMPLES_A_SPLIT
    trees: tuple[Array, ...] = (
        np.empty(room, np.int32),
        np.empty((room, 3), np.int32),
        np.empty((room, CODES // 8), np.uint8),
        np.empty(2 * room, np.float32),
    )
    work = (
        np.empty((growth.depth + 2, offsets[-1]), np.int64),
        np.empty((growth.depth + 2, 4), np.int64),
        np.empty((growth.depth + 2, 3)),
        np.empty((2, most)),
        np.empty(most, np.int64),
        np.empty((2, most), np.uint32),
        np.empty(CODES),
        np.empty(BUCKETS, np.int64),
    )
    used, first = np.zeros(3, np.int64), np.zeros(len(sizes) + 1, np.int32)
    for group, (start, size) in enumerate(zip((np.cumsum(sizes) - sizes).tolist(), sizes.tolist(), strict=True)):
        if size >= 2 * growth.least_rows:
            own = slice(start, start + size)
            _boost(
                features, offsets, is_category, rows[own], targets[own], state[own], scale, growth, work, trees, used
            )
        first[group + 1] = used[0]
    roots, splits, goes_right, values = (
        array[:count].copy() for array, count in zip(trees, used[[0, 1, 1, 2]], strict=True)
    )
    return Forest(first, roots, splits, goes_right, values)


@lean_kernel
def _boost(
    features: Array,
    offsets: Ints,
    is_category: Array,
    rows: Ints,
    targets: Floats,
    state: Floats,
    scale: float,
    growth: Growth,
    work: tuple[Array, ...],
    trees: tuple[Array, ...],
    used: Ints,
) -> None:
    """Add one question's trees, each grown depth first. `used` counts the trees, splits and leaves so far.

    For each waiting node, `doubts` has the part of its parent's step that is put down to chance, the share of chance
    in the split that made it, and its parent's step.
    """
    histograms, stack, doubts, slopes, packed, orders, places, buckets = work
    roots, splits, goes_right, values = trees
    count, evidence = len(rows), growth.evidence + growth.choice
    gradients, curvatures, packed, members = slopes[0, :count], slopes[1, :count], packed[:count], orders[0, :count]
    failures = 0
    for tree in range(growth.rounds):
        for index in range(count):
            gradients[index], curvatures[index] = _slopes(targets[index], state[index], scale)
            members[index] = index
        layout = pack(gradients, curvatures, packed)
        fill(histograms[0], offsets, features, rows, packed, members)
        root, top, surplus = used[1], int(np.int64(0)), 0.0  # A literal would compile `_note` twice.
        _note(stack[0], top, count, top, top - 1)
        doubts[0, 0], doubts[0, 1], doubts[0, 2] = 0.0, 0.0, 0.0
        while top >= 0:
            start, stop, depth = stack[top, 0], stack[top, 1], stack[top, 2]
            parent, side = stack[top, 3] >> 1, stack[top, 3] & 1
            own, split, feature = members[start:stop], used[1], int(np.int64(-1))
            step = _step(gradients, curvatures, own, scale)
            doubted = doubts[top, 0] + doubts[top, 1] * (step - doubts[top, 2])
            if depth < growth.depth and len(own) >= 2 * growth.least_rows and split < len(splits):
                noise = growth.clustering * (1 if scale == _LOGISTIC else _noise(gradients, curvatures, own))
                for explores in range(1 + (len(own) >= growth.explored)):
                    # A split without evidence must not cut off a sliver, which would learn its few rows by heart.
                    least = max(growth.least_rows, explores * len(own) // 5)
                    needed = -np.inf if explores else evidence
                    feature, score, chance = best_split(
                        histograms[top],
                        offsets,
                        is_category,
                        layout,
                        least,
                        noise,
                        needed,
                        _some_features(tree, start + depth, len(is_category)) if explores and failures else -1,
                        goes_right[split],
                        places,
                        buckets,
                    )
                    if feature >= 0:
                        surplus += max(0.0, score - evidence) - explores * _MARGIN
                        break
            if feature < 0:
                if parent < 0:
                    break
                values[used[2]] = _settle(targets, state, own, scale, growth.rate, doubted)
                splits[parent, 1 + side] = ~used[2]
                used[2] += 1
                top -= 1
                continue
            splits[split, 0] = feature
            used[1] += 1
            if parent >= 0:
                splits[parent, 1 + side] = split
            middle = start + _partition(own, orders[1], features, rows, feature, goes_right[split])
            # The smaller child goes on top with a new histogram, and leaves its parent's to the larger.
            left, right = (top + 1, top) if middle - start < stop - middle else (top, top + 1)
            _note(stack[left], start, middle, depth + 1, 2 * split)
            _note(stack[right], middle, stop, depth + 1, 2 * split + 1)
            for child in (left, right):
                doubts[child, 0], doubts[child, 2] = doubted, step
                doubts[child, 1] = min(1.0, (chance + growth.choice) / max(score + chance, 1e-9))
            top += 1
            if depth + 1 < growth.depth:
                fill(histograms[top], offsets, features, rows, packed, members[stack[top, 0] : stack[top, 1]])
                larger, smaller = histograms[top - 1], histograms[top]
                for cell in range(len(larger)):
                    larger[cell] -= smaller[cell]
        if used[1] > root:
            roots[used[0]] = root
            used[0] += 1
        elif count < growth.explored:
            return
        failures += surplus < 0 or used[1] == root
        if failures > growth.patience:
            return


@inner
def _some_features(tree: int, node: int, features: int) -> int:
    """Give bits that mark one feature, and about a quarter of the others."""
    mixed = np.uint64(tree * 1_000_003 + node + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64(mixed >> np.uint64(32) & mixed)) | 1 << (int(np.int64(mixed >> np.uint64(40))) % features & 31)


@inner
def _note(entry: Ints, start: int, stop: int, depth: int, branch: int) -> None:
    """Describe a node that waits. `branch` is twice its parent, plus one on the right."""
    entry[0], entry[1], entry[2], entry[3] = start, stop, depth, branch


@inner
def _slopes(target: float, state: float, scale: float) -> tuple[float, float]:
    """Give the loss's downward gradient and its curvature."""
    if scale == _LOGISTIC:
        against = 1 / (1 + state)
        return target - 1 + against, state * against * against
    weight = 1 / math.sqrt(1 + ((target - state) / scale) ** 2)
    return weight * (target - state), weight


@inner
def _step(gradients: Floats, curvatures: Floats, members: Ints, scale: float) -> float:
    """Give roughly the value that some examples would get as a leaf."""
    pull, weight = 0.0, _PRIOR_WEIGHT
    for member in members:
        pull += gradients[member]
        weight += curvatures[member]
    return math.asinh(pull / weight) if scale == _LOGISTIC else pull / weight


@inner
def _noise(gradients: Floats, curvatures: Floats, members: Ints) -> float:
    """Give a regression's variance among some examples, for each unit of curvature."""
    squares, weight = 1e-12, 1e-12
    for member in members:
        squares += gradients[member] ** 2
        weight += curvatures[member]
    return max(squares / weight, 1e-5)


@inner
def _partition(members: Ints, spare: Ints, features: Array, rows: Ints, feature: int, goes_right: Array) -> int:
    """Move the examples that go left to the front, keeping their order, and count them."""
    left, right = 0, 0
    for member in members:
        code = features[np.uint32(rows[member]), feature]
        goes = goes_right[code >> 3] >> (code & 7) & 1
        members[left], spare[right] = member, member
        left += 1 - goes
        right += goes
    for index in range(right):
        members[left + index] = spare[index]
    return left


@inner
def _settle(targets: Floats, state: Floats, members: Ints, scale: float, rate: float, doubted: float) -> float:
    """Find a leaf's value by Newton's method, take off the doubted part, and add it to its examples."""
    value, is_logistic, agree = 0.0, scale == _LOGISTIC, True
    for _ in range(_NEWTON_STEPS):
        pull, weight, factor = -_PRIOR_WEIGHT * value, _PRIOR_WEIGHT, math.exp(value)
        for member in members:
            moved = state[member] * factor if is_logistic else state[member] + value
            gradient, curvature = _slopes(targets[member], moved, scale)
            pull += gradient
            weight += curvature
            agree &= targets[member] == targets[members[0]]
        value += max(-2.5, min(2.5, pull / weight))
        if abs(pull / weight) < 0.25:
            break
    if is_logistic and agree:  # Where all answers agree there is nothing left for later trees to share out.
        expected = 0.0
        for member in members:
            expected += abs(_slopes(targets[member], state[member], scale)[0])
        value += min(_CERTAINTY, 1 + expected / _SURPRISE) * (2 * targets[members[0]] - 1)
    else:
        value = rate * (value - doubted)
    factor = math.exp(value)
    for member in members:
        state[member] = state[member] * factor if is_logistic else state[member] + value
    return value
