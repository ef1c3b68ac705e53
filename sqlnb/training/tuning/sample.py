"""The distinct rows that tuning works on. They stay in the database."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sqlnb.basics import ITEM_TYPES, NUMERIC, ColumnType
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.judging.folds import COPIES, FEW_PER_FOLD, trimmed, unit_hash
from sqlnb.compiler.terms import Inputs, target_key, tokens_of
from sqlnb.dialects import Dialect
from sqlnb.engines import Engine
from sqlnb.spec import Bag, Reading, Spec
from sqlnb.storage import Scratch
from sqlnb.syntax import (
    PREFIX,
    Each,
    Node,
    Source,
    cast,
    column,
    identifier,
    literal,
    named,
    quoted,
    select,
    sql,
    step,
    total,
)
from sqlnb.training.tuning.newton import Array

FOLDS = 8
MOST_ROWS, MOST_CELLS, WIDE_ROWS = 500_000, 8_000_000, 20_000  # a wide table gets fewer rows, down to WIDE_ROWS
TEXT_ROWS, MOST_CHARACTERS = 40_000, 10e6  # text is dear to copy, so past these rows only so much of it is taken
RARE = 0.25  # a class is sampled as if it had at least this part of an equal share
STORED_AS: dict[ColumnType, ColumnType] = {
    "instant": "timestamp",
    "duration": "number",
    **dict.fromkeys(ITEM_TYPES, "text[]"),
}
Y, UNIT, WEIGHT = PREFIX + "y", PREFIX + "unit", PREFIX + "total_weight"


@dataclass(frozen=True)
class Sample:
    """`columns` reads a table that has the features' columns, and beside them:

    Y       the class, from 0
    UNIT    a hash that the rows which are held out together share, if any are
    SEED    a hash that tells the rows apart, and stands in for a random number
    COPIES  how many independent observations the row stands for
    WEIGHT  the weight of them all in the source
    TRIMMED the same, without the excess of the very heaviest rows
    """

    engine: Engine
    spec: Spec
    source: Source
    columns: Columns
    order: tuple[str, ...]  # of the columns, by their content, so that their names and places don't matter
    # By class:
    weights: Array  # in the source
    sampled_weights: Array
    squares: Array  # the sum of each observation's squared weight, in the sample
    trimmed_squares: Array
    parts: Array  # the sample's rows, once they are dealt out to folds
    observations: Array
    companions: Array  # the rows that share a unit with an earlier, different one

    @property
    def shares(self) -> Array:
        return self.weights / self.weights.sum()

    @property
    def classes(self) -> Node:
        return self.engine.dialect.small_table(("y", "share"), enumerate(self.shares.tolist()))

    def thinned(self, rows: float) -> Node:
        """A condition that about this many of its rows meet."""
        # The seed's last digits chose the sample, so others choose from it.
        stride = math.ceil(self.parts.sum() / rows)
        return sql("sqlnb_seed % 1000003 % $stride = 0 OR sqlnb_copies > $stride", stride=stride)

    def unit(self, observation_weights: Array | None = None) -> float:
        """The weight that says as much as one independent row: Kish's, averaged by the classes' squared residuals.

        By default it is that of the source, and otherwise that of a sample whose rows weigh this much in each class.
        """
        if observation_weights is None:
            observation_weights = self.observation_weights
        surprise = self.weights * (1 - self.shares) ** 2 + 1e-300
        redundancy = self.spec.holdout.redundancy
        if self.spec.holdout.unit == "days":  # whose rows share some of their columns, and not all as a customer's do
            redundancy = math.sqrt(redundancy)
        elif self.spec.holdout.unit == "copies":  # which are one observation already
            redundancy = 1.0
        return float(np.average(observation_weights, weights=surprise)) * redundancy

    @property
    def observation_weights(self) -> Array:
        return self.squares / self.sampled_weights

    def alpha(self, strength: float) -> float:
        """The `alpha` that shrinks a cell about as hard as this many observations, whatever the classes' balance."""
        impurity = max(float(self.shares @ (1 - self.shares)), 1e-12)  # Gini's
        return float(f"{strength * self.unit() / impurity / len(self.weights):.4g}")


def draw(source: Source, spec: Spec, scratch: Scratch) -> Sample:
    engine, dialect, holdout = scratch.engine, scratch.engine.dialect, spec.holdout
    reading = replace(spec.reading, types={**(source.types or {}), **spec.types}, time_zone=spec.time_zone or "UTC")
    columns, target = Columns(source, reading, dialect, training=True), target_key(spec)
    names = sorted({name for feature in spec.features for name in feature.reads})
    label = target.label(target.compute(target.read(columns), dialect), dialect)
    y = sql("$position - 1", position=dialect.position(label, spec.labels))
    weight = columns.weight(spec.weight) if spec.weight else cast(1, "DOUBLE")
    unit = unit_hash(columns, holdout) if holdout.shares_units else cast(None, "BIGINT")

    def rows(values: Iterable[Node]) -> Node:
        chosen = select([named(y, Y), named(weight, WEIGHT), named(unit, UNIT), *values], columns.relation)
        return sql("SELECT * FROM $rows WHERE sqlnb_y >= 0 AND sqlnb_total_weight > 0", rows=dialect.fence(chosen))

    def hashed(ordered: Iterable[str]) -> Node:
        return named(dialect.hash([columns.steady(name) for name in ordered]), PREFIX + "pattern")

    seed = dialect.hash([column(PREFIX + "pattern"), column(Y), column(UNIT)])
    distinct = dialect.approx_distinct(cast(seed, "TEXT"))
    texts = [bag_input(feature, spec, columns) for feature in spec.features if isinstance(feature, Bag)]
    marks = Each(identifier(f"mark{at}") for at in range(len(names)))
    length = named(total(sql("COALESCE($length, 0)", length=length) for _, length in texts), "characters")
    # The order below waits for the census. One that is to spare a scan counts the distinct rows in the order of names.
    early = [hashed(names)] if dialect.bills_scans else []
    marked = rows([length, *map(named, (_mark(columns, name) for name in names), marks), *early])
    census = engine.rows(step("tuning/census", rows=marked, mark=marks, distinct=distinct if early else 0))
    sizes, weights, characters, variety, *sums = np.array(census, float).T
    content = {name: [f"{mark:.9e}" for mark in own] for name, own in zip(names, sums, strict=True)}
    order = tuple(sorted(names, key=content.__getitem__))

    pattern = hashed(order)
    most = min(MOST_ROWS, max(WIDE_ROWS, MOST_CELLS // len(names)))
    is_all_text = len(texts) == len(spec.features)  # which is counted in the source, and not in the sample
    affordable = 0 if is_all_text else MOST_CHARACTERS / max(characters.sum(), 1) * sizes.sum()
    most = min(most, max(TEXT_ROWS, int(affordable)))
    if sizes.sum() > most:
        if not early:
            variety = np.array(engine.rows(step("tuning/distinct", rows=rows([pattern]), count=distinct)), float)[:, 0]
        sizes = np.minimum(sizes, FOLDS * variety)
    strides = np.ceil(sizes / quotas(sizes, most))

    copies = sql("SUM(sqlnb_total_weight)" if holdout.frequencies else "COUNT(*)")
    if holdout.unit == "copies" or is_all_text:
        copies = literal(1)
    values = [named(columns.value(name), quoted(name)) for name in names]
    holes = {"seed": seed, "copies": copies, "stride": by_class(strides, column(Y), dialect)}
    query = step("tuning/pick", rows=rows([pattern, *values]), values=[column(quoted(n)) for n in names], **holes)
    if spec.weight and not holdout.frequencies:
        query = trimmed(query, column(WEIGHT), column(Y), column(COPIES))
    else:
        query = sql("SELECT *, $weight AS sqlnb_trimmed FROM $rows", weight=column(WEIGHT), rows=query)
    table = scratch.table("sample", query)

    figures = np.full((len(spec.labels), 6), 1e-9)
    for at, *row in engine.rows(step("tuning/sampled", sample=table, few=FEW_PER_FOLD * FOLDS, folds=FOLDS)):
        figures[at] = row
    types = {name: STORED_AS.get(spec.types[name], spec.types[name]) for name in names}
    own = Columns(Source(table, types), Reading(types), dialect, training=True)
    return Sample(engine, spec, source, own, order, weights, *figures.T)


def bag_input(feature: Bag, spec: Spec, columns: Columns) -> tuple[Node, Node]:
    """A row's text or list, and its length in characters."""
    term = tokens_of(feature, spec)
    (value,) = Inputs(columns, [term]).read.values()
    return value, term.characters(value, columns.dialect)


def quotas(sizes: Array, most: int) -> Array:
    """How many rows of each class to take, for about `most` in all."""
    return np.minimum(sizes, most * np.maximum(sizes / sizes.sum(), RARE / len(sizes)))


def by_class(numbers: Array, y: Node, dialect: Dialect) -> Node:
    return dialect.pick(sql("$y + 1", y=y), numbers.tolist())


def _mark(columns: Columns, name: str) -> Node:
    """A number that is cheap to add up, and whose sums tell columns apart."""
    if columns.types[name] in (*NUMERIC, "duration"):
        return columns.number(name)
    if columns.types[name] in ITEM_TYPES:
        return columns.dialect.size(columns.raw(name))
    return columns.dialect.last_code(columns.value(name, "text"))
