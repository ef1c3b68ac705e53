"""A speed pass: join tables that hold the summed evidence of a few terms each.

On an engine that runs each operator over a batch of rows, the work is in fetching and adding a number for each term and
class, so fewer terms are worth having.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.scoring.axes import POSITION, combined_position
from sqlnb.compiler.scoring.inlining import Listed
from sqlnb.compiler.scoring.plan import ScoringPlan, evidence_name
from sqlnb.compiler.trained import Trained
from sqlnb.dialects import Dialect
from sqlnb.syntax import Node, aliased, all_named, column, join, select, sql, total

BUNDLE_CELLS = 2500  # a larger table of all the classes' evidence no longer fits in the processor's cache
BUNDLE_FROM_CLASSES = 8  # with fewer, a list for each class is quicker than a join


def with_bundles(plan: ScoringPlan, model: Trained) -> ScoringPlan:
    has_room = len(plan.joined) + len(plan.inlined) <= model.dialect.max_joins
    if model.dialect.vectorized and len(model.classes) >= BUNDLE_FROM_CLASSES and has_room:
        return replace(plan, inlined=(), bundled=plan.inlined)
    return plan


def bundle_joins(terms: Sequence[Listed], dialect: Dialect) -> list[exp.Join]:
    """Each join has a column of evidence for each of the terms' classes."""
    bundles: list[list[Listed]] = []
    for term in sorted(terms, key=lambda term: -term.size):
        roomy = [bundle for bundle in bundles if math.prod(t.size for t in bundle) * term.size <= BUNDLE_CELLS]
        if roomy:
            roomy[0].append(term)
        else:
            bundles.append([term])
    return [_join(bundle, f"b{number}", dialect) for number, bundle in enumerate(bundles)]


def _join(bundle: Sequence[Listed], alias: str, dialect: Dialect) -> exp.Join:
    parts, sizes = [f"t{at}" for at in range(len(bundle))], [term.size for term in bundle]
    columns = {POSITION: combined_position([column(POSITION, part) for part in parts], sizes)}
    columns |= {name: total(column(name, part) for part in parts) for name in map(evidence_name, bundle[0].evidence)}
    others = [join(_table(term, dialect), part) for term, part in zip(bundle[1:], parts[1:], strict=True)]
    table = select(all_named(columns), aliased(_table(bundle[0], dialect), parts[0]), joins=others)
    position = combined_position([term.position for term in bundle], sizes)
    # Every row finds its cell. LEFT only keeps the planner from reordering the joins by guessed sizes.
    return join(table, alias, sql("$cell = $position", cell=column(POSITION, alias), position=position), "LEFT")


def _table(term: Listed, dialect: Dialect) -> Node:
    arrays = {evidence_name(at): dialect.floats(cells) for at, cells in term.evidence.items()}
    return dialect.unnest(sql("SELECT 1"), [], {POSITION: sql("GENERATE_SERIES(1, $size)", size=term.size), **arrays})
