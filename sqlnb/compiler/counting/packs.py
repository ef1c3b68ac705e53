"""A speed pass: count features with few levels jointly, and then sum each one out of the joint counts.

Where a table can be scanned by column, a few narrow scans with large groups beat one scan that unpivots every row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlnb.compiler.counting.plan import CountingPlan
from sqlnb.compiler.terms import ROW_COUNT, ROW_WEIGHT, Entry, Key, Level, TrainingRows, unpivot
from sqlnb.syntax import Node, column, named, select, sql

RECENT_PACKS = 40  # a term looks for room in only the newest ones, as looking at all would be quadratic


@dataclass
class Pack:
    terms: list[Level] = field(default_factory=list)
    keys: set[Key] = field(default_factory=set)
    cells: float = 1


def with_packs(plan: CountingPlan, most_cells: int) -> CountingPlan:
    """Each pack's keys have at most `most_cells` combinations, unless one term alone has more."""
    levels = [term for tally in plan.tallies for term in Level.among(tally)]
    packs: list[Pack] = []
    # Crosses go first, so that the features that they are made of can join them for free.
    for term in sorted(levels, key=lambda term: -_cells(set(term.keys))):
        keys = set(term.keys)
        alone = _cells(keys)
        growths = ((alone if keys.isdisjoint(p.keys) else _cells(keys - p.keys), p) for p in packs[-RECENT_PACKS:])
        roomy = [(growth, pack) for growth, pack in growths if growth == 1 or pack.cells * growth <= most_cells]
        growth, pack = min(roomy, key=lambda option: option[0], default=(alone, Pack()))
        if not pack.terms:
            packs.append(pack)
        pack.keys |= keys
        pack.cells *= growth
        pack.terms.append(term)
    tallies = [tally for tally in plan.tallies if not Level.among(tally)]
    return replace(plan, tallies=tallies, packs=[pack.terms for pack in packs])


def tally_pack(terms: Sequence[Level], rows: TrainingRows) -> Node:
    """What `Term.tally` gives, from one row for each combination of the keys."""
    keys = list(map(column, [*rows.groups, *rows.inputs.aliases(*terms)]))
    totals = [named(rows.total_weight(), ROW_WEIGHT), named(sql("COUNT(*)"), ROW_COUNT)]
    entries = [Entry(term.name, term.label(rows.inputs.of(term), rows.dialect), column(ROW_WEIGHT)) for term in terms]
    return unpivot(select([*keys, *totals], rows.query, group=keys), [*rows.groups, ROW_COUNT], entries, rows.dialect)


def _cells(keys: set[Key]) -> float:
    return math.prod(max(key.size, 2) if key.size else math.inf for key in keys)
