"""One weight for each slot, fitted to the held-out evidence by penalised conditional likelihood."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sqlnb.storage import Scratch
from sqlnb.syntax import Each, Node, Steps, aliased, column, join, named, select, sql, step, total, union_all
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.evidence import evidence
from sqlnb.training.tuning.joined import joinable, margins
from sqlnb.training.tuning.newton import TOLERANCE, Array, bounded_step, minimise
from sqlnb.training.tuning.sample import by_class
from sqlnb.training.tuning.slots import Slot

RIDGE, OFFSET_RIDGE, LOWEST_OFFSET = 12.0, 1.0, -50.0
FIRST_TRUST = 0.6
HESSIAN_PAIRS = 4000  # about how many pairs of a row and a wrong class estimate the Hessian


class Weights:
    """A table of margins with a column for each slot, and the slots' weights. The `frozen` ones stay as they are."""

    def __init__(self, coded: Coded, scratch: Scratch, frozen: Mapping[Slot, float], slots: Sequence[Slot]) -> None:
        self.coded, self.scratch, self.frozen = coded, scratch, dict(frozen)
        self.fitted: dict[Slot, float] = {}
        self.loss = self.mistakes = coded.size  # of the scored rows, as last measured
        self._hessian = self._covariance = np.zeros((0, 0))
        self._names: dict[Slot, str] = {}
        self._margins = step("tuning/rows", rows=coded.fitted, classes=coded.sample.classes)
        self.add(slots)

    def add(self, slots: Sequence[Slot]) -> None:
        known = [column(self._names[slot]) for slot in (*self.frozen, *self.fitted) if slot in self._names]
        # Newton's method does better from too little confidence than from too much.
        self.fitted |= {slot: slot.is_trusted * FIRST_TRUST / math.sqrt(len(slots)) for slot in slots}
        new = [slot for slot in (*self.frozen, *self.fitted) if slot not in self._names]
        self._names |= {slot: f"d{at}" for at, slot in enumerate(new, len(self._names))}
        known += [named(self._offset_margin(slot), self._names[slot]) for slot in new if slot.offsets is not None]
        names = {self._names[slot]: slot for slot in new if slot.offsets is None}
        earlier, self._margins = self._margins, self.scratch.table("margins", self._with_margins(known, names))
        self.scratch.drop(earlier)

    def _with_margins(self, known: Sequence[Node], slots: Mapping[str, Slot]) -> Node:
        """The known columns, and for each new slot its evidence for the rival less that for the true class."""
        steps, joins, columns = Steps(), [], [*(column(name, "p") for name in ("row_id", "y", "rival", "w")), *known]
        if quick := joinable(self.coded, slots):
            joins.append(join(margins(steps, self.coded, quick), "m", sql("m.row_id = p.row_id AND m.rival = p.rival")))
            columns += (column(name, "m") for name in quick)
        if others := {name: slot for name, slot in slots.items() if name not in quick}:
            found = evidence(steps, self.coded, others)
            joins.append(join(found, "a", sql("a.row_id = p.row_id AND a.y = p.rival"), "LEFT"))
            joins.append(join(found, "b", sql("b.row_id = p.row_id AND b.y = p.y"), "LEFT"))
            margin = "COALESCE($a, 0) - COALESCE($b, 0)"
            columns += (named(sql(margin, a=column(name, "a"), b=column(name, "b")), name) for name in others)
        return steps.finish(select(columns, aliased(self._margins, "p"), joins=joins))

    def _offset_margin(self, slot: Slot) -> Node:
        rival, truth = (by_class(slot.offsets, column(name, "p"), self.coded.dialect) for name in ("rival", "y"))
        return sql("$rival - $truth", rival=rival, truth=truth)

    def fit(self, steps: int, tolerance: float = TOLERANCE) -> float:
        """Returns the share of the loss that it removed."""
        slots = list(self.fitted)
        # Few rows leave a weight near this guess, by which each trusted slot partly repeats the others.
        trusted = np.array([slot.is_trusted for slot in slots])
        guess = min(1.0, 1.2 / math.sqrt(max(trusted.sum(), 1)))
        is_offset = np.array([slot.offsets is not None for slot in slots])
        found = minimise(
            self._measure,
            np.array(list(self.fitted.values())),
            lower=self._lower_bounds(),
            ridge=np.where(is_offset, OFFSET_RIDGE, RIDGE),
            centre=guess * trusted,
            slope=np.array([slot.cost for slot in slots]),
            steps=steps,
            tolerance=tolerance,
            secants=len(self.coded.sample.shares) > 2,  # the Hessian leaves out how the rivals compete with each other
        )
        self.fitted, self.loss, self._hessian = (
            dict(zip(slots, found.point.tolist(), strict=True)),
            found.loss,
            found.hessian,
        )
        self.drop([slot for slot, weight in self.fitted.items() if weight <= 0 and slot.offsets is None])
        return 1 - found.loss / max(found.first_loss, 1e-100)

    def prune(self) -> None:
        """Backward elimination: drop each slot that doesn't earn its toll, the weakest first."""
        while True:
            worth = {slot: self.worth([slot]) / slot.toll for slot in self.fitted if slot.toll}
            weakest = min(worth, key=lambda slot: round(worth[slot], 6), default=None)
            if weakest is None or worth[weakest] >= 1:
                return
            self.drop([weakest])

    def worth(self, slots: Collection[Slot]) -> float:
        """The log-likelihood that would be lost without these slots, once the others had made up for them (Wald's)."""
        places = [at for at, slot in enumerate(self.fitted) if slot in slots]
        weights = np.array([self.fitted[slot] for slot in self.fitted if slot in slots])
        return float(weights @ np.linalg.solve(self._covariance[np.ix_(places, places)], weights) / 2)

    def drop(self, slots: Collection[Slot]) -> None:
        """The other weights make up for them, as far as the last Hessian can tell."""
        gone, weights = np.array([slot in slots for slot in self.fitted]), np.array(list(self.fitted.values()))
        hessian, pull = self._hessian[np.ix_(~gone, ~gone)], self._hessian[np.ix_(~gone, gone)] @ weights[gone]
        kept = bounded_step(weights[~gone], -pull, hessian, self._lower_bounds()[~gone])
        self.fitted = dict(zip((slot for slot in self.fitted if slot not in slots), kept.tolist(), strict=True))
        self._hessian, self._covariance = hessian, np.linalg.inv(hessian)

    def freeze(self) -> None:
        self.frozen, self.fitted = self.frozen | self.fitted, {}

    def importance(self) -> dict[Slot, float]:
        """How far each slot moves the scores, whatever the others do."""
        spreads = np.sqrt(np.diag(self._hessian)).tolist()
        return {
            slot: round(w * s, 4) for (slot, w), s in zip(self.fitted.items(), spreads, strict=True) if slot.members
        }

    def _lower_bounds(self) -> Array:
        return np.array([0.0 if slot.offsets is None else LOWEST_OFFSET for slot in self.fitted])

    def rivals(self, steps: Steps, trial: Array | None = None) -> Node:
        """The margins, with each rival's `mistake`."""
        weights = self.frozen | (self.fitted if trial is None else dict(zip(self.fitted, trial.tolist(), strict=True)))
        score = total(sql("$w * $d", w=w, d=column(self._names[slot])) for slot, w in weights.items() if w)
        odds = sql(
            "SELECT *, EXP(LEAST(GREATEST($score, -40), 200)) AS odds FROM $margins", score=score, margins=self._margins
        )
        totals = "SELECT *, 1 + odds AS total FROM $odds"
        if len(self.coded.sample.shares) > 2:
            totals = """SELECT o.*, t.total FROM $odds AS o
                JOIN (SELECT row_id, 1 + SUM(odds) AS total FROM $odds GROUP BY row_id) AS t ON t.row_id = o.row_id"""
        return steps.add("rivals", step("tuning/rivals", totals=sql(totals, odds=self.coded.dialect.fence(odds))))

    def _measure(self, trial: Array, hessian: Array | None) -> tuple[float, Array, Array]:
        steps, per_row = Steps(), len(self.coded.sample.shares) - 1
        rivals, names = self.rivals(steps, trial), [column(self._names[slot]) for slot in self.fitted]
        queries = [step("tuning/gradient", scored=rivals, rivals=per_row, name=Each(names))]
        if hessian is None:
            queries.append(step("tuning/hessian", scored=rivals, lines=self._lines(rivals, names), name=Each(names)))
        matrix = np.zeros((len(names) + 2, len(names) + 2))
        for line, *figures in self.coded.engine.rows(steps.finish(union_all(queries))):
            matrix[line] = figures
        loss, self.mistakes = matrix[-1, :2].tolist()
        return loss, matrix[-1, 2:], _rescaled(matrix[:-2, 2:], matrix[-2, 2:]) if hessian is None else hessian

    def _lines(self, rivals: Node, names: Sequence[Node]) -> Node:
        """The pairs that weigh most in the Hessian, once for each of its lines."""
        dialect, pairs = self.coded.dialect, self.coded.fitted_rows * (len(self.coded.sample.shares) - 1)
        thin = self.mistakes / HESSIAN_PAIRS if pairs > HESSIAN_PAIRS else 0.0
        heavy = "SELECT *, GREATEST(curvature, $thin) AS h FROM $rivals WHERE curvature > $thin * luck"
        arrays = {"line": dialect.array(range(len(names))), "margin": dialect.array(names)}
        lines = dialect.unnest(sql(heavy, rivals=rivals, thin=thin), [column("h"), *names], arrays)
        return sql("SELECT line, margin * h AS margin, $names FROM $lines", names=list(names), lines=lines)


def _rescaled(thinned: Array, diagonal: Array) -> Array:
    """The thinned pairs give only the correlations; a slot that they miss has none."""
    scale = np.sqrt(diagonal / np.maximum(np.diag(thinned), 1e-30))
    hessian = thinned * np.outer(scale, scale)
    np.fill_diagonal(hessian, diagonal)
    return hessian
