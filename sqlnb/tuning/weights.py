"""One weight for each slot, fitted to the held-out evidence by penalised conditional likelihood."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlnb.scratch import Scratch
from sqlnb.syntax import Each, Node, Steps, column, identifier, sql, step, total
from sqlnb.tuning.evidence import Slot, evidence
from sqlnb.tuning.newton import Array, minimise
from sqlnb.tuning.sample import Sample

RIDGE, OFFSET_RIDGE, LOWEST_OFFSET = 6.0, 1.0, -50.0
HESSIAN_PAIRS = 4000  # about how many pairs estimate the Hessian


class Weights:
    """A table of margins with a column for each slot, and the slots' weights. The first slot's is always 1."""

    def __init__(self, sample: Sample, scratch: Scratch, fixed: Slot, slots: Sequence[Slot]) -> None:
        self.sample, self.scratch = sample, scratch
        self.slots: list[Slot] = []
        self.values = self.importance = np.zeros(0)
        self.loss = self.mistakes = sample.size * sample.scored / sample.rows  # of the scored rows
        self._names: dict[Slot, str] = {}
        pairs = "SELECT row_id, s.y, k.y AS rival, w, held FROM $sample AS s JOIN $classes AS k ON k.y <> s.y WHERE row_id <= $n"
        self._margins = sql(pairs, sample=sample.table, classes=sample.classes, n=sample.scored)
        self.add([fixed, *slots])
        self.values[0] = 1.0
        self.values[1:] /= np.where([slot.query is None for slot in slots], np.sqrt(len(slots)), 1)

    def add(self, slots: Sequence[Slot]) -> None:
        """Take these slots on, and let go of those that have no weight."""
        kept = [at for at, slot in enumerate(self.slots) if self.values[at] or slot.offsets is not None]
        self.slots = [self.slots[at] for at in kept]
        names = [f"d{len(self._names) + at}" for at in range(len(slots))]
        steps = Steps()
        query = step(
            "tune_margins",
            evidence=evidence(steps, self.sample, slots),
            pairs=self._margins,
            kept=[column(self._names[slot]) for slot in self.slots],
            slot=Each(range(len(slots))),
            name=Each(map(identifier, names)),
            for_rival=Each(column(name, "rival") for name in names),
            for_truth=Each(column(name, "truth") for name in names),
        )
        self._margins = self.scratch.table("margins", steps.finish(query))
        self._names |= zip(slots, names, strict=True)
        self.slots += slots
        self.values = np.append(self.values[kept], [slot.centre for slot in slots])

    def fit(self, steps: int) -> None:
        slots = self.slots[1:]
        is_offset = np.array([slot.offsets is not None for slot in slots])
        found = minimise(
            self._measure,
            self.values[1:],
            lower=np.where(is_offset, LOWEST_OFFSET, 0.0),
            ridge=np.where(is_offset, OFFSET_RIDGE, RIDGE),
            centre=np.array([slot.centre for slot in slots]),
            slope=np.array([slot.cost for slot in slots]),
            steps=steps,
        )
        self.values[1:], self.loss = found.point, found.loss
        self.importance = np.append(0, found.point * np.sqrt(np.diag(found.hessian)) * ~is_offset)

    def scored(self, steps: Steps, values: Array | None = None) -> Node:
        """The margins, with each rival's probability `p`."""
        weighted = zip(self.slots, (self.values if values is None else values).tolist(), strict=True)
        score = total(sql("$w * $d", w=w, d=column(self._names[slot])) for slot, w in weighted if w)
        return steps.add("scored", step("tune_rivals", margins=self._margins, score=score))

    def _measure(self, values: Array) -> tuple[float, Array, Array]:
        steps, dialect = Steps(), self.sample.engine.dialect
        scored = self.scored(steps, np.append(1.0, values))
        names = [column(self._names[slot]) for slot in self.slots[1:]]
        rivals = len(self.sample.shares) - 1
        thin = self.mistakes / HESSIAN_PAIRS if self.sample.scored * rivals > HESSIAN_PAIRS else 0.0
        heavy = "SELECT *, GREATEST(w * p * (1 - p), $thin) AS h FROM $scored WHERE w * p * (1 - p) > $thin * luck"
        arrays = {"line": dialect.array(range(len(names))), "margin": dialect.array(names)}
        lines = dialect.unnest(sql(heavy, scored=scored, thin=thin), [column("h"), *names], arrays)
        lines = sql("SELECT line, margin * h AS margin, $names FROM $lines", names=names, lines=lines)
        query = step("tune_gradient", scored=scored, lines=lines, rivals=rivals, name=Each(names))
        matrix = np.zeros((len(names) + 2, len(names) + 2))
        for line, *figures in self.sample.engine.rows(steps.finish(query)):
            matrix[line] = figures
        (loss, self.mistakes), gradient, diagonal, hessian = (
            matrix[-1, :2].tolist(),
            matrix[-1, 2:],
            matrix[-2, 2:],
            matrix[:-2, 2:],
        )
        # The thinned pairs give only the correlations; a slot that they miss has none.
        scale = np.sqrt(diagonal / np.maximum(np.diag(hessian), 1e-30))
        hessian = hessian * np.outer(scale, scale)
        np.fill_diagonal(hessian, diagonal)
        return loss, gradient, hessian
