"""What sqlnb needs from a live connection."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

from sqlglot import exp

from sqlnb.engines.dialect import Dialect
from sqlnb.errors import Error, QueryError
from sqlnb.names import Name, parse_name
from sqlnb.source import Reading, Source, column_type
from sqlnb.syntax import Node, identifier, select, sql

Row = tuple[Any, ...]
Query = Node | str  # a syntax tree, or the text that the dialect rendered from one
QUERY_START = re.compile(r"\s*(\(|--|/\*|(select|with|from|values|table|pivot|unpivot)[\s(*\"'])", re.IGNORECASE)

ARROW_TYPES = {"TEXT": "string", "DOUBLE": "float64", "BIGINT": "int64", "INTEGER": "int32", "BOOLEAN": "bool"}


class Engine(ABC):
    dialect: ClassVar[Dialect]
    isolates: ClassVar[bool] = True  # a query sees the revision of a model that its transaction first saw
    has_frames: ClassVar[bool] = False  # a query can be handed back as a lazy Spark DataFrame

    def __init__(self, con: Any) -> None:
        self.con = con

    # Statements

    def text(self, query: Query) -> str:
        return query if isinstance(query, str) else self.dialect.render(query)

    def command(self, *parts: Query) -> str:
        """A statement that sqlglot has no tree for, from our own keywords and from nodes."""
        return " ".join(map(self.text, parts))

    @contextmanager
    def running(self, query: Query) -> Iterator[str]:
        """The statement's text, in a block that turns the driver's errors into ours."""
        text = self.text(query)
        try:
            yield text
        except Error:
            raise
        except Exception as error:
            raise QueryError(self.explain_failure(error), text) from error

    def explain_failure(self, error: Exception) -> str:
        """One line that names the cause."""
        return str(error).strip().split("\n")[0]

    @abstractmethod
    def rows(self, query: Query) -> list[Row]:
        """Run any statement, and return its rows if it has some."""

    @abstractmethod
    def batches(self, query: Query, size: int) -> Iterator[list[Row]]:
        """Stream a query's rows."""

    @abstractmethod
    def describe(self, query: Query) -> list[tuple[str, str]]:
        """A query's columns and their types, without running it.

        Types have DuckDB's names, with TEXT for all that reads as a category (enums, UUIDs), and TIMESTAMP or
        TIMESTAMPTZ for timestamps of any precision.
        """

    def arrow(self, query: Query) -> Any:
        return arrow_table(self.describe(query), self.rows(query))

    def pandas(self, query: Query) -> Any:
        import pandas

        return pandas.DataFrame(self.rows(query), columns=[name for name, _ in self.describe(query)])

    def polars(self, query: Query) -> Any:
        import polars

        names = [name for name, _ in self.describe(query)]
        return polars.DataFrame(self.rows(query), schema=names, orient="row", infer_schema_length=None)

    def spark(self, query: Query) -> Any:
        raise NotImplementedError

    def write(self, query: str, path: Any, inputs: Sequence[Any]) -> None:
        """Write the rows to a file, without holding them all."""
        from sqlnb.files import write_rows

        write_rows(self.describe(query), (row for rows in self.batches(query, 10_000) for row in rows), path, inputs)

    @abstractmethod
    def time_zone(self) -> str | None:
        """The IANA name of the connection's zone, if it has one."""

    # Transactions

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Any]:
        """All or nothing, as far as the engine allows. Inside the user's transaction it commits nothing."""

    def in_transaction(self) -> bool:
        """Whether the user has one open."""
        return False

    def lock(self, model: Name) -> None:  # noqa: B027
        """Keep other writers of a model waiting until the transaction ends."""

    # Sources

    @contextmanager
    def open(self, source: Any, reading: Reading | None = None, keep: Sequence[str] | None = ()) -> Iterator[Source]:
        """What the user gave as a source.

        A file has no types, so it takes the model's `reading`. The columns in `keep` (None for all) stay as typed.
        """
        if isinstance(source, Name):
            yield self.inspect(source.node, rescannable=self.kind(source) == "table")
        elif not isinstance(source, str):
            raise Error(f"On {self.dialect.name} a source is a table name or a SELECT, not a {type(source).__name__}.")
        elif QUERY_START.match(source):
            yield self.inspect(verbatim(source))
        else:
            with self.open(self.find(source)) as table:
                yield table

    def find(self, text: str) -> Name:
        """An existing table or view."""
        for fold in (self.dialect.fold, str):
            if found := self.locate(parse_name(text, fold)):
                return found
        raise Error(f"There is no table or view named {text!r}. A source is the name of one, or a SELECT.")

    def inspect(self, relation: Node, **traits: Any) -> Source:
        columns = self.describe(select([exp.Star()], relation))
        if len(sql_types := dict(columns)) < len(columns):
            raise Error("The source has two columns of one name. Rename one of them.")
        types = {name: column_type(sql_type) for name, sql_type in columns}
        return Source(relation, types, sql_types=sql_types, **traits)

    # The catalog

    @abstractmethod
    def qualify(self, name: Name) -> Name:
        """The full name under which CREATE would put it."""

    @abstractmethod
    def locate(self, name: Name) -> Name | None:
        """The table or view that a query would read under this name, in a form that later finds the same one."""

    @abstractmethod
    def kind(self, name: Name) -> str | None:
        """What a full name holds: "table", "view" or None."""

    @abstractmethod
    def view_definition(self, name: Name) -> str:
        """The text of a view's query."""

    @abstractmethod
    def tables_with(self, column: str) -> list[Name]:
        """The tables and views that have a column of this name, each by the shortest name that finds it."""

    def is_temporary(self, name: Name) -> bool:
        return False

    def seen_from(self, name: Name, view: Name) -> Name:
        """How a view or macro should spell a name, so that it still works when the database is renamed."""
        return name

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        """Create a TABLE or VIEW."""
        self.rows(create(kind, name.node, self.text(query), replace=replace))

    def drop(self, kind: str, name: Name) -> None:
        self.rows(drop(kind, name.node))

    def create_temporary(self, name: str, query: Query) -> None:
        temporary = exp.Properties(expressions=[exp.TemporaryProperty()])
        self.rows(create("TABLE", exp.Table(this=identifier(name)), self.text(query), properties=temporary))

    def retain(self, name: str, query: Query) -> None:
        """Give a query over an open source a temporary name that still works once the source is closed."""
        self.create_temporary(name, query)

    @abstractmethod
    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        """Create a temporary table of rows from Python."""

    def drop_temporary(self, name: str) -> None:
        self.rows(drop("TABLE", exp.Table(this=identifier(name))))

    # Stored models

    def stored(self, name: Name, revision: str) -> Name:
        """Where readers find one revision of a model's table."""
        return name

    def publish(self, tables: Mapping[Name, Node], views: Mapping[Name, str], old: str | None, new: str) -> None:
        """Go from the `old` revision of a model to the `new`, whose meta table comes last, and renew its views."""
        for name, query in tables.items():
            self.create("TABLE", name, query, replace=old is not None)
        for name, text in views.items():
            self.create("VIEW", name, text, replace=True)

    def unpublish(self, tables: Sequence[Name], revision: str | None) -> None:
        for name in tables:
            self.drop("TABLE", name)

    def holds_macros(self, model: Name) -> bool:
        """Whether there can be a macro beside this model."""
        return False

    def has_macro(self, name: Name) -> bool:
        return False

    def set_macro(self, name: Name, parameter: str, query: str | None) -> None:
        """Create or replace a table macro, or with None drop it."""
        raise NotImplementedError


def arrow_table(columns: Sequence[tuple[str, str]], rows: Sequence[Row]) -> Any:
    """The common types are kept even where there are no values to tell them by."""
    import pyarrow

    arrays = [pyarrow.array([row[at] for row in rows], ARROW_TYPES.get(kind)) for at, (_, kind) in enumerate(columns)]
    return pyarrow.table(arrays, names=[name for name, _ in columns])


def verbatim(query: str) -> Node:
    """The user's own SELECT, which sqlglot need not understand. The line break ends any trailing comment."""
    return exp.Subquery(this=exp.Var(this=re.sub(r";[\s;]*(--[^\n']*\s*)*$", "", query) + "\n"))


def create(kind: str, table: Node, query: str, **options: Any) -> Node:
    return exp.Create(kind=kind, this=table, expression=exp.Var(this=query), **options)


def drop(kind: str, table: Node) -> Node:
    return sql(f"DROP {kind} IF EXISTS $name", name=table)
