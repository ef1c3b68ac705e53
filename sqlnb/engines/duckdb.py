"""DuckDB: the embedded default, and the only engine that reads files and in-memory tables."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import duckdb
from sqlglot import exp

from sqlnb.engines.dialect import UNSPACED, Dialect
from sqlnb.engines.duckdb_settings import Explicit, exactly
from sqlnb.engines.engine import Engine, Query, Row, create
from sqlnb.errors import Error
from sqlnb.files import File, in_transaction, is_file, open_file, write_file
from sqlnb.interrupts import interruptible
from sqlnb.names import Name, parse_name
from sqlnb.source import ColumnType, Reading, Source
from sqlnb.syntax import PREFIX, Node, call, case, cast, identifier, literal, select, sql, table
from sqlnb.zones import iana_name

MAX_VALUES = 500  # rows; a longer VALUES list takes longer to parse than most queries to run
# 1, or a refusal: with this setting DuckDB 1.4 indexes a list as if it were text. The planner folds the test.
ONE = sql(
    "CASE WHEN $first = 'ab' THEN 1 ELSE CAST(ERROR('This DuckDB needs SET old_implicit_casting = false.') AS INT) END",
    first=call("list_extract", sql("['ab']"), 1),
)
MACRO_CATALOGS = {"duckdb", "motherduck"} | (set() if duckdb.__version__.startswith("1.4.") else {"ducklake"})
TYPE_PATTERNS: dict[ColumnType, str] = {
    "integer": "U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)",
    "number": r"DOUBLE|FLOAT|DECIMAL\(.*\)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": r"TIMESTAMP(_\w+)?",
    "instant": "TIMESTAMP(TZ.*|.* WITH TIME ZONE)",
}


class DuckDBDialect(Dialect):
    name = "duckdb"
    max_joins = 60
    max_inline = 128
    rescans = True
    materializes = True
    keeps_order = True
    vectorized = True
    casts_lazily = replaces_tables = ddl_rolls_back = True
    dbt_upsert = "delete+insert"

    def render(self, query: Node, pretty: bool = False) -> str:
        # Copying the tree first would double the cost of small jobs, and DuckDB's generator changes none of ours.
        return str(Explicit(query).query().sql(self.name, pretty=pretty, comments=pretty, copy=False))

    def exact_text(self, value: Node) -> Node:
        return exactly(cast(value, "TEXT"))

    def plain_text(self, text: Node) -> Node:
        # A cast would keep the collation.
        return call("decode", call("encode", text))

    def local_time(self, instant: Node, zone: str) -> Node:
        # ICU gives the date in the connection's calendar, or fails on one such as a 13th month.
        local = super().local_time(instant, zone)
        if zone == "UTC":  # which needs no calendar; only infinity has no epoch
            return call("coalesce", call("make_timestamp", call("epoch_us", instant)), local)
        refusal = literal(f"DuckDB can give the time in {zone} only after SET Calendar = 'gregorian'.")
        return case([(sql("current_setting('Calendar') = 'gregorian'"), local)], self.fail(refusal, "TIMESTAMP"))

    def same(self, left: Node, right: Node, blank: Any) -> Node:
        return exp.NullSafeEQ(this=left, expression=right)

    def has_type(self, value: Node, kinds: Iterable[ColumnType]) -> Node:
        # typeof() is folded when the query is planned, so the test costs nothing.
        return call("regexp_full_match", call("typeof", value), "|".join(TYPE_PATTERNS[kind] for kind in kinds))

    def fail(self, message: Node, to: str) -> Node:
        return cast(call("error", message), to)

    def hash(self, values: Sequence[Node]) -> Node:
        # hash(a, b) mixes poorly, so its result is hashed again.
        return sql("CAST($hashed >> 2 AS BIGINT)", hashed=call("hash", call("hash", *values)))

    # In the next two, one string is far quicker to write and to parse than a list of literals.

    def position(self, value: Node, constants: Sequence[Any]) -> Node:
        plain = all(isinstance(constant, str) and constant and "|" not in constant for constant in constants)
        listed = call("string_split", "|".join(constants), "|") if plain else self.array(constants)
        return call("list_position", listed, value)

    def floats(self, constants: Sequence[float]) -> Node:
        return cast(repr([float(constant) for constant in constants]), "DOUBLE[]")

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        return call("list_extract", self.floats(constants), position)

    def position_or(self, value: Node, constants: Sequence[Any], miss: Node) -> Node:
        # Unlike COALESCE, a function runs once for each entry of a compressed column's dictionary.
        return call("least", self.position(value, constants), miss)

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        unnested = (exp.Alias(this=call("UNNEST", array), alias=identifier(name)) for name, array in arrays.items())
        return sql("SELECT $columns FROM $source", columns=[*carried, *unnested], source=source)

    def listed(self, names: Sequence[Node], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
        return (_from_json if len(rows) > MAX_VALUES else super().listed)(names, types, rows)

    def distinct(self, array: Node) -> Node:
        return call("list_distinct", array)

    def concat(self, first: Node, second: Node) -> Node:
        return call("list_concat", first, second)

    def words(self, text: Node) -> Node:
        word = exp.Var(this="sqlnb_word")
        kept = exp.Lambda(this=sql("$bytes > 0", bytes=call("strlen", word)), expressions=[word], colon=True)
        return call("list_filter", self.rough_words(text), kept)

    def rough_words(self, text: Node) -> Node:
        # A regular expression pays for each match, so it only gets the separators that REPLACE leaves.
        composed = sql("REPLACE(NFC_NORMALIZE($text), 'ς', 'σ')", text=text)
        spaced = call("regexp_replace", composed, f"[{UNSPACED}]", r" \0 ", "g")
        is_ascii = sql("$bytes = LENGTH($text)", bytes=call("strlen", text), text=text)
        plain = sql("REPLACE(REPLACE(LOWER($text), ', ', ' '), '. ', ' ')", text=case([(is_ascii, text)], spaced))
        return call("string_split", call("regexp_replace", plain, rf"[^\pL\pM\pN {UNSPACED}]+", " ", "g"), " ")

    def grams(self, words: Node, length: int) -> Node:
        at = exp.Var(this="sqlnb_at")
        parts = [call("list_extract", words, sql("$at + $n", at=at, n=n)) for n in range(length)]
        starts = call("range", ONE, sql("$size + 2 - $length", size=self.size(words), length=length))
        joined = exp.Lambda(this=call("concat_ws", " ", *parts), expressions=[at], colon=True)
        return call("list_transform", starts, joined)

    def without_unspaced(self, text: Node) -> Node:
        return call("regexp_replace", text, f"[{UNSPACED}]", "", "g")


class DuckDBEngine(Engine):
    dialect = DuckDBDialect()
    _depth = 0  # of our own transaction blocks

    @contextmanager
    def running(self, query: Query) -> Iterator[str]:
        with super().running(query) as text, interruptible(self.con):
            yield text

    def rows(self, query: Query) -> list[Row]:
        with self.running(query) as text:
            return list(self.con.execute(text).fetchall())

    def batches(self, query: Query, size: int) -> Iterator[list[Row]]:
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

    def write(self, query: str, path: Any, inputs: Sequence[Any]) -> None:
        with self.running(query) as text:
            write_file(self.con, text, path, inputs)

    def explain_failure(self, error: Exception) -> str:
        message = super().explain_failure(error).removeprefix("Invalid Input Error: ")
        if isinstance(error, duckdb.TransactionException) and "conflict" in message.lower():
            message = f"Another change came first, so this one was not made ({message}). Try again."
        if not self._depth:
            try:
                self.con.execute("SELECT 1")
            except duckdb.Error as state:
                if "aborted" in str(state):
                    return f"{message} DuckDB has aborted your open transaction: roll it back."
        return message

    def time_zone(self) -> str | None:
        return iana_name(self.rows("SELECT current_setting('TimeZone')")[0][0])

    def in_transaction(self) -> bool:
        with self.running(""):
            return not self._depth and in_transaction(self.con)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._depth or self.in_transaction():
            yield
            return
        self._depth += 1
        try:
            self.rows("BEGIN")
            yield
            self.rows("COMMIT")
        except BaseException:
            with suppress(duckdb.Error):  # a failed COMMIT has rolled back already
                self.con.execute("ROLLBACK")
            raise
        finally:
            self._depth -= 1

    @contextmanager
    def open(self, source: Any, reading: Reading | None = None, keep: Sequence[str] | None = ()) -> Iterator[Source]:
        self.rows(select([ONE]))  # also ends any result that the user left half fetched, which would block a relation
        if isinstance(source, File) or (not isinstance(source, Name) and is_file(source)):
            with open_file(self.con, source if isinstance(source, File) else File(source), reading, keep) as file:
                stored = self.inspect(file.relation)
                yield replace(file, types=file.types or stored.types, sql_types=stored.sql_types)
        elif isinstance(source, str | Name):
            with super().open(source) as opened:
                keyed = isinstance(source, Name) and self._has_rowid(opened)
                yield replace(opened, row_key="rowid") if keyed else opened
        else:
            name = f"{PREFIX}frame_{secrets.token_hex(6)}"
            try:
                self.con.register(name, source)
            except (duckdb.Error, TypeError) as error:
                raise Error(
                    f"Cannot read this {type(source).__name__} ({self.explain_failure(error)}). A source is a table"
                    " name, a SELECT, a file, a relation on this connection, or a pandas, Polars or Arrow table."
                ) from error
            try:
                # A relation or a stream has to be computed, or can be read only once.
                in_memory = hasattr(type(source), "shape") and not isinstance(source, duckdb.DuckDBPyRelation)
                yield self.inspect(table(name), local=True, rescannable=in_memory)
            finally:
                with suppress(duckdb.Error):
                    self.con.unregister(name)

    def _has_rowid(self, source: Source) -> bool:
        """DuckDB's own tables have one, unless a column hides it."""
        if not source.rescannable or "rowid" in map(str.lower, source.types or ()):
            return False
        return self._catalog_type(source.relation.catalog) == "duckdb"

    def _catalog_type(self, catalog: str) -> str | None:
        """Such as "duckdb", "ducklake" or "sqlite"."""
        found = sql("SELECT MIN(type) FROM duckdb_databases() WHERE LOWER(database_name) = LOWER($name)", name=catalog)
        return self.rows(found)[0][0]  # type: ignore[no-any-return]

    def qualify(self, name: Name) -> Name:
        if len(name.parts) == 3:
            return name
        catalog, schema, attached = self.rows(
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
        path, catalog = self.rows("SELECT current_setting('search_path'), current_database()")[0]
        entries = re.findall(r'(?:"[^"]*"|[^,"])+', path)
        return [(catalog, *parse_name(entry).parts)[-2:] for entry in [*entries, "main"]]

    def kind(self, name: Name) -> str | None:
        return self._entries(name.last).get(_folded(name))

    def _entries(self, last: str) -> dict[tuple[str, ...], str]:
        listing = """SELECT database_name, schema_name, table_name, 'table' FROM duckdb_tables()
            WHERE LOWER(table_name) = LOWER($last)
            UNION ALL SELECT database_name, schema_name, view_name, 'view' FROM duckdb_views()
            WHERE LOWER(view_name) = LOWER($last)"""
        return {_folded(Name(row[:3])): row[3] for row in self.rows(sql(listing, last=last))}

    def view_definition(self, name: Name) -> str:
        views = sql(
            "SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE LOWER(view_name) = LOWER($v)",
            v=name.last,
        )
        # `preserve_identifier_case` may have changed the case of our names in it.
        return "".join(row[3] for row in self.rows(views) if _folded(Name(row[:3])) == _folded(name)).lower()

    def tables_with(self, column: str) -> list[Name]:
        here = self.qualify(Name(("",))).parts
        found = sql(
            "SELECT database_name, schema_name, table_name FROM duckdb_columns() WHERE column_name = $c", c=column
        )
        return [Name(row[2:] if row[:2] == here[:2] else row[row[0] == here[0] :]) for row in self.rows(found)]

    def is_temporary(self, name: Name) -> bool:
        return name.parts[:-2] == ("temp",)

    def seen_from(self, name: Name, view: Name) -> Name:
        # A file's catalog is named by whoever attaches it.
        return Name(name.parts[1:]) if len(name.parts) == 3 and name.parts[0] == view.parts[0] else name

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        self.create_temporary(name, _from_json(list(types), list(types.values()), rows))

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if kind == "VIEW" and self._catalog_type(name.parts[0]) == "sqlite":
            raise Error(
                "SQLite runs its own views, and can't run this one. Use to_table(), or keep the model and the view in"
                " a DuckDB database."
            )
        super().create(kind, name, query, replace)

    def holds_macros(self, model: Name) -> bool:
        # Trying to create one would abort the transaction.
        return self._catalog_type(model.parts[0]) in MACRO_CATALOGS

    def has_macro(self, name: Name) -> bool:
        # duckdb_functions() takes tens of milliseconds, and looking the name up in a query can abort a transaction.
        macros = """SELECT database_name, schema_name, function_name FROM duckdb_functions()
            WHERE NOT internal AND LOWER(function_name) = LOWER($last)"""
        return _folded(name) in {_folded(Name(row)) for row in self.rows(sql(macros, last=name.last))}

    def set_macro(self, name: Name, parameter: str, query: str | None) -> None:
        if query is None:
            self.rows(exp.Command(this="DROP MACRO TABLE IF EXISTS", expression=self.text(name.node)))
        else:
            signature = exp.UserDefinedFunction(this=name.node, expressions=[identifier(parameter)], wrapped=True)
            self.rows(create("MACRO", signature, "TABLE " + query, replace=True))


def _from_json(names: Sequence[Any], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
    """One JSON text for each column is far quicker to read than literals or bound values are."""
    cells = (json.dumps([row[at] for row in rows], ensure_ascii=False) for at in range(len(names)))
    arrays = (cast(cast(text, "JSON"), f"{kind}[]") for text, kind in zip(cells, types, strict=True))
    return DIALECT.unnest(sql("SELECT 1"), [], dict(zip(names, arrays, strict=True)))


def _folded(name: Name) -> tuple[str, ...]:
    return tuple(part.lower() for part in name.parts)


def _type_name(kind: Any) -> str:
    if kind.id in ("varchar", "enum", "uuid", "null"):
        return "TEXT"
    if kind.id.startswith("timestamp"):
        return "TIMESTAMPTZ" if "zone" in kind.id or "tz" in kind.id else "TIMESTAMP"
    return str(kind)


DIALECT = DuckDBEngine.dialect
ENGINE = DuckDBEngine
