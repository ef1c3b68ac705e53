"""What the sample says about a text column, and which of its documents to hold out."""

import math

import numpy as np

from sqlnb.storage import Scratch
from sqlnb.syntax import Node, column, named, select, sql, step
from sqlnb.training.tuning.newton import Array
from sqlnb.training.tuning.sample import Sample, listed

MOST_HELD, EFFORT = 3000, 120_000  # long documents and many classes are dear, so fewer documents are held out
FEWEST_SCORED, SCORED_CHARACTERS = 2000, 3e6  # likewise of the rows on which text is weighed against other columns


class Corpus:
    def __init__(self, sample: Sample, name: str, scratch: Scratch) -> None:
        self.sample, self.scratch = sample, scratch
        self.labels = listed(("y", "label"), enumerate(sample.spec.labels))
        kept = [*map(column, ("row_id", "y", "w", "held", "weight")), named(sample.columns.value(name, "text"), "text")]
        rows = select(kept, sample.columns.relation)
        self.documents = sql("SELECT * FROM $rows WHERE text IS NOT NULL", rows=rows)

        figures = np.zeros((len(sample.spec.labels), 5))
        for y, *row in sample.engine.rows(step("tuning/text_survey", rows=rows)):
            figures[y] = row
        sizes, weights, characters, covered, ln_weights = figures.T
        self.typical_weight = math.exp(ln_weights.sum() / sample.rows)  # of a document with all its copies
        self.sampled_characters = float(characters.sum())
        self.characters = self.sampled_characters * float(sample.source_weights.sum() / covered.sum())  # in the source
        self.length = max(self.sampled_characters / max(float(sizes.sum()), 1), 1.0)

        priors = np.maximum(weights * sample.source_weights / sample.class_weights, 1e-9 * sample.unit)
        ln_sizes = np.log(np.maximum(sizes, 1))
        self.ln_sizes: list[float] = (ln_sizes - ln_sizes.mean()).tolist()
        classes = zip(range(len(sizes)), np.log(priors).tolist(), self.ln_sizes, strict=True)
        self.classes = listed(("y", "ln_prior", "ln_size"), classes)
        self.held = self._hold_out(sizes, priors)

    @property
    def scored(self) -> int:
        affordable = self.sample.rows * SCORED_CHARACTERS / max(self.sampled_characters, 1)
        return min(self.sample.scored, max(FEWEST_SCORED, int(affordable)))

    def first(self, rows: int) -> Node:
        """The documents among the sample's first rows."""
        return sql("SELECT * FROM $documents WHERE row_id <= $rows", documents=self.documents, rows=rows)

    def _hold_out(self, sizes: Array, priors: Array) -> Node:
        """A table of documents, in which a rare class has more than its share."""
        sizes = np.where(sizes > 1, sizes, 0)  # nothing is left of a class once its only document is held out
        wanted = min(MOST_HELD, EFFORT / math.sqrt(self.length * len(sizes)))
        quotas = np.minimum(sizes, np.ceil(wanted * np.maximum(sizes / max(sizes.sum(), 1), 0.25 / len(sizes))))
        shares = quotas.sum() * priors / (priors[sizes > 0].sum() or 1)
        classes = listed(("y", "quota", "share"), zip(range(len(sizes)), quotas.tolist(), shares.tolist(), strict=True))
        return self.scratch.table("held", step("tuning/text_documents", documents=self.documents, classes=classes))
