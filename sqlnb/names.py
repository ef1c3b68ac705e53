"""Names of tables, and of the columns that are named after classes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlglot import exp

from sqlnb.errors import Error
from sqlnb.syntax import Node, quoted

MAX_BYTES = 63  # PostgreSQL cuts longer names; one limit everywhere lets models move
PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`][^.]*'


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]  # [[catalog,] schema,] table

    @classmethod
    def of(cls, table: Node) -> Name:
        return cls(tuple(part.name for part in table.parts))

    @property
    def last(self) -> str:
        return self.parts[-1]

    @property
    def node(self) -> Node:
        return exp.Table(**dict(zip(("this", "db", "catalog"), map(quoted, reversed(self.parts)), strict=False)))

    def sibling(self, last: str) -> Name:
        return Name((*self.parts[:-1], last))

    def suffixed(self, suffix: str) -> Name:
        return self.sibling(f"{self.last}_{suffix}")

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


def distinct_names(wanted: Iterable[str], taken: Iterable[str] = (), limit: int = MAX_BYTES) -> list[str]:
    """Names that differ on every engine, whatever its rules on case and length. A clash gets _1, _2 and so on."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        candidate, attempt = _cut(name, limit), 0
        while candidate.casefold() in used:
            attempt += 1
            candidate = _cut(name, limit - len(f"_{attempt}")) + f"_{attempt}"
        used.add(candidate.casefold())
        names.append(candidate)
    return names


def _cut(name: str, limit: int) -> str:
    return name.encode()[:limit].decode(errors="ignore")
