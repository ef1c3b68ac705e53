"""What every kind of term can do. A class method does it for several terms of its kind in one step."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

from sqlglot import exp

from sqlnb.compiler.tables import ModelTables
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE, Entries, Entry, unpivot
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.workspaces import ROW_COUNT, Cell, Smoothing, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Feature
from sqlnb.syntax import Node, Steps, Value, column, is_in, named, select

T = TypeVar("T", bound="Term")
Number: TypeAlias = Any  # a float where the model's numbers were read back, and otherwise a Node
# A number made from one cell of the logprobs table: (its `value`, the class, a formula of its weight and the cell).
Parameter: TypeAlias = Callable[[str, int, Callable[[Number, Number], Number]], Number]
NewRows: TypeAlias = Callable[[Sequence["Term"]], tuple[Node, Inputs]]  # gives a relation with these terms' inputs


class Piece(NamedTuple):
    """The evidence of one number for one class, in two parts."""

    constant: Number
    varying: Node  # NULL where the number is missing, and then neither part counts


@dataclass(frozen=True, eq=False)
class Term(ABC):
    name: str  # its `feature` in the model tables
    feature: Feature

    _: KW_ONLY
    formula: str  # the file in sql/smoothing/ that smooths it, along with any other terms that have the same
    wording: str | None = None  # if each entry is a reason by itself: SQL over $name, $value and $number, as text
    counted_as: str | None = None  # the `value` of its one row of counts for each class, if it has no more
    description: str = ""  # for the summary
    tally_group: Hashable = None  # terms with the same one have their entries counted in one pass; None needs none
    counts_missing: bool = False  # a NULL value is evidence
    folds: bool = False  # it counts each spelling of a value apart, and pools those of one `Dialect.folded` afterwards
    number_count: int = 0  # of its `pieces`
    origin: float = 0.0  # what was subtracted from its entries' amounts
    item_columns: int | None = None  # if a row has many items rather than one value: their columns, or 0 for a bag

    splits: ClassVar[bool] = False  # a row's one value makes any number of entries
    has_array: ClassVar[bool] = False  # its input is an array, which goes beside its entry and not in it

    @classmethod
    def among(cls, terms: Iterable["Term"]) -> list[Self]:
        return [term for term in terms if isinstance(term, cls)]

    # Read

    @abstractmethod
    def read(self, inputs: Inputs) -> list[str]:
        """Add what it needs to the inputs, and return the aliases. Other methods get them as `values`."""

    @abstractmethod
    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]: ...

    @classmethod
    def split(cls, terms: Mapping[Self, Node], steps: Steps, entries: Entries) -> Node:
        """For a kind that `splits`: split the entries of these terms, each with its input, and pass on any others."""
        return entries.rows

    # Counted

    @property
    def recipe(self) -> Hashable:
        """All that its counts depend on."""
        return self.feature

    @classmethod
    def tally(cls, terms: Sequence[Self], rows: TrainingRows) -> Node:
        """The entries to add up, with weighted amounts, and the number of rows that each stands for."""
        entries = entries_of(
            terms, rows.steps, rows.steps.add("rows", rows.query), rows.carried, rows.inputs, "counted"
        )
        kept = map(column, [*rows.groups, FEATURE, VALUE])
        return select([*kept, named(rows.weighted(column(AMOUNT)), AMOUNT), named(1, ROW_COUNT)], entries)

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        """The cells that take no more than a GROUP BY class."""
        return []

    # Smoothed

    @property
    def settings(self) -> dict[str, Value]:
        """Its row of the features table, which the formulas read."""
        return {"feature": self.name, "formula": self.formula, "weight": self.feature.weight}

    @classmethod
    def smooth(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        """A step with the terms' rows of the logprobs table."""
        raise NotImplementedError

    # Scored

    @classmethod
    def weigh(cls, terms: Sequence[Self], model: ModelTables, usual: list[Node]) -> tuple[list[exp.Join], list[Node]]:
        """An entry's evidence for each class, and any join that it needs. The usual is amount × weight × logprob."""
        return [], usual

    def pieces(self, values: Sequence[Node], parameter: Parameter, classes: range) -> list[dict[int, Piece]]:
        """For a term that needs no join: the evidence of each of its numbers, by class."""
        return []

    # Described

    def context(self, values: Sequence[Node], dialect: Dialect) -> list[Node]:
        """What `item` needs to know of a whole row."""
        return []

    def item(self, value: Node, context: Sequence[Node], dialect: Dialect) -> Node:
        """For a term with a `wording`: what an entry is listed under."""
        return value

    @classmethod
    def typical_evidence(cls, terms: Sequence[Self], model: ModelTables, steps: Steps, classes: Node) -> Node:
        """For importance: typical values, with how often each occurs and its evidence e0, e1 and so on."""
        raise NotImplementedError

    @classmethod
    def drift_indexes(cls, terms: Sequence[Self], steps: Steps, old: Node, new: Node, rows: NewRows) -> list[Node]:
        """For drift: steps with any index beyond that of the values' shares, between old and new counts."""
        return []


def grouped(terms: Iterable[T], key: Callable[[T], Hashable] = type) -> list[list[T]]:
    """The terms in groups of one key, which by default is their kind."""
    groups = defaultdict(list)
    for term in terms:
        groups[key(term)].append(term)
    return list(groups.values())


def is_one_of(terms: Iterable[Term], feature: Node | None = None) -> Node:
    return is_in(feature or column("feature"), [term.name for term in terms])


def entries_of(
    terms: Sequence[Term], steps: Steps, rows: Node, carried: Sequence[str], inputs: Inputs, use: str
) -> Node:
    """A step with the terms' entries for each of the rows. A query lists them once for each `use`."""
    dialect = inputs.columns.dialect
    listed = [entry for term in terms for entry in term.entries(inputs.of(term), dialect)]
    arrays = inputs.aliases(*(term for term in terms if term.has_array))
    beside = list(dict.fromkeys([*carried, *arrays]))
    why = "One row for each feature of each input row"
    long = dialect.fragments.tuned(
        f"{use}_entries", f"{why}.", lambda of: unpivot(of, beside, listed, dialect), of=rows
    )
    entries = steps.add("entries", long, why)
    for alike in sorted(grouped(term for term in terms if term.splits), key=lambda alike: not alike[0].has_array):
        own = {term: inputs.of(term)[0] for term in alike}
        entries = alike[0].split(own, steps, Entries(entries, carried, dialect, alone=len(terms) == 1))
    return entries
