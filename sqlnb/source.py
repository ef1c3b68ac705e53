"""Rows to train on or to score, as the compiler sees them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

from sqlnb.errors import Error
from sqlnb.syntax import Node

# The families of SQL types that sqlnb tells apart. An "instant" is a timestamp with a time zone, and a "timestamp" has
# none. "other" is a list, struct, blob and so on.
ColumnType: TypeAlias = Literal["text", "integer", "number", "boolean", "date", "timestamp", "instant", "other"]
NUMERIC: tuple[ColumnType, ...] = ("integer", "number", "boolean")
TEMPORAL: tuple[ColumnType, ...] = ("date", "timestamp", "instant")
Spellings: TypeAlias = Mapping[str, Mapping[str, Any]]  # by column: `missing`, `decimal` and `date_format`, as for File
Shapes: TypeAlias = Mapping[str, Sequence[str]]  # by text column: the SHAPES that occur among its categories

# What a category may look like. A code is a number with zeros that no number keeps, such as 01001 or 1.50.
SHAPES = {
    "number": "^-?[0-9]+([.][0-9]+)?$",
    "code": "^-?(0[0-9]+([.][0-9]+)?|[0-9]+[.][0-9]*0)$",
    "boolean": "^(true|false)$",
    "time": "^[0-9]{4}-",
}


@dataclass(frozen=True)
class Reading:
    """How a model reads the columns of any source."""

    types: Mapping[str, ColumnType] = field(default_factory=dict)  # from training; empty until a first fit finds them
    time_zone: str | None = None  # in which an instant has its date and hour; None leaves that to the connection
    spellings: Spellings = field(default_factory=dict)  # of the file that the model was trained on
    shapes: Shapes = field(default_factory=dict)

    def misfits(self, column: str) -> list[ColumnType]:
        """The types whose values can't be matched with a text column's categories."""
        if column not in self.shapes:
            return []
        shapes = self.shapes[column]
        misfits: list[ColumnType] = []
        if "code" in shapes or "number" not in shapes:
            misfits += ["integer", "number"]
        if "boolean" not in shapes:
            misfits.append("boolean")
        if "time" not in shapes:
            misfits += TEMPORAL
        return misfits


@dataclass(frozen=True)
class Source:
    relation: Node  # a table or a query; its columns are what `keep` passes through
    types: Mapping[str, ColumnType] | None = None  # by column, in order; None where SQL is written ahead of the data
    # For a file's columns that are text in `relation` but of another type in `types`: how to parse the column.
    parsers: Mapping[str, Callable[[Node], Node]] = field(default_factory=dict)
    rescannable: bool = False  # cheap to read again, one column at a time, with the same result
    local: bool = False  # a file or an in-memory table: its order matters, and a saved view could not find it
    row_key: str | None = None  # a hidden column of a table that tells its rows apart, the same on every reading
    sql_types: Mapping[str, str] = field(default_factory=dict)  # where known, so that `prediction` can have one
    left_out: Mapping[str, str] = field(default_factory=dict)  # columns that are features only if named, and why
    spellings: Spellings = field(default_factory=dict)  # of a file's columns, for the model to remember

    def find(self, name: str) -> str:
        """The source's own spelling of a column, which may differ in letter case."""
        if self.types is None or name in self.types:
            return name
        alike = [column for column in self.types if column.strip().casefold() == name.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        closest = get_close_matches(name, list(self.types), n=8, cutoff=0)
        more = ", ..." if len(self.types) > len(closest) else ""
        raise Error(f"The source has no column {name!r}. Its columns are {', '.join(map(repr, closest))}{more}.")


def check_spellings(spellings: Any) -> None:
    """Raise ValueError unless these are `Spellings`, in plain JSON values."""
    valid: dict[str, Callable[[Any], bool]] = {
        "missing": lambda value: isinstance(value, list | tuple) and all(isinstance(item, str) for item in value),
        "decimal": lambda value: value in (".", ","),
        "date_format": lambda value: isinstance(value, str) and "%" in value,
    }
    if not isinstance(spellings, Mapping) or not all(isinstance(each, Mapping) for each in spellings.values()):
        raise ValueError("spellings must give an object for each column")
    for name, spelling in spellings.items():
        for key, value in spelling.items():
            if key not in valid or not valid[key](value):
                raise ValueError(f"the spelling of {name!r} cannot have {key!r} as {value!r}")


def column_type(sql_type: str) -> ColumnType:
    """The family of a type, named as `Engine.describe` names it."""
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DECIMAL\(\d+,0\)", sql_type):
        return "integer"
    if re.fullmatch(r"FLOAT|DOUBLE|DECIMAL(\(\d+,\d+\))?", sql_type):
        return "number"
    others: dict[str, ColumnType] = {
        "TEXT": "text",
        "BOOLEAN": "boolean",
        "DATE": "date",
        "TIMESTAMP": "timestamp",
        "TIMESTAMPTZ": "instant",
    }
    return others.get(sql_type, "other")
