"""The steps that turn a source's columns into the keys, numbers and documents that the terms read."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

from sqlglot import exp

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.terms.keys import Key
from sqlnb.compiler.terms.searching import Search, is_worth_searching
from sqlnb.syntax import PREFIX, Node, all_named, column, literal, passed_on, select


class Reader(Hashable, Protocol):
    def read(self, inputs: "Inputs") -> list[str]: ...


class Inputs:
    """Gives each input a fixed alias, so that later steps never meet an odd name. Terms share equal inputs."""

    def __init__(self, columns: Columns, terms: Iterable[Reader]) -> None:
        self.columns = columns
        self.read: dict[str, Node] = {}  # the first step, over the source
        self.computed: dict[str, Node] = {}  # the last step, over the one before
        self._read_aliases: dict[Hashable, str] = {}
        self._computed_aliases: dict[Hashable, str] = {}
        self._packs: dict[str, list[Node]] = {}  # by type: values that share one array
        self._places: dict[Reader, int] = {}  # in those
        self._bins: dict[str, list[Key]] = defaultdict(list)  # by the alias of the number that they are cut from
        self._by_term = {term: term.read(self) for term in terms}
        self._searches = self._compute_bins()

    @property
    def steps(self) -> list[dict[str, Node]]:
        """Those before `computed`: `read`, and then any that search for bins."""
        steps = [self.read]
        for at in range(max(map(len, self._searches.values()), default=0)):
            places = {alias: values[at] for alias, values in self._searches.items() if at < len(values)}
            steps.append(passed_on(steps[-1]) | places)
        return steps

    def rows(self, carried: Sequence[str] = (), fence: bool = False) -> Node:
        """The `steps` as one query, with some of the source's columns."""
        rows = self.columns.relation
        for values in self.steps:
            rows = select([*map(column, carried), *all_named(values)], rows)
            rows = self.columns.dialect.fence(rows) if fence else rows
        return rows

    def aliases(self, *terms: Reader) -> list[str]:
        """The terms' columns in the last step."""
        return list(dict.fromkeys(alias for term in terms for alias in self._by_term[term]))

    def of(self, term: Reader) -> list[Node]:
        columns = [column(alias) for alias in self._by_term[term]]
        if term in self._places:
            return [exp.Bracket(this=columns[0], expressions=[literal(self._places[term])], offset=1)]
        return columns

    def add_read(self, identity: Hashable, value: Node) -> Node:
        """Add a value to the first step, and return its column there."""
        alias = self._read_aliases.setdefault(identity, f"{PREFIX}c{len(self.read)}")
        self.read[alias] = value
        return column(alias)

    def add_computed(self, identity: Hashable, value: Node) -> str:
        alias = self._computed_aliases.setdefault(identity, f"{PREFIX}x{len(self.computed)}")
        self.computed[alias] = value
        return alias

    def add_plain(self, identity: Hashable, value: Node) -> str:
        """A value that later steps only pass on."""
        return self.add_computed(identity, self.add_read(identity, value))

    def add_spare(self, term: Reader, value: Node, kind: str) -> str:
        """A term's only value, which goes into an array if the step is running out of columns."""
        dialect = self.columns.dialect
        if dialect.is_exported or len(self.computed) < (dialect.most_table_columns or math.inf) / 2:
            return self.add_plain(term, value)
        self._packs.setdefault(kind, []).append(value)
        self._places[term] = len(self._packs[kind])
        return self.add_plain(kind, exp.Array(expressions=self._packs[kind]))

    def key(self, key: Key) -> str:
        if key not in self._computed_aliases:
            value = self.add_read((key.column, key.type, key.reading, key.minus), key.read(self.columns))
            if key.rule == "bins":  # computed once all are known
                self._bins[value.name].append(key)
                return self.add_computed(key, value)
            self.add_computed(key, key.compute(value, self.columns.dialect))
        return self._computed_aliases[key]

    def _compute_bins(self) -> dict[str, list[Node]]:
        """Returns the steps of each search, by the alias of its place."""
        dialect, searches = self.columns.dialect, dict[str, list[Node]]()
        for number, keys in self._bins.items():
            if dialect.vectorized and is_worth_searching(keys):
                search = Search(column(number), keys, column(f"{number}_place"), dialect)
                searches[search.place.name] = search.steps
                self.computed |= {self.key(key): search.key(key) for key in keys}
            else:
                self.computed |= {self.key(key): key.compute(column(number), dialect) for key in keys}
        return searches
