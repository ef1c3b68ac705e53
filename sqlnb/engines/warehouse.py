"""Warehouses that are reached through a DB-API connection, and whose DDL does not roll back.

Each statement takes a while there and may be billed, so there are as few as will do.
"""

import atexit
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, ClassVar

from sqlglot import exp

from sqlnb.engines import leftovers
from sqlnb.engines.connection import Query, Row
from sqlnb.engines.engine import SCRATCH_SCHEMAS, Engine
from sqlnb.engines.revisions import ListingCatalog, RevisionPublisher
from sqlnb.engines.steps import with_steps_kept
from sqlnb.errors import Error, QueryError
from sqlnb.syntax import Name, Node, create, data_type, drop, identifier, parse_name, quoted, sql

TAG = "sqlnb"  # on every statement, for the warehouse's history and bill
JSON = "STRUCT OF JSON"  # where it can't be cast to text. A struct that lists no members is read by JSON paths
LOADED_CHARACTERS = 300_000  # of the rows in one statement

_OUTSTANDING: dict[str, tuple["WarehouseEngine", Node]] = {}  # this process's scratch tables, by name


def table_or_view(own_kind: str) -> str:
    """Of a warehouse's own word, such as BASE TABLE or MATERIALIZED_VIEW."""
    return "view" if "VIEW" in own_kind else "table"


class WarehouseCatalog(ListingCatalog):
    connection: "WarehouseEngine"

    def qualify(self, name: Name) -> Name:
        outer = self.connection.current_schema[: 3 - len(name.parts)] if len(name.parts) < 3 else ()
        if not all(outer):
            raise Error(f"The connection has no default schema. Give it one, or write {name} with all three parts.")
        return Name((*map(str, outer), *name.parts))

    def locate(self, name: Name) -> Name | None:
        return found[0] if (found := self.locate_with_kind(name)) else None

    def locate_with_kind(self, name: Name) -> tuple[Name, str | None] | None:
        full = self.qualify(name)
        return (full, kind) if (kind := self.kind(full)) else None

    def kind(self, name: Name) -> str | None:
        return self.kinds(name).get(name.last)

    def named_like(self, pattern: Name) -> list[Name]:
        return [pattern.sibling(name) for name in self.kinds(pattern) if fnmatchcase(name, pattern.last)]

    def kinds(self, pattern: Name) -> dict[str, str]:
        """By name, of at least those that match."""
        wanted = "table_name LIKE $name" if "*" in pattern.last else "table_name = $name"  # which is far quicker
        query = f"SELECT table_name, table_type FROM $tables WHERE table_schema = $schema AND {wanted}"
        rows = self.connection.rows(sql(query, name=pattern.last.replace("*", "%"), **self._about(pattern, "tables")))
        return {name: table_or_view(kind) for name, kind in rows}

    def view_definition(self, name: Name) -> str:
        query = "SELECT view_definition FROM $views WHERE table_schema = $schema AND table_name = $name"
        return str(self.connection.rows(sql(query, name=name.last, **self._about(name, "views")))[0][0])

    def _about(self, name: Name, things: str) -> dict[str, Any]:
        catalog, schema, _ = self.qualify(name).parts
        listing = exp.Table(this=identifier(things), db=identifier("information_schema"), catalog=quoted(catalog))
        return {things: listing, "schema": schema}

    def tables_with(self, columns: Sequence[str]) -> list[Name]:
        """Only among the current schema's meta views, as a search of a whole warehouse may take minutes."""
        metas = self.named_like(self.qualify(Name(("*" + self.connection.dialect.fold("_meta"),))))
        return [Name((name.last,)) for name in metas if self.has_columns(name, columns)]

    def is_temporary(self, name: Name) -> bool:
        return name.last.startswith(leftovers.START)


class WarehouseEngine(Engine):
    catalog_type: ClassVar[type[WarehouseCatalog]] = WarehouseCatalog
    publisher_type: ClassVar[type[RevisionPublisher]] = RevisionPublisher
    isolates, repeats_steps = False, True
    scratch_properties: ClassVar[Sequence[Node]] = ()

    def cursor(self) -> Any:
        return self.con.cursor()

    @abstractmethod
    def execute(self, cursor: Any, text: str) -> None:
        """Run a statement under our TAG."""

    @contextmanager
    def _cursor(self, query: Query) -> Iterator[Any]:
        with self.running(query) as text, closing(self.cursor()) as cursor:
            if len(text) > (most := self.dialect.most_characters or len(text)):
                raise Error(
                    f"A query has {len(text):,} characters, and {self.dialect.name} allows {most:,}."
                    " Use fewer features or classes."
                )
            self.execute(cursor, text)
            yield cursor

    @contextmanager
    def prepared(self, query: Query) -> Iterator[Query]:
        with ExitStack() as cleanup:

            def keep(step: Node) -> Node:
                cleanup.callback(self.drop_temporary, name := self.temporary_name("step"))
                self.create_temporary(name, self.text(step))
                return self.temporary(name)

            yield with_steps_kept(query, keep) if self.repeats_steps and not isinstance(query, str) else query

    def rows(self, query: Query) -> list[Row]:
        with self.prepared(query) as ready, self._cursor(ready) as cursor:
            return list(map(tuple, cursor.fetchall()))

    def batches(self, query: Query, size: int) -> Generator[list[Row], None, None]:
        with self._cursor(query) as cursor:
            yield from iter(lambda: list(map(tuple, cursor.fetchmany(size))), [])

    def members(self, sql_type: str) -> list[str] | None:
        return [field.name for field in data_type(sql_type).expressions] if sql_type.startswith("STRUCT(") else None

    @cached_property
    def current_schema(self) -> Sequence[str | None]:
        return self.find_current_schema()

    @abstractmethod
    def find_current_schema(self) -> Sequence[str | None]:
        """The connection's default catalog and schema."""

    @contextmanager
    def _outermost_block(self, inside_users: bool) -> Iterator[None]:
        yield

    # Scratch tables

    @cached_property
    def scratch_schema(self) -> Name:
        """Its first use removes what killed processes left there."""
        if (given := SCRATCH_SCHEMAS.get(self.con)) is None and not all(self.current_schema):
            raise Error("sqlnb needs a schema for scratch tables. Give the connection one, or set a scratch_schema.")
        parts = () if given is None else parse_name(given, self.dialect.fold).parts
        pattern = self.catalog.qualify(Name((*parts, leftovers.START + "*")))
        for name in self.catalog_type(self).named_like(pattern):
            if leftovers.is_abandoned(name.last):
                with suppress(QueryError):  # another user's
                    self.rows(drop("TABLE", name.node))
        return Name(pattern.parts[:-1])

    def temporary_name(self, purpose: str) -> str:
        return leftovers.owned_name(purpose)

    def temporary(self, name: str) -> Node:
        return Name((*self.scratch_schema.parts, name)).node

    def create_temporary(self, name: str, query: Query) -> None:
        _OUTSTANDING[name] = self, self.temporary(name)
        properties = exp.Properties(expressions=list(self.scratch_properties))
        with self.prepared(query) as ready:
            self.rows(create("TABLE", self.temporary(name), self.text(ready), properties=properties))

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        names, kinds = list(map(identifier, types)), list(types.values())
        first, *others = (
            self.dialect.listed(names, kinds, some) for some in _by_length(rows or [(None,) * len(names)])
        )
        self.create_temporary(name, first if rows else sql("SELECT * FROM $rows WHERE FALSE", rows=first))
        for more in others:
            self.run("INSERT INTO", self.temporary(name), more)

    def drop_temporary(self, name: str) -> None:
        if name in _OUTSTANDING:
            self.rows(drop("TABLE", _OUTSTANDING[name][1]))
            del _OUTSTANDING[name]


def _by_length(rows: Sequence[Row]) -> Iterator[list[Row]]:
    some, length = list[Row](), 0
    for row in rows:
        some.append(row)
        if (length := length + len(repr(row))) > LOADED_CHARACTERS:
            yield some
            some, length = [], 0
    yield from [some] if some else ()


@atexit.register
def _drop_outstanding() -> None:
    """Those of temporary models. What a closed connection can't drop, the next run will."""
    for name, (engine, _) in list(_OUTSTANDING.items()):
        if leftovers.is_of_this_process(name):
            with suppress(Error):
                engine.drop_temporary(name)
