"""The ways to cut the rows by one column, and the grids that several of them make."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from sqlnb.basics import TEMPORAL, ColumnType
from sqlnb.compiler.judging.folds import COPIES
from sqlnb.compiler.terms.keys import day_number
from sqlnb.spec import Binned, Categorical, Cross, Discrete, Gaussian
from sqlnb.syntax import Node, cast, column, sql, total
from sqlnb.training.inspection.kinds import origin_for
from sqlnb.training.inspection.profile import Profile
from sqlnb.training.inspection.quantiles import Bin, quantile_bins
from sqlnb.training.tuning.sample import Sample

LADDER, FINEST = (4, 8, 16, 32), 128  # numbers of bins, each nested in the next
MODERATE = 24
MOST_BINS = 6000  # of all the numbers together, so each of a wide table's gets fewer
STEP = 1.4  # a resolution is worth having if the next has at least this many times its bins
QUANTILE_CELLS, FEWEST_FOR_QUANTILES = 600_000, 2000
LONG_TAILS = 10.0  # a kurtosis; a normal curve has 3


@dataclass(frozen=True, eq=False)
class Axis:
    """One form of one column. A number's finest bins can be merged to each of its `resolutions`."""

    number: int
    feature: Discrete
    resolutions: tuple[int, ...] = (1,)  # a category has one
    is_users: bool = False  # the user gave its kind, so it stays even where it earns no weight
    gaussian: Gaussian | None = None  # a number's smooth form
    is_bell_shaped: bool = False

    @property
    def code(self) -> Node:
        """Its column in the coded rows: a bin from 0, with NULL's the last, or a category's hash."""
        return column(f"a{self.number}")

    @property
    def column(self) -> str:
        return self.feature.reads[0]

    @property
    def moderate(self) -> int:
        """A resolution at which to judge the column alone: fine enough to tell a count's 0 from its 1."""
        return max([self.resolutions[0], *(bins for bins in self.resolutions if bins <= MODERATE)])

    def code_at(self, bins: int) -> Node:
        if bins == self.resolutions[-1]:
            return self.code
        return sql("CAST(FLOOR($code * $bins / $size) AS BIGINT)", code=self.code, bins=bins, size=self.resolutions[-1])

    def feature_at(self, bins: int) -> Discrete:
        size = self.resolutions[-1]
        if bins == size or not isinstance(self.feature, Binned):
            return self.feature
        edges = enumerate(self.feature.edges or (), 1)
        return replace(self.feature, edges=[edge for at, edge in edges if at * bins // size > (at - 1) * bins // size])


Grid: TypeAlias = tuple[tuple[Axis, int], ...]  # axes in order of number, each with its number of bins


def with_axis(grid: Grid, axis: Axis, bins: int) -> Grid:
    return tuple(sorted((dict(grid) | {axis: bins}).items(), key=lambda part: part[0].number))


def cell_of(grid: Grid) -> Node:
    """A BIGINT that tells a grid's cells apart: a sum of the codes times arbitrary numbers, as in universal hashing."""
    multipliers = (pow(48271, 7 * place, 2**29 - 3) for place in range(len(grid)))
    codes = (axis.code_at(bins) for axis, bins in grid)
    return cast(total(sql("$code * $m", code=code, m=m) for code, m in zip(codes, multipliers, strict=True)), "BIGINT")


def axes_of(sample: Sample, named: Collection[str]) -> list[Axis]:
    """In the order of the sample's columns. The user gave the `named` columns their kinds."""
    spec = sample.spec
    features = [feature for feature in spec.features if isinstance(feature, Discrete)]
    dates = dict.fromkeys(
        f.reads[0] for f in features if spec.types[f.reads[0]] in TEMPORAL and f.reads[0] not in named
    )
    features += [Binned(name) for name in dates]  # a date's place in time, beside its parts
    place = {name: at for at, name in enumerate(sample.order)}
    features.sort(key=lambda feature: [place[name] for name in feature.reads])
    uncut = [feature for feature in features if isinstance(feature, Binned) and feature.edges is None]
    bins_of = dict(zip(uncut, _finest_bins(sample, [feature.column for feature in uncut]), strict=True))
    axes: list[Axis] = []
    for feature in features:
        is_users = isinstance(feature, Cross) or feature.reads[0] in named
        if not isinstance(feature, Binned):
            axes.append(Axis(len(axes), feature, is_users=is_users))
        elif feature.edges is not None:
            axes.append(Axis(len(axes), feature, (len(feature.edges) + 1,), is_users))
        else:
            kind, bins = spec.types[feature.column], bins_of[feature]
            axes.append(_numeric(len(axes), feature, bins, kind, is_users))
            # Whole numbers may be codes, whose order means nothing. Where each has its own bin, nothing is lost.
            if kind == "integer" and not is_users and any(each.low < each.high for each in bins):
                axes.append(Axis(len(axes), Categorical(feature.column, alpha=feature.alpha)))
    return axes


def _finest_bins(sample: Sample, names: Sequence[str]) -> list[list[Bin]]:
    if not names:
        return []
    columns, rows = sample.columns, sample.parts.sum()
    numbers = [
        day_number(columns.value(name, "date"), columns.dialect)
        if columns.types[name] in TEMPORAL
        else columns.number(name)
        for name in names
    ]
    stride = math.ceil(rows / max(QUANTILE_CELLS / len(names), FEWEST_FOR_QUANTILES))
    # The seed's last digits chose the sample, so others choose from it.
    chosen = sql("sqlnb_seed % 1000003 % $stride = 0 OR sqlnb_copies > $stride", stride=stride)

    def cut(bins: int) -> list[list[Bin]]:
        return quantile_bins(sample.engine, columns.relation, [(x, bins) for x in numbers], column(COPIES), chosen)

    found = cut(FINEST)
    fitting = (most for most in (FINEST, *LADDER[::-1]) if sum(min(len(bins), most) for bins in found) <= MOST_BINS)
    most = next(fitting, LADDER[0])
    return found if most == FINEST else cut(most)


def _numeric(number: int, feature: Binned, bins: Sequence[Bin], kind: ColumnType, is_users: bool) -> Axis:
    if kind in TEMPORAL:
        edges = [each.low for each in bins[1:]]
    else:
        edges = [_between(below.high, above.low, kind != "number") for below, above in pairwise(bins)]
    size = len(edges) + 1
    axis = Axis(number, replace(feature, edges=edges), (*(n for n in LADDER if n * STEP <= size), size), is_users)
    if is_users or kind in TEMPORAL or not bins:
        return axis
    low, high = bins[0].low, bins[-1].high
    # Within limits, one wild value can neither widen a class nor decide a row.
    gaussian = Gaussian(feature.column, origin=origin_for(Profile(low=low, high=high)), limits=(low, high))
    return replace(axis, gaussian=gaussian, is_bell_shaped=_is_bell_shaped(bins))


def _between(low: float, high: float, whole: bool) -> float:
    """The midpoint, without the digits that only rounding put there. A value on an edge belongs above it."""
    middle = math.ceil(low / 2 + high / 2) if whole else low / 2 + high / 2
    return next(float(edge) for edge in (float(f"{middle:.12g}"), middle, high) if low < edge <= high)


def _is_bell_shaped(bins: Sequence[Bin]) -> bool:
    """Whether a Gaussian is safe: several values, none of them dominant, and no long tail."""
    lows, highs, weights, means = np.array(bins).T
    if len(bins) < 5 or weights.max() > weights.sum() / 2:
        return False
    scaled = (means - lows[0]) / (highs[-1] - lows[0])
    deviations = scaled - np.average(scaled, weights=weights)
    variance = np.average(deviations**2, weights=weights)
    return bool(variance > 0.05**2 and np.average(deviations**4, weights=weights) < LONG_TAILS * variance**2)
