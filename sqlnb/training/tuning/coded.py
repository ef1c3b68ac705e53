"""The sample with each row in a fold and each column as a code. All its rows are counted, and some are scored."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from sqlnb.basics import chunks
from sqlnb.compiler.judging.folds import COPIES, SEED, dealt
from sqlnb.compiler.terms import Inputs, Level, Term, terms_of
from sqlnb.dialects import Dialect
from sqlnb.spec import Feature
from sqlnb.storage import Scratch
from sqlnb.syntax import Node, Value, all_named, any_of, case, column, select, sql, step, union_all
from sqlnb.training.tuning.axes import Axis
from sqlnb.training.tuning.sample import FOLDS, UNIT, WEIGHT, Sample, Y, by_class, quotas

MOST_SCORED, FEWEST_SCORED, MOST_PAIRS = (
    60_000,
    500,
    150_000,
)  # a pair is a row and one of its wrong classes
CHUNK = 64  # values to unpivot at once; longer arrays are several times slower


class Coded:
    """The tables `counted` and `scored` have the axes' codes and the other features' numbers, and beside them:

    y         the class, from 0
    w         the row's weight, where 1 is one independent observation
    copies    the independent observations that the row stands for
    fold      by the model's holdout
    row_fold  as if the rows were independent
    row_id    in `scored`: from 1, in an order that is as good as random
    """

    def __init__(self, sample: Sample, axes: Sequence[Axis], others: Sequence[Feature], scratch: Scratch) -> None:
        self.sample, self.engine, self.dialect = sample, sample.engine, sample.engine.dialect
        dialect, weights = self.dialect, sample.weights
        scales = weights / sample.sampled_weights  # to make up for the rows that the sample left out
        self.counted_unit = sample.unit(sample.observation_weights * scales)
        # A row is scored with a chance in proportion to its weight, and then stands for at least the `cut`.
        wanted = quotas(sample.parts, MOST_SCORED)
        cuts = np.where(wanted < sample.parts, weights / wanted, 0)
        scored_unit = sample.unit(np.maximum(sample.observation_weights * scales, cuts))

        self.numbers: dict[Feature, list[Node]] = {}
        # A table of its own, as DuckDB takes minutes to plan a join together with hundreds of long expressions.
        inputs = scratch.table("codes", self._inputs(axes, others))
        values = [*(axis.code for axis in axes), *chain.from_iterable(self.numbers.values())]
        query = step(
            "tuning/coded",
            dealt=dealt(inputs, FOLDS, dialect),
            scale=by_class(scales / self.counted_unit, column(Y), dialect),
            folds=FOLDS,
            values=values,
        )
        self.counted = scratch.table("counted", query)
        holes = {
            "cut": by_class(cuts / self.counted_unit, column("y"), dialect),
            "scale": self.counted_unit / scored_unit,
        }
        self.scored = scratch.table("scored", step("tuning/scored", counted=self.counted, values=values, **holes))
        self.rows = int(wanted.sum()) if cuts.any() else round(sample.parts.sum())  # roughly, where they were drawn
        self.fitted_rows = min(self.rows, max(FEWEST_SCORED, MOST_PAIRS // (len(weights) - 1)))
        self._size = weights.sum() / scored_unit

    @property
    def size(self) -> float:
        """The observations that the weights are fitted on."""
        return float(self._size * self.fitted_rows / self.rows)

    @property
    def fitted(self) -> Node:
        """The rows that the weights are fitted on."""
        return sql("SELECT * FROM $scored WHERE row_id <= $rows", scored=self.scored, rows=self.fitted_rows)

    def pseudo_count(self, alpha: float) -> float:
        """The shrinkage of a feature's `alpha`, in all classes together, as it weighs among the counted rows."""
        return max(alpha * len(self.sample.weights) / self.sample.unit(), 1e-3)  # that of 0 would be infinite

    def long(self, rows: Node, carried: Sequence[str], **lists: Sequence[Value]) -> Node:
        """A row for each of the rows and each place in the lists, whose number is its `term`."""
        kept, size = list(map(column, carried)), len(next(iter(lists.values())))
        return union_all(
            self.dialect.unnest_lists(
                rows, kept, {"term": terms, **{n: lists[n][terms[0] : terms[-1] + 1] for n in lists}}
            )
            for terms in chunks(range(size), CHUNK if self.dialect.vectorized else size)
        )

    def _inputs(self, axes: Sequence[Axis], others: Sequence[Feature]) -> Node:
        """The sample, with the codes and numbers in place of its columns."""
        spec, dialect = self.sample.spec, self.dialect
        levels = [Level.of(axis.feature, spec)[0] for axis in axes]
        terms = {feature: terms_of(replace(spec, features=(feature,))) for feature in others}
        inputs = Inputs(self.sample.columns, [*levels, *chain.from_iterable(terms.values())])
        values = {
            axis.code.name: _code(level, inputs.of(level), dialect) for axis, level in zip(axes, levels, strict=True)
        }
        for feature, own in terms.items():
            numbers = [x for term in own for x in _numbers(term, inputs.of(term))]
            self.numbers[feature] = [column(f"x{len(values) + at}") for at in range(len(numbers))]
            values |= {alias.name: x for alias, x in zip(self.numbers[feature], numbers, strict=True)}
        rows = self.sample.columns.relation
        for computed in (inputs.read, inputs.computed, values):
            rows = dialect.fence(select([*map(column, (Y, UNIT, SEED, COPIES, WEIGHT)), *all_named(computed)], rows))
        return rows


def _code(level: Level, keys: Sequence[Node], dialect: Dialect) -> Node:
    """NULL where the value gives no evidence."""
    if len(keys) == 1 and level.keys[0].labels:
        code = sql("CAST($key - 1 AS BIGINT)", key=keys[0])
    else:
        code = sql("$hash % 1073741824", hash=dialect.hash(keys))
    if level.feature.missing is not False:
        return code
    pairs = zip(level.keys, keys, strict=True)
    nulls = (sql("$x = $null", x=x, null=key.size) if key.labels else sql("$x IS NULL", x=x) for key, x in pairs)
    return case([(any_of(nulls), None)], code)


def _numbers(term: Term, inputs: Sequence[Node]) -> Sequence[Node]:
    """A Gaussian's number within its limits, or the amounts of `Counts`, whose flag is two: absent and present."""
    if term.number_count:
        return inputs[: term.number_count]
    return [case([(key, 1.0)], 0.0, of=inputs[0]) for key in (1, 2)]
