"""Edges that cut numbers into bins of about equal weight."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlnb.compiler.tables import by_feature
from sqlnb.compiler.terms import FEATURE, Entry, unpivot
from sqlnb.engines import Engine
from sqlnb.syntax import PREFIX, Node, Steps, cast, column, named, select, step


class Bin(NamedTuple):
    low: float
    high: float
    weight: float
    mean: float


def quantile_edges(
    engine: Engine, rows: Node, wanted: Sequence[tuple[Node, int]], weight: Node, where: Node | None = None
) -> list[tuple[float, ...]]:
    return [tuple(each.low for each in bins[1:]) for bins in quantile_bins(engine, rows, wanted, weight, where)]


def quantile_bins(
    engine: Engine, rows: Node, wanted: Sequence[tuple[Node, int]], weight: Node, where: Node | None = None
) -> list[list[Bin]]:
    """The bins for each (number, bins) over the rows. They are exact, so row order and engine don't matter."""
    steps, aliases = Steps(), [f"{PREFIX}c{at}" for at in range(len(wanted))]
    values = [named(number, alias) for (number, _), alias in zip(wanted, aliases, strict=True)]
    numbers = steps.add("numbers", select([*values, named(weight, PREFIX + "weight")], rows, where=where))
    listed = [Entry(at, cast(None, "TEXT"), column(alias)) for at, alias in enumerate(aliases)]
    entries = steps.add("entries", unpivot(numbers, [PREFIX + "weight"], listed, engine.dialect))
    bins = by_feature({at: bins for at, (_, bins) in enumerate(wanted)}, column(FEATURE))
    found = defaultdict(list)
    for at, *figures in engine.rows(steps.finish(step("inspection/quantiles", entries=entries, bins=bins))):
        found[at].append(Bin(*figures))
    return [sorted(found[at]) for at in range(len(wanted))]
