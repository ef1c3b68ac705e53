"""PostgreSQL, through the user's psycopg 3 connection."""

import re
import secrets
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import psycopg
from sqlglot import exp

from sqlnb.basics import MAX_BYTES, iana_name
from sqlnb.dialects.postgres import DIALECT, SETTINGS, TYPES, pg
from sqlnb.engines.catalog import Catalog
from sqlnb.engines.connection import Query, Row
from sqlnb.engines.engine import Engine
from sqlnb.engines.postgres_publisher import PostgresPublisher, functions_named
from sqlnb.errors import Error
from sqlnb.syntax import PREFIX, Name, Node, call, cast, column, is_in, literal, named, select, table, verbatim

ADDED_TYPES = {  # that exported SQL never tests for
    **dict.fromkeys(("citext", "enum", "json", "jsonb"), "TEXT"),
    **{"interval": "INTERVAL", "time": "TIME", "timetz": "TIME WITH TIME ZONE", "composite": "STRUCT"},
}
TYPE_NAMES = """SELECT t.oid,
        CASE i.typtype WHEN 'e' THEN 'enum' WHEN 'c' THEN 'composite' ELSE i.typname END, t.oid <> i.oid
    FROM pg_type AS t JOIN pg_type AS i ON i.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
    WHERE t.oid = ANY(%s)"""
# A fixed offset, as POSIX writes it: the hours count westward, even in a bare +05:00.
POSIX_ZONE = re.compile(r"(?:<.*>|[A-Za-z]*)([+-]?\d\d?)(?::00)*")
# With the default of 4 MB, counting a vocabulary spills to disk.
WORK_MEM = "CAST(GREATEST(PG_SIZE_BYTES(CURRENT_SETTING('work_mem')) / 1024, 32768) AS TEXT)"
ADVICE = {  # by SQLSTATE
    "22P02": "Correct the value, or leave its column out.",
    "25006": "Scoring with a stored model needs no write access, but a fit does, even a temporary one.",
    "25P02": "Roll your transaction back first.",
    "2BP01": "Drop those first.",
    "40001": "Something else changed the model meanwhile, so this change was not made. Try again.",
    "54011": "Keep fewer columns, or use fewer features or classes.",
}


class PostgresCatalog(Catalog):
    def qualify(self, name: Name) -> Name:
        database, schema = self.connection.rows("SELECT current_database(), current_schema()")[0]
        if name.parts[:-2] not in ((), (database,)):
            raise Error(f"{name} is in another database than this connection's, {database!r}.")
        if len(name.last.encode()) > MAX_BYTES:
            raise Error(f"PostgreSQL would cut the name {name.last!r} at {MAX_BYTES} bytes. Choose a shorter one.")
        if schema is None and len(name.parts) == 1:
            raise Error(f"The search path holds no schema. Write {name} with one.")
        return Name((schema, *name.parts)[-2:])

    def _relation(self, name: Name) -> Row | None:
        found = pg(
            """SELECT nspname, relname, relkind, c.oid FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
            WHERE c.oid = TO_REGCLASS(:name)""",
            name=self.connection.text(name.node),
        )
        return next(iter(self.connection.rows(found)), None)

    def locate(self, name: Name) -> Name | None:
        return Name(found[:2]) if (found := self._relation(name)) else None

    def kind(self, name: Name) -> str | None:
        return ("view" if found[2] in "vf" else "table") if (found := self._relation(name)) else None

    def view_definition(self, name: Name) -> str:
        return str(
            self.connection.rows(
                select([call("pg_get_viewdef", call("to_regclass", self.connection.text(name.node)))])
            )[0][0]
        )

    def tables_with(self, columns: Sequence[str]) -> list[Name]:
        found = """SELECT NULLIF(table_schema, CURRENT_SCHEMA), table_name FROM information_schema.columns
            WHERE :is_wanted GROUP BY table_schema, table_name HAVING COUNT(*) = :count"""
        rows = self.connection.rows(pg(found, is_wanted=is_in(column("column_name"), columns), count=len(columns)))
        return [Name(tuple(filter(None, row))) for row in rows]

    def is_temporary(self, name: Name) -> bool:
        return name.parts[0].startswith("pg_temp")

    def routine_kind(self, model: Name) -> Literal["function"]:
        return "function"

    def foreign_routines(self, names: Sequence[Name]) -> list[Name]:
        return [name for name in names if not all(is_ours for _, is_ours, *_ in functions_named(self.connection, name))]


class PostgresEngine(Engine):
    dialect, catalog_type, publisher_type = DIALECT, PostgresCatalog, PostgresPublisher
    isolates = False

    def __init__(self, con: Any) -> None:
        if not hasattr(con, "transaction") or hasattr(con, "__aenter__"):
            raise Error(f"con must be a psycopg.Connection, not {type(con).__name__}.")
        super().__init__(con)

    @contextmanager
    def _cursor(self, name: str = "") -> Iterator[Any]:
        """A plain cursor, whatever factories the user set. Execute with prepare=False, for the sake of poolers."""
        plain = psycopg.rows.tuple_row
        with self.transaction():
            if name:
                cursor: Any = psycopg.ServerCursor(self.con, name, row_factory=plain)
            else:
                cursor = psycopg.Cursor(self.con, row_factory=plain)
            with cursor:
                yield cursor

    def rows(self, query: Query) -> list[Row]:
        with self.running(query) as text, self._cursor() as cursor:
            cursor.execute(text, prepare=False)
            return list(cursor.fetchall()) if cursor.description else []

    def batches(self, query: Query, size: int) -> Generator[list[Row], None, None]:
        with self.running(query) as text, self._cursor(PREFIX + secrets.token_hex(6)) as cursor:
            cursor.execute(text)
            yield from iter(lambda: cursor.fetchmany(size), [])

    def describe(self, query: Query) -> list[tuple[str, str]]:
        empty = select([exp.Star()], verbatim(self.text(query)), where=literal(False))
        with self.running(empty) as text, self._cursor() as cursor:
            columns = cursor.execute(text, prepare=False).description
            found = cursor.execute(TYPE_NAMES, [list({c.type_code for c in columns})], prepare=False).fetchall()
        types = {oid: (name, "[]" if is_array else "") for oid, name, is_array in found}
        return [(c.name, _type_name(*types[c.type_code], c.precision, c.scale)) for c in columns]

    def explain_failure(self, error: Exception) -> str:
        message = super().explain_failure(error)
        if (result := getattr(error, "pgresult", None)) and (sent := result.error_field(ord("M"))):
            # It was sent as UTF-8, but psycopg reads it in the encoding that the failure brought back.
            message = sent.decode(errors="replace").split("\n")[0]
        if getattr(self.con, "broken", False):
            return f"The connection to PostgreSQL was lost, so unfinished work is undone ({message})."
        if ours := re.search(r': "((?:Column|These model tables|toward names|reasons must) .*?)"?$', message):
            return ours[1]
        if advice := ADVICE.get(getattr(error, "sqlstate", "")):
            detail = " ".join((error.diag.message_detail or "").split())  # type: ignore[attr-defined]
            return f"{message}{f' ({detail})' if detail else ''}. {advice}"
        return message

    def time_zone(self) -> str | None:
        ((zone,),) = self.rows("SHOW TimeZone")
        return iana_name(f"{-int(west[1]):+d}:00" if (west := POSIX_ZONE.fullmatch(zone)) else zone)

    def in_transaction(self) -> bool:
        return self.con.info.transaction_status.name in ("INTRANS", "INERROR")

    @contextmanager
    def _outermost_block(self, inside_users: bool) -> Iterator[None]:
        try:
            # Inside the user's transaction this is a savepoint, so a failure costs them nothing.
            with self.con.transaction():
                before = self._set({**SETTINGS, "client_encoding": "UTF8", "work_mem": pg(WORK_MEM)})
                yield
                if inside_users:
                    self._set(before)
        except psycopg.Error as error:
            raise Error(self.explain_failure(error)) from error

    def _set(self, settings: Mapping[str, str | Node]) -> dict[str, str]:
        """Change settings until the transaction ends, and return what they were."""
        old = [call("current_setting", name) for name in settings]
        (row,) = self.rows(select([*old, *(call("set_config", *setting, True) for setting in settings.items())]))
        return dict(zip(settings, row, strict=False))

    def create_temporary(self, name: str, query: Query) -> None:
        super().create_temporary(name, query)
        self.run("ANALYZE", table(name))

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        empty = select((named(cast(None, kind), c) for c, kind in types.items()), where=literal(False))
        super().create_temporary(name, empty)
        statement = f"COPY {self.text(table(name))} FROM STDIN"
        with self.running(statement) as text, self._cursor() as cursor, cursor.copy(text) as copy:
            for row in rows:
                copy.write_row(row)
        self.run("ANALYZE", table(name))


def _type_name(name: str, brackets: str, precision: int | None, scale: int | None) -> str:
    if name == "numeric" and precision and precision <= 38:
        return f"DECIMAL({precision},{scale or 0}){brackets}"
    return (TYPES | ADDED_TYPES).get(name, name) + brackets


ENGINE = PostgresEngine
