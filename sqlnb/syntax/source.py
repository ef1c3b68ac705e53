"""Rows to train on or to score, as a relation and what is known about it."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from sqlnb.basics import ColumnType, Field, Spellings
from sqlnb.errors import Error
from sqlnb.syntax.nodes import Node


@dataclass(frozen=True)
class Source:
    relation: Node  # a table or a query; its columns are what `keep` passes through
    types: Mapping[str, ColumnType] | None = None  # by column, in order; None where SQL is written ahead of the data
    # For a file's columns that are text in `relation` but of another type in `types`: how to parse the column.
    parsers: Mapping[str, Callable[[Node], Node]] = field(default_factory=dict)
    rescannable: bool = False  # cheap to read again, one column at a time, with the same result
    most_rows: float = math.inf  # where they have been counted
    local: bool = False  # a file or an in-memory table: its order matters, and a saved view could not find it
    row_key: str | None = None  # a hidden column of a table that tells its rows apart, the same on every reading
    sql_types: Mapping[str, str] = field(default_factory=dict)  # where known, so that `prediction` can have one
    left_out: Mapping[str, str] = field(default_factory=dict)  # columns that are features only if named, and why
    spellings: Spellings = field(default_factory=dict)  # of a file's columns, for the model to remember
    fields: Mapping[str, Field] = field(default_factory=dict)  # the columns that were taken out of others
    from_text: tuple[str, ...] = ()  # columns that are stored as text, and read as another type
    as_text: Collection[str] = ()  # columns that the user says are text, whatever they look like
    renamed: Mapping[str, str] = field(default_factory=dict)  # by the engine, such as `A` beside `a`

    def find(self, name: str) -> str:
        """The source's own spelling of a column, which may differ in letter case."""
        if not isinstance(name, str):
            raise Error(f"A column is named by its text, not by {name!r}.")
        if self.types is None or name in self.types:
            return name
        if name in self.renamed:
            return self.renamed[name]
        alike = [column for column in self.types if column.strip().casefold() == name.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        closest = get_close_matches(name, list(self.types), n=8, cutoff=0)
        more = ", ..." if len(self.types) > len(closest) else ""
        raise Error(f"The source has no column {name!r}. Its columns are {', '.join(map(repr, closest))}{more}.")

    def parsed(self, name: str, value: Node) -> Node:
        """A column's value in the type that `types` gives it."""
        return self.parsers[name](value) if name in self.parsers else value
