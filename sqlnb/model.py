"""The model object: what users do with a trained model."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from sqlnb.basics import check_whole, name_list
from sqlnb.compiler.queries import Request
from sqlnb.engines import engine_for
from sqlnb.errors import Error
from sqlnb.export import dbt, script
from sqlnb.report.summary import UNCOMMITTED, Summary
from sqlnb.result import Result
from sqlnb.spec import Rule, Spec
from sqlnb.spec.decisions import labelled_costs
from sqlnb.spec.features import MAX_BINS
from sqlnb.storage import ModelQuery, NamedStore, Store, TemporaryStore
from sqlnb.training import maintenance
from sqlnb.training.classes import class_totals

MAX_REASONS = MAX_SAMPLES = 100


class Model:
    """Made by `sqlnb.fit` and `sqlnb.load`. A stored model follows changes that others make to it."""

    def __init__(self, store: Store) -> None:
        self._store, self._engine = store, store.engine
        self._uncommitted = False

    @classmethod
    def at(cls, con: Any, name: str | None) -> Self:
        engine = engine_for(con)
        return cls(TemporaryStore(engine) if name is None else NamedStore(engine, name))

    @property
    def name(self) -> str | None:
        return self._store.name.last if self._store.name else None

    @property
    def spec(self) -> Spec:
        return self._store.current().spec

    @property
    def classes(self) -> list[Any]:
        """Sorted, in the target's own type."""
        return list(self.spec.classes)

    # Decide and explain

    def predict(self, source: Any, keep: Sequence[str] | None = None, **options: Any) -> Result:
        """The kept columns (default: all), then `prediction` and `confidence`.

        threshold=p predicts the positive class from that probability up. costs={actual: {predicted: cost}} picks the
        answer of least expected cost. abstain_below=p gives NULL when less sure. reasons=n adds n reason columns.
        """
        return self._predictions(source, keep, False, **options)

    def predict_proba(self, source: Any, keep: Sequence[str] | None = None, **options: Any) -> Result:
        """As `predict`, then one `prob_<class>` column for each class."""
        return self._predictions(source, keep, True, **options)

    def explain(self, source: Any, keep: Sequence[str] | None = None) -> Result:
        """Each row's contributions, which add up to the log-odds of its prediction against the runner-up."""
        return self._result("explanations", source, keep=name_list(keep))

    def importance(self) -> Result:
        """The features, ranked by the share of the uncertainty about the class that each removes by itself."""
        return Result(ModelQuery(self._store, Request("importance")))

    # Judge

    def evaluate(self, source: Any, by_class: bool = False, *, threshold: float | None = None) -> Result:
        """Accuracy, precision, recall, F1, log-loss and ROC AUC on labelled rows: one row, or one for each class."""
        threshold = Rule.of(self.spec, threshold).threshold
        return self._result("metrics", source, by_class=bool(by_class), threshold=threshold)

    def confusion_matrix(self, source: Any, *, threshold: float | None = None) -> Result:
        """One row for each actual class, with one column of counts for each predicted class."""
        return self._result("confusion_matrix", source, threshold=Rule.of(self.spec, threshold).threshold)

    def roc_curve(self, source: Any, points: int | None = None) -> Result:
        """Recall, false positive rate, precision and lift at every threshold, or at up to `points` for each class."""
        return self._result("roc_curve", source, points=None if points is None else check_whole("points", points, 2))

    def calibration(self, source: Any, bins: int = 10) -> Result:
        """What the model said beside how often it came true, in equally wide bins of probability."""
        return self._result("calibration", source, bins=check_whole("bins", bins, 1, MAX_BINS))

    # Maintain

    def drift(self, source: Any) -> Result:
        """How far each feature of these rows, which need no labels, has moved from the training rows."""
        return self._result("drift", source)

    def update(self, source: Any) -> Self:
        """Add rows, as if they had been there in training."""
        return self._changed(maintenance.update(self._store, source, 1))

    def forget(self, source: Any) -> Self:
        """Remove rows that the model was trained on."""
        return self._changed(maintenance.update(self._store, source, -1))

    def merge(self, other: "Model") -> Self:
        """Add the counts of another model of the same spec, which stays as it is."""
        if not isinstance(other, Model):
            raise Error(f"merge takes a model, not a {type(other).__name__}. Use sqlnb.load(con, name) to get one.")
        return self._changed(maintenance.merge(self._store, other._store))

    def copy_to(self, con: Any, name: str | None = None, replace: bool = False) -> Self:
        """The same model on another connection or engine, or under another name."""
        model, copy = self._store.current(), self.at(con, name)
        return copy._changed(maintenance.copy(model, copy._store, replace))

    def drop(self) -> None:
        """Remove the model's tables, and the macro and saved views that can't work without them."""
        with self._engine.transaction():
            self._store.drop()

    # Export

    def to_sql(self, **options: Any) -> str:
        """A training script (train=), a scoring query (score=) or one self-contained SELECT: see `sqlnb.to_sql`."""
        return script.to_sql(self._store, **options)

    def to_dbt(self, folder: Any, **options: Any) -> list[Path]:
        """Write dbt models that train on train= and score score=: see `sqlnb.to_dbt`."""
        return dbt.to_dbt(self._store, folder, **options)

    # See

    def report(self, source: Any, path: str | os.PathLike[str], samples: int = 4) -> Path:
        """Write one HTML page on how the model does on these labelled rows, with `samples` of them explained."""
        from sqlnb.report.page import write_report

        return write_report(self._store, source, path, check_whole("samples", samples, 0, MAX_SAMPLES))

    def summary(self) -> str:
        return str(self._summary())

    def __repr__(self) -> str:
        try:
            return self.summary()
        except Error as error:
            return f"<sqlnb model: {error}>"

    def _repr_html_(self) -> str:
        return self._summary().html()

    def _summary(self) -> Summary:
        model = self._store.current()
        totals = class_totals(self._engine, model.spec, model.tables.counts)
        return Summary(self.name, model.spec, totals, self._uncommitted and self._engine.in_transaction())

    def _result(self, query: str, source: Any, **options: Any) -> Result:
        if source is None:
            raise Error("The source is None. Give a table name, a SELECT, a file or a DataFrame.")
        return Result(ModelQuery(self._store, Request(query, options), source))

    def _predictions(
        self,
        source: Any,
        keep: Sequence[str] | None,
        proba: bool,
        *,
        threshold: float | None = None,
        costs: Any = None,
        abstain_below: float | None = None,
        reasons: int | None = None,
    ) -> Result:
        options: dict[str, Any] = {"keep": name_list(keep), "proba": proba}
        if reasons:
            options["reasons"] = check_whole("reasons", reasons, 0, MAX_REASONS)
        if threshold is not None or costs is not None or abstain_below is not None:
            rule = Rule.of(spec := self.spec, threshold, costs, abstain_below)
            options |= {"threshold": rule.threshold, "abstain_below": rule.abstain_below}
            options["costs"] = None if costs is None else labelled_costs(spec, costs)
        return self._result("predictions", source, **options)

    def _changed(self, uncommitted: bool) -> Self:
        self._uncommitted = uncommitted
        if uncommitted and self.name:
            warnings.warn(UNCOMMITTED, stacklevel=3)
        return self
