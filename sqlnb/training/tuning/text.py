"""Tune a text feature: decide what to count, count it, and fit how the counts become evidence.

The best settings drift as a corpus grows, so they are fitted to the counts of all rows, and not to the sample's.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlnb.compiler.counting.counts import counts
from sqlnb.spec import Text
from sqlnb.storage import Scratch
from sqlnb.syntax import Node, Steps, sql
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.text_corpus import Corpus
from sqlnb.training.tuning.text_fit import Dials, Fit, evidence, fit, held_out, uses

CHOSEN = {"event": "multinomial", "ngrams": 2, "unit": True, "balance": True}
CHOSEN_BERNOULLI = CHOSEN | {"presence": True, "unit": False, "focus": 0.0, "phrase_weight": 1.0}
USUAL = Dials(weight=2.4, phrase_weight=0.45, alpha=0.12, focus=0.6, tilt=0.0)
SHORT = 300  # characters: such documents repeat too few words for `presence` to be worth its time
LARGE, PILOT = 40e6, 8e6  # characters: a large corpus tries word pairs on a pilot before it counts them
MOST_NUMBERS = 200e6  # in the model tables of a feature with word pairs
LEAST_GAIN = 0.01  # the share of the log-loss that word pairs must save


@dataclass(frozen=True)
class TunedText:
    feature: Text
    offsets: list[float]  # of the classes, for a model of this feature alone
    counts: Node  # of the whole source
    evidence: Node  # the query for held-out evidence at weight 1, as row_id, y, evidence
    rows: int  # the sample's first rows, which that query covers


def tune_text(coded: Coded, feature: Text, scratch: Scratch) -> TunedText:
    corpus = Corpus(coded, feature.column, scratch)
    chosen = CHOSEN_BERNOULLI if feature.event == "bernoulli" else CHOSEN | {"presence": corpus.length > SHORT}
    bag = _filled(feature, chosen)
    if feature.ngrams is not None or feature.alpha == 0:  # without smoothing, nearly any pair rules classes out
        return _whole(corpus, replace(bag, ngrams=feature.ngrams or 1)).result()
    if corpus.characters <= LARGE:
        return _pairs_or_words(_whole(corpus, bag)).result()
    return _whole(corpus, _pairs_or_words(_pilot(corpus, bag), corpus.characters / PILOT).feature).result()


@dataclass(frozen=True)
class Trial:
    """One way to cut the documents into tokens, with its counts."""

    corpus: Corpus
    feature: Text
    counts: Node
    wider: "Trial | None" = None  # the same with phrases, once that is fitted: its work is reused

    @cached_property
    def given(self) -> dict[str, float]:
        """The dials that are not ours to fit. A given weight is applied afterwards, or the others would undo it."""
        settings = {name: getattr(self.feature, name) for name in ("phrase_weight", "alpha", "focus")}
        given = {name: value for name, value in settings.items() if value is not None}
        if given.get("alpha") == 0:
            given["alpha"] = self.corpus.typical_weight / 1000  # a held-out document must not be impossible
        return {"phrase_weight": 1.0} | given if self.feature.ngrams == 1 else given

    @cached_property
    def usual(self) -> Dials:
        amount = 1.0 if self.feature.unit else math.sqrt(1 + self.corpus.length / 6)  # of a token, against unit length
        scaled = USUAL._replace(weight=USUAL.weight / amount, alpha=USUAL.alpha * amount * self.corpus.typical_weight)
        return scaled._replace(**self.given)

    @cached_property
    def cells(self) -> Node:
        if self.wider:
            return sql("SELECT * FROM $cells WHERE phrase = 0", cells=self.wider.cells)
        return self.corpus.scratch.table("cells", self._held_out(self.corpus.held))

    @cached_property
    def fitted(self) -> Fit:
        start = self.usual
        if self.wider:
            both = self.wider.fitted.dials
            start = both._replace(weight=both.weight * (1 + both.phrase_weight / 2), **self.given)
        return fit(self.corpus, self.cells, self.usual, start, self.given)

    def result(self) -> TunedText:
        corpus = self.corpus
        # Rounded, so that the order in which an engine adds doesn't show in the spec.
        dials = Dials(*(float(f"{value:.3g}") for value in self.fitted.dials))._replace(**self.given)
        settings = {name: value for name, value in dials._asdict().items() if name != "tilt"}
        tilt = dials.tilt if self.feature.weight is None else 0.0  # it suits only the weight that it was fitted with
        scored = evidence(self._held_out(corpus.first(corpus.scored)), dials)
        return TunedText(
            _filled(self.feature, settings),
            [tilt * ln_size for ln_size in corpus.ln_sizes],
            self.counts,
            sql("SELECT row_id, y, evidence FROM $scored", scored=scored),
            corpus.scored,
        )

    def _held_out(self, documents: Node) -> Node:
        return held_out(self.corpus, documents, self.counts, self.feature, self.usual.alpha)


def _whole(corpus: Corpus, feature: Text) -> Trial:
    sample = corpus.sample
    query = counts(replace(sample.spec, features=(feature,)), sample.source, sample.engine.dialect)
    table = corpus.scratch.table("words", query)
    return Trial(corpus, feature, sql("SELECT * FROM $t WHERE feature <> $target", t=table, target=sample.spec.target))


def _pilot(corpus: Corpus, feature: Text) -> Trial:
    """Count some of the sample, with the held-out documents among them."""
    sample, steps = corpus.sample, Steps()
    rows = math.ceil(corpus.coded.rows * PILOT / corpus.sampled_characters)
    chosen = "SELECT * FROM $documents WHERE row_id <= $rows OR row_id IN (SELECT row_id FROM $held)"
    documents = sql(chosen, documents=corpus.documents, rows=rows, held=corpus.held)
    query = sql(
        """SELECT $name AS feature, value, label AS class, SUM(weight * amount) AS n, COUNT(*) AS n_rows
        FROM $uses AS u JOIN $labels AS k ON k.y = u.y GROUP BY value, k.y, label""",
        name=feature.name,
        uses=uses(steps, documents, feature, sample),
        labels=corpus.labels,
    )
    return Trial(corpus, feature, corpus.scratch.table("pilot", steps.finish(query)))


def _pairs_or_words(pairs: Trial, growth: float = 1.0) -> Trial:
    """Word pairs, if they earn their cost. The source is `growth` times the size of what the trial counted."""
    sample = pairs.corpus.sample
    counted = sql("SELECT * FROM $counts WHERE value NOT LIKE '% %'", counts=pairs.counts)
    words = Trial(pairs.corpus, replace(pairs.feature, ngrams=1), counted)
    size = "SELECT COUNT(*), COUNT(CASE WHEN n_rows = 1 THEN 1 END) FROM $counts"
    ((cells, singles),) = sample.engine.rows(sql(size, counts=pairs.counts))
    # Heaps' law: a vocabulary grows as a power of the corpus, and that power is the share of it that occurs once.
    if cells * growth ** (singles / max(cells, 1)) * (len(sample.spec.labels) + 10) > MOST_NUMBERS:
        return words
    words = replace(words, wider=pairs)
    return pairs if words.fitted.loss > (1 + LEAST_GAIN) * pairs.fitted.loss + 1 else words


def _filled(feature: Text, settings: Mapping[str, Any]) -> Text:
    return replace(feature, **{name: value for name, value in settings.items() if getattr(feature, name) is None})
