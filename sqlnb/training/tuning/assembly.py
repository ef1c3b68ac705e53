"""Turn weighted slots into a spec's features: one for each set of columns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlnb.spec import Binned, Categorical, Cross, Discrete, Feature
from sqlnb.spec.features import Layer
from sqlnb.training.tuning.axes import Axis, Grid, finest_of
from sqlnb.training.tuning.slots import Cells, Given, Slot
from sqlnb.training.tuning.survey import Survey


def features_of(weights: Mapping[Slot, float], surveys: Mapping[Axis, Survey], alpha: float) -> list[Feature]:
    """A weight keeps four digits, which hides the order of a sum. `alpha` is that of a layered feature's parents."""
    whole: dict[Feature, float] = defaultdict(float)
    layers: dict[tuple[Axis, ...], list[tuple[Grid, Grid, float, float]]] = defaultdict(list)
    for slot, weight in weights.items():
        for member in slot.members:
            if isinstance(member, Given):
                whole[member.feature] += weight * member.scale
            elif not isinstance(member, Cells):
                whole[member] += weight
            elif slot.refined:
                layers[tuple(dict(member.grid))].append((member.grid, member.parent, weight, member.refined_alpha))
            else:
                layers[tuple(dict(member.grid))].append((member.grid, (), weight, member.alpha))
    features = [replace(feature, weight=_rounded(weight)) for feature, weight in whole.items()]
    return features + [_feature(each, surveys, alpha) for each in layers.values()]


def _feature(
    layers: Sequence[tuple[Grid, Grid, float, float]], surveys: Mapping[Axis, Survey], alpha: float
) -> Feature:
    finest = tuple((axis, axis.counted_at(depth)) for axis, depth in finest_of([grid for grid, *_ in layers]))
    members = [_member(axis, depth, surveys[axis]) for axis, depth in finest]
    feature = members[0] if len(members) == 1 else Cross(*(_bare(member) for member in members))
    weight = sum(weight for _, _, weight, _ in layers)
    if all(grid == finest and not parent for grid, parent, *_ in layers):
        # Layers that differ only in how hard they shrink come to one, with about their geometric mean.
        alphas = {alpha for *_, alpha in layers}
        if len(alphas) > 1:
            alphas = {_rounded(math.exp(sum(w * math.log(alpha) for _, _, w, alpha in layers) / weight))}
        return _filled(feature, weight=_rounded(weight), alpha=alphas.pop()).with_members(_without_depths)

    def depths_in(grid: Grid) -> tuple[int, ...]:
        return tuple(dict(grid).get(axis, 0) for axis, _ in finest)

    listed = (Layer(depths_in(grid), depths_in(parent), _rounded(w / weight), own) for grid, parent, w, own in layers)
    return _filled(feature, weight=_rounded(weight), alpha=alpha, layers=sorted(listed))


def _member(axis: Axis, depth: int, survey: Survey) -> Discrete:
    feature = axis.feature_at(depth)
    return replace(feature, levels=survey.levels) if isinstance(feature, Categorical) else feature


def _without_depths(member: Discrete) -> Discrete:
    return replace(member, depths=None) if isinstance(member, Binned) else member


def _bare(feature: Discrete) -> Discrete:
    return replace(feature, weight=None, alpha=None, missing=None, shrink=None)


def _filled(feature: Discrete, **settings: Any) -> Feature:
    """What the user set stays as set."""
    settings |= {"missing": True, "shrink": True}
    return replace(feature, **{name: value for name, value in settings.items() if getattr(feature, name) is None})


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
