"""A model in words: what was chosen, what was left out, and why."""

import html
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlnb.basics.display import harmless, html_table, text_table
from sqlnb.compiler.terms import terms_of
from sqlnb.spec import Holdout, Spec
from sqlnb.training.classes import Totals

SHOWN_FEATURES, SHOWN_NAMES = 60, 12
HEADINGS = ("feature", "kind", "weight")


@dataclass(frozen=True)
class Summary:
    name: str | None
    spec: Spec
    totals: Totals
    uncommitted: bool = False

    def __str__(self) -> str:
        table = text_table(HEADINGS, self._features(), SHOWN_FEATURES)
        return "\n".join([*map(harmless, self._head()), "", table, "", *map(harmless, self._notes())]).rstrip()

    def html(self) -> str:
        head, notes = (
            "".join(f"<p>{html.escape(line)}</p>" for line in lines) for lines in (self._head(), self._notes())
        )
        return head + html_table(HEADINGS, self._features(), SHOWN_FEATURES) + notes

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
            f"Trained on {rows}{weighted}, with {len(spec.features):,} features.",
            f"Classes: {_some(classes)}.",
        ]

    def _features(self) -> list[tuple[str, str, float | None]]:
        terms = sorted(terms_of(self.spec), key=lambda term: -(term.feature.weight or 0))
        return [(term.name, term.description, float(f"{term.feature.weight:.3g}")) for term in terms]

    def _notes(self) -> list[str]:
        by_reason = defaultdict(list)
        for column, why in self.spec.left_out.items():
            by_reason[why].append(column)
        notes = [
            f"Left out {_some(columns)}{': ' if len(columns) == 1 else '. For each, '}{why}."
            for why, columns in by_reason.items()
        ]
        if None in self.totals:
            notes.append(f"Left out {self.totals[None][1]:,} rows whose {self.spec.target} is NULL.")
        if self.spec.priors is not None:
            notes.append(f"Priors as given: {_some([f'{k} {prior:g}' for k, prior in self.spec.priors.items()])}.")
        if "instant" in self.spec.types.values():
            notes.append(f"Hours and dates are those of the time zone {self.spec.time_zone}.")
        notes += [*_held_out(self.spec.holdout), *self.spec.notes]
        if self.uncommitted:
            notes.append(UNCOMMITTED)
        return notes


UNCOMMITTED = "The model is uncommitted: it was written inside your open transaction, and is kept only if you commit."


def _held_out(holdout: Holdout) -> list[str]:
    names, notes = _some(holdout.columns), []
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


def _some(items: Sequence[str]) -> str:
    shown, more = ", ".join(items[:SHOWN_NAMES]), len(items) - SHOWN_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown
