"""Add one count table to another, or take it away. Updating, forgetting, merging and holding out all come to this."""

from sqlnb.compiler.tables import COUNT_COLUMNS, NUMBER
from sqlnb.spec import Spec
from sqlnb.syntax import Node, Steps, column, select, sql, step


def merged(first: Node, second: Node, sign: int) -> Node:
    """The count table that the two tables or queries make."""
    steps = Steps()
    both = steps.add("merged", step("counting/merge", first=first, second=second, sign=sign))
    return steps.finish(select(map(column, COUNT_COLUMNS), both, where=sql("n_rows > 0")))


def forget_faults(spec: Spec, first: Node, second: Node) -> Node:
    """At most one row: a feature, and 'overdrawn' or 'rounded'."""
    steps = Steps()
    both = steps.add("merged", step("counting/merge", first=first, second=second, sign=-1))
    return steps.finish(step("counting/forget_faults", merged=both, number=NUMBER, target=spec.target))
