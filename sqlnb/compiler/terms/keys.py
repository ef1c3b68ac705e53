"""Keys: a column as one of a set of levels, in the form that is quickest to group and join by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from sqlnb.basics import TEMPORAL, ColumnType, folded
from sqlnb.compiler.columns import Columns, as_text, is_finite
from sqlnb.compiler.terms.ranges import bin_labels, whole_labels
from sqlnb.dialects import Dialect
from sqlnb.spec import Bernoulli, Binned, Categorical, Spec
from sqlnb.syntax import Node, case, cast, sql

MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
USUAL_YEARS = 20  # that a column of dates spans
SHORT_RUN = 5  # of edges, which are quicker to try in order than to search


@dataclass(frozen=True)
class Key:
    """Where the levels are known in advance, the key is a level's number, from 1, and one more for NULL.

    Otherwise it is the value itself, as an integer or as text.
    """

    column: str
    rule: str  # "value", "flag", "present", "bins" or a date part
    type: ColumnType
    edges: tuple[float, ...] = ()
    minus: tuple[str, float] | None = None  # a column to take off, and how many times
    folds: bool = False  # text is taken without its letter case and surrounding spaces
    estimate: int | None = field(default=None, compare=False)  # of the number of values

    @classmethod
    def of(cls, feature: Categorical | Bernoulli | Binned, types: Mapping[str, ColumnType]) -> Self:
        kind = types[feature.column]
        if isinstance(feature, Binned):
            minus = None if feature.minus is None else (feature.minus, 1.0 if feature.slope is None else feature.slope)
            if minus or kind not in (*TEMPORAL, "duration"):
                kind = "number"
            kind = "date" if kind in TEMPORAL else kind
            return cls(feature.column, "bins", kind, tuple(feature.edges or ()), minus)
        if isinstance(feature, Bernoulli):
            return cls(feature.column, "flag", "boolean")
        if feature.part:
            return cls(feature.column, feature.part, "timestamp", estimate=USUAL_YEARS)
        rule, folds = "flag" if kind == "boolean" else "value", kind == "text" and feature.exact is False
        return cls(feature.column, rule, "number" if kind == "duration" else kind, folds=folds, estimate=feature.levels)

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        """The levels' names, if they are known in advance."""
        if self.rule == "bins":
            return bin_labels(self.edges, self.type)
        return {
            "flag": ("false", "true"),
            "present": ("false", "true"),
            "month": tuple(MONTHS.split()),
            "weekday": tuple(WEEKDAYS.split()),
            "hour": tuple(f"{hour:02}:00" for hour in range(24)),
        }.get(self.rule)

    def readable_labels(self, spec: Spec) -> tuple[str, ...] | None:
        is_whole = self.rule == "bins" and not self.minus and spec.is_whole(self.column)
        return whole_labels(self.edges) if is_whole else self.labels

    @property
    def size(self) -> int | None:
        """Roughly how many keys there are."""
        return len(self.labels) + 1 if self.labels else self.estimate

    @property
    def description(self) -> str:
        """For the summary."""
        if self.rule == "bins":
            return {"date": "date", "duration": "duration"}.get(self.type, "number")
        return {"value": "category", "flag": "true or false", "present": "present or absent"}.get(self.rule, self.rule)

    @property
    def is_integer(self) -> bool:
        return self.rule != "value" or self.type == "integer"

    @property
    def reading(self) -> str | None:
        """What `read` makes of the column's value, if anything."""
        if self.rule == "present":
            return "count"
        return "day number" if (self.rule, self.type) == ("bins", "date") else None

    def read(self, columns: Columns) -> Node:
        """What `compute` starts from."""
        if self.minus:
            other, slope = self.minus
            return sql("$x - $slope * $other", x=columns.number(self.column), slope=slope, other=columns.number(other))
        if self.reading == "count":
            return columns.count(self.column)
        value = columns.value(self.column, "number" if self.type == "duration" else self.type)
        return _day_number(value, columns.dialect) if self.reading == "day number" else value

    def number(self, columns: Columns) -> Node:
        """What its bins are cut from; NULL where it has none."""
        return self.read(columns) if self.minus or self.type == "date" else columns.number(self.column)

    def compute(self, value: Node, dialect: Dialect) -> Node:
        if self.folds:
            return dialect.folded(value)
        if self.rule == "value":
            if self.type == "number":
                return case([(is_finite(value), as_text(value, self.type, dialect))])
            return value if self.type in ("text", "integer") else as_text(value, self.type, dialect)
        if self.rule == "bins":
            return case([(is_finite(value), bin_of(value, self.edges, range(1, len(self.edges) + 2)))], self.size)
        if self.rule in ("flag", "present"):
            truth = value if self.rule == "flag" else sql("$x > 0", x=value)
            return sql("COALESCE(CAST($x AS INT) + 1, 3)", x=truth)
        number = dialect.date_part(self.rule, value)
        if self.rule == "year":
            return number
        return sql("COALESCE($n + $shift, $null)", n=number, shift=int(self.rule == "hour"), null=self.size)

    def label(self, key: Node, dialect: Dialect) -> Node:
        """The key as it stands in the model tables; NULL for a missing value."""
        return dialect.pick_text(key, self.labels) if self.labels else cast(key, "TEXT")

    def unlabel(self, label: Node, dialect: Dialect) -> Node:
        if self.labels:
            return sql("COALESCE($at, $null)", at=dialect.position(label, self.labels), null=self.size)
        # A planner may try this on other features' rows before it filters them out.
        return dialect.try_cast(label, "BIGINT") if self.is_integer else label


@dataclass(frozen=True)
class LabelKey(Key):
    """A class that is text, without spaces around it. Each of the `spellings` stands for itself in any letter case."""

    spellings: tuple[str, ...] = ()

    def compute(self, value: Node, dialect: Dialect) -> Node:
        known = ((folded(label), label) for label in self.spellings)
        return case(known, sql("NULLIF($x, '')", x=dialect.trimmed(value)), of=dialect.folded(value))


def target_key(spec: Spec) -> Key:
    levels = len(spec.labels) or None
    if spec.types[spec.target] != "text" or spec.label_case is None:
        return Key.of(Categorical(spec.target, levels=levels), spec.types)
    return LabelKey(
        spec.target, "value", "text", estimate=levels, spellings=spec.labels if spec.label_case == "ignore" else ()
    )


def _day_number(day: Node, dialect: Dialect) -> Node:
    """A date as a number that people can read, such as 20240131, for the edges of its bins."""
    parts = {part: dialect.date_part(part, day) for part in ("year", "month", "day")}
    return cast(sql("$year * 10000 + $month * 100 + $day", **parts), "DOUBLE")


def bin_of(value: Node, edges: Sequence[float], names: Sequence[int | str], run: int = SHORT_RUN) -> Node:
    """The name of the value's bin, by binary search down to a `run` of edges."""
    if len(edges) <= run:
        below = (sql("$x < $edge", x=value, edge=edge) for edge in edges)
        return case(zip(below, names, strict=False), names[-1])
    middle = len(edges) // 2
    lower = (sql("$x < $edge", x=value, edge=edges[middle]), bin_of(value, edges[:middle], names[: middle + 1], run))
    return case([lower], bin_of(value, edges[middle + 1 :], names[middle + 1 :], run))
