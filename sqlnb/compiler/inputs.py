"""The steps that turn a source's columns into the keys, numbers and documents that the terms read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.keys import Key
from sqlnb.compiler.terms import Amounts, Level, Normal, Term, Words
from sqlnb.syntax import PREFIX, Node, column, sql


class Inputs:
    """Gives each input a fixed alias, so that later steps never meet an odd name. Terms share equal inputs."""

    def __init__(self, columns: Columns, terms: Iterable[Term]) -> None:
        self.columns = columns
        self.read: dict[str, Node] = {}  # the first step, over the source
        self.computed: dict[str, Node] = {}  # the second step, over the first
        self._aliases: dict[object, str] = {}
        self._of = {term: self._add(term) for term in terms}

    def aliases(self, *terms: Term) -> list[str]:
        """The terms' columns in the second step."""
        return list(dict.fromkeys(alias for term in terms for alias in self._of[term]))

    def of(self, term: Term) -> list[Node]:
        return [column(alias) for alias in self._of[term]]

    def key(self, key: Key) -> str:
        if key not in self._aliases:
            value = self._read((key.column, key.type, key.rule == "present"), key.read(self.columns))
            self._compute(key, key.compute(value, self.columns.dialect))
        return self._aliases[key]

    def plain(self, identity: object, value: Node) -> str:
        """A value that the second step only passes on."""
        if identity not in self._aliases:
            self._compute(identity, self._read(identity, value))
        return self._aliases[identity]

    def _add(self, term: Term) -> list[str]:
        columns = self.columns
        if isinstance(term, Level):
            return [self.key(key) for key in term.keys]
        if isinstance(term, Normal):
            name, origin = term.feature.column, term.feature.origin
            read = self._read((name, "number", False), columns.value(name, "number"))
            aliases = []
            # Within its limits and, for explanations to show, as it is.
            for limits in dict.fromkeys([term.feature.limits, None]):
                value = columns.finite(name, read, limits)
                value = sql("$x - $origin", x=value, origin=origin) if origin else value
                aliases.append(self._compute((term, limits), value))
            return aliases
        if isinstance(term, Amounts):
            return [self.plain(("count", name), columns.count(name)) for name in term.feature.columns]
        assert isinstance(term, Words)
        return [self.plain(("text", term.feature.column), columns.value(term.feature.column, "text"))]

    def _read(self, identity: object, value: Node) -> Node:
        alias = self._aliases.setdefault(("read", identity), f"{PREFIX}c{len(self.read)}")
        self.read[alias] = value
        return column(alias)

    def _compute(self, identity: object, value: Node) -> str:
        self._aliases[identity] = alias = f"{PREFIX}x{len(self.computed)}"
        self.computed[alias] = value
        return alias


def passed_on(aliases: Iterable[str]) -> Mapping[str, Node]:
    return {alias: column(alias) for alias in aliases}
