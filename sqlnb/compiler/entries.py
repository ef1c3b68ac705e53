"""Rows in long form: one entry (feature, value, amount) for each piece of evidence.

Counting groups entries, the aggregate plan joins and sums them, and explanations list them. The input is read once.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.terms import AMOUNT, FEATURE, MEAN, VALUE, Amounts, Bias, Level, Normal, Term, Words
from sqlnb.compiler.tokens import tokens
from sqlnb.engines.dialect import Dialect
from sqlnb.syntax import Node, Steps, cast, column, named, select

Entry = tuple[str | int, Node, Node]  # feature, value, amount


def entries(steps: Steps, rows: Node, carried: Sequence[str], terms: Sequence[Term], inputs: Inputs) -> Node:
    """The terms' entries for each of the rows, beside its carried columns. A Gaussian's amount is its number."""
    dialect = inputs.columns.dialect
    listed = [entry for term in terms for entry in _entries(term, inputs)]
    long = steps.add("entries", unpivot(rows, carried, listed, dialect), "One row for each feature of each input row")
    if texts := [term for term in terms if isinstance(term, Words)]:
        return tokens(steps, long, carried, texts, dialect, only=len(terms) == 1)
    return long


def unpivot(rows: Node, carried: Sequence[str], listed: Sequence[Entry], dialect: Dialect) -> Node:
    kept = [column(name) for name in carried]
    fields = dict(zip((FEATURE, VALUE, AMOUNT), zip(*listed, strict=True), strict=True))
    if len(listed) == 1:
        return select([*kept, *(named(values[0], name) for name, values in fields.items())], rows)
    return dialect.unnest(rows, kept, {name: dialect.array(values) for name, values in fields.items()})


def _entries(term: Term, inputs: Inputs) -> list[Entry]:
    one = cast(1, "DOUBLE")
    if isinstance(term, Bias):
        return [(term.name, cast(term.value, "TEXT"), one)]
    values = inputs.of(term)
    if isinstance(term, Level):
        return [(term.name, term.label(values), one)]
    if isinstance(term, Normal):
        return [(term.name, cast(MEAN, "TEXT"), values[-1])]
    if isinstance(term, Amounts):
        return [(term.name, cast(c, "TEXT"), value) for c, value in zip(term.feature.columns, values, strict=True)]
    return [(term.name, values[0], one)]
