"""Give each level of a key a position, so that a term's cell is a whole number and needs no join."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlnb.basics import folded
from sqlnb.compiler.terms import Inputs, Key, Level
from sqlnb.compiler.trained import Trained
from sqlnb.dialects import Dialect
from sqlnb.syntax import PREFIX, Node, column, literal, sql, total

POSITION = PREFIX + "at"
Labels = Sequence[str | None]


class Axis(NamedTuple):
    """One key's positions, from 1. NULL and the unseen come last."""

    position: Node
    size: int
    labels: Labels  # of all positions but that of the unseen


def known_labels(term: Level, model: Trained) -> list[Labels] | None:
    """Those of each key, unless some weren't read back, or are too many to search."""
    if (rows := model.constants.get(term.name)) is not None:
        found: list[Labels | None] = [list(dict.fromkeys(own)) for own in zip(*map(term.key_labels, rows), strict=True)]
    else:
        found = [model.categories.get(key) if len(term.keys) > 1 else None for key in term.keys]
    known: list[Labels] = []
    for key, labels in zip(term.keys, found, strict=True):
        if key.labels:
            known.append(key.labels)
        elif labels is None or len(labels) > model.dialect.max_inline or any("\0" in each for each in labels if each):
            return None  # no literal can hold a NUL
        else:
            known.append(labels)
    return known


def cell_count(term: Level, model: Trained) -> float:
    """Roughly, with those that no row had. Infinite for a term that can't have positions."""
    labels = known_labels(term, model)
    return math.inf if labels is None else math.prod(len(own) + 1 for own in labels)


class Axes:
    """Those of some terms, which share them. `positions` are the columns that a step must compute."""

    def __init__(self, terms: Sequence[Level], model: Trained, inputs: Inputs) -> None:
        seen: dict[tuple[Key, bool], dict[str | None, None]] = defaultdict(dict)
        for term in terms:
            for key, labels in zip(term.keys, known_labels(term, model) or (), strict=True):
                seen[key, term.folds] |= dict.fromkeys(labels)
        self.positions: dict[str, Node] = {}
        self._axes: dict[tuple[Key, bool], Axis] = {}
        for number, ((key, folds), own) in enumerate(seen.items()):
            axis, alias = _axis(key, folds, list(own), column(inputs.key(key)), model.dialect), f"{POSITION}{number}"
            self.positions[alias], self._axes[key, folds] = axis.position, axis._replace(position=column(alias))

    def of(self, term: Level) -> list[Axis]:
        return [self._axes[key, term.folds] for key in term.keys]

    def sizes(self, term: Level) -> list[int]:
        return [axis.size for axis in self.of(term)]

    def cell(self, term: Level) -> Node:
        """From 1."""
        return combined_position([axis.position for axis in self.of(term)], self.sizes(term))


def _axis(key: Key, folds: bool, seen: Labels, value: Node, dialect: Dialect) -> Axis:
    known = key.labels or [label for label in seen if label is not None]
    labels = [*known, None]
    size, miss = len(labels), literal(len(labels))
    if key.labels:
        return Axis(value, size, labels)
    if None in seen:  # then NULL and the unseen differ
        miss = sql("CASE WHEN $x IS NULL THEN $null ELSE $unseen END", x=value, null=size, unseen=size + 1)
        size += 1
    if not known:
        return Axis(miss, size, labels)
    if folds:  # which is dear, so it is only for the values that aren't spelt as usual
        others = dialect.or_last(dialect.position(dialect.folded(value), list(map(folded, known))), miss)
        return Axis(sql("COALESCE($usual, $others)", usual=dialect.position(value, known), others=others), size, labels)
    found = dialect.position(value, list(map(int, known)) if key.is_integer else known)
    return Axis(dialect.or_last(found, miss), size, labels)


def combined_position(positions: Sequence[Node], sizes: Sequence[int]) -> Node:
    """One position in a table with an axis for each of the positions."""
    later = zip(positions[1:], strides(sizes)[1:], strict=True)
    return total([positions[0], *(sql("($at - 1) * $stride", at=at, stride=stride) for at, stride in later)])


def strides(sizes: Sequence[int]) -> list[int]:
    return [math.prod(sizes[:at]) for at in range(len(sizes))]
