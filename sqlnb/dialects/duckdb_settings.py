"""Spell out what DuckDB would otherwise take from the settings of whichever connection runs the SQL.

The user's own SELECT is one opaque node, and the user's columns are always quoted, so neither is touched.
"""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sqlglot import exp

from sqlnb.syntax import PREFIX, Node, cast, quoted, sql

Args = dict[str, Any]  # of a node; a rule returns those that it changes

TEXT_COLUMNS = ("value", "class", "bucket")  # ours that always hold text, and may come from a table with no collation
LEAVES = {exp.Identifier, exp.Literal, exp.Column, exp.DataType}
DOUBLES = {exp.Div, exp.Sqrt, exp.Ln, exp.Pow}
USUAL_SETTINGS = """SELECT ERROR('sqlnb needs the usual ' || name) FROM DUCKDB_SETTINGS() WHERE
LOWER(name || '=' || value) ~ 'integer_division=true|default_(collation=.+|order=desc.*|null_order=.*first.*)'"""


def exactly(text: Node) -> Node:
    """Text that is compared byte by byte, whatever `default_collation` is. It costs nothing to run."""
    return sql('$text COLLATE "C"', text=text)  # spelt as in stored tables, or DuckDB takes them to differ


class Explicit:
    def __init__(self, query: Node, quotes_aliases: bool = True) -> None:
        self._query = query
        self._rules: dict[type, Callable[[Args], Args]] = {
            **dict.fromkeys((exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In, exp.Like, exp.Case), self._compared),
            exp.Group: self._grouped,
            exp.Window: self._partitioned,
            exp.Ordered: self._sorted,
            exp.Div: _divided,
            exp.Alias: _named if quotes_aliases else _collated_entry,
        }

    def query(self) -> Node:
        return self._rewritten(self._query)

    def _rewritten(self, node: Any) -> Any:
        """Nodes are shared, so the branches that change are copied, and only those."""
        if type(node) is list:
            items = list(map(self._rewritten, node))
            return node if all(map(operator.is_, items, node)) else items
        if type(node) in LEAVES or not hasattr(node, "args"):
            return node
        if (bare := without_needless_casts(node)) is not node:
            return bare
        changes = {key: new for key, old in node.args.items() if (new := self._rewritten(old)) is not old}
        if rule := self._rules.get(type(node)):
            changes |= rule(node.args | changes)
        if not changes:
            return node
        copy = type(node)(**node.args | changes)
        copy.comments = node.comments
        return copy

    def _is_text(self, node: Node | None) -> bool:
        return _is_ours(node, TEXT_COLUMNS) or (_is_ours(node, ("feature",)) and self._names_features)

    @cached_property
    def _names_features(self) -> bool:
        """A query of model tables reads `value` or `class` too. One of a sample has its features by number."""
        return any(_is_ours(node, TEXT_COLUMNS) for node in self._query.walk())

    def _compared(self, args: Args) -> Args:
        """One side's collation decides for both."""
        return next(({key: exactly(args[key])} for key in ("this", "expression") if self._is_text(args.get(key))), {})

    def _grouped(self, args: Args) -> Args:
        """A second key leaves the SELECT's columns without a collation. The planner drops it if it adds nothing."""
        keys = args["expressions"]
        return {"expressions": [*keys, *map(exactly, filter(self._is_text, keys))]}

    def _partitioned(self, args: Args) -> Args:
        return {"partition_by": [exactly(key) if self._is_text(key) else key for key in args.get("partition_by") or ()]}

    def _sorted(self, args: Args) -> Args:
        """Against `default_null_order`. sqlglot leaves NULLS LAST out, but ends the key with `with_fill` as it is."""
        return self._compared(args) | ({} if args.get("nulls_first") else {"with_fill": "NULLS LAST"})


def _is_ours(node: Node | None, names: tuple[str, ...]) -> bool:
    return type(node) is exp.Column and node.name in names and not node.this.quoted


def without_needless_casts(node: Node) -> Node:
    """A model has thousands of these, and each takes time to bind."""
    is_needless = type(node) is exp.Cast and _is_double_literal(node.this) and _is_double(node)
    return node.this if is_needless else node


def _is_double(conversion: Node) -> bool:
    return bool(conversion.args["to"].this is exp.DataType.Type.DOUBLE)


def _is_double_literal(node: Node) -> bool:
    return type(node) is exp.Literal and not node.is_string and "e" in node.name


def _divided(args: Args) -> Args:
    """Against `integer_division`. Without that setting DuckDB makes the same cast by itself."""
    sides = args["this"], args["expression"]
    if any(
        type(side) in DOUBLES or _is_double_literal(side) or (type(side) is exp.Cast and _is_double(side))
        for side in sides
    ):
        return {}
    return {"this": cast(sides[0].this if type(sides[0]) is exp.Paren else sides[0], "DOUBLE")}


def _named(args: Args) -> Args:
    """Names that may show are quoted, against `preserve_identifier_case`."""
    alias = args["alias"]
    if type(alias) is not exp.Identifier or alias.quoted:
        return {}
    return _collated_entry(args) if alias.name.startswith(PREFIX) else {"alias": quoted(alias.name)}


def _collated_entry(args: Args) -> Args:
    """Entries are collated where they are made."""
    name, value = args["alias"].name, args["this"]
    is_text = name == PREFIX + "value" or (name == PREFIX + "feature" and _lists_text(value))
    return {"this": exactly(value)} if is_text else {}


def _lists_text(node: Node) -> bool:
    """Whether it is a string, or unnests a list of them."""
    while type(node) in (exp.Anonymous, exp.Array):
        node = node.expressions[0]
    return bool(node.is_string)
