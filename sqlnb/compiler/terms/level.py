"""The term of a category, a flag, a set of bins or a cross: a row has one level, the combination of its keys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import ClassVar, Self

from sqlnb.compiler.terms.counted import CountedTerm
from sqlnb.compiler.terms.entries import Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.keys import Key
from sqlnb.compiler.terms.spellings import commonest_spelling
from sqlnb.compiler.terms.term import is_one_of
from sqlnb.compiler.terms.workspaces import Smoothing
from sqlnb.dialects import Dialect
from sqlnb.spec import Bernoulli, Discrete, Spec
from sqlnb.spec.features import CROSS
from sqlnb.syntax import Node, Value, case, cast, column, only_where, sql, union_all

# In a cross's value these marks are doubled where they are the user's own text.
TIMES, MISSING = CROSS.strip(), "∅"
DOUBLED = {TIMES: TIMES * 2, MISSING: MISSING * 2}


@dataclass(frozen=True, eq=False)
class Level(CountedTerm):
    feature: Discrete
    keys: tuple[Key, ...]
    smoothed_by: ClassVar[str] = "lidstone"

    @classmethod
    def of(cls, feature: Discrete, spec: Spec, key: Key | None = None) -> list[Self]:
        keys = (key,) if key else tuple(Key.of(member, spec.types) for member in feature.members)
        folds = len(keys) == 1 and keys[0].folds
        if folds:  # unlike a cross, it counts values as they are spelt, and so can show them that way
            keys = (replace(keys[0], folds=False),)
        level = cls(
            feature.name,
            feature,
            keys,
            formula=cls.smoothed_by,
            description=keys[0].description if len(keys) == 1 else "combinations",
            tally_group="levels",
            folds=folds,
            counts_missing=bool(feature.missing),
        )
        return [level]

    @property
    def settings(self) -> dict[str, Value]:
        return super().settings | {"parts": len(self.keys), "missing": self.counts_missing, "folds": self.folds}

    def read(self, inputs: Inputs) -> list[str]:
        return [inputs.key(key) for key in self.keys]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, self.label(values, dialect), cast(1, "DOUBLE"))]

    def comparable(self, keys: Sequence[Node], dialect: Dialect) -> Sequence[Node]:
        """The keys in the form that all their spellings have."""
        return [dialect.exact_text(dialect.folded(key)) for key in keys] if self.folds else keys

    def label(self, keys: Sequence[Node], dialect: Dialect) -> Node:
        """The level's `value` in the model tables."""
        labels = [key.label(value, dialect) for key, value in zip(self.keys, keys, strict=True)]
        if len(labels) == 1:
            return labels[0]
        for at, key in enumerate(self.keys):
            if not key.is_integer:
                labels[at] = escaped(labels[at])
            if self.feature.missing:
                labels[at] = sql("COALESCE($label, $mark)", label=labels[at], mark=MISSING)
        return reduce(lambda a, b: sql("$a || $mark || $b", a=a, mark=CROSS, b=b), labels)

    def unlabel(self, value: Node, dialect: Dialect) -> list[Node]:
        """The keys of a `value` in the model tables."""
        return [key.unlabel(self.part_label(value, at, dialect), dialect) for at, key in enumerate(self.keys)]

    def part_label(self, value: Node, at: int, dialect: Dialect) -> Node:
        """The label of one of the keys, from a `value` in the model tables."""
        if len(self.keys) == 1:
            return value
        label = sql("NULLIF($part, $mark)", part=dialect.split_part(value, CROSS, at + 1), mark=MISSING)
        return label if self.keys[at].is_integer else _replaced(label, map(reversed, DOUBLED.items()))

    def key_labels(self, value: str | None) -> list[str | None]:
        """The keys' labels in a `value` that was read back."""
        if len(self.keys) == 1 or value is None:
            return [value]
        parts = value.split(CROSS)
        return [None if p == MISSING else p.replace(TIMES * 2, TIMES).replace(MISSING * 2, MISSING) for p in parts]

    @classmethod
    def cells(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        """Those of all the model's levels, whichever formula smooths them."""
        dialect, folds, value = smoothing.dialect, column("folds", "f"), column("value", "c")
        levels = partial(smoothing.template, "levels", counts=smoothing.counts)
        if not smoothing.folds_levels:
            cells = levels(value=value)
        elif dialect.is_exported:
            cells = levels(value=case([(folds, commonest_spelling("c", dialect))], value))
        else:  # the window is dear, so the other terms' cells stay out of it
            respelt, others = levels(value=commonest_spelling("c", dialect)), levels(value=value)
            cells = union_all([only_where(respelt, folds), only_where(others, sql("NOT $folds", folds=folds))])
        if flags := [term for term in terms if isinstance(term.feature, Bernoulli)]:
            # A flag has two levels, even where training saw one.
            other = """SELECT feature, CASE value WHEN 'true' THEN 'false' ELSE 'true' END, class, 0
                FROM $counts WHERE $is_flag AND value IS NOT NULL"""
            cells = union_all([cells, sql(other, counts=smoothing.counts, is_flag=is_one_of(flags))])
        return cells


def escaped(text: Node) -> Node:
    """The user's text as a part of a cross's value."""
    return _replaced(text, DOUBLED.items())


def part_text(key: Key, label: str | None) -> str:
    """A key's label as a part of a cross's value."""
    if label is None:
        return MISSING
    return label if key.is_integer else label.translate(str.maketrans(DOUBLED))


def _replaced(text: Node, replacements: Iterable[Iterable[str]]) -> Node:
    for old, new in replacements:
        text = sql("REPLACE($text, $old, $new)", text=text, old=old, new=new)
    return text
