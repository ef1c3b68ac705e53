"""The one step that reads the user's rows: each column in its type, and then as the terms need it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from itertools import count

from sqlglot import exp

from sqlnb.basics import ITEM_TYPES, ColumnType
from sqlnb.compiler.columns import SOURCE, Columns, is_finite
from sqlnb.compiler.terms import Inputs, Key, Level, Term
from sqlnb.compiler.terms.keys import bin_of
from sqlnb.compiler.terms.level import MISSING, escaped
from sqlnb.dialects import Dialect
from sqlnb.spec import Reading
from sqlnb.spec.features import CROSS
from sqlnb.syntax import (
    PREFIX,
    Node,
    Source,
    Steps,
    aliased,
    all_named,
    case,
    column,
    everything_in,
    literal,
    select,
    sql,
    table,
)
from sqlnb.syntax.fragments import LevelColumns

OWN = PREFIX + "own_"  # starts a name that is made from the user's. An export leaves it off where it can
READABLE_RUN = 16  # of edges, which are easier to read in order than as a search
LONGEST_NAME = 36  # in bytes, which leaves room for the prefix and a suffix


class Names:
    """Aliases that are named after the user's columns, and differ on every engine."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self._taken = dialect, set[str]()

    def new(self, stem: str, suffix: str = "") -> str:
        stem = stem.removeprefix(OWN).encode()[:LONGEST_NAME].decode(errors="ignore")
        wanted = self.dialect.user_column("".join(c if c.isprintable() else "_" for c in stem)).name + suffix
        candidates = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
        name = next(name for name in candidates if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return OWN + name


class TypedColumns(Columns):
    """Casts each column once, in a step of its own. Its expressions are over that step."""

    def __init__(self, reading: Reading, dialect: Dialect, names: Names) -> None:
        super().__init__(Source(table(PREFIX + "unknown")), reading, dialect)
        self.typed: dict[str, Node] = {}
        self._names, self._aliases = names, dict[tuple[str, Node], str]()

    def value(self, name: str, wanted: ColumnType | None = None) -> Node:
        if (wanted or self.types[name]) in ITEM_TYPES:
            return self.items(name)
        is_taken = any(name == other for other, _ in self._aliases)
        return self._staged(name, super().value(name, wanted), f"_as_{wanted}" if is_taken else "")

    def items(self, name: str, separator: str | None = None) -> Node:
        items = super().items(name, separator)
        return self._staged(name, items, "") if self.types[name] in ITEM_TYPES else items

    def _staged(self, name: str, value: Node, suffix: str) -> Node:
        if (name, value) not in self._aliases:
            self._aliases[name, value] = self._names.new(name, suffix)
            self.typed[self._aliases[name, value]] = value
        return column(self._aliases[name, value])


@dataclass(frozen=True, eq=False)
class Spelt(Level):
    """A level whose keys are its parts as the model tables spell them, so that nothing has to translate either."""

    @classmethod
    def instead_of(cls, term: Term) -> Term:
        return cls(**{f.name: getattr(term, f.name) for f in fields(term)}) if isinstance(term, Level) else term

    @property
    def is_counted_as_typed(self) -> bool:
        """A lone category of text is, with all its spellings."""
        return len(self.keys) == 1 and (self.keys[0].rule, self.keys[0].type) == ("value", "text")

    def read(self, inputs: Inputs) -> list[str]:
        assert isinstance(inputs, Staging)
        if self.is_counted_as_typed:
            return [self.keys[0].read(inputs.columns).name]
        return list(map(inputs.key, self.keys))

    def parts(self, staging: "Staging") -> list[Node]:
        """What the model's rows are found by."""
        return [column(staging.key(replace(key, folds=key.folds or self.folds))) for key in self.keys]

    def label(self, keys: Sequence[Node], dialect: Dialect) -> Node:
        if self.is_counted_as_typed:
            return keys[0]
        if len(keys) == 1 or not self.feature.missing:
            keys = [sql("NULLIF($part, $mark)", part=key, mark=MISSING) for key in keys]
        return reduce(lambda a, b: sql("$a || $mark || $b", a=a, mark=CROSS, b=b), keys)


class Staging(Inputs):
    columns: TypedColumns

    def __init__(self, reading: Reading, dialect: Dialect, terms: Sequence[Term]) -> None:
        self.dialect, self.names, self._gaps = dialect, Names(dialect), count(1)
        super().__init__(TypedColumns(reading, dialect, self.names), terms)
        for term in Spelt.among(terms):
            term.parts(self)

    @property
    def aliases_made(self) -> list[str]:
        return [*self.columns.typed, *self.read, *self.computed]

    def staged(self, rows: Node, carried: list[Node], steps: Steps) -> Node:
        """The `carried` items are over the source."""
        why = "Read each column as the type that it had in training."
        return self.dialect.fragments.shared_steps("stage", why, steps, self._stage, rows=rows, carried=carried)

    def _stage(self, rows: Node, carried: list[Node]) -> Node:
        steps, never = Steps(), self.dialect.materialized(False)
        query = select([*carried, *all_named(self.columns.typed)], aliased(rows, SOURCE))
        if self.read or self.computed:
            typed, why = steps.add("typed", query, materialized=never), "What the features make of the typed columns."
            query = self.dialect.fragments.tuned("levels", why, self._levels, typed=typed)
        return steps.finish(everything_in(steps.add("staged", query, materialized=never)))

    def _levels(self, typed: Node) -> Node:
        for values in filter(None, (self.read, self.computed)):
            typed = self.dialect.fence(select([exp.Star(), *all_named(values)], typed))
        return typed

    def each_level(self, name: str, levels: Sequence[Spelt], written: list[Node], **holes: Node) -> list[Node]:
        """For all of a model's levels, which are given the widest first."""
        if any(len(term.keys) > 1 and not term.feature.missing for term in levels):
            return written  # a loop knows no such label
        listed = [
            LevelColumns(literal(term.name), term.parts(self), self.of(term)[0] if term.is_counted_as_typed else None)
            for term in levels
        ]
        return self.dialect.fragments.each_level(name, listed, written, **holes)

    def stem(self, term: Term) -> str:
        """What to name a term of one column, or of one gap, after."""
        is_gap = len(term.feature.reads) > 1
        return self.aliases(term)[0].removeprefix(OWN).removesuffix("_bin") if is_gap else term.feature.reads[0]

    def add_read(self, identity: Hashable, value: Node) -> Node:
        if identity not in self._read_aliases:
            self._read_aliases[identity] = self._add(self.read, value, "_input")
        return column(self._read_aliases[identity])

    def add_computed(self, identity: Hashable, value: Node) -> str:
        if identity not in self._computed_aliases:
            self._computed_aliases[identity] = self._add(self.computed, value, "_number")
        return self._computed_aliases[identity]

    def key(self, key: Key) -> str:
        if key not in self._computed_aliases:
            value = (
                self._gap(key) if key.minus else self.add_read((key.column, key.type, key.rule), key.read(self.columns))
            )
            suffix = {"value": "level", "bins": "bin"}.get(key.rule, key.rule)
            self._computed_aliases[key] = alias = self.names.new(value.name, f"_{suffix}")
            self.computed[alias] = self._part(key, value)
        return self._computed_aliases[key]

    def _gap(self, key: Key) -> Node:
        if (key.column, key.minus) not in self._read_aliases and key.minus:
            x, other = (self.columns.value(name, "number") for name in (key.column, key.minus[0]))
            self._read_aliases[key.column, key.minus] = alias = self.names.new(f"gap_{next(self._gaps)}")
            self.read[alias] = sql("$x - $slope * $other", x=x, slope=key.minus[1], other=other)
        return column(self._read_aliases[key.column, key.minus])

    def _part(self, key: Key, value: Node) -> Node:
        """Never NULL, so that it can be joined by."""
        if (key.rule, key.type) == ("value", "text"):
            return text_part(value, key.folds, self.dialect)
        if key.rule == "bins" and key.labels:
            search = case([(is_finite(value), bin_of(value, key.edges, key.labels, READABLE_RUN))], MISSING)
            return self.dialect.fragments.bins(value, key.edges, key.labels, search)
        if key.rule == "flag":
            return case([(True, "true"), (False, "false")], MISSING, of=value)
        label = key.label(key.compute(value, self.dialect), self.dialect)
        return sql("COALESCE($label, $mark)", label=label, mark=MISSING)

    def _add(self, step: dict[str, Node], value: Node, suffix: str) -> str:
        if isinstance(value, exp.Column):
            return value.name
        stem = next((found.name for found in value.find_all(exp.Column) if found.name.startswith(OWN)), "row")
        step[alias := self.names.new(stem, suffix)] = value
        return alias


def widest_first(levels: Sequence[Spelt]) -> list[Spelt]:
    return sorted(levels, key=lambda term: -len(term.keys))


def text_part(text: Node, folds: bool, dialect: Dialect) -> Node:
    def build(text: Node) -> Node:
        return sql("COALESCE($text, $mark)", text=escaped(dialect.folded(text) if folds else text), mark=MISSING)

    if folds:
        return dialect.fragments.shared(
            "category", "A category, whatever its letter case and spaces.", build, text=text
        )
    return dialect.fragments.shared("exact_category", "A category, just as it is spelt.", build, text=text)
