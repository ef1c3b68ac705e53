"""A speed pass: write small terms into the query. Find each key's position, then take the evidence from a list."""

import math
from dataclasses import replace
from typing import NamedTuple

from sqlnb.compiler.scoring.axes import Axes, cell_count, strides
from sqlnb.compiler.scoring.plan import ScoringPlan
from sqlnb.compiler.terms import Level, is_one_of
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import Node, case, literal, sql

MAX_INLINE_CELLS = 4096  # in the table of one set of bins or of amounts
MAX_CROSS_CELLS = 256  # a model has dozens of crosses, and longer lists would take longer to parse than to join


class Listed(NamedTuple):
    """A term's evidence as lists."""

    position: Node  # from 1
    size: int
    evidence: dict[int, list[float]]  # by class


def small_features(model: Trained) -> Node:
    """The query for the rows of the logprobs table that are worth reading back."""
    searched = [term for term in Level.among(model.terms) if len(term.keys) == 1 and not term.keys[0].labels]
    crosses = [term for term in Level.among(model.terms) if len(term.keys) > 1]
    limits = (searched, model.dialect.max_inline), (crosses, MAX_CROSS_CELLS)
    limit = case([(is_one_of(terms), most) for terms, most in limits if terms], MAX_INLINE_CELLS)
    wanted = literal(True)
    if large := [term for term in model.terms if term.splits]:
        wanted = sql("NOT $is_large", is_large=is_one_of(large))
    is_small = "feature IN (SELECT feature FROM $table WHERE $wanted GROUP BY feature HAVING COUNT(*) <= $limit)"
    return model.logprob_rows(sql(is_small, table=model.tables.logprobs, wanted=wanted, limit=limit))


def with_inlining(plan: ScoringPlan, model: Trained) -> ScoringPlan:
    small = {term: None for term in plan.joined if _is_small(term, model)}
    return replace(plan, joined=[term for term in plan.joined if term not in small], inlined=list(small))


def _is_small(term: Level, model: Trained) -> bool:
    return term.name in model.constants and cell_count(term, model) <= MAX_INLINE_CELLS


def listed(term: Level, axes: Axes, model: Trained) -> Listed:
    sizes, offsets = axes.sizes(term), []
    for axis, stride in zip(axes.of(term), strides(sizes), strict=True):
        offsets.append({label: at * stride for at, label in enumerate(axis.labels)})
    evidence = {at: [0.0] * math.prod(sizes) for at in model.scored_classes}
    for value, row in model.constants[term.name].items():
        cell = sum(own[label] for own, label in zip(offsets, term.key_labels(value), strict=True))
        base = row.logprobs[0] if model.is_relative else 0
        for at, cells in evidence.items():
            cells[cell] = row.weight * (row.logprobs[at] - base)
    return Listed(axes.cell(term), math.prod(sizes), evidence)
