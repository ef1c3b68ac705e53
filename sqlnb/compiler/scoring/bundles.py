"""A speed pass: join tables that hold the summed evidence of a few terms each.

On an engine that runs each operator over a batch of rows, the work is in fetching and adding a number for each term and
class, so fewer terms are worth having.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqlnb.compiler.scoring.inlining import POSITION, Listed, combined_position
from sqlnb.compiler.scoring.plan import ScoringPlan, evidence_name
from sqlnb.compiler.terms import Level
from sqlnb.compiler.trained import Trained
from sqlnb.dialects import Dialect
from sqlnb.syntax import Node, aliased, all_named, column, join, select, sql, total

BUNDLE_CELLS = 2500  # a larger table of all the classes' evidence no longer fits in the processor's cache
BUNDLE_FROM_CLASSES = 8  # with fewer, a list for each class is quicker than a join


class Tabled(NamedTuple):
    """A term's evidence as a query, with a row for every position."""

    position: Node
    size: int
    table: Node


def with_bundles(plan: ScoringPlan, model: Trained) -> ScoringPlan:
    if not model.dialect.vectorized:
        return plan
    bundled = {
        term for term in plan.joined if all(k.labels for k in term.keys) and math.prod(_sizes(term)) <= BUNDLE_CELLS
    }
    joins = len(plan.joined) - len(bundled) + len(plan.inlined)
    if len(model.classes) >= BUNDLE_FROM_CLASSES and joins <= model.dialect.max_joins:
        bundled.update(plan.inlined)
    return replace(plan, bundled=bundled)


def from_lists(term: Listed, dialect: Dialect) -> Tabled:
    arrays = {evidence_name(at): dialect.floats(cells) for at, cells in term.evidence.items()}
    return Tabled(term.position, term.size, _positions(term.size, arrays, dialect))


def from_rows(term: Level, found: Node, stored_keys: Sequence[Node], keys: Sequence[Node], model: Trained) -> Tabled:
    """For a term whose levels are known in advance. `found` has keys and evidence for those that training saw."""
    sizes = _sizes(term)
    cells = {name: sql("COALESCE($e, 0)", e=column(name)) for name in map(evidence_name, model.scored_classes)}
    same_cell = sql("$stored = $at", stored=combined_position(stored_keys, sizes), at=column(POSITION))
    every_cell = _positions(math.prod(sizes), {}, model.dialect)
    table = select([column(POSITION), *all_named(cells)], every_cell, joins=[join(found, "seen", same_cell, "LEFT")])
    return Tabled(combined_position(keys, sizes), math.prod(sizes), table)


def bundle_joins(terms: Sequence[Tabled], classes: Sequence[int]) -> list[exp.Join]:
    """Each join has a column of evidence for each of the classes."""
    bundles: list[list[Tabled]] = []
    for term in sorted(terms, key=lambda term: -term.size):
        roomy = [bundle for bundle in bundles if math.prod(t.size for t in bundle) * term.size <= BUNDLE_CELLS]
        if roomy:
            roomy[0].append(term)
        else:
            bundles.append([term])
    return [_join(bundle, f"b{number}", classes) for number, bundle in enumerate(bundles)]


def _join(bundle: Sequence[Tabled], alias: str, classes: Sequence[int]) -> exp.Join:
    parts, sizes = [f"t{at}" for at in range(len(bundle))], [term.size for term in bundle]
    columns = {POSITION: combined_position([column(POSITION, part) for part in parts], sizes)}
    columns |= {name: total(column(name, part) for part in parts) for name in map(evidence_name, classes)}
    others = [join(term.table, part) for term, part in zip(bundle[1:], parts[1:], strict=True)]
    table = select(all_named(columns), aliased(bundle[0].table, parts[0]), joins=others)
    position = combined_position([term.position for term in bundle], sizes)
    # Every row finds its cell. LEFT only keeps the planner from reordering the joins by guessed sizes.
    return join(table, alias, sql("$cell = $position", cell=column(POSITION, alias), position=position), "LEFT")


def _sizes(term: Level) -> list[int]:
    return [key.size or 0 for key in term.keys]


def _positions(size: int, arrays: dict[str, Node], dialect: Dialect) -> Node:
    return dialect.unnest(sql("SELECT 1"), [], {POSITION: sql("GENERATE_SERIES(1, $size)", size=size), **arrays})
