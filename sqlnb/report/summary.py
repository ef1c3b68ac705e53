"""A model in words: what was chosen, what was left out, and why."""

import html
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlnb.basics.display import harmless, html_table, text_table
from sqlnb.compiler.factors import Factors
from sqlnb.compiler.judging.importance import importance
from sqlnb.report.wording import counted, rule_in_words, some, training_in_words, ways_of_reading
from sqlnb.spec import Holdout, Spec
from sqlnb.storage import History, Revision
from sqlnb.training.classes import Totals, class_totals

SHOWN_FACTORS, SHOWN_PARTNERS = 60, 3
HEADINGS = ("column", "read as", "evidence", "combined with")


@dataclass(frozen=True)
class Summary:
    name: str | None
    spec: Spec
    history: History
    totals: Totals
    factors: Factors
    shares: Sequence[tuple[str, float]]  # of the evidence, by factor, the largest first
    uncommitted: bool

    @classmethod
    def of(cls, name: str | None, model: Revision, uncommitted: bool) -> Self:
        totals, trained = class_totals(model.engine, model.spec, model.tables.counts), model.following
        shares = [(factor, share) for factor, _, share, _ in model.engine.rows(importance(trained))]
        return cls(name, model.spec, model.history, totals, trained.factors, shares, uncommitted)

    def __str__(self) -> str:
        table = text_table(*self._table(), SHOWN_FACTORS)
        return "\n".join([*map(harmless, self._head()), "", table, "", *map(harmless, self._notes())]).rstrip()

    def html(self) -> str:
        head, notes = (
            "".join(f"<p>{html.escape(line)}</p>" for line in lines) for lines in (self._head(), self._notes())
        )
        return head + html_table(*self._table(), SHOWN_FACTORS) + notes

    def _head(self) -> list[str]:
        spec = self.spec
        total = sum(self.totals[label][0] for label in spec.labels)
        classes = [
            f"{label} ({self.totals[label][0] / total:.1%}{', positive' if label == spec.positive else ''})"
            for label in spec.labels
        ]
        model = f"Model {self.name}" if self.name else "Temporary model"
        rows = f"{sum(self.totals[label][1] for label in spec.labels):,} rows"
        weighted = f", weighted by {spec.weight}" if spec.weight else ""
        return [
            f"{model} predicts {spec.target} ({'tuned' if spec.tuned else 'textbook'} Naive Bayes).",
            f"Trained on {rows}{weighted}{training_in_words(self.history)}.",
            f"Classes: {some(classes)}.",
            *([f"It answers {rule}."] if (rule := rule_in_words(spec)) else []),
            f"It reads {counted(len({name for feature in spec.features for name in feature.reads}), 'column')}:",
        ]

    def _table(self) -> tuple[Sequence[str], list[Sequence[str]]]:
        width = len(HEADINGS) if self.factors.shared else len(HEADINGS) - 1
        rows = []
        for name, share in self.shares:
            factor = self.factors[name]
            rows.append(
                (name, ", ".join(ways_of_reading(factor)), f"{share:.1%}", some(factor.partners, SHOWN_PARTNERS))
            )
        return HEADINGS[:width], [row[:width] for row in rows]

    def _notes(self) -> list[str]:
        by_reason = defaultdict(list)
        for column, why in self.spec.left_out.items():
            by_reason[why].append(column)
        notes = [
            f"Left out {some(columns)}{': ' if len(columns) == 1 else '. For each, '}{why}."
            for why, columns in by_reason.items()
        ]
        if None in self.totals:
            notes.append(f"Left out {self.totals[None][1]:,} rows whose {self.spec.target} is NULL.")
        if self.spec.priors is not None:
            notes.append(f"Priors as given: {some([f'{k} {prior:g}' for k, prior in self.spec.priors.items()])}.")
        if "instant" in self.spec.types.values():
            notes.append(f"Hours and dates are those of the time zone {self.spec.time_zone}.")
        notes += [*_held_out(self.spec.holdout), *self.spec.notes]
        if self.history.estimate:
            notes.append(
                self.history.estimate + (" That was before the last update." if self.history.updated_at else "")
            )
        if self.uncommitted:
            notes.append(UNCOMMITTED)
        return notes


UNCOMMITTED = "The model is uncommitted: it was written inside your open transaction, and is kept only if you commit."


def _held_out(holdout: Holdout) -> list[str]:
    names, notes = some(holdout.columns), []
    together = {
        "copies": "copies of a row",
        "groups": f"rows with the same {names}",
        "days": f"rows of the same day of {names}",
    }
    if holdout.unit in together:
        notes.append(
            f"Held out together: {together[holdout.unit]}{'' if holdout.given else ', as they agree in class'}."
        )
    if holdout.frequencies:
        notes.append("A row's weight is read as the number of rows that it stands for.")
    if holdout.time is not None:
        notes.append(f"Estimates are for later rows, by {holdout.time}.")
    return notes
