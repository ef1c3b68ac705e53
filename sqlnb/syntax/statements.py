"""The user's own queries, and statements that make and remove things."""

import re
from typing import Any

from sqlglot import exp

from sqlnb.syntax.nodes import Node
from sqlnb.syntax.templates import sql

QUERY_START = re.compile(r"[\s(]*(--|/\*|(select|with|from|values|table|pivot|unpivot)[\s(*\"'])", re.IGNORECASE)


def is_query(source: str) -> bool:
    """Whether a source starts like a query, and not like the name of a table or a file."""
    return bool(QUERY_START.match(source))


def verbatim(query: str) -> Node:
    """The user's own SELECT, which sqlglot need not understand. The line break ends any trailing comment."""
    return exp.Subquery(this=exp.Var(this=re.sub(r";[\s;]*(--[^\n']*\s*)*$", "", query) + "\n"))


def create(kind: str, table: Node, query: str, **options: Any) -> Node:
    return exp.Create(kind=kind, this=table, expression=exp.Var(this=query), **options)


def drop(kind: str, table: Node) -> Node:
    return sql(f"DROP {kind} IF EXISTS $name", name=table)
