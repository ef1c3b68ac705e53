"""One weight for each slot, fitted to the held-out evidence by penalised conditional likelihood."""

from collections.abc import Sequence

import numpy as np

from sqlnb.spec import Feature
from sqlnb.storage import Scratch
from sqlnb.syntax import Each, Node, Steps, column, identifier, named, sql, step, total
from sqlnb.training.tuning.evidence import Slot, evidence, factor
from sqlnb.training.tuning.newton import Array, minimise
from sqlnb.training.tuning.sample import Sample

RIDGE, OFFSET_RIDGE, LOWEST_OFFSET = 12.0, 1.0, -50.0
TOLL = 3e-4  # for each row, the log-likelihood that a unit of weight must earn, as every feature slows scoring
HESSIAN_PAIRS = 4000  # about how many pairs estimate the Hessian


class Weights:
    """A table of margins with a column for each slot, and the slots' weights. The first slots' are always 1."""

    def __init__(self, sample: Sample, scratch: Scratch, fixed: Sequence[Slot], slots: Sequence[Slot]) -> None:
        self.sample, self.scratch, self.fixed = sample, scratch, len(fixed)
        self.slots: list[Slot] = []
        self.values = self.importance = np.zeros(0)
        self.size = self.loss = self.mistakes = sample.size * sample.scored / sample.rows  # of the scored rows
        self._names: dict[Slot, str] = {}
        self._margins = step("tuning/rows", sample=sample.table, classes=sample.classes, scored=sample.scored)
        self.add([*fixed, *slots])
        self.values[: self.fixed] = 1.0
        self.values[self.fixed :] /= 2  # Newton's method does better from too little confidence than from too much

    def add(self, slots: Sequence[Slot]) -> None:
        """Take these slots on, and let go of those that have no weight."""
        kept = [at for at, slot in enumerate(self.slots) if self.values[at] or slot.offsets is not None]
        self.slots = [self.slots[at] for at in kept]
        self._names |= {slot: f"d{at}" for at, slot in enumerate(slots, len(self._names))}
        known = [column(self._names[slot]) for slot in self.slots]
        known += [named(self._offset_margin(slot), self._names[slot]) for slot in slots if slot.offsets is not None]
        counted = [slot for slot in slots if slot.offsets is None]
        names, steps = [self._names[slot] for slot in counted], Steps()
        query = step(
            "tuning/margins",
            evidence=evidence(steps, self.sample, counted),
            pairs=self._margins,
            known=known,
            slot=Each(range(len(names))),
            name=Each(map(identifier, names)),
            for_rival=Each(column(name, "rival") for name in names),
            for_truth=Each(column(name, "truth") for name in names),
        )
        self._margins = self.scratch.table("margins", steps.finish(query))
        self.slots += slots
        self.values = np.append(self.values[kept], [slot.centre for slot in slots])

    def _offset_margin(self, slot: Slot) -> Node:
        rival, truth = (sql("$y + 1", y=column(name, "p")) for name in ("rival", "y"))
        pick, offsets = self.sample.engine.dialect.pick, slot.offsets.tolist()
        return sql("$rival - $truth", rival=pick(rival, offsets), truth=pick(truth, offsets))

    def fit(self, steps: int) -> None:
        slots = self.slots[self.fixed :]
        is_offset = np.array([slot.offsets is not None for slot in slots])
        toll = TOLL * self.size
        found = minimise(
            self._measure,
            self.values[self.fixed :],
            lower=np.where(is_offset, LOWEST_OFFSET, 0.0),
            ridge=np.where(is_offset, OFFSET_RIDGE, RIDGE),
            centre=np.array([slot.centre for slot in slots]),
            slope=np.array([slot.cost + toll for slot in slots]) * ~is_offset,
            steps=steps,
            secants=len(self.sample.shares) > 2,  # the Hessian leaves out how the rivals compete with each other
        )
        self.values[self.fixed :], self.loss = found.point, found.loss
        self.importance = np.append(np.zeros(self.fixed), found.point * np.sqrt(np.diag(found.hessian)) * ~is_offset)

    def by_feature(self) -> dict[Feature, float]:
        """The features that have weight. A fitted one keeps four digits, which hides the order of a sum."""
        weights = {f: factor(f) for slot in self.slots[: self.fixed] for f in slot.features}
        for slot, value in self._fitted():
            weights |= {f: float(f"{value * factor(f):.4g}") for f in slot.features if value * factor(f) > 1e-6}
        return weights

    def offsets(self) -> Array:
        return sum(value * slot.offsets for slot, value in self._fitted() if slot.offsets is not None)

    def _fitted(self) -> list[tuple[Slot, float]]:
        return list(zip(self.slots, self.values.tolist(), strict=True))[self.fixed :]

    def scored(self, steps: Steps, values: Array | None = None) -> Node:
        """The margins, with each rival's probability `p`."""
        weighted = zip(self.slots, (self.values if values is None else values).tolist(), strict=True)
        score = total(sql("$w * $d", w=w, d=column(self._names[slot])) for slot, w in weighted if w)
        return steps.add("scored", step("tuning/rivals", margins=self._margins, score=score))

    def _measure(self, values: Array) -> tuple[float, Array, Array]:
        steps, dialect = Steps(), self.sample.engine.dialect
        scored = self.scored(steps, np.append(np.ones(self.fixed), values))
        names = [column(self._names[slot]) for slot in self.slots[self.fixed :]]
        rivals = len(self.sample.shares) - 1
        thin = self.mistakes / HESSIAN_PAIRS if self.sample.scored * rivals > HESSIAN_PAIRS else 0.0
        heavy = "SELECT *, GREATEST(w * p * (1 - p), $thin) AS h FROM $scored WHERE w * p * (1 - p) > $thin * luck"
        arrays = {"line": dialect.array(range(len(names))), "margin": dialect.array(names)}
        lines = dialect.unnest(sql(heavy, scored=scored, thin=thin), [column("h"), *names], arrays)
        lines = sql("SELECT line, margin * h AS margin, $names FROM $lines", names=names, lines=lines)
        query = step("tuning/gradient", scored=scored, lines=lines, rivals=rivals, name=Each(names))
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
