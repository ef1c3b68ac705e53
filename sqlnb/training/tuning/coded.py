"""The sample with each row in a fold and each column as a code. All its rows are counted, and some are scored."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from sqlnb.basics import chunks
from sqlnb.compiler.judging.folds import COPIES, SEED, TRIMMED, dealt
from sqlnb.compiler.terms import Inputs, Level, Term, terms_of
from sqlnb.spec import Feature
from sqlnb.storage import Scratch
from sqlnb.syntax import Node, Value, all_named, any_of, case, column, select, sql, step, union_all
from sqlnb.training.tuning.axes import Axis
from sqlnb.training.tuning.newton import Array
from sqlnb.training.tuning.sample import FOLDS, UNIT, WEIGHT, Sample, Y, by_class, quotas

# The rows that are scored: this share of the sample, within bounds. Patterns that take more rows to see gain little.
SCORED_SHARE, USUAL_SCORED, MOST_SCORED = 0.125, 30_000, 60_000
FEWEST_FITTED = 500
MOST_PAIRS = 150_000  # of a row and one of its wrong classes
CHUNK = 64  # values to unpivot at once; longer arrays are several times slower


class Scales(NamedTuple):
    """A unit is the weight in the source that says as much as one independent row."""

    to_source: Array  # by class: makes up for the rows that the sample left out
    counted_unit: float
    cuts: Array  # by class: a row is scored with a chance in proportion to its weight, and stands for at least this
    scored_unit: float
    scored_rows: int  # roughly, where they are drawn

    @classmethod
    def of(cls, sample: Sample) -> "Scales":
        to_source, wanted = sample.weights / sample.sampled_weights, quotas(sample.parts, _most_scored(sample))
        cuts = np.where(wanted < sample.parts, sample.weights / wanted, 0)
        scored_weights = np.maximum(sample.trimmed_squares / sample.sampled_weights * to_source, cuts)
        counted_unit = sample.unit(sample.observation_weights * to_source)
        return cls(to_source, counted_unit, cuts, sample.unit(scored_weights), round(wanted.sum()))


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
        self.numbers: dict[Feature, list[Node]] = {}
        # A table of its own, as DuckDB takes minutes to plan a join together with hundreds of long expressions.
        inputs = scratch.table("codes", self._inputs(axes, others))
        values = [*(axis.code for axis in axes), *chain.from_iterable(self.numbers.values())]
        scales = Scales.of(sample)
        self.counted = scratch.table("counted", self._counted(inputs, values, scales))
        self.scored = scratch.table("scored", self._scored(values, scales))
        self.rows = scales.scored_rows
        rivals = len(sample.weights) - 1
        affordable = min(MOST_PAIRS // rivals, int(_most_scored(sample) / math.sqrt(rivals)))
        self.fitted_rows = min(self.rows, max(FEWEST_FITTED, affordable))
        self._size = sample.weights.sum() / scales.scored_unit

    def _counted(self, inputs: Node, values: list[Node], scales: Scales) -> Node:
        scale = by_class(scales.to_source / scales.counted_unit, column(Y), self.dialect)
        return step("tuning/coded", dealt=dealt(inputs, FOLDS, self.dialect), scale=scale, folds=FOLDS, values=values)

    def _scored(self, values: list[Node], scales: Scales) -> Node:
        cut = by_class(scales.cuts / scales.counted_unit, column("y"), self.dialect)
        scale = scales.counted_unit / scales.scored_unit
        return step("tuning/scored", counted=self.counted, values=values, cut=cut, scale=scale)

    @property
    def size(self) -> float:
        """The observations that the weights are fitted on."""
        return float(self._size * self.fitted_rows / self.rows)

    @property
    def fitted(self) -> Node:
        """The rows that the weights are fitted on."""
        return sql("SELECT * FROM $scored WHERE row_id <= $rows", scored=self.scored, rows=self.fitted_rows)

    @property
    def folds(self) -> Node:
        return self.dialect.small_table(["fold"], [[at] for at in range(FOLDS)])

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
        values = {axis.code.name: _code(axis, level, inputs) for axis, level in zip(axes, levels, strict=True)}
        for feature, own in terms.items():
            numbers = [x for term in own for x in _numbers(term, inputs.of(term))]
            self.numbers[feature] = [column(f"x{len(values) + at}") for at in range(len(numbers))]
            values |= {alias.name: x for alias, x in zip(self.numbers[feature], numbers, strict=True)}
        carried = Y, UNIT, SEED, COPIES, WEIGHT, TRIMMED
        rows = inputs.rows(carried, fence=True)
        for computed in (inputs.computed, values):
            rows = dialect.fence(select([*map(column, carried), *all_named(computed)], rows))
        return rows


def _most_scored(sample: Sample) -> int:
    return int(np.clip(SCORED_SHARE * sample.parts.sum(), USUAL_SCORED, MOST_SCORED))


def _code(axis: Axis, level: Level, inputs: Inputs) -> Node:
    """NULL where the value gives no evidence."""
    keys, dialect = inputs.of(level), inputs.columns.dialect
    if [(key.rule, key.type) for key in level.keys] == [("value", "number")]:  # whose text is dear to make
        keys = [column(inputs.add_plain(axis, inputs.columns.number(axis.column)))]
    if axis.depths:
        code = dialect.pick_whole(keys[0], axis.bin_codes)
    elif len(keys) == 1 and level.keys[0].labels:
        code = sql("CAST($key - 1 AS BIGINT)", key=keys[0])
    else:
        code = sql("$hash % 1073741824", hash=dialect.hash(level.comparable(keys, dialect)))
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
