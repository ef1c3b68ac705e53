"""Small terms written into the query: find each key's position, then take the evidence from a list of numbers."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.keys import Key
from sqlnb.compiler.terms import Level
from sqlnb.compiler.trained import Trained
from sqlnb.engines.dialect import Dialect
from sqlnb.syntax import PREFIX, Node, aliased, column, join, literal, named, select, sql, total

BUNDLE_CELLS = 2500  # a larger table of all the classes' evidence no longer fits in the processor's cache
AT = PREFIX + "at"


class Listed(NamedTuple):
    """A term's evidence as lists."""

    position: Node  # from 1
    size: int
    evidence: dict[int, list[float]]  # by class number


class Tabled(NamedTuple):
    """A term's evidence as a query, with a row for every position."""

    position: Node
    size: int
    table: Node


def inline(model: Trained, terms: Sequence[Level], inputs: Inputs) -> tuple[dict[str, Node], list[Listed]]:
    """The columns that a step must compute, one for each key's position, and the terms' lists."""
    seen: dict[Key, dict[str | None, None]] = defaultdict(dict)
    for term in terms:
        for key, labels in zip(term.keys, zip(*map(term.split, model.constants[term.name]), strict=True), strict=True):
            seen[key] |= dict.fromkeys(labels)
    positions: dict[str, Node] = {}
    axes = {}
    for key, labels_seen in seen.items():
        alias = f"{AT}{len(positions)}"
        positions[alias], numbers, size = _axis(key, list(labels_seen), column(inputs.key(key)), model.dialect)
        axes[key] = column(alias), size, numbers
    listed = []
    for term in terms:
        columns, sizes, numberings = zip(*(axes[key] for key in term.keys), strict=True)
        evidence = {at: [0.0] * math.prod(sizes) for at in model.scored_classes}
        strides = _strides(sizes)
        for value, row in model.constants[term.name].items():
            cell = sum(n[label] * s for n, label, s in zip(numberings, term.split(value), strides, strict=True))
            base = row.logprobs[0] if model.relative else 0
            for at, cells in evidence.items():
                cells[cell] = row.weight * (row.logprobs[at] - base)
        listed.append(Listed(_combined(columns, sizes), math.prod(sizes), evidence))
    return positions, listed


def bundles(terms: Sequence[Tabled], classes: Sequence[int]) -> list[tuple[Node, dict[int, Node]]]:
    """Joins to tables that hold the summed evidence of a few terms each, and each join's column for each class.

    With many classes, the work is in fetching and adding a number per term and class, so fewer terms are worth having.
    """
    groups: list[list[Tabled]] = []
    for term in sorted(terms, key=lambda term: -term.size):
        roomy = (group for group in groups if math.prod(t.size for t in group) * term.size <= BUNDLE_CELLS)
        if (group := next(roomy, None)) is None:
            groups.append(group := [])
        group.append(term)
    joins = []
    for number, group in enumerate(groups):
        alias, names, sizes = f"b{number}", [f"t{at}" for at in range(len(group))], [term.size for term in group]
        first, *others = (term.table for term in group)
        columns = {at: f"{PREFIX}e{at}" for at in classes}
        sums = (named(total(column(name, part) for part in names), name) for name in columns.values())
        cell = named(_combined([column(AT, part) for part in names], sizes), AT)
        table = select([cell, *sums], aliased(first, names[0]), joins=list(map(join, others, names[1:])))
        on = sql("$cell = $position", cell=column(AT, alias), position=_combined([t.position for t in group], sizes))
        # Every row finds its cell. LEFT only keeps the planner from reordering the joins by guessed sizes.
        joins.append((join(table, alias, on, "LEFT"), {at: column(name, alias) for at, name in columns.items()}))
    return joins


def _axis(key: Key, seen: list[str | None], value: Node, dialect: Dialect) -> tuple[Node, dict[str | None, int], int]:
    """A key's position, each label's place from 0, and the number of places: NULL and the unseen come last."""
    known = key.labels or [label for label in seen if label is not None]
    numbers: dict[str | None, int] = {label: at for at, label in enumerate([*known, None])}
    if key.labels:
        return value, numbers, len(numbers)
    miss = literal(len(numbers))
    if None in seen:
        miss = sql("CASE WHEN $x IS NULL THEN $n ELSE $unseen END", x=value, n=miss, unseen=len(numbers) + 1)
    position = dialect.position_or(value, list(map(int, known)) if key.is_integer else known, miss) if known else miss
    return position, numbers, len(numbers) + (None in seen)


def _strides(sizes: Sequence[int]) -> list[int]:
    return [math.prod(sizes[:at]) for at in range(len(sizes))]


def _combined(positions: Sequence[Node], sizes: Sequence[int]) -> Node:
    """One position in a table with an axis for each of the positions."""
    later = zip(positions[1:], _strides(sizes)[1:], strict=True)
    return total([positions[0], *(sql("($at - 1) * $stride", at=at, stride=stride) for at, stride in later)])


def from_lists(term: Listed, dialect: Dialect) -> Tabled:
    arrays = {f"{PREFIX}e{at}": dialect.floats(cells) for at, cells in term.evidence.items()}
    return Tabled(term.position, term.size, _positions(term.size, arrays, dialect))


def from_rows(term: Level, found: Node, model: Trained, inputs: Inputs) -> Tabled:
    """For a term whose levels are known in advance. `found` has keys and evidence for those that training saw."""
    sizes = [key.size or 0 for key in term.keys]
    stored = _combined([column(f"{PREFIX}key{at}") for at in range(len(sizes))], sizes)
    names = (f"{PREFIX}e{at}" for at in model.scored_classes)
    cells = [column(AT), *(named(sql("COALESCE($cell, 0)", cell=column(name)), name) for name in names)]
    seen = join(found, "seen", sql("$stored = $at", stored=stored, at=column(AT)), "LEFT")
    table = select(cells, _positions(math.prod(sizes), {}, model.dialect), joins=[seen])
    return Tabled(_combined(inputs.of(term), sizes), math.prod(sizes), table)


def _positions(size: int, arrays: dict[str, Node], dialect: Dialect) -> Node:
    return dialect.unnest(sql("SELECT 1"), [], {AT: sql("GENERATE_SERIES(1, $size)", size=size), **arrays})
