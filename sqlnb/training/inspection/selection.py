"""Which columns the user asked for, in the source's own spelling."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlnb.basics import NUMERIC, TEMPORAL, check_choice
from sqlnb.errors import Error
from sqlnb.spec import MAX_FEATURES, Binned, Cross, Feature
from sqlnb.spec.features import DIRECTIONS
from sqlnb.syntax import Source
from sqlnb.training.options import FitOptions


class Selection:
    def __init__(self, source: Source, options: FitOptions) -> None:
        types = source.types or {}
        self.target, self.weight = source.find(options.target), options.weight and source.find(options.weight)
        if self.target == self.weight:
            raise Error(f"{options.target!r} cannot be both the target and the weight.")
        if types[self.target] == "other":
            raise Error(f"The target {options.target!r} is {source.sql_types.get(self.target)}. Cast it to text.")
        self.group, self.time = group_and_time(source, options.group, options.time, self.target)
        listed = _as_list([...] if options.features is None else options.features)
        self.features = [_respelt(item, source) for item in listed if item is not ...]  # names and feature objects
        if not options.crosses and (crosses := [f.name for f in self.features if isinstance(f, Cross)]):
            raise Error(f"crosses=False allows no cross, but features has {crosses[0]!r}.")
        self.features = _with_monotone(self.features, options.monotone, source, ... in listed)
        named = [name for item in self.features for name in _reads(item)]
        excluded = {source.find(name) for name in _as_list(options.exclude)}
        for role, names in ("the target", {self.target}), ("the weight", {self.weight}), ("excluded", excluded):
            if clash := names.intersection(named):
                raise Error(f"{clash.pop()!r} is {role}, so it cannot be a feature too.")

        roles = [self.target, self.weight] if self.weight else [self.target]
        # A column that is only crossed still counts among "all other columns".
        used = {*roles, *excluded, *(name for f in self.features if not isinstance(f, Cross) for name in _reads(f))}
        others = [name for name in types if name not in used and name != self.group] if ... in listed else []
        unfit = {name: "its type cannot be a feature" for name in others if types[name] == "other"}
        unfit.update(source.left_out)
        self.others = [name for name in others if name not in unfit]
        self.left_out = {name: unfit[name] for name in others if name in unfit}
        self.columns = list(dict.fromkeys([*roles, *named, *self.others]))
        check_width(len(self.columns) - len(roles))


def group_and_time(source: Source, group: Any, time: Any, target: str) -> tuple[str | None, str | None]:
    """The columns of `group=` and `time=`."""

    def find(role: str, name: Any, kinds: Sequence[str], wanted: str) -> str | None:
        if name is None:
            return None
        if not isinstance(name, str):
            raise Error(f"{role} must be the name of one column, not {name!r}.")
        own = source.find(name)
        if own == target:
            raise Error(f"{own!r} cannot be both the target and the {role}.")
        if (kind := (source.types or {})[own]) not in kinds:
            raise Error(f"The {role} {own!r} is {source.sql_types.get(own, kind)}. Cast it to {wanted}.")
        return own

    ordered = ("integer", "number", *TEMPORAL)
    return (
        find("group", group, (*ordered, "text", "boolean"), "text"),
        find("time", time, ordered, "a date, a timestamp or a number"),
    )


def _with_monotone(features: list[Any], monotone: Any, source: Source, takes_others: bool) -> list[Any]:
    """The features, with a Binned for each column of `monotone=`."""
    if monotone is not None and not isinstance(monotone, Mapping):
        raise Error(f"monotone maps columns to directions, as in {{'age': 'increasing'}}, not {monotone!r}.")
    for given, direction in (monotone or {}).items():
        name = source.find(given)
        check_choice(f"The direction of {name!r}", direction or "", DIRECTIONS)
        if (source.types or {})[name] not in (*NUMERIC, "boolean"):
            raise Error(f"monotone needs a number, and {name!r} is {source.sql_types.get(name, 'not one')}.")
        own = [item for item in features if item == name or (isinstance(item, Binned) and item.column == name)]
        if not own and not takes_others:
            raise Error(f"monotone names {name!r}, which features must then list by name or as Binned.")
        bins = next((item for item in own if isinstance(item, Binned)), Binned(name))
        features = [*(item for item in features if item not in own), replace(bins, monotone=direction)]
    return features


def check_width(features: int) -> None:
    if features > MAX_FEATURES:
        raise Error(f"A model takes at most {MAX_FEATURES:,} features, not {features:,}. List fewer.")


def _as_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Feature) or items is ... else list(items or ())


def _reads(item: str | Feature) -> Sequence[str]:
    return [item] if isinstance(item, str) else item.reads


def _respelt(item: Any, source: Source) -> Any:
    if isinstance(item, str):
        return source.find(item)
    if not isinstance(item, Feature):
        raise Error(f"features takes column names, feature objects such as Categorical('x'), and ..., not {item!r}.")
    return item.respelt(source.find)
