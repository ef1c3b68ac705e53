"""The lookup plan: find each term's evidence and add it up within the row. It is the fast plan for tables.

A small term's numbers are written into the query, where the model has them; any other term is one join.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.keys import Key
from sqlnb.compiler.smoothing import stamp
from sqlnb.compiler.terms import MEAN, VARIANCE, Amounts, Level, Normal, Term
from sqlnb.compiler.trained import MAX_INLINE_CELLS, Constant, Trained
from sqlnb.syntax import PREFIX, Node, Steps, all_of, column, join, literal, named, select, sql, total

# What scoring needs from a row of the logprobs table: as SQL over its weight and one class's cell, and in Python.
FORMULAS: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "cell": ("$cell", lambda weight, cell: cell),
    "evidence": ("weight * $cell", lambda weight, cell: weight * cell),
    "precision": ("-0.5 * weight / $cell", lambda weight, cell: -0.5 * weight / cell),
    "height": ("-0.5 * weight * LN($cell)", lambda weight, cell: -0.5 * weight * math.log(cell)),
}


class Lookups:
    """Collects, for each class, the addends of its score, and the positions and joins that they read."""

    def __init__(self, model: Trained, steps: Steps, inputs: Inputs) -> None:
        self.model, self.steps, self.inputs, self.dialect = model, steps, inputs, model.dialect
        self.classes = range(len(model.spec.labels))
        # Only differences between classes matter, so the first needs no lookups, unless its ln 0 would drown the rest.
        self.relative = not model.has_impossibles
        self.addends: list[list[Node]] = [[] for _ in self.classes]
        self.positions: dict[str, Node] = {}
        self._joins: list[Node] = []
        self._parameters: list[tuple[str, Node]] = []
        self._searches: dict[Key, tuple[dict[str | None, int], Node]] = {}

    def add(self, terms: Sequence[Term]) -> None:
        spec = self.model.spec
        stale = "These model tables were made with another spec than this query. Export the query again."
        for at in self.classes:
            bias = self._parameter(spec.target, stamp(spec), at, "cell", self.dialect.fail(literal(stale), "DOUBLE"))
            self.addends[at].append(bias)
        levels = [term for term in terms if isinstance(term, Level)]
        self._search([term for term in levels if can_inline(self.model, term)])
        for term in terms:
            if isinstance(term, Level):
                (self._inline if can_inline(self.model, term) else self._join)(term)
            elif isinstance(term, Normal):
                self._normal(term)
            elif isinstance(term, Amounts):
                self._amounts(term)

    def joins(self) -> list[Node]:
        """One for each large term, and one for a row of all the single numbers that aren't written in."""
        size, joins = self.dialect.max_columns, list(self._joins)
        for start in range(0, len(self._parameters), size):
            features, values = zip(*self._parameters[start : start + size], strict=True)
            ours = sql("feature IN ($names)", names=list(dict.fromkeys(features)))
            row = select(values, self.model.tables.logprobs, where=ours)
            joins.append(join(self.steps.add("parameters", row, "The model's single numbers, as one row"), f"p{start}"))
        return joins

    def _parameter(self, feature: str, value: str, at: int, formula: str, default: Any = 0.0) -> Node:
        template, compute = FORMULAS[formula]
        if self.model.constants:
            row = self.model.constants.get(feature, {}).get(value)
            if row is not None:
                return literal(compute(row.weight, row.logprobs[at]))
        number = sql(
            "COALESCE(MIN(CASE WHEN feature = $feature AND value = $value THEN $number END), $default)",
            feature=feature,
            value=value,
            number=sql(template, cell=column(self.model.logprob_names[at])),
            default=default,
        )
        alias = f"{PREFIX}p{len(self._parameters)}"
        self._parameters.append((feature, named(number, alias)))
        return column(alias)

    def _normal(self, term: Normal) -> None:
        (x,) = self.inputs.of(term)
        for at in self.classes:
            self.addends[at].append(
                sql(
                    "COALESCE($height + $precision * ($x - $mean) * ($x - $mean), 0)",
                    x=x,
                    mean=self._parameter(term.name, MEAN, at, "cell"),
                    precision=self._parameter(term.name, VARIANCE, at, "precision"),
                    height=self._parameter(term.name, VARIANCE, at, "height"),
                )
            )

    def _amounts(self, term: Amounts) -> None:
        for name, x in zip(term.feature.columns, self.inputs.of(term), strict=True):
            for at in self.classes:
                each = self._parameter(term.name, name, at, "evidence")
                self.addends[at].append(sql("COALESCE($x * $each, 0)", x=x, each=each))

    def _join(self, term: Level) -> None:
        alias, cells = f"l{len(self._joins)}", self.model.logprobs()
        keys = term.unlabel(column("value"), self.dialect)
        columns = [named(key, f"{PREFIX}key{at}") for at, key in enumerate(keys)]
        for at in self.classes[self.relative :]:
            cell = sql("$cell - $first", cell=cells[at], first=cells[0]) if self.relative else cells[at]
            columns.append(named(sql("weight * $cell", cell=cell), f"{PREFIX}e{at}"))
            self.addends[at].append(sql("COALESCE($found, 0)", found=column(f"{PREFIX}e{at}", alias)))
        matches = []
        for at, (key, value) in enumerate(zip(term.keys, self.inputs.of(term), strict=True)):
            stored = column(f"{PREFIX}key{at}", alias)
            if term.feature.missing and not key.labels:
                matches.append(self.dialect.same(stored, value, 0 if key.is_integer else ""))
            else:
                matches.append(sql("$stored = $value", stored=stored, value=value))
        side = select(columns, self.model.tables.logprobs, where=sql("feature = $name", name=term.name))
        self._joins.append(join(side, alias, all_of(matches), "LEFT"))

    def _search(self, terms: Sequence[Level]) -> None:
        """Number each key's labels from 1, with one more number for NULL and, if it differs, one for the unseen."""
        seen: dict[Key, dict[str | None, None]] = defaultdict(dict)
        for term in terms:
            for at, key in enumerate(term.keys):
                seen[key] |= dict.fromkeys(term.split(value)[at] for value in self.model.constants[term.name])
        for key, labels in seen.items():
            position = value = column(self.inputs.key(key))
            known = key.labels or [label for label in labels if label is not None]
            if not key.labels:
                miss = literal(len(known) + 1)
                if None in labels:
                    miss = sql("CASE WHEN $x IS NULL THEN $n ELSE $n + 1 END", x=value, n=miss)
                constants = list(map(int, known)) if key.is_integer else known
                found = self.dialect.position(value, constants) if known else None
                position = sql("COALESCE($found, $miss)", found=found, miss=miss)
            alias = f"{PREFIX}at{len(self.positions)}"
            self.positions[alias] = position
            numbers: dict[str | None, int] = {label: at for at, label in enumerate([*known, None], 1)}
            self._searches[key] = numbers, column(alias)

    def _inline(self, term: Level) -> None:
        searches = [self._searches[key] for key in term.keys]
        sizes = [len(numbers) + 1 for numbers, _ in searches]
        strides = [math.prod(sizes[:at]) for at in range(len(sizes))]
        cells: dict[int, Constant] = {}
        for value, row in self.model.constants[term.name].items():
            parts = zip(searches, term.split(value), strides, strict=True)
            cells[sum((numbers[label] - 1) * stride for (numbers, _), label, stride in parts)] = row
        offsets = zip(searches[1:], strides[1:], strict=True)
        position = total([searches[0][1], *(sql("($at - 1) * $n", at=at, n=n) for (_, at), n in offsets)])
        for at in self.classes[self.relative :]:
            table = [0.0] * math.prod(sizes)
            for cell, row in cells.items():
                table[cell] = row.weight * (row.logprobs[at] - self.relative * row.logprobs[0])
            self.addends[at].append(self.dialect.pick(position, table))


def can_inline(model: Trained, term: Level) -> bool:
    rows = model.constants.get(term.name)
    if rows is None or any("\0" in value for value in rows if value):
        return False
    cells = 1
    for key, labels in zip(term.keys, zip(*map(term.split, rows), strict=True), strict=True):
        size = len(key.labels or set(labels))
        if not key.labels and size > model.dialect.max_inline:
            return False
        cells *= size + 2
    return cells <= 2 * MAX_INLINE_CELLS
