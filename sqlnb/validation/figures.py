"""What cross-validation found: a result with one row for each fold, or an estimate in words."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from sqlnb.display import html_table, text_table
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error
from sqlnb.result import Result, T
from sqlnb.storage.store import TemporaryStore
from sqlnb.syntax import cast, column, named, quoted, select, sql, union_all


class Scores(NamedTuple):
    """The row that `evaluate` gives."""

    accuracy: float
    precision: float
    recall: float
    f1_score: float
    log_loss: float
    roc_auc: float | None  # None where the rows have one class
    n_rows: int
    baseline_accuracy: float


def average(folds: Sequence[Scores]) -> dict[str, Any]:
    known = ([value for value in values if value is not None] for values in zip(*folds, strict=True))
    return {name: fmean(values) if values else None for name, values in zip(Scores._fields, known, strict=True)}


class FoldResults(Result):
    """`fold`, from 1, then the columns of `evaluate`. The work is done: its query only lists the figures."""

    NAMES = ("fold", *Scores._fields)

    def __init__(self, engine: Engine, folds: Sequence[Scores], source: Any) -> None:
        self._engine, self._store, self._given, self._folds = engine, TemporaryStore(engine), source, folds
        self._rows = [(at, *scores) for at, scores in enumerate(folds, 1)]

    def mean(self) -> dict[str, Any]:
        """Each figure's mean over the folds."""
        return average(self._folds)

    @property
    def sql(self) -> str:
        types = ["BIGINT" if name in ("fold", "n_rows") else "DOUBLE" for name in self.NAMES]
        rows = (select(map(named, map(cast, row, types), map(quoted, self.NAMES))) for row in self._rows)
        return self._engine.text(select([sql("*")], union_all(rows), order=[column("fold")]))

    def spark(self) -> Any:
        if not self._engine.has_frames:
            return super().spark()
        return self._engine.spark(self.sql)

    def to_view(self, name: str, replace: bool = False) -> None:
        raise Error("A view of these figures would never change. Use to_table().")

    def __repr__(self) -> str:
        return text_table(self.NAMES, [*self._rows, ("mean", *self.mean().values())])

    def _repr_html_(self) -> str:
        return html_table(self.NAMES, [*self._rows, ("mean", *self.mean().values())])

    def _run(self, action: Callable[[str], T], ordered: bool = True, held: ExitStack | None = None) -> T:
        with ExitStack() as stack:
            (held or stack).enter_context(self._engine.transaction())
            return action(self.sql)


@dataclass(frozen=True)
class Estimate:
    folds: Sequence[Scores]
    remark: str = ""  # a caveat or, without folds, why there is no estimate

    def __str__(self) -> str:
        if not self.folds:
            return f"No held-out estimate: {self.remark}."
        mean, rows = average(self.folds), sum(scores.n_rows for scores in self.folds)
        # Agresti and Coull's 95% interval, which isn't empty at 100%.
        share = (mean["accuracy"] * rows + 2) / (rows + 4)
        margin = 1.96 * math.sqrt(share * (1 - share) / (rows + 4))
        area = "" if mean["roc_auc"] is None else f", ROC AUC {mean['roc_auc']:.3f}"
        return (
            f"Held-out estimate, on {rows:,} rows: accuracy {mean['accuracy']:.1%} ± {margin:.1%}"
            f" (baseline {mean['baseline_accuracy']:.1%}), log-loss {mean['log_loss']:.3f}{area}. {self.remark}"
        ).rstrip()
