"""Names of tables."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from sqlnb.errors import Error
from sqlnb.syntax.nodes import Node, quoted

PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`][^.]*'


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]  # [[catalog,] schema,] table

    @classmethod
    def of(cls, table: Node) -> Self:
        assert isinstance(table, exp.Table)
        return cls(tuple(part.name for part in table.parts))

    @property
    def last(self) -> str:
        return self.parts[-1]

    @property
    def node(self) -> Node:
        return exp.Table(**dict(zip(("this", "db", "catalog"), map(quoted, reversed(self.parts)), strict=False)))

    def sibling(self, last: str) -> Self:
        return type(self)((*self.parts[:-1], last))

    def suffixed(self, suffix: str) -> Self:
        return self.sibling(f"{self.last}_{suffix}")

    def relative_to(self, neighbour: Self) -> Self:
        """This full name without the catalog, and then the schema, if it shares them with another."""
        shared = 0
        while shared < len(self.parts) - 1 and self.parts[shared] == neighbour.parts[shared]:
            shared += 1
        return type(self)(self.parts[shared:])

    def __str__(self) -> str:
        """Text that `parse_name` reads back on any engine."""
        plain = re.compile(r"[a-z_][a-z0-9_]*")
        return ".".join(part if plain.fullmatch(part) else '"' + part.replace('"', '""') + '"' for part in self.parts)


def parse_name(text: str, fold: Callable[[str], str] = str) -> Name:
    """Split at dots, as SQL does. Quotes are needed only around a part that holds a dot or must keep its case."""
    if not isinstance(text, str) or not re.fullmatch(rf"(?:{PART})(?:\.(?:{PART})){{0,2}}", text.strip()):
        raise Error(f"{text!r} is not a table name. Write table, schema.table or catalog.schema.table.")
    parts = re.findall(PART, text.strip())
    return Name(tuple(p[1:-1].replace(p[0] * 2, p[0]) if p[0] in '"`' else fold(p) for p in parts))
