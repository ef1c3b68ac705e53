"""Tuning: choose a spec's open settings, so that the same count tables predict well and with honest probabilities.

    sample -> candidates (each column alone) -> slots -> evidence (held out) -> weights <-> crosses -> spec

The rows stay in the database. Python sees count tables, gradients and sums of residuals.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sqlnb.compiler.counting.counts import Counted
from sqlnb.compiler.terms import Words
from sqlnb.spec import Binned, Counts, Cross, Discrete, Feature, Gaussian, Spec, Text
from sqlnb.storage import Scratch
from sqlnb.syntax import Source, sql
from sqlnb.training.tuning.candidates import Candidate, candidates
from sqlnb.training.tuning.crosses import add_crosses
from sqlnb.training.tuning.evidence import Slot
from sqlnb.training.tuning.sample import Sample, draw
from sqlnb.training.tuning.slots import COST, column_slots, guess, is_users, offset_slots, shared_slot, without_copies
from sqlnb.training.tuning.text import TunedText, tune_text
from sqlnb.training.tuning.weights import Weights

FEWEST_ROWS = 20


def tune(
    source: Source, spec: Spec, scratch: Scratch, named: Collection[str], alpha: float | None
) -> tuple[Spec, Counted]:
    """The spec, whose classes are known, with what was open chosen, and the text that was counted on the way.

    The user gave the `named` columns their kinds, and `alpha` for every feature.
    """
    sample = draw(scratch.engine, source, spec, scratch)
    found = candidates(sample, [f for f in spec.features if isinstance(f, Discrete)], named)
    if sample.size < FEWEST_ROWS:
        return _textbook(spec, found, named), {}
    texts = [(f, tune_text(sample, f, scratch)) for f in spec.features if isinstance(f, Text)]
    counted = {Words.of(text.feature, spec)[0].recipe: text.counts for _, text in texts}
    if len(spec.features) == len(texts) == 1:
        text = texts[0][1]
        return replace(spec, features=(text.feature,), offsets=_by_label(spec, text.offsets)), counted

    sample = replace(sample, most_scored=min([sample.scored, *(text.rows for _, text in texts)]))
    distinct, copies = without_copies(found, named)
    weights, users = _weighed(sample, scratch, distinct, texts, named)
    if alpha != 0:  # without smoothing, a sparse cross would rule classes out
        add_crosses(weights, [c for c in distinct if c.feature.weight is None], alpha)

    # Where nothing predicts the class, one feature of weight 0 leaves a model of the priors.
    spare = [*(c.feature for c in found), *(text.feature for _, text in texts)][:1]
    chosen = dict.fromkeys(users, 0.0) | weights.by_feature() or dict.fromkeys(spare, 0.0)
    leaks = dict.fromkeys(c.feature.name for c in found if c.leak)
    notes = [f"Possible leak: {name} alone predicts {spec.target} almost perfectly." for name in leaks]
    spec = replace(spec, offsets=_by_label(spec, weights.offsets()), notes=(*spec.notes, *notes))
    return _with_features(spec, chosen, copies), counted


def _weighed(
    sample: Sample,
    scratch: Scratch,
    found: Sequence[Candidate],
    texts: Sequence[tuple[Text, TunedText]],
    named: Collection[str],
) -> tuple[Weights, list[Feature]]:
    """The columns' weights, and the user's own features."""
    others = [f for f in sample.spec.features if isinstance(f, Gaussian | Counts)]
    fixed, columns = column_slots(found, others, named)
    free = offset_slots(sample)
    for draft, text in texts:
        given = sql("SELECT * FROM $t", t=scratch.table("evidence", text.evidence))  # each fit below reads it
        slot = Slot((text.feature,), query=given, centre=guess(len(columns) + len(texts)), cost=COST)
        (free if draft.weight is None else fixed).append(slot)
    users = [f for slot in (*fixed, *free, *columns) for f in slot.features if is_users(f, named)]

    def fitted(slots: list[Slot]) -> Weights:
        weights = Weights(sample, scratch, [Slot(offsets=np.log(sample.shares)), *fixed], [*free, *slots])
        weights.fit(steps=8)
        return weights

    # Where columns are many, weak and independent, choosing among them only flatters the loss.
    apart = fitted(columns)
    luck = 1.5 * np.count_nonzero(apart.importance) + 0.5 * sum(c.gain <= 0 for c in found)
    flattery = min(luck, apart.loss / 2)
    if len(found) > 1 and flattery > 0.05 * apart.loss and _are_independent(found, apart):
        together = fitted([shared_slot(found, others)])
        if together.loss < apart.loss + flattery and together.values[-1] > 0.45:
            return together, users
    return apart, users


def _are_independent(found: Sequence[Candidate], weights: Weights) -> bool:
    """Whether the columns say together a good part of the sum of what each says alone."""
    sample = weights.sample
    together = -sample.class_weights @ np.log(sample.shares) - weights.loss * sample.size / weights.size
    return bool(sum(max(c.gain, 0) for c in found) + 10 < 4 * together)


def _textbook(spec: Spec, found: Sequence[Candidate], named: Collection[str]) -> Spec:
    """Too few rows to hold any out. Open numbers are Gaussian, unless the user asked for bins."""
    cut = {c.feature.name: [c.feature, *c.parts][-1] for c in found if isinstance(c.feature, Binned)}

    def plain(feature: Feature) -> Feature:
        if not isinstance(feature, Binned) or feature.edges is not None:
            return feature
        if feature.column in named:
            return replace(feature, edges=getattr(cut[feature.name], "edges", ()))
        return next(c.gaussian or Gaussian(feature.column) for c in found if c.feature.name == feature.name)

    note = f"There are fewer than {FEWEST_ROWS} rows, too few to tune on, so this is the textbook model."
    return replace(spec, features=tuple(map(plain, spec.features)), notes=(*spec.notes, note))


def _with_features(draft: Spec, weights: Mapping[Feature, float], copies: Mapping[str, str]) -> Spec:
    """The features in the order of their columns, crosses last, and a reason for each column that none reads."""
    columns = dict.fromkeys(name for feature in draft.features for name in feature.reads)
    position = {name: at for at, name in enumerate(columns)}
    ordered = sorted(weights, key=lambda feature: (isinstance(feature, Cross), position[feature.reads[0]]))
    read = {name for feature in ordered for name in feature.reads}
    left_out = {
        name: f"it repeats {copies[name]}" if name in copies else "it does not improve the predictions"
        for name in columns
        if name not in read
    }
    features = tuple(replace(feature, weight=weights[feature]) for feature in ordered)
    return replace(draft, features=features, left_out={**draft.left_out, **left_out})


def _by_label(spec: Spec, offsets: Sequence[float]) -> dict[str, float]:
    rounded = (round(float(offset), 4) for offset in offsets)
    return {label: offset for label, offset in zip(spec.labels, rounded, strict=False) if offset}
