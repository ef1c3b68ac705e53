"""Each column by itself: its bins, its smoothing, and how much it says about the class."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sqlnb.spec import Binned, Categorical, Cross, Discrete, Gaussian
from sqlnb.syntax import step
from sqlnb.training.inspection.kinds import origin_for
from sqlnb.training.inspection.profile import Profile
from sqlnb.training.tuning.bins import CUT_COST, Histogram, likelihood
from sqlnb.training.tuning.entries import cells, numbers, terms_for
from sqlnb.training.tuning.newton import Array
from sqlnb.training.tuning.sample import Sample

FINE_BINS, PART_BINS, EVEN_BINS = 128, 4, 8
STRENGTHS, BIN_STRENGTH = (0.5, 2.0, 8.0, 32.0, 128.0), 2.0  # of the shrinkage, in observations
CUT_LUCK = 3.0  # the log-likelihood that a well-placed edge gains by chance
LEAK = 0.03  # a column is suspect if it leaves only this share of the mistakes of guessing the commonest class


@dataclass(frozen=True)
class Candidate:
    feature: Discrete
    gain: float  # in log-likelihood, over knowing only the class shares
    leak: bool
    partition: tuple[int, ...]  # equal for two features that split the sample's rows in the same way
    parts: list[Discrete] = field(default_factory=list)  # the forms in which it may be crossed
    gaussian: Gaussian | None = None  # a number's other form
    is_smooth: bool = False  # a Gaussian may serve beside the bins


def candidates(sample: Sample, features: Sequence[Discrete], named: Collection[str]) -> list[Candidate]:
    """The features with their settings chosen, the most informative first. `named` columns keep their kind."""
    open_bins = [f for f in features if isinstance(f, Binned) and f.edges is None]
    found: dict[Discrete, Candidate] = dict(zip(open_bins, _binned(sample, open_bins, named), strict=True))
    # Whole numbers may be codes, whose order means nothing.
    as_codes = {
        f: Categorical(f.name, alpha=f.alpha)
        for f, binned in found.items()
        if sample.spec.types[f.name] == "integer" and f.name not in named and len(binned.partition) > 4
    }
    levels = [*(f for f in features if f not in found), *as_codes.values()]
    found |= dict(zip(levels, _levels(sample, levels), strict=True))
    for number, codes in as_codes.items():
        if found[codes].gain <= 1.2 * max(found[number].gain, 0) + 10:
            del found[codes]
    rank = {name: at for at, name in enumerate(sample.order)}
    return sorted(found.values(), key=lambda c: (-round(c.gain, 5), [rank[name] for name in c.feature.reads]))


def shrunk(sample: Sample, feature: Any, strength: float) -> Any:
    """The feature with tuning's value for each setting that is open."""
    alpha = float(f"{sample.alpha(strength):.4g}")
    defaults = {"missing": True, "shrink": True, "alpha": alpha}
    return replace(feature, **{name: value for name, value in defaults.items() if getattr(feature, name) is None})


def _binned(sample: Sample, features: Sequence[Binned], named: Collection[str]) -> Iterator[Candidate]:
    if not features:
        return
    classes = len(sample.class_weights)
    bins = int(np.clip(min(sample.size / 4, FINE_BINS * (30 / classes) ** 0.5), 4, FINE_BINS))
    query = step(
        "tuning/fine_bins",
        numbers=numbers(sample, [f.column for f in features]),
        bins=bins,
        widest=2 * sample.size / bins,
    )
    for feature, levels in zip(features, _read(sample, query, len(features)), strict=True):
        missing, _ = levels.pop(None, (np.zeros(classes), []))
        if not levels:
            yield Candidate(shrunk(sample, replace(feature, edges=()), BIN_STRENGTH), -np.inf, False, ())
            continue
        counts, extras = zip(*(levels[level] for level in sorted(levels)), strict=True)
        by_bin = (zip(*rows, strict=True) for rows in extras)
        marks, lows, highs, sums = zip(*((sum(m), min(lo), max(hi), sum(s)) for m, lo, hi, s in by_bin), strict=True)
        histogram = Histogram(
            np.array(counts), missing, np.array(lows), np.array(highs), np.divide(sums, np.sum(counts, 1))
        )
        yield _cut(sample, feature, histogram, tuple(sorted(map(int, marks))), feature.column in named)


def _cut(sample: Sample, feature: Binned, histogram: Histogram, partition: tuple[int, ...], named: bool) -> Candidate:
    def binned(cuts: list[int]) -> Binned:
        return Binned(feature.column, edges=histogram.edges(cuts, sample.spec.types[feature.column] != "number"))

    options = histogram.best_cuts(sample.pseudo_counts(BIN_STRENGTH))
    _, cuts = max(options, key=lambda option: option[0] - CUT_COST * len(option[1]))
    counts = histogram.merged(cuts)
    gain = _gain(sample, counts)[0] - CUT_LUCK * len(cuts)
    # The best cuts of a column that says nothing alone are lucky ones, and would make its crosses look good.
    coarse = options[:PART_BINS][-1][1] if gain > 0 and cuts else histogram.even_cuts(PART_BINS)
    forms = [coarse, histogram.even_cuts(EVEN_BINS)]
    parts: list[Discrete] = list(dict.fromkeys(map(binned, forms))) if len(counts) + len(options) > 3 else []
    low, high = float(histogram.lows[0]), float(histogram.highs[-1])
    return Candidate(
        shrunk(sample, replace(feature, edges=binned(cuts).edges), BIN_STRENGTH),
        gain,
        _is_leak(sample, counts),
        partition,
        parts or [binned([])] * bool(histogram.missing.any()),
        # Within limits, one wild value can neither widen a class nor decide a row.
        Gaussian(feature.column, origin=origin_for(Profile(low=low, high=high)), limits=(low, high)),
        not named and histogram.is_bell_shaped(),
    )


def _levels(sample: Sample, features: Sequence[Discrete]) -> Iterator[Candidate]:
    if not features:
        return
    terms = terms_for(sample, [replace(feature, missing=True) for feature in features])
    query = step("tuning/levels", cells=cells(sample, terms))
    for feature, levels in zip(features, _read(sample, query, len(features)), strict=True):
        partition = tuple(sorted(int(sum(row[0] for row in rows)) for _, rows in levels.values()))
        lone, _ = levels.pop(None, (np.zeros(len(sample.shares)), []))
        counts = np.array([n for n, _ in levels.values()]).reshape(-1, len(lone))
        gain, strength = _gain(sample, counts, lone)
        if isinstance(feature, Categorical):
            feature = replace(feature, levels=feature.levels or len(counts) + int(lone.sum()))
        bare = replace(feature, weight=None, alpha=None, missing=None, shrink=None)
        crossable = (
            1 < len(counts) + int(lone.sum()) <= max(8, sample.size / 20)
            and not isinstance(feature, Cross)
            and feature.missing is not False
        )
        yield Candidate(
            shrunk(sample, feature, strength), gain, _is_leak(sample, counts), partition, [bare] * crossable
        )


def _read(sample: Sample, query: Any, features: int) -> list[dict[Any, tuple[Array, list[Any]]]]:
    """Rows of (feature, level, class, n, ...) as each feature's levels: their counts, and the rest of their rows."""
    found: list[Any] = [defaultdict(lambda: (np.zeros(len(sample.class_weights)), [])) for _ in range(features)]
    for feature, level, y, n, *rest in sample.engine.rows(query):
        counts, extras = found[feature][level]
        counts[y] = n
        extras.append(rest)
    return found


def _gain(sample: Sample, counts: Array, lone: Array = 0.0) -> tuple[float, float]:
    """The gain at the best strength, and that strength. `lone` counts the rows that are alone in their level."""
    fits = [float(likelihood(counts, sample.pseudo_counts(strength)).sum()) for strength in STRENGTHS]
    without = likelihood(sample.class_weights, sample.pseudo_counts(16.0))
    best = int(np.argmax(np.round(fits, 6)))
    return float(fits[best] + np.sum(lone * np.log(sample.shares)) - without), STRENGTHS[best]


def _is_leak(sample: Sample, counts: Array) -> bool:
    return bool(sample.size - counts.max(1).sum() <= LEAK * (sample.size - sample.class_weights.max()))
