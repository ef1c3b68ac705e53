"""What each axis says by itself, at its finest."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlnb.syntax import sql, step
from sqlnb.training.tuning.axes import Axis
from sqlnb.training.tuning.coded import Coded

LEAK = 0.03  # a column is suspect if it leaves only this share of the mistakes of guessing the commonest class
SURVEYED_CELLS = 6_000_000


class Survey(NamedTuple):
    levels: int
    significance: float  # how far its levels' classes differ, in standard deviations of chance
    is_leak: bool
    partition: str  # equal for two axes that split the rows in the same way


def survey(coded: Coded, axes: Sequence[Axis]) -> dict[Axis, Survey]:
    if not axes:
        return {}
    rows = sql("SELECT * FROM $t WHERE row_id <= $n", t=coded.scored, n=SURVEYED_CELLS // len(axes))
    coarse = [axis.code_at(axis.moderate) for axis in axes]
    cells = coded.long(rows, ("row_id", "y", "w"), cell=[axis.code for axis in axes], coarse=coarse)
    guessing = 1 - coded.sample.shares.max()
    found = dict.fromkeys(axes, Survey(0, 0.0, False, ""))
    for at, levels, chi_squared, freedom, mistakes, marks in coded.engine.rows(
        step("tuning/survey", cells=cells, classes=coded.sample.classes, class_count=len(coded.sample.shares))
    ):
        significance = (chi_squared - freedom) / math.sqrt(2 * max(freedom, 1))
        found[axes[at]] = Survey(levels, round(significance, 4), mistakes <= LEAK * guessing, f"{levels} {marks:.10e}")
    return found
