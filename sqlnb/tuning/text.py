"""Tune a text feature: decide what to count, count it, and fit how the counts become evidence."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlnb.compiler.counts import counts
from sqlnb.features import Text
from sqlnb.scratch import Scratch
from sqlnb.syntax import Node, Steps, column, named, select, sql, step
from sqlnb.tuning import text_fit
from sqlnb.tuning.newton import Array
from sqlnb.tuning.sample import Sample, listed
from sqlnb.tuning.text_fit import Dials

USUAL = Dials(weight=3.0, phrase_weight=0.5, alpha=0.1, focus=0.6, tilt=0.0)
MOST_HELD, EFFORT = 4000, 150_000  # long documents and many classes are dear, so fewer documents are held out
LARGE, PILOT = 40e6, 8e6  # characters: a large corpus tries word pairs on a pilot before it counts them
MOST_NUMBERS = 200e6  # in the model tables of a feature with word pairs
LEAST_GAIN = 0.01  # the share of the log-loss that word pairs must save


@dataclass(frozen=True)
class TunedText:
    feature: Text
    offsets: list[float]  # of the classes, for a model of this feature alone
    counts: Node  # a table of the whole source's
    evidence: Node  # the query for each scored sample row's held-out evidence at weight 1: row_id, y, evidence


def tune_text(sample: Sample, feature: Text, scratch: Scratch) -> TunedText:
    corpus = Corpus(sample, feature, scratch)
    plain = feature.event == "bernoulli"
    chosen = {"event": "multinomial", "ngrams": 2, "presence": True, "unit": not plain, "balance": True}
    chosen |= {"focus": 0.0, "phrase_weight": 1.0} if plain else {}
    bag = replace(feature, **{name: value for name, value in chosen.items() if getattr(feature, name) is None})

    trial = None
    if feature.ngrams is None:
        trial = Trial(corpus, bag, pilot=corpus.characters > LARGE)
        if not (trial.is_affordable() and trial.gains_by_phrases()):
            bag, trial = replace(bag, ngrams=1), None
    if trial is None or trial.pilot:
        trial = Trial(corpus, bag, pilot=False)
    return trial.result()


class Corpus:
    """What the sample says about a text column, and the documents to hold out."""

    def __init__(self, sample: Sample, feature: Text, scratch: Scratch) -> None:
        self.sample, self.scratch = sample, scratch
        text = sample.columns.value(feature.column, "text")
        kept = [*map(column, ("row_id", "y", "w", "held", "weight")), named(text, "document")]
        self.documents = select(kept, sample.columns.relation, where=sql("$text IS NOT NULL", text=text))

        figures = np.zeros((len(sample.spec.labels), 4))
        survey = """SELECT y, COUNT(document), SUM(CASE WHEN document IS NOT NULL THEN w ELSE 0 END),
            COALESCE(SUM(LENGTH(document)), 0), SUM(weight) FROM $rows GROUP BY y"""
        for y, *row in sample.engine.rows(sql(survey, rows=select(kept, sample.columns.relation))):
            figures[y] = row
        sizes, weights, characters, covered = figures.T
        self.sampled_characters = float(characters.sum())
        self.characters = self.sampled_characters * float(sample.source_weights.sum() / covered.sum())
        self.length = max(self.sampled_characters / max(sizes.sum(), 1), 1.0)

        priors = np.maximum(weights * sample.source_weights / sample.class_weights, 1e-9 * sample.unit)
        ln_sizes = np.log(np.maximum(sizes, 1))
        self.ln_sizes = (ln_sizes - ln_sizes.mean()).tolist()
        rows = zip(range(len(sizes)), np.log(priors).tolist(), self.ln_sizes, strict=True)
        self.classes = listed(("y", "ln_prior", "ln_size"), rows)
        self.held = self._hold_out(sizes, priors)

    def _hold_out(self, sizes: Array, priors: Array) -> Node | None:
        # Nothing is left of a class once its only document is held out.
        sizes = np.where(sizes > 1, sizes, 0)
        if not sizes.any():
            return None
        wanted = min(MOST_HELD, EFFORT / math.sqrt(self.length * len(sizes)))
        quotas = np.minimum(sizes, np.ceil(wanted * np.maximum(sizes / sizes.sum(), 0.25 / len(sizes))))
        shares = quotas.sum() * priors / priors[sizes > 0].sum()
        classes = listed(("y", "quota", "share"), zip(range(len(sizes)), quotas.tolist(), shares.tolist(), strict=True))
        return self.scratch.table("documents", step("tune_text_documents", documents=self.documents, classes=classes))


class Trial:
    """One way to cut the documents into tokens, counted over the whole source or over a pilot."""

    def __init__(self, corpus: Corpus, feature: Text, pilot: bool) -> None:
        self.corpus, self.feature, self.pilot = corpus, feature, pilot
        sample = self.sample = corpus.sample
        self.engine, self.dialect = sample.engine, sample.engine.dialect
        if pilot:
            self.table = self.counts = corpus.scratch.table("pilot", self._pilot_counts())
        else:
            alone = replace(sample.spec, features=(feature,))
            self.table = corpus.scratch.table("words", counts(alone, sample.source, self.dialect))
            self.counts = sql(
                """SELECT c.feature, c.value, k.y AS class, c.n, c.n_rows
                FROM $table AS c JOIN $labels AS k ON k.label = c.class WHERE c.feature <> $target""",
                table=self.table,
                labels=listed(("y", "label"), enumerate(alone.labels)),
                target=alone.target,
            )
        # Without unit length, a token's amount is larger by the root of the number of tokens.
        amount = 1.0 if feature.unit else math.sqrt(1 + corpus.length / 4)
        usual = USUAL._replace(weight=USUAL.weight / amount, alpha=USUAL.alpha * amount * sample.unit)
        given = {name: getattr(feature, name) for name in ("phrase_weight", "alpha", "focus")}
        given = {name: value for name, value in given.items() if value is not None}
        if feature.ngrams == 1:
            given.setdefault("phrase_weight", 1.0)
        if given.get("alpha") == 0:
            given["alpha"] = usual.alpha / 100  # a held-out document must not be impossible
        self.usual, self.free = usual._replace(**given), set(Dials._fields) - set(given)

    def is_affordable(self) -> bool:
        """Whether the whole source's model would be of a usable size."""
        query = "SELECT COUNT(*), SUM(CASE WHEN n_rows = 1 THEN 1 ELSE 0 END) FROM $table"
        ((cells, singles),) = self.engine.rows(sql(query, table=self.table))
        # Heaps' law: a vocabulary grows as a power of the corpus, and the power is the share of it that occurs once.
        growth = (self.corpus.characters / PILOT) ** (float(singles) / cells) if self.pilot and cells else 1
        return bool(cells * growth * (len(self.sample.spec.labels) + 10) <= MOST_NUMBERS)

    def gains_by_phrases(self) -> bool:
        if self.corpus.held is None:
            return False
        dials, loss = self._fitted
        words = sql("SELECT * FROM $cells WHERE phrase = 0", cells=self._cells)
        start = dials._replace(weight=dials.weight * (1 + dials.phrase_weight / 2))
        _, without = self._fit(words, start, self.free - {"phrase_weight"})
        return without - loss > LEAST_GAIN * loss + 1

    def result(self) -> TunedText:
        dials = self.usual if self.corpus.held is None else self._fitted[0]
        scored = sql("SELECT * FROM $rows WHERE row_id <= $last", rows=self.corpus.documents, last=self.sample.scored)
        evidence = sql("SELECT row_id, y, evidence FROM $all", all=text_fit.evidence(self._held_out(scored), dials))
        # Rounded, so that the order in which an engine adds doesn't show in the spec.
        settings = {name: float(f"{value:.4g}") for name, value in dials._asdict().items() if name != "tilt"}
        feature = replace(self.feature, **{k: v for k, v in settings.items() if getattr(self.feature, k) is None})
        tilt = dials.tilt if self.feature.weight is None else 0.0  # it suits only the weight that it was fitted with
        return TunedText(feature, [tilt * ln_size for ln_size in self.corpus.ln_sizes], self.table, evidence)

    @cached_property
    def _cells(self) -> Node:
        return self.corpus.scratch.table("cells", self._held_out(self.corpus.held))

    @cached_property
    def _fitted(self) -> tuple[Dials, float]:
        return self._fit(self._cells, self.usual, self.free)

    def _fit(self, cells: Node, start: Dials, free: set[str]) -> tuple[Dials, float]:
        return text_fit.fit(self.engine, self.corpus.held, self.corpus.classes, cells, self.usual, start, free)

    def _held_out(self, documents: Node) -> Node:
        classes = len(self.sample.spec.labels)
        return text_fit.held_out(documents, self.counts, self.feature, self.usual.alpha, classes, self.dialect)

    def _pilot_counts(self) -> Node:
        corpus, steps = self.corpus, Steps()
        last = math.ceil(self.sample.rows * PILOT / corpus.sampled_characters)
        rows = "SELECT * FROM $documents WHERE row_id <= $last OR row_id IN (SELECT row_id FROM $held)"
        documents = sql(rows, documents=corpus.documents, last=last, held=corpus.held or corpus.documents)
        query = """SELECT $name AS feature, value, y AS class, SUM(weight * amount) AS n, COUNT(*) AS n_rows
            FROM $uses GROUP BY value, y"""
        uses = text_fit.uses(steps, documents, self.feature, self.dialect)
        return steps.finish(sql(query, name=self.feature.name, uses=uses))
