"""The search for crosses: combinations of columns whose cells explain the mistakes that the model still makes."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from sqlnb.spec import Cross, Discrete
from sqlnb.syntax import Steps, step
from sqlnb.training.tuning.candidates import Candidate, shrunk
from sqlnb.training.tuning.entries import cells, terms_for
from sqlnb.training.tuning.evidence import Slot
from sqlnb.training.tuning.weights import Weights

ROUNDS, PER_ROUND, PER_COLUMN = 4, 16, 5
MOST_PARTS, CROSS_STEMS, PART_STEMS = 44, 10, 6  # at most 64 together
MOST_ENTRIES, MOST_MISTAKES = 16_000_000, 8000  # bound one round's work
STRENGTH = 1.5
WORTHWHILE, NEGLIGIBLE = 0.01, 0.002  # a round is the last if it removes less of the loss, or leaves less for each row
COST = 8.0  # the log-likelihood that a cross must earn for each unit of weight
# Among a thousand crosses some will look good by chance. One must stand out by this many standard deviations,
# or else promise this share of the whole loss. With a part that says little alone, it must be more striking.
SIGNIFICANT, DECISIVE, STRIKING = 3.5, 0.1, 6.0
FAINT = 3.0  # a gain that a useless column may have by chance

Parts = tuple[Discrete, ...]


def add_crosses(weights: Weights, candidates: Sequence[Candidate], alpha: float | None) -> None:
    """Add the most promising crosses and refit the weights, for a few rounds."""
    search = Search(weights, candidates, alpha)
    for _ in range(ROUNDS):
        if not (crosses := search.choose()):
            return
        before = weights.loss
        weights.add([Slot((cross,), cost=COST) for cross in crosses])
        weights.fit(steps=4)
        if before - weights.loss < WORTHWHILE * before or weights.loss < NEGLIGIBLE * weights.size:
            return


class Search:
    """Each round tries stems, which are single parts or the best crosses so far, with one more part."""

    def __init__(self, weights: Weights, candidates: Sequence[Candidate], alpha: float | None) -> None:
        self.weights, self.sample, self.candidates, self.alpha = weights, weights.sample, candidates, alpha
        self.tried = {frozenset(f.parts) for slot in weights.slots for f in slot.features if isinstance(f, Cross)}
        sharing = {f.name for slot in weights.slots if len(slot.features) > 1 for f in slot.features}
        self.mute = {part for c in candidates if c.gain < FAINT or c.feature.name in sharing for part in c.parts}
        self.promise: dict[Discrete, float] | None = None  # of each part's best pair that is still untried

    def choose(self) -> list[Cross]:
        ranked = self._rank(self._parts())
        chosen: list[Cross] = []
        uses: Counter[str] = Counter()
        self.promise = {}
        for gain, parts in ranked:
            cross = Cross(*parts, alpha=self.alpha)
            if frozenset(parts) in self.tried:
                continue
            if len(chosen) < PER_ROUND and all(uses[name] < PER_COLUMN for name in cross.reads):
                chosen.append(shrunk(self.sample, cross, STRENGTH))
                uses.update(cross.reads)
                self.tried.add(frozenset(parts))
            elif len(parts) == 2:
                self.promise.setdefault(parts[0], gain)
        return chosen

    def _parts(self) -> list[Discrete]:
        """The parts of the columns that matter most, with a column's second form some way behind its first."""
        importance: dict[str, float] = defaultdict(float)
        for slot, value in zip(self.weights.slots, self.weights.importance, strict=True):
            for name in slot.features[0].reads if len(slot.features) == 1 else ():
                importance[name] += value
        ranked = sorted(self.candidates, key=lambda c: -round(importance[c.feature.reads[0]], 4))
        places = {part: at + 12 * form for at, c in enumerate(ranked) for form, part in enumerate(c.parts)}
        return sorted(places, key=places.__getitem__)[:MOST_PARTS]

    def _stems(self, parts: list[Discrete]) -> list[Parts]:
        if self.promise is None:
            # The first round tries all pairs and, if there are few parts, all triples.
            return list(combinations(parts, 2)) if len(parts) <= 10 else []
        weighed = sorted(
            zip(self.weights.importance.round(4), self.weights.slots, strict=True), key=lambda pair: -pair[0]
        )
        crosses = [
            f.parts for value, slot in weighed for f in slot.features if value and isinstance(f, Cross) and f.missing
        ]
        singles = list(dict.fromkeys([*self.promise, *parts]))
        return [*crosses[:CROSS_STEMS], *((part,) for part in singles[:PART_STEMS])]

    def _rank(self, parts: list[Discrete]) -> list[tuple[float, Parts]]:
        """The crosses that are worth a try, with their gains, best first."""
        if len(parts) < 2:
            return []
        sample, steps = self.sample, Steps()
        stems = self._stems(parts)
        listed = [*((part,) for part in parts), *stems]
        pairs = len(parts) * (len(stems) + (self.promise is None) * len(parts) // 2)
        rows = min(sample.rows, MOST_ENTRIES // pairs)
        mistakes = self.weights.mistakes * min(1, rows / sample.scored)
        terms = terms_for(sample, [Cross(*each) if len(each) > 1 else each[0] for each in listed])
        query = step(
            "tuning/pairs",
            scored=self.weights.scored(steps),
            sample=sample.table,
            cells=steps.add("cells", cells(sample, terms)),
            classes=sample.classes,
            rows=rows,
            parts=len(parts),
            first_stem=0 if self.promise is None else len(parts),
            thin=max(mistakes / min(MOST_MISTAKES, rows), 1e-6),
            pseudo=float(sample.pseudo_counts(STRENGTH).sum()),
        )
        # Of two classes, one's residuals mirror the other's, which doubles the variance.
        variance = 4 if len(sample.shares) == 2 else 2
        loss = self.weights.loss * min(1, rows / sample.scored)
        decisive = max(DECISIVE * loss, 4 * math.sqrt(loss), 20)
        ranked = []
        for pair, gain, excess, noise in sorted(sample.engine.rows(steps.finish(query))):
            stem, part = divmod(pair, 64)
            crossed = (*listed[stem], parts[part])
            is_new = len({each.name for each in crossed}) == len(crossed)
            deviations = excess / math.sqrt(variance * noise + 1e-12)
            is_likely = self.mute.isdisjoint(crossed) and (deviations > SIGNIFICANT or gain > decisive)
            if is_new and gain > COST and (is_likely or deviations > STRIKING):
                ranked.append((round(gain, 4), crossed))
        return sorted(ranked, key=lambda found: -found[0])
