"""Rows to train on or to score, as the compiler sees them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sqlnb.syntax import Node

# The families of SQL types that sqlnb tells apart. "other" is a list, struct, blob and so on.
ColumnType: TypeAlias = Literal["text", "integer", "number", "boolean", "date", "timestamp", "other"]


@dataclass(frozen=True)
class Source:
    relation: Node  # a table or a query; its columns are what `keep` passes through
    types: Mapping[str, ColumnType] | None = None  # by column, in order; None where SQL is written ahead of the data
    # For a file's columns that are text in `relation` but of another type in `types`: how to parse the column.
    parsers: Mapping[str, Callable[[Node], Node]] = field(default_factory=dict)
    rescannable: bool = False  # cheap to read again, one column at a time, with the same result
    local: bool = False  # a file or an in-memory table: its order matters, and a saved view could not find it
