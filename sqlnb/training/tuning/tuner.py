"""Choose a spec's open settings, so that the same count tables predict well and with honest probabilities.

    sample -> axes -> coded rows, in folds -> held-out evidence -> weights <-> search for refinements -> features

The rows stay in the database. Python sees quantiles, gradients and sums of residuals.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sqlnb.compiler.counting.counts import Counted
from sqlnb.compiler.terms import tokens_of
from sqlnb.spec import Bag, Binned, Categorical, Counts, Cross, Discrete, Feature, Gaussian, Spec
from sqlnb.storage import Scratch
from sqlnb.syntax import Source
from sqlnb.training.options import FitOptions
from sqlnb.training.tuning.assembly import features_of
from sqlnb.training.tuning.axes import MODERATE, Axis
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.forms import axes_of
from sqlnb.training.tuning.sample import draw
from sqlnb.training.tuning.search import RISE, ROUNDS, WORTHWHILE, Search
from sqlnb.training.tuning.slots import Cells, Given, Member, Slot
from sqlnb.training.tuning.survey import Survey, survey
from sqlnb.training.tuning.text import tune_text
from sqlnb.training.tuning.weights import Weights

FEWEST_ROWS = 20
ROUGHLY = 0.01  # the tolerance of a fit of the weights that another will follow
MOST_COLUMNS, MOST_GAUSSIANS, MOST_SHARING, MOST_OFFSETS = 64, 24, 300, 32
CLEAR = 4.0  # standard deviations by which one of many columns must stand out to get a weight of its own
MUTE = 1.0  # and under this many, a column is presumed to say nothing
MANY = 30  # columns: from here on, they may do better with one weight between them, as in the textbook
HEAD_START = 2.0  # in log-likelihood, of a normal column's Gaussian over its bins, which have more ways to be lucky
ROWS_PER_BIN = 20  # of each class, at the resolution that a number starts from
# How hard a cell is shrunk, in observations: toward the overall shares, harder for that, and toward its parent.
STRENGTH, FIRM_STRENGTH, REFINED_STRENGTH = 1.5, 15.0, 6.0
# In log-likelihood: what a slot must earn for each unit of weight, and to stay at all. One that a search found among
# hundreds must earn more. Every feature slows scoring, so the toll grows with the rows.
COST, TOLL, FOUND_COST, FOUND_TOLL, TOLL_PER_ROW = 1.0, 0.3, 2.0, 1.0, 3e-5


def tune(
    source: Source, spec: Spec, scratch: Scratch, named: Collection[str], options: FitOptions
) -> tuple[Spec, Counted]:
    """The spec, whose classes are known, with what was open chosen, and the text that was counted on the way.

    The user gave the `named` columns their kinds.
    """
    sample = draw(source, spec, scratch)
    axes = axes_of(sample, named, options.crosses)
    if sample.observations.sum() < FEWEST_ROWS:
        return _textbook(spec, axes), {}
    others = [feature for feature in spec.features if isinstance(feature, Gaussian | Counts)]
    smooth = [axis.gaussian for axis in axes if axis.gaussian and axis.is_bell_shaped][:MOST_SHARING]
    coded = Coded(sample, axes, [*others, *smooth], scratch)
    texts = {draft: tune_text(coded, draft, scratch) for draft in spec.features if isinstance(draft, Bag)}
    counted = {tokens_of(text.feature, spec).recipe: text.counts for text in texts.values()}
    if len(spec.features) == len(texts) == 1:
        (text,) = texts.values()
        return replace(spec, features=(text.feature,), offsets=_by_label(spec, text.offsets)), counted

    coded.fitted_rows = min([coded.fitted_rows, *(text.rows for text in texts.values())])
    given: list[tuple[Member, Feature]] = [(feature, feature) for feature in others]
    for draft, text in texts.items():
        scale = (text.feature.weight or 1.0) if draft.weight is None else 1.0
        evidence = scratch.table("evidence", text.evidence)
        given.append((Given(text.feature, evidence, scale, text.is_telling), draft))
    tuner = Tuner(coded, survey(coded, axes), options)
    return tuner.spec_of(tuner.weigh(given, named, scratch)), counted


class Tuner:
    def __init__(self, coded: Coded, surveys: Mapping[Axis, Survey], options: FitOptions) -> None:
        self.coded, self.sample, self.surveys, self.options = coded, coded.sample, surveys, options
        self.copies: dict[str, str] = {}  # for each column that repeats an earlier one, that one
        self.identifier: Axis | None = None
        firsts: dict[tuple[bool, str], Axis] = {}
        self.axes: list[Axis] = []  # the most telling first
        for axis in sorted(surveys, key=lambda axis: -surveys[axis].significance):
            first = firsts.setdefault((axis.is_category, surveys[axis].partition), axis)
            if axis.column == self.sample.spec.holdout.identifier and axis.feature.weight is None:
                if self.identifier is None or axis.is_category:
                    self.identifier = axis
            elif axis.is_users or (first is axis and surveys[axis].levels > 1):
                self.axes.append(axis)
            elif surveys[axis].levels > 1:
                self.copies[axis.column] = first.feature.name

    def weigh(
        self, given: Sequence[tuple[Member, Feature]], named: Collection[str], scratch: Scratch
    ) -> dict[Slot, float]:
        """`given` are the members that aren't axes, each with its feature in the draft."""
        drafts = [*given, *((self._first_cells(axis), axis.feature) for axis in self.axes if axis.is_users)]
        frozen = {Slot(offsets=np.log(self.sample.shares)): 1.0}
        frozen |= {Slot((member,)): draft.weight for member, draft in drafts if draft.weight is not None}
        users = [member for member, draft in drafts if draft.weight is None]
        weights = Weights(self.coded, scratch, frozen, [*self._offset_slots(), *self._first_slots(users)])
        weights.fit(steps=6)
        weights.prune()
        if self.options.alpha != 0:  # without smoothing, a sparse cell would rule classes out
            self._refine(weights)
        self._keep_one_form(weights)
        weights.fit(steps=3)
        if self.identifier is not None:
            # Its groups were held out, so the rest is right for a new one. This adds what a known one has shown.
            weights.freeze()
            grid = ((self.identifier, self.identifier.resolutions[-1]),)
            cells = Cells(grid, self._alpha(STRENGTH, self.identifier), fold="row_fold")
            weights.add([Slot((cells,), is_trusted=True, cost=COST)])
            weights.fit(steps=4)
        found = weights.frozen | weights.fitted
        used = {member for slot in found for member in slot.members}
        inferred = {member for member, draft in given if draft.reads[0] not in named}
        return found | {Slot((member,)): 0.0 for member in users if member not in used | inferred}

    def _first_slots(self, users: Sequence[Member]) -> list[Slot]:
        """Each column by itself."""
        inferred = own = [axis for axis in self.axes if not axis.is_users]
        if len(inferred) > MOST_COLUMNS:
            own = [axis for axis in inferred[:MOST_COLUMNS] if self.surveys[axis].significance > CLEAR]
        smooth = [axis.gaussian for axis in own if axis.gaussian in self.coded.numbers and axis.gaussian]
        members = [*users, *map(self._first_cells, own), *smooth[:MOST_GAUSSIANS]]
        toll = TOLL + TOLL_PER_ROW * self.coded.size
        mute = [axis for axis in own if self.surveys[axis].significance < MUTE]
        doubted: set[Member | None] = {*map(self._first_cells, mute), *(axis.gaussian for axis in mute)}
        doubted |= {member for member in users if isinstance(member, Given) and not member.is_telling}
        slots = [Slot((member,), is_trusted=member not in doubted, cost=COST, toll=toll) for member in members]
        for axis in own:
            if axis.is_category and self.surveys[axis].levels > 12 and self.options.alpha is None:
                slots.append(Slot((self._first_cells(axis),), refined=True, cost=COST, toll=toll))
        if len(inferred) >= MANY:
            sharing = [self._smoothest(axis) for axis in inferred[:MOST_SHARING] if not self._is_second_form(axis)]
            slots.append(Slot(tuple(sharing), cost=COST, toll=len(sharing) * toll / 2))
        return slots

    def _is_second_form(self, axis: Axis) -> bool:
        return (
            isinstance(axis.feature, Categorical)
            and self.sample.spec.types[axis.column] == "integer"
            and self.surveys[axis].levels > 2
        )

    def _smoothest(self, axis: Axis) -> Member:
        return axis.gaussian if axis.gaussian and axis.gaussian in self.coded.numbers else self._first_cells(axis)

    def _first_cells(self, axis: Axis) -> Cells:
        most = self.coded.size / len(self.sample.shares) / ROWS_PER_BIN
        depth = max(axis.finest_within(min(most, MODERATE)), axis.counted_at(0))
        return Cells(((axis, depth),), self._alpha(STRENGTH, axis), refined_alpha=self._alpha(FIRM_STRENGTH, axis))

    def _alpha(self, strength: float, axis: Axis | None = None) -> float:
        given = self.options.alpha if axis is None else axis.feature.alpha
        return self.sample.alpha(strength) if given is None else given

    def _offset_slots(self) -> list[Slot]:
        """One for each class but the rarest; past a few dozen classes, one that scales the log priors."""
        shares = self.sample.shares
        if len(shares) > MOST_OFFSETS:
            return [Slot(offsets=np.log(shares / shares.mean()))]
        ranked = np.argsort(-shares.round(12), kind="stable")  # equal shares tie, however threads added them up
        return [Slot(offsets=np.eye(len(shares))[y]) for y in ranked[:-1]]

    def _refine(self, weights: Weights) -> None:
        surveys = {axis: self.surveys[axis] for axis in self.axes if self._is_open(axis.feature)}
        search = Search(weights, surveys, self.options.crosses)
        toll = FOUND_TOLL + TOLL_PER_ROW * self.coded.size
        spread = len(self.sample.shares) / 2  # more classes share a cell's rows, so each count is less sure
        alpha, refined_alpha = self._alpha(STRENGTH * spread**0.25), self._alpha(REFINED_STRENGTH * spread**0.5)
        for done in range(ROUNDS):
            chosen = [Cells(grid, alpha, parent, refined_alpha) for grid, parent in search.choose(is_first=not done)]
            if not chosen:
                return
            weights.add(
                [Slot((cells,), refined, cost=FOUND_COST, toll=toll) for cells in chosen for refined in (False, True)]
            )
            gain = weights.fit(steps=3, tolerance=ROUGHLY)
            weights.prune()
            if gain < WORTHWHILE * RISE**done or weights.loss < WORTHWHILE * self.coded.size:
                return

    def _is_open(self, feature: Discrete) -> bool:
        """Whether nothing that the user set stands in the way of layers and crosses."""
        is_set = (
            feature.weight is not None
            or feature.alpha != self.options.alpha
            or False in (feature.missing, feature.shrink)
        )
        return not (is_set or isinstance(feature, Cross) or getattr(feature, "monotone", None))

    def _keep_one_form(self, weights: Weights) -> None:
        """Of a column's bins, Gaussian and codes, only the one that is worth most stays as a feature of its own."""
        forms: dict[str, dict[Any, list[Slot]]] = defaultdict(lambda: defaultdict(list))
        for slot in weights.fitted:
            if len(slot.members) == 1 and isinstance(member := slot.members[0], Gaussian):
                forms[member.name][member].append(slot)
            elif len(slot.members) == 1 and isinstance(member, Cells) and len(member.grid) == 1:
                forms[member.grid[0][0].feature.name][member.grid[0][0]].append(slot)
        head_starts = {axis.gaussian: HEAD_START for axis in self.axes if axis.is_normal}
        for own in forms.values():
            if len(own) > 1 and not any(getattr(form, "is_users", False) for form in own):
                best = max(own, key=lambda form: weights.worth(own[form]) + head_starts.get(form, 0))
                weights.drop([slot for form, slots in own.items() if form is not best for slot in slots])

    def _placeholder(self) -> Feature:
        """Where nothing predicts the class, one feature of weight 0 leaves a model of the priors."""
        if not self.surveys:
            return replace(self.sample.spec.features[0], weight=0.0)
        slot = Slot((self._first_cells(next(iter(self.surveys))),))
        return features_of({slot: 0.0}, self.surveys, self._alpha(STRENGTH))[0]

    def spec_of(self, weights: Mapping[Slot, float]) -> Spec:
        """The features in the order of their columns, crosses last, and a reason for each column that none reads."""
        draft = self.sample.spec
        features = features_of(weights, self.surveys, self._alpha(STRENGTH)) or [self._placeholder()]
        columns = list(dict.fromkeys(name for feature in draft.features for name in feature.reads))
        place = {name: at for at, name in enumerate(columns)}
        features.sort(key=lambda feature: (len(feature.members), [place[name] for name in feature.reads]))
        read = {name for feature in features for name in feature.reads}
        left_out = {
            name: f"it repeats {self.copies[name]}" if name in self.copies else "it does not improve the predictions"
            for name in columns
            if name not in read
        }
        leaks = dict.fromkeys(axis.feature.name for axis in self.axes if self.surveys[axis].is_leak)
        notes = [f"Possible leak: {name} alone predicts {draft.target} almost perfectly." for name in leaks]
        # The first slot holds the priors.
        offsets = sum(weight * slot.offsets for slot, weight in list(weights.items())[1:] if slot.offsets is not None)
        return replace(
            draft,
            features=tuple(features),
            offsets=_by_label(draft, offsets),
            left_out={**draft.left_out, **left_out},
            notes=(*draft.notes, *notes),
        )


def _textbook(spec: Spec, axes: Sequence[Axis]) -> Spec:
    """Too few rows to hold any out. Open numbers are Gaussian, unless the user asked for bins."""
    numbers = {axis.feature.name: axis for axis in axes if isinstance(axis.feature, Binned)}

    def plain(feature: Feature) -> Feature:
        if not isinstance(feature, Binned) or feature.edges is not None:
            return feature
        axis = numbers[feature.name]
        if axis.is_users or spec.types[feature.column] == "duration":
            return replace(feature, edges=getattr(axis.feature_at(2), "edges", ()))
        return axis.gaussian or Gaussian(feature.column)

    note = f"There are fewer than {FEWEST_ROWS} rows, too few to tune on, so this is the textbook model."
    return replace(spec, features=tuple(map(plain, spec.features)), notes=(*spec.notes, note))


def _by_label(spec: Spec, offsets: Any) -> dict[str, float]:
    rounded = (round(float(offset), 4) for offset in offsets)
    return {label: offset for label, offset in zip(spec.labels, rounded, strict=False) if offset}
