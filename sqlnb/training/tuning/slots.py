"""What tuning weighs: each slot has one weight, for the evidence of its members."""

from dataclasses import dataclass
from typing import TypeAlias

from sqlnb.spec import Bag, Counts, Gaussian
from sqlnb.syntax import Node
from sqlnb.training.tuning.axes import Grid
from sqlnb.training.tuning.newton import Array


@dataclass(frozen=True)
class Cells:
    """A grid's counts. They give evidence in two forms: plain, and refined, which is what they add to the parent's."""

    grid: Grid
    alpha: float
    parent: Grid = ()
    refined_alpha: float = 1.0
    fold: str = "fold"  # or "row_fold", to hold out single rows whatever the model's holdout


@dataclass(frozen=True, eq=False)
class Given:
    """A feature of words or items, whose evidence is a table of (row_id, y, evidence)."""

    feature: Bag
    table: Node
    scale: float  # its weight by itself, so that its slot's is near 1 like the others'
    is_telling: bool


Member: TypeAlias = Cells | Gaussian | Counts | Given


@dataclass(frozen=True, eq=False)
class Slot:
    """Evidence that shares one weight."""

    members: tuple[Member, ...] = ()
    refined: bool = False
    offsets: Array = None  # or, with no members, evidence that depends only on the class
    is_trusted: bool = False  # its weight is drawn toward a guess, and not toward 0
    cost: float = 0.0  # the log-likelihood that each unit of weight must earn
    toll: float = 0.0  # the log-likelihood that it must earn to stay at all

    @property
    def form(self) -> str:
        return "refined" if self.refined else "plain"
