"""A speed pass: find a number's place among all its edges once, however many sets of bins are cut from it.

The search halves a list in each of a few steps. That is quicker to run than a tree of CASEs, and far quicker to plan.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence

from sqlnb.compiler.columns import is_finite
from sqlnb.compiler.terms.keys import Key, bin_of
from sqlnb.dialects import Dialect
from sqlnb.syntax import Node, case, literal, sql

FEW_EDGES = 24  # in all a number's keys; so few are quicker to try as they are
FIRST_LEVELS = 3  # of the search, which one CASE makes at once


def is_worth_searching(keys: Sequence[Key]) -> bool:
    return sum(len(key.edges) for key in keys) > FEW_EDGES


class Search:
    """The column `place` ends as the number of the `number`'s bin among all the keys' edges, or as NULL."""

    def __init__(self, number: Node, keys: Sequence[Key], place: Node, dialect: Dialect) -> None:
        self.number, self.place, self.dialect = number, place, dialect
        self.edges = sorted({edge for key in keys for edge in key.edges})

    @property
    def steps(self) -> list[Node]:
        """The value of `place` in each."""
        levels = len(self.edges).bit_length()
        padded = [*self.edges, *[math.inf] * (2**levels - 1 - len(self.edges))]
        stride = 2 ** max(levels - FIRST_LEVELS, 0)
        first = self.edges[stride - 1 :: stride]
        steps = [case([(is_finite(self.number), bin_of(self.number, first, range(1, len(first) + 2)))])]
        while stride > 1:
            middle = self.dialect.pick(self.place, padded[stride // 2 - 1 :: stride])
            steps.append(sql("$at + $at - CAST($x < $middle AS BIGINT)", at=self.place, x=self.number, middle=middle))
            stride //= 2
        return steps

    def key(self, key: Key) -> Node:
        found = self.place
        if len(key.edges) < len(self.edges):
            own = [1, *(bisect_right(key.edges, edge) + 1 for edge in self.edges)]
            found = self.dialect.pick_whole(self.place, own)
        return self.dialect.or_last(found, literal(key.size))
