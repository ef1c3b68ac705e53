"""The sample that tuning works on. It stays in the database, with one row for all the copies of a source row."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from sqlnb.basics import NUMERIC
from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.compiler.terms import target_key
from sqlnb.engines import Engine
from sqlnb.spec import Spec
from sqlnb.storage import Scratch
from sqlnb.syntax.nodes import PREFIX, Node, cast, column, identifier, literal, named
from sqlnb.syntax.queries import aliased, select
from sqlnb.syntax.source import Source
from sqlnb.syntax.templates import Each, sql, step
from sqlnb.training.tuning.newton import Array

MOST_ROWS, MOST_CELLS, WIDE_ROWS = 40_000, 4_000_000, 10_000  # a wide table gets fewer rows, down to WIDE_ROWS
MOST_PAIRS, FEWEST_SCORED = 120_000, 500  # the weights are fitted on pairs of a row and a wrong class


class SampleColumns(Columns):
    """The source's columns, under the aliases that they have in the sample."""

    def __init__(self, table: Node, aliases: Mapping[str, str], source: Columns) -> None:
        super().__init__(source.source, source.reading, source.dialect, training=True)
        self.relation, self._aliases = aliased(table, SOURCE), aliases

    def raw(self, name: str) -> Node:
        return column(self._aliases[name], SOURCE)


@dataclass(frozen=True)
class Sample:
    """`table` has these columns, beside the source's:

    row_id  from 1, in an order that is as good as random
    y       the class, from 0
    w       the row's weight, where 1 is a typical observation
    weight  that of all its copies, in the source's own weights
    held    the part of `w` to subtract from the counts to leave one observation out
    own     that part in the source's own weights
    """

    engine: Engine
    spec: Spec
    source: Source
    total: int  # rows in the source
    table: Node
    columns: Columns
    order: tuple[str, ...]  # of the columns, by their content
    rows: int
    class_weights: Array  # the sums of `w`; a rare class has more than its share
    source_weights: Array  # the same in the source
    unit: float  # the source's weight for one observation
    most_scored: int = MOST_ROWS  # fewer where rows are dear to score

    @property
    def size(self) -> float:
        return float(self.class_weights.sum())

    @property
    def shares(self) -> Array:
        return self.class_weights / self.size

    @property
    def scored(self) -> int:
        """The weights are fitted on the rows up to this one, with the counts of all."""
        return min(self.rows, self.most_scored, max(FEWEST_SCORED, MOST_PAIRS // (len(self.class_weights) - 1)))

    @property
    def classes(self) -> Node:
        return listed(("y", "share"), enumerate(self.shares.tolist()))

    def value(self, name: str) -> Node:
        """A column, in a query that reads `columns.relation`."""
        return self.columns.value(name)

    def pseudo_counts(self, strength: float) -> Array:
        """For each class, what shrinks a level toward the prior about as hard whatever the classes' balance."""
        return strength * self.shares / _impurity(self.class_weights)

    def alpha(self, strength: float) -> float:
        """The same shrinkage, as the `alpha` of a feature that counts the whole source."""
        return strength * self.unit / _impurity(self.source_weights) / len(self.source_weights)

    def strength(self, alpha: float) -> float:
        return alpha / self.alpha(1)


def draw(engine: Engine, source: Source, spec: Spec, scratch: Scratch) -> Sample:
    dialect, columns = engine.dialect, Columns(source, spec.reading, engine.dialect, training=True)
    names = sorted({name for feature in spec.features for name in feature.reads})
    weight = columns.weight(spec.weight) if spec.weight else cast(1, "DOUBLE")
    target = target_key(spec)
    label = target.compute(target.read(columns), dialect)

    def rows(values: Iterable[Node]) -> Node:
        chosen = select([named(label, "label"), named(weight, "weight"), *values], columns.relation)
        return sql("SELECT * FROM $rows WHERE weight > 0", rows=dialect.fence(chosen))

    def classes(boosts: Sequence[float]) -> Node:
        given = listed(("y", "name", "boost"), zip(range(len(boosts)), spec.labels, boosts, strict=True))
        return sql(
            "SELECT y, $key AS label, boost FROM $given", key=target.unlabel(column("name"), dialect), given=given
        )

    aliases = {name: f"{PREFIX}v{at}" for at, name in enumerate(names)}
    each = Each(map(identifier, aliases.values()))
    marks = rows(named(_mark(columns, name), alias) for name, alias in aliases.items())
    totals: Array = np.array(
        engine.rows(step("tuning/totals", rows=marks, classes=classes([1.0] * len(spec.labels)), mark=each))
    )
    source_weights = totals[:, 1].astype(float)
    # Hashing the columns in an order that their content decides makes the sample the same under any names.
    content = {name: [f"{float(mark or 0):.9e}" for mark in totals[:, at]] for at, name in enumerate(names, 2)}
    order = tuple(sorted(names, key=content.__getitem__))

    size = min(MOST_ROWS, max(WIDE_ROWS, MOST_CELLS // len(names)))
    boosts = np.maximum(1, source_weights.mean() / 4 / source_weights)
    pattern = named(dialect.hash([columns.steady(name) for name in order]), "pattern")
    boosted = classes(boosts.tolist())
    picked = scratch.table("picked", step("tuning/pick", rows=rows([pattern]), classes=boosted, size=size))
    copies = Copies(*map(float, engine.rows(step("tuning/copies", picked=picked))[0]))
    unit, most_held = copies.observation(len(names))

    values = rows([pattern, *(named(columns.raw(name), alias) for name, alias in aliases.items())])
    cut = copies.lowest_priority if copies.distinct == size else 0.0
    holes = {"unit": unit, "most_held": most_held, "cut": cut, "value": each}
    table = scratch.table("sample", step("tuning/sample", picked=picked, rows=values, **holes))
    class_weights = np.full(len(spec.labels), 1e-3)
    for y, n in engine.rows(sql("SELECT y, SUM(w) FROM $sample GROUP BY y", sample=table)):
        class_weights[y] = n
    own = SampleColumns(table, aliases, columns)
    total, count = int(totals[:, 0].sum()), int(copies.distinct)
    return Sample(engine, spec, source, total, table, own, order, count, class_weights, source_weights, unit)


@dataclass(frozen=True)
class Copies:
    """How the picked rows repeat. A row's weight is the sum over its copies."""

    distinct: float
    lowest_priority: float
    weight: float
    per_row: float  # the mean weight in the source
    least: float
    typical: float
    fractional: float
    disputed: float  # of the weight of repeated values, the share that occurs with several classes

    def observation(self, columns: int) -> tuple[float, float]:
        """The weight of one observation, and the most observations to hold out at once.

        In a frequency table the copies of a row are independent observations. Where a table was oversampled or joined
        to many rows they are one, and holding out one copy would reward a cross for remembering the others. Independent
        copies give themselves away by disagreeing about the class.
        """
        one = self.per_row if self.fractional else 1.0
        if columns <= 3:
            return one, 1.0
        if self.disputed >= 0.1:
            return max(one, min(self.least, self.weight / 1000)), 1.0
        # A row that makes up much of the table is a frequency all the same.
        most = max(one, self.weight / 100)
        unit = min(self.typical, most) if self.distinct >= 100 else one
        return unit, most / unit if self.distinct >= 100 or self.fractional else 1.0


def listed(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Node:
    """A small table from Python, written into the query."""
    alias = exp.TableAlias(this=identifier(PREFIX + "listed"), columns=list(map(identifier, names)))
    values = exp.Values(expressions=[exp.Tuple(expressions=list(map(literal, row))) for row in rows], alias=alias)
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=values))


def _mark(columns: Columns, name: str) -> Node:
    """A number that is cheap to add up, and whose sums tell columns apart."""
    if columns.source.types and columns.source.types[name] in NUMERIC:
        return columns.number(name)
    return sql("ASCII(RIGHT(CAST($x AS TEXT), 1))", x=columns.steady(name))


def _impurity(weights: Array) -> float:
    shares = weights / math.fsum(weights)
    return max(float(shares @ (1 - shares)), 1e-12)
