"""Turn the user's feature list into a draft spec. Settings that nobody chose stay None, for tuning or the textbook."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlnb.compiler.columns import Columns
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error
from sqlnb.features import Bernoulli, Binned, Categorical, Counts, Cross, Feature, Gaussian, Text
from sqlnb.inspection import kinds
from sqlnb.inspection.profile import Profile, labelled, profile
from sqlnb.inspection.quantiles import quantile_edges
from sqlnb.source import NUMERIC, TEMPORAL, ColumnType, Reading, Source
from sqlnb.spec import MAX_CLASSES, MAX_FEATURES, TARGET_TYPES, Spec
from sqlnb.syntax import cast

DEFAULT_BINS, CROSS_BINS = 10, 4


class Wishes:
    """What the user asked for, in the source's own spelling of each column."""

    def __init__(self, source: Source, target: str, features: Any, exclude: Any, weight: str | None) -> None:
        types = source.types or {}
        self.target, self.weight = source.find(target), weight and source.find(weight)
        if self.target == self.weight:
            raise Error(f"{target!r} cannot be both the target and the weight.")
        if types[self.target] == "other":
            raise Error(f"The target {target!r} is {source.sql_types.get(self.target)}. Cast it to text.")
        listed = _as_list([...] if features is None else features)
        self.features = [_respelt(item, source.find) for item in listed if item is not ...]
        named = [column for item in self.features for column in _reads(item)]
        excluded = {source.find(name) for name in _as_list(exclude)}
        for role, columns in ("the target", {self.target}), ("the weight", {self.weight}), ("excluded", excluded):
            if clash := columns.intersection(named):
                raise Error(f"{clash.pop()!r} is {role}, so it cannot be a feature too.")
        # A column that is only crossed still counts among "all other columns".
        used = {column for item in self.features if not isinstance(item, Cross) for column in _reads(item)}
        used |= {self.target, *excluded, *filter(None, [self.weight])}
        others = [name for name in types if name not in used] if ... in listed else []
        unfit = {name: "its type cannot be a feature" for name in others if types[name] == "other"} | {
            **source.left_out
        }
        self.others = [name for name in others if name not in unfit]
        self.left_out = {name: unfit[name] for name in others if name in unfit}
        self.columns = list(dict.fromkeys([self.target, *filter(None, [self.weight]), *named, *self.others]))
        _check_width(len({*named, *self.others}))


def _check_width(features: int) -> None:
    if features > MAX_FEATURES:
        raise Error(f"A model takes at most {MAX_FEATURES:,} features, not {features:,}. List fewer.")


def draft(engine: Engine, source: Source, wishes: Wishes, alpha: float | None, tune: bool, zone: str) -> Spec:
    """With `tune`, a number whose kind the user left open is a Binned with neither bins nor edges."""
    types = {name: (source.types or {})[name] for name in wishes.columns}
    columns = Columns(source, Reading(types, zone), engine.dialect, training=True)
    target, weight = wishes.target, wishes.weight
    to_infer = {*wishes.others, *(part for item in wishes.features for part in _parts(item) if isinstance(part, str))}

    def settles(name: str, first: Profile) -> bool:
        return name not in to_infer or kinds.settles(types[name], first)

    profiles = profile(engine, columns, [name for name in types if name != weight], target, weight, settles)
    _check_target(target, weight, profiles[target])

    def inferred(name: str) -> list[Feature]:
        return kinds.features_for(name, types[name], profiles[name], tune)

    features: list[Feature] = []
    left_out = dict(wishes.left_out)
    for item in wishes.features:
        features += inferred(item) if isinstance(item, str) else [_with_parts(item, lambda p: _part(p, inferred))]
    for name in wishes.others:
        if why := kinds.reason_to_skip(name, types[name], profiles[name]):
            left_out[name] = why
        else:
            features += inferred(name)
    if not features:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:5])
        raise Error(f"No column can serve as a feature.{reasons} Name a column in features= to use it anyway.")
    _check_width(len(features))  # a date makes several

    features = [_with_parts(feature, lambda part: _informed(part, profiles)) for feature in features]
    features = _with_edges(engine, columns, features, wishes, tune)
    if alpha is not None:
        features = [feature if feature.alpha is not None else replace(feature, alpha=alpha) for feature in features]
    read_as = _types(features, types, profiles) | {name: types[name] for name in filter(None, [target, weight])}
    spec = Spec(target, _target_type(source, target), read_as, tuple(features), weight, left_out=left_out)
    spellings = {name: spelling for name, spelling in source.spellings.items() if name in read_as}
    return replace(spec, spellings=spellings).in_zone(zone)


def _check_target(target: str, weight: str | None, labels: Profile) -> None:
    if labels.n == 0:
        rows = f"a value of {target!r}" + (f" and a {weight!r} above 0" if weight else "")
        raise Error(f"There are no rows to train on: the source is empty, or no row has {rows}.")
    if labels.fractional and labels.distinct > min(20, max(labels.n / 2, 4)):
        raise Error(f"The target {target!r} is a continuous number, not a class. Cut it into ranges first.")
    if labels.distinct > MAX_CLASSES:
        raise Error(f"The target {target!r} has over {MAX_CLASSES:,} classes, which is the limit. Is it an ID?")


def _target_type(source: Source, target: str) -> str:
    kind, exact = (source.types or {})[target], source.sql_types.get(target, "")
    if target not in source.parsers and TARGET_TYPES.fullmatch(exact):
        return exact
    return {"integer": "BIGINT", "number": "DOUBLE", "instant": "TIMESTAMP"}.get(kind, kind.upper())


def _part(part: str | Feature, inferred: Callable[[str], list[Feature]]) -> Feature:
    """A part of a cross, which must be discrete."""
    if not isinstance(part, str):
        return part
    first, *others = inferred(part)
    if isinstance(first, Binned | Gaussian):
        return Binned(part, bins=CROSS_BINS)
    return Categorical(part) if isinstance(first, Text) else others[0] if others else first


def _informed(feature: Feature, profiles: Mapping[str, Profile]) -> Feature:
    if isinstance(feature, Gaussian) and feature.origin is None:
        return replace(feature, origin=kinds.origin_for(profiles[feature.column]))
    if isinstance(feature, Categorical) and not feature.part:
        return replace(feature, levels=round(profiles[feature.column].distinct))
    return feature


def _with_edges(engine: Engine, columns: Columns, features: list[Feature], wishes: Wishes, tune: bool) -> list[Feature]:
    def bins(part: Any, crossed: bool) -> int:
        if not isinstance(part, Binned) or part.edges is not None:
            return 0
        return part.bins or (CROSS_BINS if crossed else 0 if tune else DEFAULT_BINS)

    wanted = list({(p.column, n): 0 for f in features for p in _parts(f) if (n := bins(p, isinstance(f, Cross)))})
    if not wanted:
        return features
    weight = columns.number(wishes.weight) if wishes.weight else cast(1, "DOUBLE")
    numbers = [(columns.number(name), n) for name, n in wanted]
    found = quantile_edges(engine, columns.relation, numbers, weight, labelled(columns, wishes.target, wishes.weight))
    edges = dict(zip(wanted, found, strict=True))

    def cut(part: Any, crossed: bool) -> Feature:
        return replace(part, bins=None, edges=edges[part.column, n]) if (n := bins(part, crossed)) else part

    return [_with_parts(f, lambda part, f=f: cut(part, isinstance(f, Cross))) for f in features]  # type: ignore[misc]


def _types(
    features: Iterable[Feature], types: Mapping[str, ColumnType], profiles: Mapping[str, Profile]
) -> dict[str, ColumnType]:
    """The type that each column is read as, from now on."""
    read_as: dict[str, ColumnType] = {}
    for part in (part for feature in features for part in _parts(feature)):
        for name in part.reads:
            kind, seen = types[name], profiles[name]
            if isinstance(part, Categorical) and part.part:
                kind = kind if kind in TEMPORAL else "timestamp"
            elif isinstance(part, Categorical) and kind == "integer" and max(-(seen.low or 0), seen.high or 0) > 9e18:
                kind = "text"  # too large for a BIGINT
            elif not isinstance(part, Categorical | Text) and kind not in NUMERIC:
                kind = "boolean" if isinstance(part, Bernoulli) and kind == "text" else "number"
            read_as[name] = kind if isinstance(part, Categorical) else read_as.get(name, kind)
    return read_as


def _as_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Feature) or items is ... else list(items or ())


def _reads(item: str | Feature) -> Sequence[str]:
    return [item] if isinstance(item, str) else item.reads


def _parts(item: Any) -> Sequence[Any]:
    return item.parts if isinstance(item, Cross) else [item]


def _with_parts(feature: Any, change: Callable[[Any], Any]) -> Any:
    """Change each part of a cross, or any other feature itself."""
    return replace(feature, parts=tuple(map(change, feature.parts))) if isinstance(feature, Cross) else change(feature)


def _respelt(item: Any, find: Callable[[str], str]) -> Any:
    if isinstance(item, str):
        return find(item)
    if isinstance(item, Cross):
        return _with_parts(item, lambda part: _respelt(part, find))
    if isinstance(item, Counts):
        return replace(item, columns=[find(name) for name in item.columns])
    if isinstance(item, Categorical | Bernoulli | Binned | Gaussian | Text):
        return replace(item, column=find(item.column))
    raise Error(f"features takes column names, feature objects such as Categorical('x'), and ..., not {item!r}.")
