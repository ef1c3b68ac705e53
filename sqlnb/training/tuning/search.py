"""The search for refinements: grids with one more column, or one finer step, in whose cells the mistakes gather."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from sqlnb.spec import Gaussian
from sqlnb.syntax import Steps, column, named, sql, step, total
from sqlnb.training.tuning.axes import Axis, Grid, finest_of, with_axis
from sqlnb.training.tuning.slots import Cells
from sqlnb.training.tuning.survey import Survey
from sqlnb.training.tuning.weights import Weights

ROUNDS, PER_ROUND, PER_AXIS = 6, 24, 9
MOST_AXES, MOST_STEMS, MOST_PARTS = 30, 24, 5
MOST_CANDIDATES, LATER_CANDIDATES, RETRIED = 500, 200, 64  # in the first round; new ones in each other; and old ones
# A round tries each candidate on a share of the mistakes. A large sample takes long anyway, and has fainter patterns.
# Many classes split the mistakes further.
FEWEST_TRIALS, MOST_TRIALS, TRIALS_PER_CLASS, TRIALS_PER_ROW = 2_000_000, 6_000_000, 250_000, 20
# Of a feature with bins, all of whose cells are smoothed: one for this many rows, within bounds.
ROWS_PER_CELL, USUAL_CELLS, MOST_CELLS = 4, 4000, 20_000
DAMPING = 2.0  # squared residuals, added to each cell's, so that a cell of a few rows counts for little
SIGNIFICANT = 2.5  # standard deviations: among hundreds of candidates, some look good by chance
# A round is the last if it removes less of the loss than this. Each must do this many times better than the one before,
# as it takes longer and leaves less for the next.
WORTHWHILE, RISE = 0.002, 2.5


class Refinement(NamedTuple):
    grid: Grid
    parent: Grid


class Search:
    def __init__(self, weights: Weights, surveys: Mapping[Axis, Survey], crosses: bool) -> None:
        """`surveys` has the axes that may be refined."""
        self.weights, self.coded, self.surveys, self.crosses = weights, weights.coded, surveys, crosses
        self.taken = {each.grid for slot in weights.fitted for each in slot.members if isinstance(each, Cells)}
        self.most_cells = min(max(self.coded.sample.parts.sum() / ROWS_PER_CELL, USUAL_CELLS), MOST_CELLS)
        self.tried: set[Grid] = set()
        # Gains seldom grow as the model does, so a candidate is tried again only if it stood out and found no room.
        self.promising: dict[Refinement, float] = {}

    def choose(self, is_first: bool) -> list[Refinement]:
        """A round's best candidates."""
        parents = self._candidates(is_first)
        chosen: list[Refinement] = []
        uses: Counter[Axis] = Counter()
        self.promising = {each: gain for each, gain in self.promising.items() if each.grid not in parents}
        self.tried.update(parents)
        for grid, gain in self._ranked(list(parents)):
            found, axes = Refinement(grid, parents[grid]), list(dict(grid))
            is_new = all(axes != list(dict(other.grid)) for other in chosen)
            if is_new and len(chosen) < PER_ROUND and all(uses[axis] < PER_AXIS for axis in axes):
                chosen += [each for each in _in_steps(found) if each.grid not in self.taken]
                uses.update(axes)
                self.taken.update(each.grid for each in chosen)
            else:
                self.promising[found] = gain
        return chosen

    def _candidates(self, is_first: bool) -> dict[Grid, Grid]:
        """Each with its parent, the likeliest first."""
        stems, axes = self._by_importance()
        crossable = [axis for axis in axes if self._is_crossable(axis)][:MOST_AXES]
        singles: list[Grid] = [((axis, axis.resolutions[0]),) for axis in crossable]
        crosses = [stem for stem in stems if 1 < len(stem) < MOST_PARTS][:MOST_STEMS]
        # Columns that say nothing alone may say much together, so the first round tries them all.
        wider = _wider(singles if is_first else [*crosses, *singles[: MOST_STEMS // 3]], singles)
        finer = [Refinement(grid, stem) for stem in stems for grid in _finer(stem)]
        finer, wider = ([each for each in new if each.grid not in self.tried] for new in (finer, wider))
        again = sorted(self.promising, key=lambda each: -self.promising[each])[:RETRIED]
        most = MOST_CANDIDATES if is_first else LATER_CANDIDATES + len(again)
        likeliest = [*again, *finer[: most // 3], *(wider if self.crosses else ())]

        finest = _finest_grids(stems)
        found: dict[Grid, Grid] = {}
        for grid, parent in likeliest:
            if len(found) < most and grid not in self.taken and self._fits(grid, finest):
                found.setdefault(grid, parent)
        if is_first:  # a column that had no place at first may say much once the others have spoken
            lone: list[Grid] = [((axis, axis.moderate),) for axis in axes[:MOST_CANDIDATES]]
            found |= {grid: () for grid in lone if grid not in self.taken and grid not in found}
        return found

    def _by_importance(self) -> tuple[list[Grid], list[Axis]]:
        """The model's grids that may grow, and the axes that they may grow by."""
        by_grid: dict[Grid, float] = defaultdict(float)
        by_columns: dict[tuple[str, ...], float] = defaultdict(float)
        for slot, importance in self.weights.importance().items():
            if len(slot.members) == 1 and isinstance(member := slot.members[0], Cells):
                by_grid[member.grid] += importance
                for axis, _ in member.grid:
                    by_columns[axis.feature.reads] += importance
            elif len(slot.members) == 1 and isinstance(member, Gaussian):
                by_columns[member.reads] += importance
        grids = [grid for grid in sorted(by_grid, key=by_grid.__getitem__, reverse=True) if grid[0][0] in self.surveys]
        return grids, sorted(self.surveys, key=lambda a: (-by_columns[a.feature.reads], -self.surveys[a].significance))

    def _is_crossable(self, axis: Axis) -> bool:
        levels = self.surveys[axis].levels
        return levels > 1 and (not axis.is_category or levels <= max(8, self.coded.rows / 20))

    def _fits(self, grid: Grid, finest: Mapping[tuple[Axis, ...], Grid]) -> bool:
        whole = finest_of([grid, finest.get(tuple(dict(grid)), grid)])
        bins = math.prod(axis.bins_at(axis.counted_at(depth)) + 1 for axis, depth in whole if not axis.is_category)
        levels = math.prod(self.surveys[axis].levels for axis, _ in whole if axis.is_category)
        return bins == 1 or bins * min(levels, self.coded.rows) <= self.most_cells

    def _ranked(self, grids: Sequence[Grid]) -> list[tuple[Grid, float]]:
        """Those that stand out from chance, each with its gain, the best first."""
        if not grids:
            return []
        coded, steps, is_binary = self.coded, Steps(), len(self.coded.sample.shares) == 2
        for_classes = min(TRIALS_PER_CLASS * len(coded.sample.shares), MOST_TRIALS)
        trials = max(FEWEST_TRIALS, for_classes, TRIALS_PER_ROW * coded.sample.parts.sum())
        # Each code is computed once, and the grids are made of them.
        aliases = {part: f"c{at}" for at, part in enumerate(dict.fromkeys(chain.from_iterable(grids)))}
        query = step(
            "tuning/mistakes",
            rivals=self.weights.rivals(steps),
            scored=coded.scored,
            codes=[named(axis.code_at(depth), alias) for (axis, depth), alias in aliases.items()],
            thin=max(self.weights.mistakes * (1 if is_binary else 2) * len(grids) / trials, 1e-9),
            first_target=int(is_binary),
        )
        mistakes = steps.add("mistakes", query, materialized=coded.dialect.materialized(True))
        cells = [total(column(aliases[part]) for part in grid) for grid in grids]
        if coded.sample.spec.holdout.shares_units:
            by_fold = """SELECT term, cell, target, SUM(residual) AS residual, POWER(SUM(residual), 2) AS square
                         FROM $long GROUP BY term, cell, target, fold"""
            long = sql(by_fold, long=coded.long(mistakes, ("target", "residual", "fold"), cell=cells))
        else:
            long = coded.long(mistakes, ("target", "residual", "square"), cell=cells)
        rows = coded.engine.rows(steps.finish(step("tuning/gains", parts=long, damping=DAMPING)))
        significant = [(-round(gain, 4), at) for at, gain, noise in rows if gain > SIGNIFICANT * noise]
        return [(grids[at], -loss) for loss, at in sorted(significant)]


def _finest_grids(grids: Sequence[Grid]) -> dict[tuple[Axis, ...], Grid]:
    """The grid of the one feature that each set of axes will make."""
    finest: dict[tuple[Axis, ...], Grid] = {}
    for grid in grids:
        axes = tuple(dict(grid))
        finest[axes] = finest_of([grid, finest.get(axes, grid)])
    return finest


def _wider(stems: Sequence[Grid], singles: Sequence[Grid]) -> list[Refinement]:
    """Stems with one more axis, the pairs of high ranks first. Two forms of one number don't cross."""
    pairs = [
        ((stem_rank + 3) * (axis_rank + 3), Refinement(with_axis(stem, axis, depth), stem))
        for stem_rank, stem in enumerate(stems)
        for axis_rank, ((axis, depth),) in enumerate(singles)
        if all(axis.feature.name != other.feature.name for other, _ in stem)
    ]
    return [refinement for _, refinement in sorted(pairs, key=lambda pair: pair[0])]


def _finer(grid: Grid) -> Iterator[Grid]:
    """One axis a step finer, or all of them by any number of steps: two numbers may differ only in fine detail."""
    ladders = [[deeper for deeper in axis.resolutions if deeper >= depth] for axis, depth in grid]
    for steps in range(1, max(map(len, ladders))):
        yield tuple((axis, ladder[: steps + 1][-1]) for (axis, _), ladder in zip(grid, ladders, strict=True))
    for (axis, _), ladder in zip(grid, ladders, strict=True):
        yield from (with_axis(grid, axis, deeper) for deeper in ladder[1:2])


def _in_steps(leap: Refinement) -> list[Refinement]:
    """A cross that gets several steps finer goes by way of the last but one, toward which its sparse cells shrink."""
    before = dict(leap.parent)
    if len(leap.grid) == len(before) > 1:
        between = tuple((axis, max(axis.coarser(depth), before[axis])) for axis, depth in leap.grid)
        if between != leap.parent:
            return [Refinement(between, leap.parent), Refinement(leap.grid, between)]
    return [leap]
