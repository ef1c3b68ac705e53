"""The terms of the sum that scores a class. Every kind of feature comes down to one of these."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from sqlnb.compiler.keys import Key
from sqlnb.engines.dialect import Dialect
from sqlnb.features import CROSS, Bernoulli, Counts, Cross, Discrete, Feature, Gaussian, Text
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, sql

# The columns of an entry: one piece of evidence about one row.
FEATURE, VALUE, AMOUNT = PREFIX + "feature", PREFIX + "value", PREFIX + "amount"

# The `value` of the rows in the model tables that stand for no value of the user's.
ALL_ROWS = "(all rows)"  # of the target: how many rows each class has
NUMBER = "(number)"  # of a Gaussian feature: its moments
DOCUMENT = "(document)"  # of a text feature: how many documents, and the evidence of every word being absent
MEAN, VARIANCE = "mean", "variance"  # the two rows of a Gaussian feature in the logprobs table

# In a cross's value these marks are doubled where they are the user's own text.
TIMES, MISSING = CROSS.strip(), "∅"


@dataclass(frozen=True, eq=False)
class Term:
    name: str  # its `feature` in the model tables
    feature: Feature


@dataclass(frozen=True, eq=False)
class Level(Term):
    """A row has one level: the combination of its keys."""

    feature: Discrete
    keys: tuple[Key, ...]

    def label(self, keys: list[Node]) -> Node:
        labels = [key.label(value) for key, value in zip(self.keys, keys, strict=True)]
        if len(labels) == 1:
            return labels[0]
        for at, key in enumerate(self.keys):
            if not key.is_integer:
                labels[at] = _replaced(labels[at], {TIMES: TIMES * 2, MISSING: MISSING * 2})
            if self.feature.missing:
                labels[at] = sql("COALESCE($label, $mark)", label=labels[at], mark=MISSING)
        return reduce(lambda a, b: sql("$a || $mark || $b", a=a, mark=CROSS, b=b), labels)

    def unlabel(self, value: Node, dialect: Dialect) -> list[Node]:
        """The keys of a `value` in the model tables."""
        if len(self.keys) == 1:
            return [self.keys[0].unlabel(value, dialect)]
        keys = []
        for number, key in enumerate(self.keys, 1):
            label = sql("NULLIF($part, $mark)", part=dialect.split_part(value, CROSS, number), mark=MISSING)
            plain = label if key.is_integer else _replaced(label, {TIMES * 2: TIMES, MISSING * 2: MISSING})
            keys.append(key.unlabel(plain, dialect))
        return keys

    def split(self, value: str | None) -> list[str | None]:
        """The keys' labels in a `value` that was read back."""
        if len(self.keys) == 1 or value is None:
            return [value]
        parts = value.split(CROSS)
        return [None if p == MISSING else p.replace(TIMES * 2, TIMES).replace(MISSING * 2, MISSING) for p in parts]


@dataclass(frozen=True, eq=False)
class Normal(Term):
    """A row has a number."""

    feature: Gaussian


@dataclass(frozen=True, eq=False)
class Words(Term):
    """A row has a bag of tokens."""

    feature: Text


@dataclass(frozen=True, eq=False)
class Amounts(Term):
    """A row has an amount of each of a fixed set of things."""

    feature: Counts


@dataclass(frozen=True, eq=False)
class Bias(Term):
    """What every row starts from. Only explanations list it among the entries."""

    value: str


def terms_of(spec: Spec) -> list[Term]:
    terms: list[Term] = []
    taken = {spec.target}

    def unique(name: str) -> str:
        numbered = (f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2))
        taken.add(name := next(candidate for candidate in numbered if candidate not in taken))
        return name

    for feature in spec.features:
        if isinstance(feature, Counts) and feature.event == "bernoulli":
            for column in feature.columns:
                flag = Bernoulli(column, weight=feature.weight, alpha=feature.alpha, missing=False, shrink=False)
                terms.append(Level(unique(column), flag, (Key(column, "present", "number"),)))
        elif isinstance(feature, Discrete):
            parts = feature.parts if isinstance(feature, Cross) else (feature,)
            terms.append(Level(unique(feature.name), feature, tuple(Key.of(part, spec.types) for part in parts)))
        else:
            kind = Normal if isinstance(feature, Gaussian) else Words if isinstance(feature, Text) else Amounts
            terms.append(kind(unique(feature.name), feature))  # type: ignore[arg-type]
    return terms


def target_key(spec: Spec) -> Key:
    kind = spec.types[spec.target]
    return Key(spec.target, "flag" if kind == "boolean" else "value", kind, estimate=len(spec.labels) or None)


def _replaced(text: Node, replacements: dict[str, str]) -> Node:
    for old, new in replacements.items():
        text = sql("REPLACE($text, $old, $new)", text=text, old=old, new=new)
    return text
