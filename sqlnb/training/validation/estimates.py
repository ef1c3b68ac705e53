"""The estimate that follows a fit: cross-validation on a bounded sample, in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlnb.engines import Engine
from sqlnb.errors import Error
from sqlnb.spec import Spec
from sqlnb.training.options import FitOptions
from sqlnb.training.validation.cross_validation import Figures, cross_validation, mean_figures

FEWEST_ROWS, MOST_ROWS, FOLDS = 30, 50_000, 5
ENOUGH_HELD_OUT, MOST_TUNINGS = 500, 3  # tuning afresh is dear, so only as many folds are judged as give these rows
Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    folds: Sequence[Figures]
    remark: str = ""  # a caveat or, without folds, why there is no estimate

    def __str__(self) -> str:
        if not self.folds:
            return f"No held-out estimate: {self.remark}."
        mean, rows = mean_figures(self.folds), sum(figures.n_rows for figures in self.folds)
        # Agresti and Coull's 95% interval, which isn't empty at 100%: two right and two wrong answers are added.
        share = (mean["accuracy"] * rows + 2) / (rows + 4)
        margin = Z_95 * math.sqrt(share * (1 - share) / (rows + 4))
        area = "" if mean["roc_auc"] is None else f", ROC AUC {mean['roc_auc']:.3f}"
        return (
            f"Held-out estimate, on {rows:,} rows: accuracy {mean['accuracy']:.1%} ± {margin:.1%}"
            f" (baseline {mean['baseline_accuracy']:.1%}), log-loss {mean['log_loss']:.3f}{area}. {self.remark}"
        ).rstrip()


def estimate(engine: Engine, given: Any, options: Mapping[str, Any]) -> Estimate:
    try:
        with cross_validation(engine, given, options, FOLDS, None, MOST_ROWS) as validation:
            rows, wanted, judged, caveat = validation.folded.rows, validation.wanted, FOLDS, ""
            if rows < FEWEST_ROWS:
                return Estimate([], f"{rows} rows are too few to hold some out")
            if isinstance(wanted, FitOptions) and wanted.tune:
                judged = min(math.ceil(ENOUGH_HELD_OUT * FOLDS / rows), MOST_TUNINGS)
            if isinstance(wanted, Spec) and wanted.tuned:
                caveat = "It is optimistic if the spec was tuned on these rows."
            elif validation.folded.sampled:
                caveat = f"It comes from a sample of the {rows:,} rows, so it may be low."
            return Estimate([validation.figures(at) for at in range(judged)], caveat)
    except Error as error:
        return Estimate([], str(error).removesuffix("."))
