"""Which features enter the weight fit, and which of them share a weight."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from sqlnb.spec import Cross, Feature
from sqlnb.training.tuning.candidates import Candidate
from sqlnb.training.tuning.evidence import Slot
from sqlnb.training.tuning.sample import Sample

MOST_COLUMNS, MOST_GAUSSIANS, MOST_OFFSETS = 64, 24, 32  # that get weights of their own
COST = 1.0  # the log-likelihood that a column must earn for each unit of weight


def is_users(feature: Feature, named: Collection[str]) -> bool:
    """Whether a feature of the draft is the user's own, which stays even where it earns no weight."""
    return isinstance(feature, Cross) or feature.reads[0] in named


def without_copies(found: Sequence[Candidate], named: Collection[str]) -> tuple[list[Candidate], dict[str, str]]:
    """The candidates less those that repeat an earlier one, and for each such column the one that it repeats."""
    firsts: dict[tuple[type, tuple[int, ...]], Candidate] = {}
    kept, copies = [], {}
    for candidate in found:
        first = firsts.setdefault((type(candidate.feature), candidate.partition), candidate)
        if first is candidate or is_users(candidate.feature, named) or len(candidate.partition) < 2:
            kept.append(candidate)
        else:
            copies[candidate.feature.reads[0]] = first.feature.name
    return kept, copies


def column_slots(
    found: Sequence[Candidate], others: Sequence[Feature], named: Collection[str]
) -> tuple[list[Slot], list[Slot]]:
    """The slots whose weight the user set, and those that need one. `others` are features that have no levels."""
    # Among many columns some look informative by luck, and a shared weight could not drop them.
    bars = [0.0] * MOST_COLUMNS + [math.log(len(found) + 1)] * len(found)
    useful = [c for c, bar in zip(found, bars, strict=False) if c.gain > bar or is_users(c.feature, named)]
    features = [*others, *(c.feature for c in useful)]
    fixed = tuple(feature for feature in features if feature.weight is not None)
    free = [feature for feature in features if feature.weight is None]
    smooth = [_smoothest(c) for c in useful if c.is_smooth][:MOST_GAUSSIANS]
    groups: list[tuple[Feature, ...]] = [(feature,) for feature in (*free[:MOST_COLUMNS], *smooth)]
    if weakest := tuple(free[MOST_COLUMNS:]):
        groups.append(weakest)
    slots = [Slot(group, centre=guess(len(groups)) / len(group), cost=COST) for group in groups]
    return [Slot(fixed)] * bool(fixed), slots


def guess(features: int) -> float:
    """The weight that few rows leave a feature near: each is taken to partly repeat the others."""
    return min(1.0, 1.2 / math.sqrt(features))


def shared_slot(found: Sequence[Candidate], others: Sequence[Feature]) -> Slot:
    """Every column at one weight, as in the textbook."""
    features = [*others, *(_smoothest(c) for c in found if len(c.partition) > 1)]
    return Slot(tuple(feature for feature in features if feature.weight is None), centre=0.7)


def _smoothest(candidate: Candidate) -> Feature:
    return candidate.gaussian if candidate.gaussian and candidate.is_smooth else candidate.feature


def offset_slots(sample: Sample) -> list[Slot]:
    """One for each class but the rarest; past a few dozen classes, one that scales the log priors."""
    shares = sample.shares
    if len(shares) > MOST_OFFSETS:
        return [Slot(offsets=np.log(shares / shares.mean()))]
    ranked = np.argsort(-shares.round(12), kind="stable")  # equal shares tie, in whatever order threads added them up
    return [Slot(offsets=np.eye(len(shares))[y]) for y in ranked[:-1]]
