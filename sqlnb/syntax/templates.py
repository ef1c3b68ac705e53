"""SQL that is written out, in DuckDB's dialect, with `$holes`. A hole takes only a node or a Python value."""

from functools import cache
from importlib import resources
from typing import Any

import sqlglot
from sqlglot import exp

from sqlnb.syntax.nodes import Node, bracketed, is_operator, literal
from sqlnb.syntax.queries import aliased


class Each(tuple[Any, ...]):
    """A hole's value that repeats the SELECT item around it, once per element: one column per class, say."""


def sql(template: str, /, **holes: Any) -> Node:
    """Fill a template's holes with nodes or Python values. A list spreads into the list around its hole."""
    return in_dialect("duckdb", template, **holes)


def step(file: str, dialect: str = "duckdb", /, **holes: Any) -> Node:
    """Fill the holes of `sql/<file>.sql`."""
    return in_dialect(dialect, _read(file), **holes)


def in_dialect(dialect: str, template: str, /, **holes: Any) -> Node:
    """The same for a template in another dialect, whose holes are written `:name`."""
    filled: Node = _fill(_parse(template, dialect), holes)
    return filled


@cache
def _parse(template: str, dialect: str) -> Node:
    # Without the space, sqlglot 30.22 fails on a template that has a hole and ends in a quote.
    return sqlglot.parse_one(template + " ", read=dialect)


@cache
def _read(file: str) -> str:
    return resources.files("sqlnb.sql").joinpath(f"{file}.sql").read_text(encoding="utf-8")


def _fill(node: Node, holes: dict[str, Any]) -> Any:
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
                    filled = _fill(item, values) if isinstance(item, Node) else item
                    items.extend(filled if isinstance(filled, list) else [filled])
        elif isinstance(child, Node):
            filled = _fill(child, holes)
            args[key] = bracketed(filled) if type(child) is exp.Placeholder and is_operator(node) else filled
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
