"""DuckDB: the embedded default, and the only engine that reads files and in-memory tables."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import duckdb

from sqlnb.basics import iana_name
from sqlnb.basics.interrupts import interruptible
from sqlnb.dialects.duckdb import CHECKED_ONE, DIALECT, from_json
from sqlnb.engines.catalog import Catalog
from sqlnb.engines.connection import Query, Row
from sqlnb.engines.engine import Engine
from sqlnb.engines.frames import ROW_NUMBER, column_names, readable, with_exact_objects, with_index, with_row_numbers
from sqlnb.engines.publisher import Publisher
from sqlnb.errors import Error
from sqlnb.syntax import PREFIX, Name, Routine, Source, call, parse_name, scratch_name, select, sql, table

MACRO_CATALOGS = {"duckdb", "motherduck"} | (set() if duckdb.__version__.startswith("1.4.") else {"ducklake"})


class DuckDBCatalog(Catalog):
    def database_type(self, catalog: str) -> str | None:
        """Such as "duckdb", "ducklake" or "sqlite"."""
        found = sql("SELECT MIN(type) FROM duckdb_databases() WHERE LOWER(database_name) = LOWER($name)", name=catalog)
        kind: str | None = self.connection.rows(found)[0][0]
        return kind

    def qualify(self, name: Name) -> Name:
        if len(name.parts) == 3:
            return name
        catalog, schema, attached = self.connection.rows(
            sql(
                """SELECT current_database(), current_schema(),
                   (SELECT MIN(database_name) FROM duckdb_databases() WHERE LOWER(database_name) = LOWER($first))""",
                first=name.parts[0],
            )
            if len(name.parts) == 2
            else "SELECT current_database(), current_schema(), NULL"
        )[0]
        if attached:
            return Name((attached, "main", name.last))
        return Name((catalog, *(schema, *name.parts)[-2:]))

    def locate(self, name: Name) -> Name | None:
        found = self._entries(name.last)
        candidates = [Name(("temp", "main", name.last))] if len(name.parts) == 1 else []
        for candidate in [*candidates, self.qualify(name)]:
            if _folded(candidate) in found:
                return candidate
        if not found or len(name.parts) == 3:
            return None
        further = (Name((*schema, name.last)) for schema in self._search_path() if name.parts[:-1] in ((), schema[1:]))
        # If the path doesn't reach it, DuckDB's own message says where the table is.
        return next((candidate for candidate in further if _folded(candidate) in found), name)

    def _search_path(self) -> list[tuple[str, ...]]:
        """The catalogs and schemas, in DuckDB's order."""
        path, catalog = self.connection.rows("SELECT current_setting('search_path'), current_database()")[0]
        entries = re.findall(r'(?:"[^"]*"|[^,"])+', path)
        return [(catalog, *parse_name(entry).parts)[-2:] for entry in [*entries, "main"]]

    def kind(self, name: Name) -> str | None:
        return self._entries(name.last).get(_folded(name))

    def _entries(self, last: str) -> dict[tuple[str, ...], str]:
        listing = """SELECT database_name, schema_name, table_name, 'table' FROM duckdb_tables()
            WHERE LOWER(table_name) = LOWER($last)
            UNION ALL SELECT database_name, schema_name, view_name, 'view' FROM duckdb_views()
            WHERE LOWER(view_name) = LOWER($last)"""
        return {_folded(Name(row[:3])): row[3] for row in self.connection.rows(sql(listing, last=last))}

    def view_definition(self, name: Name) -> str:
        views = sql(
            "SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE LOWER(view_name) = LOWER($v)",
            v=name.last,
        )
        # `preserve_identifier_case` may have changed the case of our names in it.
        return "".join(row[3] for row in self.connection.rows(views) if _folded(Name(row[:3])) == _folded(name)).lower()

    def tables_with(self, columns: Sequence[str]) -> list[Name]:
        here = self.qualify(Name(("",)))
        listing = """SELECT database_name, schema_name, table_name FROM duckdb_columns() WHERE column_name IN ($names)
            GROUP BY database_name, schema_name, table_name HAVING COUNT(*) = $count"""
        found = sql(listing, names=list(columns), count=len(columns))
        return [Name(row).relative_to(here) for row in self.connection.rows(found)]

    def is_temporary(self, name: Name) -> bool:
        return name.parts[:-2] == ("temp",)

    def seen_from(self, name: Name, view: Name) -> Name:
        # A file's catalog is named by whoever attaches it.
        return Name(name.parts[1:]) if len(name.parts) == 3 and name.parts[0] == view.parts[0] else name

    def routine_kind(self, model: Name) -> Literal["macro"] | None:
        # Trying to create one would abort the transaction.
        return "macro" if self.database_type(model.parts[0]) in MACRO_CATALOGS else None

    def foreign_routines(self, names: Sequence[Name]) -> list[Name]:
        # duckdb_functions() takes tens of milliseconds, and looking the name up in a query can abort a transaction.
        macros = """SELECT database_name, schema_name, function_name, parameters FROM duckdb_functions()
            WHERE NOT internal AND LOWER(function_name) IN ($names)"""
        rows = self.connection.rows(sql(macros, names=[call("lower", name.last) for name in names]))
        taken = {_folded(Name(row[:3])) for row in rows if not "".join(row[3]).lower().startswith(PREFIX)}
        return [name for name in names if _folded(name) in taken]


class DuckDBPublisher(Publisher):
    catalog: DuckDBCatalog

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if kind == "VIEW" and self.catalog.database_type(name.parts[0]) == "sqlite":
            raise Error(
                "SQLite runs its own views, and can't run this one. Use to_table(), or keep the model and the view in"
                " a DuckDB database."
            )
        super().create(kind, name, query, replace)

    def set_routine(self, name: Name, forms: Sequence[Routine]) -> None:
        if not forms:
            self.connection.run("DROP MACRO TABLE IF EXISTS", name.node)
            return
        bodies = (
            f"({', '.join(f'{p.name} := NULL' if p.optional else p.name for p in form.parameters)})"
            f" AS TABLE ({self.connection.text(form.query)})"
            for form in forms
        )
        self.connection.run("CREATE OR REPLACE MACRO", name.node, ", ".join(bodies))


class DuckDBEngine(Engine):
    dialect, catalog_type, publisher_type = DIALECT, DuckDBCatalog, DuckDBPublisher
    reads_files = True

    @contextmanager
    def running(self, query: Query) -> Iterator[str]:
        with super().running(query) as text, interruptible(self.con):
            yield text

    def rows(self, query: Query) -> list[Row]:
        with self.running(query) as text:
            return list(self.con.execute(text).fetchall())

    def batches(self, query: Query, size: int) -> Generator[list[Row], None, None]:
        with self.running(query) as text:
            self.con.execute(text)
            yield from iter(lambda: self.con.fetchmany(size), [])

    def describe(self, query: Query) -> list[tuple[str, str]]:
        with self.running(query) as text:
            relation = self.con.sql(text)
            return [(name, _type_name(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]

    def arrow(self, query: Query) -> Any:
        with self.running(query) as text:
            return self.con.sql(text).to_arrow_table()

    def pandas(self, query: Query) -> Any:
        with self.running(query) as text:
            return self.con.sql(text).df()

    def polars(self, query: Query) -> Any:
        with self.running(query) as text:
            return self.con.sql(text).pl()

    def explain_failure(self, error: Exception) -> str:
        message = super().explain_failure(error).removeprefix("Invalid Input Error: ")
        if isinstance(error, duckdb.TransactionException) and "conflict" in message.lower():
            message = f"Another change came first, so this one was not made ({message}). Try again."
        if self._inside_users is not False:  # a transaction of our own is about to be rolled back
            try:
                self.con.execute("SELECT 1")
            except duckdb.Error as state:
                if "aborted" in str(state):
                    return f"{message} DuckDB has aborted your open transaction: roll it back."
        return message

    def time_zone(self) -> str | None:
        return iana_name(self.rows("SELECT current_setting('TimeZone')")[0][0])

    def in_transaction(self) -> bool:
        # Outside one, each statement has its own number. A failed BEGIN would abort the user's, and txid_current()
        # fails where the current catalog is not DuckDB's own.
        return self.rows("SELECT current_transaction_id()") == self.rows("SELECT current_transaction_id()")

    @contextmanager
    def _outermost_block(self, inside_users: bool) -> Iterator[None]:
        if inside_users:
            yield
            return
        try:
            self.rows("BEGIN")
            yield
            self.rows("COMMIT")
        except BaseException:
            with suppress(duckdb.Error):  # a failed COMMIT has rolled back already
                self.con.execute("ROLLBACK")
            raise

    def check_session(self) -> None:
        self.rows(
            select([CHECKED_ONE])
        )  # also ends any result that the user left half fetched, which blocks a relation

    @contextmanager
    def open(self, source: Any) -> Iterator[Source]:
        if isinstance(source, str):
            with super().open(source) as opened:
                yield opened
            return
        source, index = with_index(source)
        try:
            self._register(name := scratch_name("frame"), with_exact_objects(source))
        except (duckdb.Error, TypeError) as error:
            raise Error(
                f"Cannot read this {type(source).__name__} ({self.explain_failure(error)}). A source is a table"
                " name, a SELECT, a file, a relation on this connection, or a pandas, Polars or Arrow table."
            ) from error
        try:
            # A relation or a stream has to be computed, or can be read only once.
            in_memory = hasattr(type(source), "shape") and not isinstance(source, duckdb.DuckDBPyRelation)
            opened = self.inspect(table(name), local=True, rescannable=in_memory, left_out=index)
            names = zip(column_names(source), opened.types or (), strict=False)
            yield replace(opened, renamed={own: taken for own, taken in names if own != taken})
        finally:
            with suppress(duckdb.Error):
                self.con.unregister(name)

    @contextmanager
    def open_in_order(self, source: Any) -> Iterator[Source]:
        # ROW_NUMBER() would have one thread score all the rows.
        numbered = with_row_numbers(source)
        with self.open(source if numbered is None else numbered) as opened:
            if numbered is not None:
                types = {name: kind for name, kind in (opened.types or {}).items() if name != ROW_NUMBER}
                sql_types = {name: opened.sql_types[name] for name in types}
                opened = replace(opened, types=types, sql_types=sql_types, row_key=ROW_NUMBER)
            yield opened

    def _register(self, name: str, frame: Any) -> None:
        try:
            self.con.register(name, frame)
        except (duckdb.NotImplementedException, duckdb.InvalidInputException):
            with duckdb.connect() as trial:
                if (converted := readable(frame, partial(_registers, trial))) is None:
                    raise
            self.con.register(name, converted)

    def inspect_named(self, name: Name, kind: str | None) -> Source:
        """DuckDB's own tables have a rowid, unless a column hides it."""
        source = super().inspect_named(name, kind)
        if kind != "table" or "rowid" in map(str.lower, source.types or ()):
            return source
        return (
            replace(source, row_key="rowid") if DuckDBCatalog(self).database_type(name.parts[0]) == "duckdb" else source
        )

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        self.create_temporary(name, from_json(list(types), list(types.values()), rows))


def _registers(con: duckdb.DuckDBPyConnection, frame: Any) -> bool:
    with suppress(duckdb.Error):
        return con.register("trial", frame) is not None
    return False


def _folded(name: Name) -> tuple[str, ...]:
    return tuple(part.lower() for part in name.parts)


def _type_name(kind: Any) -> str:
    if kind.id in ("varchar", "enum", "uuid", "null"):
        return "TEXT"
    if kind.id in ("list", "array"):
        item = kind.children[0][1]
        return (
            "TEXT" if str(item) == "JSON" else f"{_type_name(item)}[]"
        )  # items of mixed types are read as a JSON list
    if kind.id.startswith("timestamp"):
        return "TIMESTAMPTZ" if "zone" in kind.id or "tz" in kind.id else "TIMESTAMP"
    return str(kind)


ENGINE = DuckDBEngine
