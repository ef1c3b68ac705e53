"""Split rows into folds by a hash, so that a row's fold never depends on the order of the rows."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.engines.dialect import Dialect
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import Node, aliased, select, sql


def fold(spec: Spec, source: Source, dialect: Dialect, folds: int = 5) -> Node:
    """A row's fold, from 0, as an expression over the source. It depends only on the columns that the spec reads."""
    columns = Columns(source, spec.types, dialect)
    return sql("$hash % $folds", hash=dialect.hash([columns.raw(name) for name in sorted(spec.types)]), folds=folds)


def only(source: Source, condition: Node) -> Source:
    """The rows of the source that meet a condition, which is an expression over it."""
    return replace(source, relation=select([exp.Star()], aliased(source.relation, SOURCE), where=condition))
