"""What a term is given to count and to smooth itself with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlnb.compiler.tables import COUNT_COLUMNS, DOCUMENT, IMPOSSIBLE, by_feature, logprob_columns
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.dialects import Dialect
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Each, Node, Steps, Value, cast, identifier, named, sql, step

ROW_WEIGHT, ROW_COUNT = PREFIX + "row_weight", PREFIX + "row_count"


class Cell(NamedTuple):
    """A row of the counts table, as aggregates over the rows of one class."""

    feature: Value
    value: Value
    n: Node
    n_rows: Node
    mean: Node | None = None
    variance: Node | None = None

    def typed(self) -> dict[str, Node]:
        return {name: cast(value, COUNT_COLUMNS[name]) for name, value in self._asdict().items()}


@dataclass(frozen=True)
class TrainingRows:
    """A query for the rows to count, with some terms' inputs, the `groups`, and any ROW_WEIGHT."""

    query: Node
    inputs: Inputs
    groups: Sequence[str]  # what is counted apart: the class, and perhaps the fold
    weight: Node | None
    steps: Steps

    @property
    def dialect(self) -> Dialect:
        return self.inputs.columns.dialect

    @property
    def carried(self) -> list[str]:
        return list(self.groups) if self.weight is None else [*self.groups, ROW_WEIGHT]

    def weighted(self, amount: Node) -> Node:
        return amount if self.weight is None else sql("$w * $x", w=self.weight, x=amount)

    def total_weight(self, present: Node | None = None) -> Node:
        """Of all the rows, or of those in which a value is present."""
        if present is None:
            return sql("COUNT(*)") if self.weight is None else sql("SUM($w)", w=self.weight)
        if self.weight is None:
            return sql("COUNT($x)", x=present)
        return sql("SUM(CASE WHEN $x IS NOT NULL THEN $w END)", x=present, w=self.weight)


def settings_by_feature(settings: Mapping[str, Mapping[str, float | None]]) -> list[Node]:
    """A column for each setting, from each feature's settings."""
    names = next(iter(settings.values()))
    return [named(by_feature({feature: own[name] for feature, own in settings.items()}), name) for name in names]


class Smoothing:
    """The steps of the logprobs query. Its templates, in sql/smoothing/, have one column for each class."""

    def __init__(self, spec: Spec, counts: Node, priors: Node, dialect: Dialect) -> None:
        self.spec, self.counts, self.priors, self.dialect, self.steps = spec, counts, priors, dialect, Steps()
        self._holes = {
            "label": Each(spec.labels),
            "c": Each(identifier(f"n{at}") for at in range(len(spec.labels))),
            "share": Each(identifier(f"share{at}") for at in range(len(spec.labels))),
            "logprob": Each(logprob_columns(spec, dialect)),
            "classes": len(spec.labels),
            "impossible": IMPOSSIBLE,
            "document": DOCUMENT,
        }

    def template(self, file: str, **holes: Any) -> Node:
        return step(f"smoothing/{file}", **self._holes, **holes)

    def add(self, name: str, file: str, **holes: Any) -> Node:
        return self.steps.add(name, self.template(file, **holes))
