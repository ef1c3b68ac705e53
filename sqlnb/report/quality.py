"""How well the model does on the report's rows."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from sqlnb.compiler.judging.judgements import judgements
from sqlnb.compiler.judging.metrics import confusion_matrix
from sqlnb.compiler.queries import Request
from sqlnb.storage import Revision, Scratch
from sqlnb.syntax import Source
from sqlnb.training.classes import class_totals

CURVE_POINTS, SHOWN_MISTAKES = 200, 12
TOP_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)


def ask(model: Revision, query: str, source: Any, **options: Any) -> list[SimpleNamespace]:
    """The rows of one of the model's queries, by column name."""
    text = model.engine.text(Request(query, options).compile(model.trained, source))
    names = model.engine.column_names(text)
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in model.engine.rows(text)]


class Quality:
    def __init__(self, model: Revision, source: Source, scratch: Scratch) -> None:
        self.spec = spec = model.spec
        scoring = judgements(model.trained, source)
        scored = replace(scoring, rows=scratch.table("judged", scoring.rows))
        (self.overall,) = ask(model, "metrics", scored)
        self.by_class = ask(model, "metrics", scored, by_class=True)
        self.calibration = ask(model, "calibration", scored)
        self.shifted = [row for row in ask(model, "drift", source) if row.status not in ("stable", None)]
        self.curves: dict[Any, list[SimpleNamespace]] = defaultdict(list)
        for point in ask(model, "roc_curve", scored, points=CURVE_POINTS):
            if point.recall is not None and point.false_positive_rate is not None:
                self.curves[getattr(point, "class")].append(point)
        matrix = model.engine.rows(confusion_matrix(model.trained, scored))
        self.confusion = {self.label(actual): counts for actual, *counts in matrix}
        totals = class_totals(model.engine, spec, model.tables.counts)
        self.training_rows = {label: totals[label][1] for label in spec.labels}

    def label(self, value: Any) -> str:
        """A class as the model spells it, or a label that it doesn't know as text."""
        return self.spec.labels[self.spec.classes.index(value)] if value in self.spec.classes else str(value)

    @property
    def is_training_set(self) -> bool:
        return self.training_rows == {self.label(getattr(row, "class")): row.n_rows for row in self.by_class}

    @property
    def commonest(self) -> str:
        return max(self.confusion, key=lambda label: sum(self.confusion[label]))

    @property
    def mistakes(self) -> list[tuple[str, str, float]]:
        """The commonest: actual class, predicted class and count."""
        cells = [
            (actual, predicted, n)
            for actual, counts in self.confusion.items()
            for predicted, n in zip(self.spec.labels, counts, strict=True)
            if n and actual != predicted
        ]
        return sorted(cells, key=lambda cell: -cell[2])[:SHOWN_MISTAKES]

    @cached_property
    def gains(self) -> list[SimpleNamespace]:
        """Of two classes, the positive one's curve, with the `share` of the rows that each threshold picks."""
        curve = next(iter(self.curves.values()), []) if self.spec.positive is not None else []
        picked = [point.true_positives + point.false_positives for point in curve]
        return [SimpleNamespace(**vars(point), share=n / picked[-1]) for point, n in zip(curve, picked, strict=True)]

    @property
    def top_slices(self) -> list[SimpleNamespace]:
        """The points of `gains` nearest to some round shares."""
        nearest = (min(self.gains, key=lambda point: abs(point.share - share)) for share in TOP_SHARES if self.gains)
        return list({point.threshold: point for point in nearest}.values())
