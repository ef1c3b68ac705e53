"""The search for refinements: grids with one more column, or one finer step, in whose cells the mistakes gather."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from sqlnb.spec import Gaussian
from sqlnb.syntax import Steps, named, sql, step
from sqlnb.training.tuning.axes import Axis, Grid, cell_of, with_axis
from sqlnb.training.tuning.evidence import Cells
from sqlnb.training.tuning.survey import Survey
from sqlnb.training.tuning.weights import Weights

ROUNDS, PER_ROUND, PER_AXIS = 6, 16, 6
MOST_AXES, MOST_STEMS, MOST_PARTS = 30, 24, 5
MOST_LONE = 2000
MOST_CANDIDATES, MOST_MISTAKES = 500, 12_000  # these bound one round's work
MOST_BIN_CELLS = 20_000  # of a feature with bins, all of whose cells are smoothed
DAMPING = 2.0  # squared residuals, added to each cell's, so that a cell of a few rows counts for little
SIGNIFICANT = 2.5  # standard deviations: among hundreds of candidates, some look good by chance
WORTHWHILE = 0.002  # a round is the last if it removes less of the loss than this


class Search:
    def __init__(self, weights: Weights, surveys: Mapping[Axis, Survey], crosses: bool) -> None:
        """`surveys` has the axes that may be refined."""
        self.weights, self.coded, self.surveys, self.crosses = weights, weights.coded, surveys, crosses
        self.tried = {each.grid for slot in weights.fitted for each in slot.members if isinstance(each, Cells)}
        self.promising: list[tuple[Grid, Grid]] | None = None  # the candidates that the last round had no room for

    def choose(self) -> list[tuple[Grid, Grid]]:
        """The best candidates, each with its parent."""
        candidates = self._candidates()
        chosen: list[tuple[Grid, Grid]] = []
        uses: Counter[Axis] = Counter()
        self.promising = []
        for grid in self._ranked(list(candidates)):
            axes = [axis for axis, _ in grid]
            is_new = all(axes != [axis for axis, _ in other] for other, _ in chosen)
            if is_new and len(chosen) < PER_ROUND and all(uses[axis] < PER_AXIS for axis in axes):
                chosen += [step for step in _path(candidates[grid], grid) if step[0] not in self.tried]
                uses.update(axes)
                self.tried.update(each for each, _ in chosen)
            else:
                self.promising.append((grid, candidates[grid]))
        return chosen

    def _candidates(self) -> dict[Grid, Grid]:
        """Each with its parent, the likeliest first."""
        by_grid: dict[Grid, float] = defaultdict(float)
        by_column: dict[str, float] = defaultdict(float)
        for slot, importance in self.weights.importance().items():
            if len(slot.members) == 1 and isinstance(member := slot.members[0], Cells):
                by_grid[member.grid] += importance
                for axis, _ in member.grid:
                    by_column[axis.column] += importance
            elif len(slot.members) == 1 and isinstance(member, Gaussian):
                by_column[member.column] += importance
        ranked = sorted(self.surveys, key=lambda axis: (-by_column[axis.column], -self.surveys[axis].significance))
        stems = [grid for grid in sorted(by_grid, key=by_grid.__getitem__, reverse=True) if grid[0][0] in self.surveys]
        finest = self._finest_grids(stems)

        finer = [(grid, stem) for stem in stems for grid in _finer(stem)]
        wider = (
            self._wider(stems, [axis for axis in ranked if self._is_crossable(axis)][:MOST_AXES])
            if self.crosses
            else []
        )
        found: dict[Grid, Grid] = {}
        for grid, parent in [*finer[: MOST_CANDIDATES // 3], *(self.promising or ())[: 2 * PER_ROUND], *wider]:
            if len(found) < MOST_CANDIDATES and grid not in self.tried and self._fits(grid, finest):
                found.setdefault(grid, parent)
        if self.promising is None:  # a column that had no place at first may say much once the others have spoken
            lone: list[Grid] = [((axis, axis.moderate),) for axis in ranked[:MOST_LONE]]
            found |= {grid: () for grid in lone if grid not in self.tried and grid not in found}
        return found

    def _wider(self, stems: Sequence[Grid], axes: Sequence[Axis]) -> list[tuple[Grid, Grid]]:
        """Stems with one more column, the pairs of high ranks first."""
        singles: list[Grid] = [((axis, axis.resolutions[0]),) for axis in axes]
        crosses = [stem for stem in stems if 1 < len(stem) < MOST_PARTS][:MOST_STEMS]
        # Columns that say nothing alone may say much together, so the first round tries them all.
        stems = singles if self.promising is None else [*crosses, *singles[: MOST_STEMS // 3]]
        pairs = [
            ((stem_rank + 3) * (axis_rank + 3), with_axis(stem, axis, axis.resolutions[0]), stem)
            for stem_rank, stem in enumerate(stems)
            for axis_rank, axis in enumerate(axes)
            if all(_can_cross(axis, other) for other, _ in stem)
        ]
        return [(grid, stem) for _, grid, stem in sorted(pairs, key=lambda pair: pair[0])]

    def _is_crossable(self, axis: Axis) -> bool:
        levels = self.surveys[axis].levels
        return levels > 1 and (axis.resolutions != (1,) or levels <= max(8, self.coded.rows / 20))

    def _finest_grids(self, grids: Sequence[Grid]) -> dict[tuple[Axis, ...], Grid]:
        """The grid of the one feature that each set of axes will make."""
        finest: dict[tuple[Axis, ...], Grid] = {}
        for grid in grids:
            axes = tuple(dict(grid))
            finest[axes] = finest_of([grid, finest.get(axes, grid)])
        return finest

    def _fits(self, grid: Grid, finest: Mapping[tuple[Axis, ...], Grid]) -> bool:
        whole = finest_of([grid, finest.get(tuple(dict(grid)), grid)])
        bins = math.prod(bins + 1 for axis, bins in whole if axis.resolutions != (1,))
        levels = math.prod(self.surveys[axis].levels for axis, _ in whole if axis.resolutions == (1,))
        return bins == 1 or bins * min(levels, self.coded.rows) <= MOST_BIN_CELLS

    def _ranked(self, grids: Sequence[Grid]) -> list[Grid]:
        """Those that stand out from chance, the best first."""
        if not grids:
            return []
        coded, steps, is_binary = self.coded, Steps(), len(self.coded.sample.shares) == 2
        # Each code is computed once, and the grids are made of them.
        parts = {part: Axis(at, part[0].feature) for at, part in enumerate(dict.fromkeys(chain.from_iterable(grids)))}
        query = step(
            "tuning/mistakes",
            rivals=self.weights.rivals(steps),
            scored=coded.scored,
            codes=[named(axis.code_at(bins), coarse.code.name) for (axis, bins), coarse in parts.items()],
            thin=max(self.weights.mistakes * (1 if is_binary else 2) / MOST_MISTAKES, 1e-9),
            first_target=int(is_binary),
        )
        mistakes = steps.add("mistakes", query, materialized=coded.dialect.materialized(True))
        cells = [cell_of(tuple((parts[part], 1) for part in grid)) for grid in grids]
        if coded.sample.spec.holdout.unit in ("groups", "days"):
            by_fold = """SELECT term, cell, target, SUM(residual) AS residual, POWER(SUM(residual), 2) AS square
                         FROM $long GROUP BY term, cell, target, fold"""
            long = sql(by_fold, long=coded.long(mistakes, ("target", "residual", "fold"), cell=cells))
        else:
            long = coded.long(mistakes, ("target", "residual", "square"), cell=cells)
        rows = coded.engine.rows(steps.finish(step("tuning/gains", parts=long, damping=DAMPING)))
        significant = [(-round(gain, 4), at) for at, gain, noise in rows if gain > SIGNIFICANT * noise]
        return [grids[at] for _, at in sorted(significant)]


def finest_of(grids: Sequence[Grid]) -> Grid:
    """Of grids over the same axes."""
    return tuple((parts[0][0], max(bins for _, bins in parts)) for parts in zip(*grids, strict=True))


def _finer(grid: Grid) -> Iterator[Grid]:
    """One column a step finer, or all of them by any number of steps: two numbers may differ only in fine detail."""
    ladders = [[more for more in axis.resolutions if more >= bins] for axis, bins in grid]
    for steps in range(1, max(map(len, ladders))):
        yield tuple(
            (axis, ladder[min(steps, len(ladder) - 1)]) for (axis, _), ladder in zip(grid, ladders, strict=True)
        )
    for (axis, _), ladder in zip(grid, ladders, strict=True):
        yield from (with_axis(grid, axis, more) for more in ladder[1:2])


def _path(parent: Grid, grid: Grid) -> list[tuple[Grid, Grid]]:
    """A long leap to a finer grid goes by way of one in between, toward which its sparse cells can shrink."""
    coarser = tuple((axis, max([n for n in axis.resolutions if n < bins], default=bins)) for axis, bins in grid)
    if len(grid) == len(parent) > 1 and coarser != parent == tuple(map(min, coarser, parent)):
        return [(coarser, parent), (grid, coarser)]
    return [(grid, parent)]


def _can_cross(axis: Axis, other: Axis) -> bool:
    """Two parts of a date can, but not two forms of one number."""
    return axis.feature.name != other.feature.name
