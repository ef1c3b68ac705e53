"""Fit without each fold in turn, and evaluate on it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from sqlnb.compiler.counting.counts import counts
from sqlnb.compiler.counting.merging import merged
from sqlnb.compiler.judging.metrics import metrics
from sqlnb.compiler.tables import pooled
from sqlnb.compiler.terms import terms_of
from sqlnb.engines import Engine
from sqlnb.errors import Error
from sqlnb.spec import Binned, Feature, Spec
from sqlnb.storage import Scratch, opened, working
from sqlnb.syntax import Node, Source, sql
from sqlnb.training import fitting
from sqlnb.training.classes import class_totals, with_classes
from sqlnb.training.inspection.draft import draft
from sqlnb.training.inspection.selection import Selection
from sqlnb.training.options import FitOptions, options_or_spec
from sqlnb.training.validation.folding import split


class Figures(NamedTuple):
    """The row that `evaluate` gives."""

    accuracy: float
    precision: float
    recall: float
    f1_score: float
    log_loss: float
    roc_auc: float | None  # None where the rows have one class
    n_rows: int
    baseline_accuracy: float


def mean_figures(folds: Sequence[Figures]) -> dict[str, Any]:
    known = ([value for value in values if value is not None] for values in zip(*folds, strict=True))
    return {name: fmean(values) if values else None for name, values in zip(Figures._fields, known, strict=True)}


class CrossValidation:
    """One source in folds, and one way of fitting."""

    def __init__(
        self, scratch: Scratch, source: Source, wanted: FitOptions | Spec, folds: int, group: str | None, most: float
    ) -> None:
        self.scratch, self.engine, self.wanted, self.folds = scratch, scratch.engine, wanted, folds
        group = None if group is None else source.find(group)
        target, weight = source.find(wanted.target), wanted.weight and source.find(wanted.weight)
        if group == target:
            raise Error(f"{group!r} cannot be both the target and the group.")
        if isinstance(wanted, Spec):
            names = list(dict.fromkeys(map(source.find, wanted.types)))
        else:
            selection = Selection(source, wanted)
            # The excluded columns and the group are left behind, unless the group is a feature by name.
            names = [name for name in selection.columns if name != group or name not in selection.others]
            self.wanted = replace(wanted, exclude=())
        self.folded = split(scratch, source, names, target, weight, folds, group, most)

    def figures(self, fold: int) -> Figures:
        """The metrics of one fold, by a model of the others."""
        if (units := self.folded.units) < self.folds:
            raise Error(f"{self.folds} folds need as many labelled rows or groups, and there are {units}. Use fewer.")
        whole, total, parts = self._counted
        try:
            with working(self.engine) as scratch:
                if isinstance(self.wanted, FitOptions) and not whole.features:
                    options = replace(self.wanted, positive=whole.positive)
                    spec, table = fitting.learn(self.folded.outside(fold), options, scratch)
                else:
                    table = scratch.table("counts", _without(fold, whole, total, parts))
                    spec = with_classes(whole, class_totals(self.engine, whole, table))
                # Even if this fold has all the rows of a third class, its figures are averages like the others'.
                model = fitting.derive(replace(spec, positive=whole.positive), table, scratch)
                return Figures(*self.engine.rows(metrics(model.trained, self.folded.inside(fold)))[0])
        except Error as error:
            raise Error(f"With fold {fold + 1} held out: {error}") from error

    @cached_property
    def _counted(self) -> tuple[Spec, Node, Node]:
        """The spec of all the rows, their counts, and each fold's, from one pass."""
        engine, wanted, rows = self.engine, self.wanted, self.folded.source
        spec = wanted if isinstance(wanted, Spec) else self._shared_spec(wanted)
        parts = self.scratch.table("parts", counts(spec, rows, engine.dialect, self.folded.fold))
        total = self.scratch.table("counts", pooled(parts))
        if isinstance(wanted, Spec):
            return with_classes(spec, class_totals(engine, spec, total)), total, parts
        return fitting.completed(engine, rows, spec, total, wanted), total, parts

    def _shared_spec(self, options: FitOptions) -> Spec:
        """Where each fold must make its own decisions, the spec has no features, and only the classes are counted."""
        selection = Selection(self.folded.source, options)
        spec = fitting.textbook(draft(self.engine, self.folded.source, selection, options))
        if options.tune or _bin_edges(spec.features) != _bin_edges(selection.features):
            return replace(spec, features=())
        return spec


@contextmanager
def cross_validation(
    engine: Engine, given: Any, options: Mapping[str, Any], folds: int, group: str | None, most_rows: float = math.inf
) -> Iterator[CrossValidation]:
    wanted = options_or_spec(engine, **options)
    with opened(engine, given, wanted.reading) as source, working(engine) as scratch:
        yield CrossValidation(scratch, source, wanted, folds, group, most_rows)


def _without(fold: int, spec: Spec, total: Node, parts: Node) -> Node:
    """The counts of the other folds. Only whole counts are subtracted: an outlier would take the other digits along."""
    if spec.weight or any(term.number_count for term in terms_of(spec)):
        return pooled(sql("SELECT * FROM $parts WHERE part <> $fold", parts=parts, fold=fold))
    return merged(total, sql("SELECT * FROM $parts WHERE part = $fold", parts=parts, fold=fold), -1)


def _bin_edges(items: Iterable[str | Feature]) -> list[Any]:
    """Quantiles that the user left open depend on the rows."""
    members = (member for item in items if isinstance(item, Feature) for member in item.members)
    return [member.edges for member in members if isinstance(member, Binned)]
