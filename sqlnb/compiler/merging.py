"""Add one count table to another, or take it away. Updating, forgetting, merging and holding out all come to this."""

from __future__ import annotations

from sqlnb.compiler.terms import NUMBER
from sqlnb.spec import Spec
from sqlnb.syntax import Node, Steps, sql, step

COUNT_COLUMNS = ("feature", "value", "class", "n", "n_rows", "mean", "variance")


def merged(first: Node, second: Node, sign: int) -> Node:
    """The count table that the two tables or queries make."""
    steps = Steps()
    both = steps.add("merged", step("counting/merge", first=first, second=second, sign=sign))
    kept = "SELECT feature, value, class, n, n_rows, mean, variance FROM $both WHERE n_rows > 0"
    return steps.finish(sql(kept, both=both))


def forget_faults(spec: Spec, first: Node, second: Node) -> Node:
    """At most one row: a feature, and 'overdrawn' or 'rounded'."""
    steps = Steps()
    both = steps.add("merged", step("counting/merge", first=first, second=second, sign=-1))
    return steps.finish(step("counting/forget_faults", merged=both, number=NUMBER, target=spec.target))
