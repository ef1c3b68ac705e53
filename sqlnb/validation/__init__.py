"""Cross-validation: judge a way of fitting on rows that the fit never saw."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlnb import training
from sqlnb.classes import class_totals, with_classes, with_wishes
from sqlnb.compiler import counts
from sqlnb.compiler.merging import merged
from sqlnb.compiler.metrics import metrics
from sqlnb.engines import engine_for
from sqlnb.errors import Error
from sqlnb.features import Binned, Counts, Cross, Gaussian, check_whole
from sqlnb.inspection.draft import Wishes, draft
from sqlnb.inspection.ties import with_ties
from sqlnb.scratch import Scratch, working
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.storage.store import Revision
from sqlnb.syntax import Node, sql, step
from sqlnb.training import Settings
from sqlnb.validation.figures import Estimate, FoldResults, Scores
from sqlnb.validation.folding import split

MAX_FOLDS = 1000
# The estimate that follows a fit: its sample, its folds, and how many of them are worth tuning afresh for.
FEWEST_ROWS, MOST_ROWS, FOLDS = 30, 50_000, 5
ENOUGH_HELD_OUT, MOST_TUNINGS = 500, 3


def cross_validate(con: Any, source: Any, *, folds: int = 5, group: str | None = None, **options: Any) -> FoldResults:
    """Fit without each fold in turn, and evaluate on it. `options` are those of `fit`, such as `target`.

    Rows with the same value of `group` stay in one fold. The result has one row for each fold.
    """
    folds = check_whole("folds", folds, 2, MAX_FOLDS)
    with _trial(con, source, options, folds, group) as trial:
        return FoldResults(trial.engine, [trial.scores(at) for at in range(folds)], source)


def estimate(con: Any, source: Any, **options: Any) -> Estimate:
    """How well `fit` with these options does on rows that it never saw, from a bounded sample."""
    try:
        with _trial(con, source, options, FOLDS, None, MOST_ROWS) as trial:
            rows, plan = trial.folded.rows, trial.plan
            if rows < FEWEST_ROWS:
                return Estimate([], f"{rows} rows are too few to hold some out")
            tunes = isinstance(plan, Settings) and plan.tune
            wanted = min(math.ceil(ENOUGH_HELD_OUT * FOLDS / rows), MOST_TUNINGS) if tunes else FOLDS
            caveat = f"It comes from a sample of the {rows:,} rows, so it may be low." * trial.folded.sampled
            if isinstance(plan, Spec) and plan.tuned:
                caveat = "It is optimistic if the spec was tuned on these rows."
            return Estimate([trial.scores(at) for at in range(wanted)], caveat)
    except Error as error:
        return Estimate([], str(error).removesuffix("."))


@contextmanager
def _trial(
    con: Any, source: Any, options: dict[str, Any], folds: int, group: str | None, most: float = math.inf
) -> Iterator[Trial]:
    engine = engine_for(con)
    plan = training.plan(engine, **options)
    with engine.open(source, plan.reading) as rows, working(engine) as scratch:
        yield Trial(scratch, rows, plan, folds, group, most)


class Trial:
    """One source in folds, and one way of fitting."""

    def __init__(
        self, scratch: Scratch, source: Source, plan: Settings | Spec, folds: int, group: str | None, most: float
    ) -> None:
        self.scratch, self.engine, self.plan, self.folds = scratch, scratch.engine, plan, folds
        group = None if group is None else source.find(group)
        target, weight = source.find(plan.target), plan.weight and source.find(plan.weight)
        if group == target:
            raise Error(f"{group!r} cannot be both the target and the group.")
        if isinstance(plan, Spec):
            names = list(dict.fromkeys(map(source.find, plan.types)))
        else:
            wishes = Wishes(source, target, plan.features, plan.exclude, weight)
            # The excluded columns and the group are left behind, unless the group is a feature by name.
            names = [name for name in wishes.columns if name != group or name not in wishes.others]
            self.plan = replace(plan, exclude=())
        self.folded = split(scratch, source, names, target, weight, folds, group, most)

    def scores(self, at: int) -> Scores:
        """The metrics of one fold, by a model of the others."""
        if (units := self.folded.units) < self.folds:
            raise Error(f"{self.folds} folds need as many labelled rows or groups, and there are {units}. Use fewer.")
        engine, (whole, total, parts) = self.engine, self._counted
        try:
            with working(engine) as scratch:
                if isinstance(self.plan, Settings) and not whole.features:
                    settings = replace(self.plan, positive=whole.positive)
                    spec, table = training.learn(engine, self.folded.outside(at), settings, scratch)
                else:
                    table = scratch.table("counts", _without(at, whole, total, parts))
                    spec = training.recount(engine, whole, table)
                # Even if this fold has all the rows of a third class, its figures are averages like the others'.
                spec = replace(spec, positive=whole.positive)
                model = Revision(engine, spec, training.derive(engine, spec, table, scratch))
                return Scores(*engine.rows(metrics(model.trained, self.folded.inside(at)))[0])
        except Error as error:
            raise Error(f"With fold {at + 1} held out: {error}") from error

    @cached_property
    def _counted(self) -> tuple[Spec, Node, Node]:
        """The spec of all the rows, their counts, and each fold's, from one pass. Where each fold must make its own
        decisions, the spec has no features, and only the classes are counted."""
        engine, plan, rows = self.engine, self.plan, self.folded.source
        if isinstance(plan, Spec):
            spec = plan
        else:
            wishes = Wishes(rows, plan.target, plan.features, (), plan.weight)
            spec = training.textbook(draft(engine, rows, wishes, plan.alpha, plan.tune, plan.time_zone))
            if plan.tune or _cuts(spec.features) != _cuts(wishes.features):
                spec = replace(spec, features=())
        parts = self.scratch.table("parts", counts.counts(spec, rows, engine.dialect, self.folded.fold))
        total = self.scratch.table("counts", step("counting/other_folds", parts=parts, fold=-1))
        totals = class_totals(engine, spec, total)
        if isinstance(plan, Spec):
            return with_classes(spec, totals), total, parts
        spec = with_wishes(spec, totals, plan.priors, plan.positive)
        return with_ties(engine, rows, spec, total), total, parts


def _without(fold: int, spec: Spec, total: Node, parts: Node) -> Node:
    """The counts of the other folds: by subtraction where that is exact, and otherwise by addition."""
    if spec.weight or any(isinstance(feature, Gaussian | Counts) for feature in spec.features):
        return step("counting/other_folds", parts=parts, fold=fold)
    return merged(total, sql("SELECT * FROM $parts WHERE part = $fold", parts=parts, fold=fold), -1)


def _cuts(features: Iterable[Any]) -> list[Any]:
    """The edges of all bins. Quantiles that the user left open depend on the rows."""
    parts = (part for feature in features for part in (feature.parts if isinstance(feature, Cross) else [feature]))
    return [part.edges for part in parts if isinstance(part, Binned)]
