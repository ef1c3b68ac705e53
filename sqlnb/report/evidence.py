"""What the model has learned: its most important columns level by level, its strongest pairs, and its top words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice, product
from typing import Any

from sqlnb.compiler.judging.effects import effects
from sqlnb.compiler.judging.importance import term_importances
from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms import in_one_spelling, is_one_of
from sqlnb.compiler.terms.words import RUN, Words
from sqlnb.report.levels import Levels, in_natural_order
from sqlnb.report.samples import SAMPLE_NO
from sqlnb.storage import Revision, Scratch
from sqlnb.syntax import Each, Source, case, column, identifier, sql, step, total
from sqlnb.training.classes import class_totals

SHOWN_FACTORS, SHOWN_CLASSES, SHOWN_LEVELS, SHOWN_WORDS = 60, 30, 12, 12
SHOWN_PAIRS, PAIR_LEVELS, FEWEST_IN_CELL = 4, 8, 5
LEAST_COVERAGE = 0.25  # of the rows, that a pair's picture must show to be worth its room
MOST_ORDERED_LEVELS = 40  # bins and parts of dates are shown in full, in their own order
STRONGEST = 30.0  # evidence is cut off here, so that an impossible class stays finite


@dataclass
class Effect:
    n: int
    lifts: list[float]  # the log of the factor on each shown class's probability
    log_odds: float  # for the positive class, where there is one
    favoured: str  # the class that is lifted most
    positive_share: float = 0


@dataclass
class Card:
    """One column. It has the `effects` of its levels, by their values in the model tables, or `words`, or both."""

    name: str
    share: float
    levels: int = 0
    effects: dict[str | None, Effect] = field(default_factory=dict)
    labels: dict[str | None, str | None] = field(default_factory=dict)  # the values, as people read them
    words: dict[str, list[str]] = field(default_factory=dict)
    noun: str = "words"

    @property
    def commonest(self) -> list[str | None]:
        """A few levels, in the card's order."""
        few = sorted(self.effects, key=lambda value: -self.effects[value].n)[:PAIR_LEVELS]
        return [value for value in self.effects if value in few]


@dataclass
class Pair:
    down: Card
    across: Card
    effects: dict[tuple[str | None, str | None], Effect]
    coverage: float


class Evidence:
    def __init__(self, model: Revision, sample: Source, scratch: Scratch) -> None:
        self._model, self._trained, spec = model, model.trained, model.spec
        totals = class_totals(model.engine, spec, model.tables.counts)
        everything = sum(totals[label][0] for label in spec.labels)
        self._shares = {label: totals[label][0] / everything for label in spec.labels}
        largest = sorted(spec.labels, key=lambda label: -self._shares[label])[:SHOWN_CLASSES]
        self.classes = [label for label in spec.labels if label in largest]
        self.ranking = model.records("importance")
        self.cards = {row.feature: Card(row.feature, row.share) for row in self.ranking[:SHOWN_FACTORS]}
        self.pairs: list[Pair] = []
        self._add_words()
        terms = model.engine.rows(term_importances(self._trained))
        factors = (self._trained.factors[name] for name in self.cards)
        importances = {name: own for name, own, _ in terms}
        if (levels := Levels(model, factors, importances, sample)).terms:
            self._effects = scratch.table("effects", effects(self._trained, sample, column(SAMPLE_NO), levels.terms))
            self._add_levels(levels)
            pairs = map(self._pair, self._strongest_pairs({name: together for name, _, together in terms}))
            self.pairs = list(islice((pair for pair in pairs if pair.coverage >= LEAST_COVERAGE), SHOWN_PAIRS))

    @property
    def tabular(self) -> list[Card]:
        return [card for card in self.cards.values() if card.effects]

    @cached_property
    def longest_bar(self) -> float:
        """The log-odds that fill a bar. All columns share the scale, and a few extremes mustn't shrink the rest."""
        return min(max([0.1, *(abs(each.log_odds) for card in self.tabular for each in card.effects.values())]), 3)

    def _rows(self, file: str, **holes: Any) -> list[tuple[Any, ...]]:
        each_class = Each(identifier(f"e{at}") for at in self._trained.classes)
        return self._model.engine.rows(step(f"explaining/{file}", effects=self._effects, e=each_class, **holes))

    def _add_levels(self, levels: Levels) -> None:
        spec = self._model.spec
        for name, value, count, _, n, n_positive, *cells in self._rows(
            "common_levels", most=MOST_ORDERED_LEVELS, positive=spec.positive
        ):
            self.cards[name].effects[value], self.cards[name].levels = self._effect(n, cells, n_positive / n), count
        for name, term in levels.terms.items():
            card = self.cards[name]
            values = list(card.effects)[: None if all(key.labels for key in term.keys) else SHOWN_LEVELS]
            card.effects = {value: card.effects[value] for value in in_natural_order(term, values)}
            card.labels = {value: levels.readable(name, value) for value in values}

    def _effect(self, n: int, cells: Sequence[float], positive_share: float = 0) -> Effect:
        gaps = {label: max(cell - max(cells), -STRONGEST) for label, cell in zip(self._shares, cells, strict=True)}
        typical = math.log(sum(self._shares[label] * math.exp(gap) for label, gap in gaps.items()))
        log_odds = sum(gap if label == self._model.spec.positive else -gap for label, gap in gaps.items())
        lifts = [gaps[label] - typical for label in self.classes]
        return Effect(n, lifts, log_odds, max(gaps, key=gaps.__getitem__), positive_share)

    def _strongest_pairs(self, interactions: Mapping[str, float | None]) -> list[tuple[str, str]]:
        """By what the crosses that hold both columns say beyond each alone."""
        strengths: dict[tuple[str, str], float] = defaultdict(float)
        shown = [card.name for card in self.tabular if len(card.effects) > 1]
        for term in self._trained.factors.shared:
            pairs = list(combinations((each for each in shown if each in term.feature.reads), 2))
            for pair in pairs:
                strengths[pair] += (interactions.get(term.name) or 0) / len(pairs)
        return sorted(strengths, key=lambda pair: (-strengths[pair], pair))[: 3 * SHOWN_PAIRS]

    def _pair(self, names: tuple[str, str]) -> Pair:
        rows = self._rows("pair_levels", first=names[0], second=names[1])
        cells = {(a, b): self._effect(n, evidence) for a, b, n, *evidence in rows if n >= FEWEST_IN_CELL}
        down, across = (self.cards[name] for name in names)
        shown = sum(cells[cell].n for cell in product(down.commonest, across.commonest) if cell in cells)
        return Pair(down, across, cells, shown / sum(row[2] for row in rows))

    def _add_words(self) -> None:
        trained, labels = self._trained, self._model.spec.labels
        by_weight = {
            name: sorted(trained.factors[name].terms, key=lambda t: t.feature.weight or 0) for name in self.cards
        }
        bags = {name: term for name, terms in by_weight.items() for term in terms if term.wording}  # the heaviest
        if not bags:
            return
        cells = [sql("GREATEST(LEAST($cell, $most), -$most)", cell=c, most=STRONGEST) for c in trained.logprobs("l")]
        texts = Words.among(bags.values())
        is_run = "$is_text AND c.value LIKE $run"
        query = step(
            "explaining/top_words",
            counts=in_one_spelling(trained.tables.counts, bags.values(), trained.dialect),
            logprobs=trained.tables.logprobs,
            features=[term.name for term in bags.values()],
            own=case(zip(labels, cells, strict=True), of=column("class", "c")),
            average=sql("$sum / $n", sum=total(cells), n=len(labels)),
            document=DOCUMENT,
            is_run=sql(is_run, is_text=is_one_of(texts, column("feature", "c")), run=RUN + "%") if texts else False,
            most=SHOWN_WORDS,
        )
        words = defaultdict(list)
        for term_name, label, word in self._model.engine.rows(query):
            words[term_name, label].append(word)
        for name, term in bags.items():
            self.cards[name].words = {c: words[term.name, c] for c in self.classes if words[term.name, c]}
            self.cards[name].noun = "words" if term in texts else "items"
