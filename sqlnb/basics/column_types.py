"""The types of columns, as far as they matter to a model."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

# The families of SQL types that sqlnb tells apart. An "instant" is a timestamp with a time zone, and a "timestamp" has
# none. "other" is a list, struct, blob and so on.
ColumnType: TypeAlias = Literal["text", "integer", "number", "boolean", "date", "timestamp", "instant", "other"]
NUMERIC: tuple[ColumnType, ...] = ("integer", "number", "boolean")
TEMPORAL: tuple[ColumnType, ...] = ("date", "timestamp", "instant")
SQL_TYPES: dict[ColumnType, str] = {
    "text": "TEXT",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
}
Spellings: TypeAlias = Mapping[str, Mapping[str, Any]]  # by column: `missing`, `decimal` and `date_format`, as for File


def column_type(sql_type: str) -> ColumnType:
    """The family of a type, named as `Connection.describe` names it."""
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DECIMAL\(\d+,0\)", sql_type):
        return "integer"
    if re.fullmatch(r"FLOAT|DOUBLE|DECIMAL(\(\d+,\d+\))?", sql_type):
        return "number"
    return next((kind for kind, name in SQL_TYPES.items() if name == sql_type), "other")
