"""Build SQL as sqlglot syntax trees, so that users' names and values can only ever be names and values.

Templates are written in DuckDB's dialect with `$holes`. Nodes are shared between trees, not copied: build a new
tree around a node instead of changing it.
"""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

import sqlglot
from sqlglot import exp

Node: TypeAlias = Any  # any sqlglot expression; its base class differs between the releases that we allow

PREFIX = "sqlnb_"  # reserved for steps and scratch tables, so that they never shadow a user's table


class Each(tuple[Any, ...]):
    """A hole's value that repeats the SELECT item around it, once per element: one column per class, say."""


def sql(template: str, /, **holes: Any) -> Node:
    """Fill a template's holes with nodes or Python values. A list spreads into the list around its hole."""
    return fill(parse(template), holes)


def step(file: str, dialect: str = "duckdb", /, **holes: Any) -> Node:
    """Fill the holes of `sql/<file>.sql`."""
    return fill(parse(_read(file), dialect), holes)


@cache
def parse(template: str, dialect: str = "duckdb") -> Node:
    # Without the space, sqlglot 30.22 fails on a template that has a hole and ends in a quote.
    return sqlglot.parse_one(template + " ", read=dialect)


@cache
def _read(file: str) -> str:
    return resources.files("sqlnb.sql").joinpath(f"{file}.sql").read_text(encoding="utf-8")


def fill(node: Node, holes: dict[str, Any]) -> Node:
    """Copy a template. Unlike sqlglot's own binding, a hole without a value is an error."""
    kind = type(node)
    if kind is exp.Placeholder:
        value = holes[node.name]
        return [literal(item) for item in value] if isinstance(value, list) else literal(value)
    if kind is exp.Table and type(node.this) is exp.Placeholder:
        return aliased(holes[node.this.name], node.alias)
    args: dict[str, Any] = {}
    for key, child in node.args.items():
        if isinstance(child, list):
            args[key] = items = []
            for item in child:
                for values in _repeats(item, holes) if kind is exp.Select and key == "expressions" else [holes]:
                    filled = fill(item, values) if _is_node(item) else item
                    items.extend(filled if isinstance(filled, list) else [filled])
        elif _is_node(child):
            filled = fill(child, holes)
            args[key] = _bracketed(filled) if type(child) is exp.Placeholder and _is_operator(node) else filled
        elif child is not None:
            args[key] = child
    if kind is exp.Ordered:
        args.setdefault("desc", False)  # written out, as a session may have another default
    copy = kind(**args)
    copy.comments = node.comments
    return copy


def _repeats(item: Node, holes: dict[str, Any]) -> list[dict[str, Any]]:
    each = [name for name, value in holes.items() if isinstance(value, Each)]
    if not each or not any(hole.name in each for hole in item.find_all(exp.Placeholder)):
        return [holes]
    rows = zip(*(holes[name] for name in each), strict=True)
    return [holes | dict(zip(each, row, strict=True)) for row in rows]


def _is_node(value: object) -> bool:
    return hasattr(value, "arg_types")


def _is_operator(node: Node) -> bool:
    return isinstance(node, exp.Binary | exp.Not | exp.Neg | exp.Between | exp.In)


def _bracketed(node: Node) -> Node:
    """sqlglot writes no brackets of its own, so an operator inside an operator needs them."""
    return exp.Paren(this=node) if _is_operator(node) else node


def literal(value: Any) -> Node:
    """A Python value as SQL. Floats are cast, because most engines read `0.1` as a decimal."""
    if _is_node(value):
        return value
    if value is None:
        return exp.Null()
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, str):
        return exp.Literal(this=value, is_string=True)
    if isinstance(value, int):
        number = exp.Literal(this=str(abs(value)), is_string=False)
        return exp.Neg(this=number) if value < 0 else number
    if isinstance(value, float):
        # The exponent keeps DuckDB from rounding through DECIMAL on the way.
        digits = repr(float(value))
        digits += "" if "e" in digits or not math.isfinite(value) else "e0"
        return cast(exp.Literal(this=digits, is_string=not math.isfinite(value)), "DOUBLE")
    if isinstance(value, datetime.date):
        return cast(literal(str(value)), "TIMESTAMP" if isinstance(value, datetime.datetime) else "DATE")
    raise TypeError(f"no SQL literal for {value!r}")


def cast(value: Any, to: str) -> Node:
    return exp.Cast(this=literal(value), to=parse(f"CAST(x AS {to})").to)


def call(function: str, *arguments: Any) -> Node:
    """An engine's own function, which sqlglot must pass on as it is."""
    return exp.Anonymous(this=function, expressions=[literal(argument) for argument in arguments])


def quoted(name: str) -> Node:
    """A name that comes from the user."""
    return exp.Identifier(this=name, quoted=True)


def identifier(name: str | Node) -> Node:
    """One of our own plain names, or a node from `quoted`."""
    return exp.Identifier(this=name, quoted=False) if isinstance(name, str) else name


def column(name: str | Node, table: str | None = None) -> Node:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def table(name: str | Node) -> Node:
    return exp.Table(this=identifier(name))


def named(value: Any, name: str | Node) -> Node:
    return exp.Alias(this=literal(value), alias=identifier(name))


def from_item(relation: Node) -> Node:
    """A table as it is, or a query in brackets."""
    return relation if isinstance(relation, exp.Table | exp.Subquery) else exp.Subquery(this=relation)


def aliased(relation: Node, alias: str) -> Node:
    """A table or query as an item of FROM."""
    name = exp.TableAlias(this=identifier(alias)) if alias else None
    item = from_item(relation)
    name = name or item.args.get("alias")
    if name is None and isinstance(item, exp.Subquery):
        name = exp.TableAlias(this=identifier(PREFIX + "q"))
    return type(item)(**{**item.args, "alias": name})


def select(
    columns: Iterable[Node],
    source: Node | None = None,
    *,
    joins: Sequence[Node] = (),
    where: Node | None = None,
    group: Sequence[Node] = (),
    order: Sequence[Node] = (),
) -> Node:
    """A SELECT whose shape depends on the feature list. `source` is a table, a query or an `aliased` one."""
    return exp.Select(
        expressions=list(columns),
        from_=exp.From(this=aliased(source, "")) if source is not None else None,
        joins=list(joins) or None,
        where=exp.Where(this=where) if where is not None else None,
        group=exp.Group(expressions=list(group)) if group else None,
        order=exp.Order(expressions=list(map(_ordered, order))) if order else None,
    )


def descending(key: Node) -> Node:
    return exp.Ordered(this=key, desc=True, nulls_first=False)


def _ordered(key: Node) -> Node:
    return key if isinstance(key, exp.Ordered) else exp.Ordered(this=key, desc=False, nulls_first=False)


def join(relation: Node, alias: str, on: Node | None = None, side: str | None = None) -> Node:
    """An inner, LEFT or (without `on`) cross join."""
    return exp.Join(this=aliased(relation, alias), on=on, side=side, kind="CROSS" if on is None else None)


def case(branches: Iterable[tuple[Any, Any]], default: Any = None, of: Node | None = None) -> Node:
    ifs = [exp.If(this=literal(when), true=literal(then)) for when, then in branches]
    return (
        exp.Case(this=of, ifs=ifs, default=None if default is None else literal(default)) if ifs else literal(default)
    )


def _balanced(combine: Callable[[Node, Node], Node], items: Sequence[Node]) -> Node:
    """Long flat chains overflow the engines' parsers; a balanced tree of 2,000 terms passes everywhere."""
    if len(items) == 1:
        return items[0]
    half = (len(items) + 1) // 2
    return combine(_balanced(combine, items[:half]), _balanced(combine, items[half:]))


def total(terms: Iterable[Node]) -> Node:
    return _balanced(lambda a, b: exp.Add(this=_bracketed(a), expression=_bracketed(b)), list(terms) or [literal(0)])


def all_of(conditions: Iterable[Node]) -> Node:
    conditions = list(conditions) or [literal(True)]
    return _balanced(lambda a, b: exp.And(this=_bracketed(a), expression=_bracketed(b)), conditions)


def any_of(conditions: Iterable[Node]) -> Node:
    conditions = list(conditions) or [literal(False)]
    return _balanced(lambda a, b: exp.Or(this=_bracketed(a), expression=_bracketed(b)), conditions)


def union_all(queries: Iterable[Node]) -> Node:
    def union(a: Node, b: Node) -> Node:
        return exp.Union(this=a, expression=exp.Subquery(this=b) if isinstance(b, exp.Union) else b, distinct=False)

    return _balanced(union, list(queries))


class Steps:
    """The named steps of one query, written as its WITH clause."""

    def __init__(self) -> None:
        self._steps: dict[str, Node] = {}

    def add(self, name: str, query: Node, why: str = "", *, materialized: bool | None = None) -> Node:
        """Add a step, after any steps of its own, and return the table by which later steps read it."""
        if own := query.args.get("with_"):
            self._steps |= {cte.alias: cte for cte in own.expressions}
            query = type(query)(**{**query.args, "with_": None})
        name = PREFIX + name
        if name in self._steps:
            name += f"_{len(self._steps)}"
        cte = exp.CTE(this=query, alias=exp.TableAlias(this=identifier(name)), materialized=materialized)
        cte.comments = [f" {why} "] if why else None
        self._steps[name] = cte
        return table(name)

    def finish(self, query: Node) -> Node:
        """The whole query: the steps so far, then `query`, whose own WITH clause follows them."""
        own = query.args.get("with_")
        steps = [*self._steps.values(), *(own.expressions if own else [])]
        whole = type(query)(**{**query.args, "with_": exp.With(expressions=steps) if steps else None})
        whole.comments = query.comments
        return whole
