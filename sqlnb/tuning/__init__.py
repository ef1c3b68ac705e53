"""Tuning: choose a spec's open settings, so that the same count tables predict well and with honest probabilities.

    sample -> candidates (each column alone) -> evidence (held out) -> weights -> crosses -> weights ... -> spec

The rows stay in the database. Python sees count tables, gradients and sums of residuals.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sqlnb.compiler.counts import Counted
from sqlnb.engines.engine import Engine
from sqlnb.features import Binned, Counts, Cross, Discrete, Feature, Gaussian, Text
from sqlnb.scratch import Scratch
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.tuning.candidates import Candidate, candidates
from sqlnb.tuning.crosses import Search
from sqlnb.tuning.evidence import Slot
from sqlnb.tuning.sample import Sample, draw
from sqlnb.tuning.text import TunedText, tune_text
from sqlnb.tuning.weights import Weights

FEWEST_ROWS = 20
MOST_COLUMNS, MOST_GAUSSIANS, MOST_OFFSETS = 64, 24, 32  # that get weights of their own
COST, TOLL = 1.0, 3e-4  # the log-likelihood that a unit of weight must earn: in all, and for each row
USELESS = "it adds nothing to the other columns"


def tune(
    engine: Engine,
    source: Source,
    spec: Spec,
    scratch: Scratch,
    named: Collection[str] = (),
    alpha: float | None = None,
) -> tuple[Spec, Counted]:
    """The spec, whose classes are known, with what was open chosen, and the text that was counted on the way.

    The user gave the `named` columns their kinds.
    """
    sample = draw(engine, source, spec, scratch)
    texts = [tune_text(sample, f, scratch) for f in spec.features if isinstance(f, Text) and sample.size >= FEWEST_ROWS]
    counted = {text.feature.bag: text.counts for text in texts}
    if len(spec.features) == len(texts) == 1:
        return replace(spec, features=(texts[0].feature,), offsets=_by_label(spec, texts[0].offsets)), counted
    found = candidates(sample, [f for f in spec.features if isinstance(f, Discrete)], named)
    if sample.size < FEWEST_ROWS:
        return _textbook(spec, found, named), counted
    found, copies = _distinct(found, named)
    toll = TOLL * sample.size * sample.scored / sample.rows
    fixed, slots = _slots(sample, texts, found, named, COST + toll)
    weights = Weights(sample, scratch, fixed, [*_offsets(sample), *slots])
    weights.fit(steps=8)
    if alpha != 0:  # without smoothing, a sparse cross would rule classes out
        Search(weights, [c for c in found[:MOST_COLUMNS] if c.feature.weight is None], alpha, toll).run()
    return _written(spec, weights, found, named, copies), counted


def _textbook(spec: Spec, found: Sequence[Candidate], named: Collection[str]) -> Spec:
    """Too few rows to hold any out."""
    cut = {c.feature.reads: c.parts[0] if c.parts else c.feature for c in found if isinstance(c.feature, Binned)}

    def plain(feature: Feature) -> Feature:
        if not isinstance(feature, Binned) or feature.edges is not None:
            return feature
        if feature.column in named:
            return replace(feature, edges=cut[feature.reads].edges)  # type: ignore[attr-defined]
        return Gaussian(feature.column)

    note = f"There are fewer than {FEWEST_ROWS} rows, too few to tune on, so this is the textbook model."
    return replace(spec, features=tuple(map(plain, spec.features)), notes=(*spec.notes, note))


def _distinct(found: Sequence[Candidate], named: Collection[str]) -> tuple[list[Candidate], dict[str, str]]:
    """The candidates less those that repeat an earlier one, and why those columns were left out."""
    firsts: dict[tuple[type, tuple[int, ...]], Candidate] = {}
    kept, copies = [], {}
    for candidate in found:
        first = firsts.setdefault((type(candidate.feature), candidate.partition), candidate)
        if first is candidate or _is_users(candidate.feature, named) or len(candidate.partition) < 2:
            kept.append(candidate)
        else:
            copies[candidate.feature.reads[0]] = f"it repeats {first.feature.name}"
    return kept, copies


def _slots(
    sample: Sample, texts: Sequence[TunedText], found: Sequence[Candidate], named: Collection[str], cost: float
) -> tuple[Slot, list[Slot]]:
    """What has a set weight, and what needs one."""
    # Of many columns, some of the weakest are only lucky, and they would share a weight with the rest.
    bars = [0.0] * MOST_COLUMNS + [math.log(len(found) + 1)] * len(found)
    useful = [c for c, bar in zip(found, bars, strict=False) if c.gain > bar or _is_users(c.feature, named)]
    features = [*(f for f in sample.spec.features if isinstance(f, Gaussian | Counts)), *(c.feature for c in useful)]
    free = [feature for feature in features if feature.weight is None]
    smooth = [c.gaussian for c in useful if c.gaussian][:MOST_GAUSSIANS]
    groups = [*((feature,) for feature in (*free[:MOST_COLUMNS], *smooth)), *filter(None, [tuple(free[MOST_COLUMNS:])])]
    slots = [Slot(group, centre=1 / math.sqrt(len(groups)) / len(group), cost=cost) for group in groups]
    slots += (Slot((text.feature,), query=text.evidence, centre=text.feature.weight or 0.0) for text in texts)
    fixed = tuple(feature for feature in features if feature.weight is not None)
    return Slot(fixed, offsets=np.log(sample.shares)), slots


def _offsets(sample: Sample) -> list[Slot]:
    """One for each class but the rarest; past a few dozen classes, one that scales the log priors."""
    shares = sample.shares
    if len(shares) > MOST_OFFSETS:
        return [Slot(offsets=np.log(shares / shares.mean()))]
    return [Slot(offsets=np.eye(len(shares))[y]) for y in np.argsort(-shares, kind="stable")[:-1]]


def _written(
    spec: Spec, weights: Weights, found: Sequence[Candidate], named: Collection[str], copies: dict[str, str]
) -> Spec:
    offsets, chosen = np.zeros(len(spec.labels)), {feature: feature.weight for feature in weights.slots[0].features}
    chosen |= {c.feature: 0.0 for c in found if _is_users(c.feature, named) and c.feature.weight is None}
    chosen |= {f: 0.0 for f in spec.features if isinstance(f, Gaussian | Counts) and f.weight is None}
    for slot, weight in zip(weights.slots[1:], weights.values[1:], strict=True):
        offsets += 0 if slot.offsets is None else weight * slot.offsets
        if weight > 1e-6 or slot.query is not None:
            chosen |= dict.fromkeys(slot.features, float(f"{weight:.4g}"))
    position = {name: at for at, name in enumerate(dict.fromkeys(name for f in spec.features for name in f.reads))}
    features = [replace(feature, weight=weight) for feature, weight in (chosen or {found[0].feature: 0.0}).items()]
    features.sort(key=lambda f: (isinstance(f, Cross), position[f.reads[0]]))
    read = {name for feature in features for name in feature.reads}
    left_out = {name: copies.get(name, USELESS) for name in position if name not in read}
    leaks = dict.fromkeys(c.feature.name for c in found if c.leak)
    notes = [f"Possible leak: {name} alone predicts {spec.target} almost perfectly." for name in leaks]
    return replace(
        spec,
        features=tuple(features),
        offsets=_by_label(spec, offsets),
        left_out={**spec.left_out, **left_out},
        notes=(*spec.notes, *notes),
    )


def _is_users(feature: Feature, named: Collection[str]) -> bool:
    return isinstance(feature, Cross) or feature.reads[0] in named


def _by_label(spec: Spec, offsets: Sequence[float]) -> dict[str, float]:
    rounded = (round(float(offset), 4) for offset in offsets)
    return {label: offset for label, offset in zip(spec.labels, rounded, strict=False) if offset}
