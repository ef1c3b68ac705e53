"""PostgreSQL, through the user's psycopg 3 connection."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlglot import exp

from sqlnb.engines.dialect import UNSPACED, Dialect
from sqlnb.engines.engine import Engine, Query, Row, verbatim
from sqlnb.engines.unicode import marks_and_numerals
from sqlnb.errors import Error
from sqlnb.names import MAX_BYTES, Name, parse_name
from sqlnb.source import ColumnType, column_type
from sqlnb.syntax import (
    PREFIX,
    Node,
    all_of,
    call,
    case,
    cast,
    column,
    fill,
    literal,
    named,
    parse,
    quoted,
    select,
    step,
    table,
)
from sqlnb.zones import iana_name

TYPES = {
    **dict.fromkeys(("text", "varchar", "bpchar", "name", "uuid"), "TEXT"),
    **{"timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMPTZ"},
    **{"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT", "float8": "DOUBLE"},
    **{"bool": "BOOLEAN", "date": "DATE", "numeric": "DECIMAL"},
}
ADDED_TYPES = {"citext": "TEXT", "enum": "TEXT"}  # not built in, so SQL can't name them
FLOAT_DIGITS = {"FLOAT": range(6, 10), "DOUBLE": range(15, 18)}  # the last is enough for every value
# A fixed offset, as POSIX writes it: the hours count westward, even in a bare +05:00.
POSIX_ZONE = re.compile(r"(?:<.*>|[A-Za-z]*)([+-]?\d\d?)(?::00)*")
# What CAST accepts, since PostgreSQL has no TRY_CAST.
CASTABLE = {
    "BIGINT": r"^[-+]?(\d{1,18}|[1-8]\d{18})$",
    "DOUBLE": r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?[0-2]?\d{1,2})?|inf|infinity|nan)$",
    **dict.fromkeys(("DATE", "TIMESTAMP", "TIMESTAMPTZ"), r"^\d{4}-\d\d?-\d\d?([ t].*)?$"),
}
SETTINGS = {
    "jit": "off",  # compiling our long sums costs far more than it saves
    "parallel_tuple_cost": "0.01",  # a scored row is dear to make and cheap to pass on
    "cursor_tuple_fraction": "1",  # a stream is read to its end
    "standard_conforming_strings": "on",  # these four fix how values are written as text
    "datestyle": "ISO",
    "intervalstyle": "postgres",
    "extra_float_digits": "1",
}
# With the default of 4 MB, counting a vocabulary spills to disk.
WORK_MEM = "CAST(GREATEST(PG_SIZE_BYTES(CURRENT_SETTING('work_mem')) / 1024, 32768) AS TEXT)"
ADVICE = {  # by SQLSTATE
    "25006": "Scoring with a stored model needs no write access, but a fit does, even a temporary one.",
    "25P02": "Roll your transaction back first.",
    "2BP01": "Drop those first.",
    "40001": "Something else changed the model meanwhile, so this change was not made. Try again.",
    "54011": "Keep fewer columns, or use fewer features or classes.",
}


def pg(template: str, /, **holes: Any) -> Node:
    """A template in PostgreSQL's own dialect, with `:holes`."""
    return fill(parse(template, "postgres"), holes)


class PostgresDialect(Dialect):
    name = "postgres"
    max_joins = 60
    max_inline = 12
    pack_cells = 8000
    rescans = True
    materializes = True
    strict_floats = True
    ddl_rolls_back = analyzes = True
    preamble = tuple(f"SET LOCAL {name} = '{value}'" for name, value in SETTINGS.items())
    dbt_upsert = "delete+insert"
    dbt_before_upsert = ("ALTER TABLE IF EXISTS {{ this }} REPLICA IDENTITY FULL",)  # or a publication forbids DELETE

    def render(self, query: Node, pretty: bool = False) -> str:
        # Pretty SQL goes to a file, which a client may read in any encoding.
        escaped = query.transform(_escaped, ascii_only=pretty)
        return str(escaped.sql(self.name, pretty=pretty, comments=pretty, copy=False))

    def fold(self, name: str) -> str:
        return "".join(letter.lower() if letter.isascii() else letter for letter in name)

    def try_cast(self, text: Node, to: str) -> Node:
        return case([(pg(":text ~* :pattern", text=text, pattern=CASTABLE[to]), cast(text, to))])

    def exact_text(self, value: Node) -> Node:
        # The database's own collation is always deterministic, and unlike "C" it conflicts with no other.
        return pg('CAST(:value AS TEXT) COLLATE "default"', value=value)

    def float_text(self, number: Node, kind: str = "DOUBLE") -> Node:
        """A cast drops digits if extra_float_digits is under 1, and TO_CHAR then has to find them."""

        def suffices(text: Node) -> Node:
            # The cast never chooses digits that lie just halfway between two floats.
            nudged = (pg("CAST(:text AS NUMERIC) * (1 + :side * 1e-40)", text=text, side=side) for side in (-1, 1))
            return all_of(pg(":read = :x", read=cast(near, kind), x=number) for near in nudged)

        *fewer, most = (call("to_char", number, f"9.{'9' * (digits - 1)}EEEE") for digits in FLOAT_DIGITS[kind])
        found = call("regexp_replace", case(((suffices(t), t) for t in fewer), most), " |[.]?0*(?=e)", "", "g")
        casts = pg("CAST(CURRENT_SETTING('extra_float_digits') AS INT) > 0 OR ABS(:x) >= 'Infinity'", x=number)
        branches = [(casts, cast(number, "TEXT"))]
        if kind == "FLOAT":
            plain = pg("CAST(CAST(:found AS NUMERIC) AS TEXT)", found=found)
            branches.append((pg("ABS(:x) >= 1e-4 AND ABS(:x) < 1e6", x=number), plain))
        return case(branches, found)

    def timestamp_text(self, moment: Node) -> Node:
        # JSON has ISO dates under any DateStyle, but a cast is quicker.
        iso = call("translate", cast(call("to_json", moment), "TEXT"), 'T"', " ")
        return case([(pg("CURRENT_SETTING('DateStyle') LIKE 'ISO%'"), cast(moment, "TEXT"))], iso)

    def date_text(self, day: Node) -> Node:
        return self.timestamp_text(day)

    def has_type(self, value: Node, kinds: Iterable[ColumnType]) -> Node:
        names = [name for name, sql_type in TYPES.items() if column_type(sql_type) in kinds]
        found = call("pg_typeof", call("COALESCE", value, None))  # which turns a domain into its base type
        return pg(":found = ANY(:types)", found=found, types=_regtypes(names))

    def fail(self, message: Node, to: str) -> Node:
        # Plain SQL can't raise, but a failed cast quotes its text. RANDOM() keeps the planner from trying it early.
        text = pg(":message || CASE WHEN RANDOM() < 2 THEN '' END", message=message)
        return cast(cast(text, "INT") if to == "TEXT" else text, to)

    def hash(self, values: Sequence[Node]) -> Node:
        text = cast(call("ROW", *values), "TEXT")
        return pg(":hashed & 4611686018427387903", hashed=call("hashtextextended", text, 0))

    def approx_distinct(self, value: Node) -> Node:
        return pg("COUNT(DISTINCT :hashed)", hashed=call("hashtextextended", value, 0))

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        listed = "{" + ",".join(repr(float(constant)) for constant in constants) + "}"
        return _element(cast(listed, "DOUBLE[]"), position)

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        return select([*carried, *(named(call("UNNEST", array), name) for name, array in arrays.items())], source)

    def distinct(self, array: Node) -> Node:
        return call("ARRAY", pg("SELECT DISTINCT :each", each=call("UNNEST", array)))

    def size(self, array: Node) -> Node:
        return call("cardinality", array)

    def concat(self, first: Node, second: Node) -> Node:
        return call("array_cat", first, second)

    def words(self, text: Node) -> Node:
        return call("array_remove", self.rough_words(text), "")

    def rough_words(self, text: Node) -> Node:
        composed = pg("REPLACE(:text, 'İ', 'i') COLLATE \"und-x-icu\"", text=call("normalize", text))
        lowered = pg("REPLACE(LOWER(:text), 'ς', 'σ')", text=composed)
        spaced = call("regexp_replace", lowered, f"[{UNSPACED}]", r" \& ", "g")
        general = call("regexp_replace", spaced, f"[^ [:alnum:]{marks_and_numerals()}]+", " ", "g")
        # A match is the dear part, so spaces are left alone. ASCII needs none of Unicode's rules.
        quick = call("regexp_replace", pg('LOWER(:text COLLATE "C")', text=text), "[^ a-z0-9]+", " ", "g")
        plain = pg(
            """CASE WHEN OCTET_LENGTH(:text) = LENGTH(:text) THEN :quick COLLATE "default"
                    ELSE :general COLLATE "default" END""",
            text=text,
            quick=quick,
            general=general,
        )
        return self.split(plain, " ")

    def split(self, text: Node, separator: str) -> Node:
        return call("string_to_array", text, separator)

    def grams(self, words: Node, length: int) -> Node:
        at = column(PREFIX + "at")
        parts = [_element(words, pg(":at + :n", at=at, n=n)) for n in range(length)]
        starts = call("generate_series", 1, pg(":size + 1 - :length", size=self.size(words), length=length))
        return call("ARRAY", select([call("concat_ws", " ", *parts)], select([named(starts, at.name)])))

    def without_unspaced(self, text: Node) -> Node:
        return call("regexp_replace", text, f"[{UNSPACED}]", "", "g")

    def whole_row(self, alias: str) -> Node:
        return column(alias)

    def spread(self, name: str, field: Node | None = None) -> Node:
        return exp.Dot(this=exp.Paren(this=column(name)), expression=field or exp.Star())

    def fence(self, query: Node) -> Node:
        # As a string the 0 needs no cast, which would rule out a parallel plan.
        return exp.Select(**query.args, offset=exp.Offset(expression=literal("0")))


def _escaped(node: Node, ascii_only: bool) -> Node:
    """A string as E'...' if its meaning would depend on standard_conforming_strings, or on client_encoding."""
    if not isinstance(node, exp.Literal):
        return node
    text = node.name.replace("\\", "\\\\")
    if ascii_only:
        text = "".join(c if c.isascii() else rf"\u{ord(c):04X}" if c <= "\uffff" else rf"\U{ord(c):08X}" for c in text)
    return node if text == node.name else exp.Var(this="E" + literal(text).sql("postgres"))


def _regtypes(names: Sequence[str]) -> Node:
    return exp.Cast(this=literal("{" + ",".join(names) + "}"), to=exp.Var(this="REGTYPE[]"))


def _element(array: Node, position: Node) -> Node:
    return exp.Bracket(this=exp.Paren(this=array), expressions=[position], offset=1)


class PostgresEngine(Engine):
    dialect = PostgresDialect()
    isolates = False
    _depth = 0  # of our own transaction blocks

    def __init__(self, con: Any) -> None:
        if not hasattr(con, "transaction") or hasattr(con, "__aenter__"):
            raise Error(f"con must be a psycopg.Connection, not {type(con).__name__}.")
        super().__init__(con)

    @contextmanager
    def _cursor(self, name: str = "") -> Iterator[Any]:
        """A plain cursor, whatever factories the user set. Execute with prepare=False, for the sake of poolers."""
        import psycopg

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

    def batches(self, query: Query, size: int) -> Iterator[list[Row]]:
        with self.running(query) as text, self._cursor(PREFIX + secrets.token_hex(6)) as cursor:
            cursor.execute(text)
            yield from iter(lambda: cursor.fetchmany(size), [])

    def describe(self, query: Query) -> list[tuple[str, str]]:
        empty = select([exp.Star()], verbatim(self.text(query)), where=literal(False))
        with self.running(empty) as text, self._cursor() as cursor:
            columns = cursor.execute(text, prepare=False).description
            names = "SELECT oid, CASE typtype WHEN 'e' THEN 'enum' ELSE typname END FROM pg_type WHERE oid = ANY(%s)"
            types = dict(cursor.execute(names, [list({c.type_code for c in columns})], prepare=False).fetchall())
        return [(c.name, _type_name(types[c.type_code], c.precision, c.scale)) for c in columns]

    def explain_failure(self, error: Exception) -> str:
        message = super().explain_failure(error)
        if (result := getattr(error, "pgresult", None)) and (sent := result.error_field(ord("M"))):
            # It was sent as UTF-8, but psycopg reads it in the encoding that the failure brought back.
            message = sent.decode(errors="replace").split("\n")[0]
        if getattr(self.con, "broken", False):
            return f"The connection to PostgreSQL was lost, so unfinished work is undone ({message})."
        if ours := re.search(r': "((?:Column|These model tables) .*?)"?$', message):
            return ours[1]
        if advice := ADVICE.get(getattr(error, "sqlstate", "")):
            detail = " ".join((error.diag.message_detail or "").split())  # type: ignore[attr-defined]
            return f"{message}{f' ({detail})' if detail else ''}. {advice}"
        return message

    def time_zone(self) -> str | None:
        ((zone,),) = self.rows("SHOW TimeZone")
        return iana_name(f"{-int(west[1]):+d}:00" if (west := POSIX_ZONE.fullmatch(zone)) else zone)

    def in_transaction(self) -> bool:
        return not self._depth and self.con.info.transaction_status.name in ("INTRANS", "INERROR")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        import psycopg

        if self._depth:
            yield
            return
        inside = self.in_transaction()
        self._depth += 1
        try:
            # Inside the user's transaction this is a savepoint, so a failure costs them nothing.
            with self.con.transaction():
                before = self._set({**SETTINGS, "client_encoding": "UTF8", "work_mem": pg(WORK_MEM)})
                yield
                if inside:
                    self._set(before)
        except psycopg.Error as error:
            raise Error(self.explain_failure(error)) from error
        finally:
            self._depth -= 1

    def _set(self, settings: Mapping[str, str | Node]) -> dict[str, str]:
        """Change settings until the transaction ends, and return what they were."""
        old = [call("current_setting", name) for name in settings]
        (row,) = self.rows(select([*old, *(call("set_config", *setting, True) for setting in settings.items())]))
        return dict(zip(settings, row, strict=False))

    def lock(self, model: Name) -> None:
        self.rows(select([call("pg_advisory_xact_lock", call("hashtextextended", PREFIX + str(model), 0))]))

    def qualify(self, name: Name) -> Name:
        database, schema = self.rows("SELECT current_database(), current_schema()")[0]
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
            name=self.text(name.node),
        )
        return next(iter(self.rows(found)), None)

    def locate(self, name: Name) -> Name | None:
        return Name(found[:2]) if (found := self._relation(name)) else None

    def kind(self, name: Name) -> str | None:
        return ("view" if found[2] in "vf" else "table") if (found := self._relation(name)) else None

    def view_definition(self, name: Name) -> str:
        return str(self.rows(select([call("pg_get_viewdef", call("to_regclass", self.text(name.node)))]))[0][0])

    def tables_with(self, column: str) -> list[Name]:
        found = """SELECT NULLIF(table_schema, CURRENT_SCHEMA), table_name FROM information_schema.columns
            WHERE column_name = :name"""
        return [Name(tuple(filter(None, row))) for row in self.rows(pg(found, name=column))]

    def is_temporary(self, name: Name) -> bool:
        return name.parts[0].startswith("pg_temp")

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        """Replacing keeps the grants, and the views that others have built on it."""
        if not replace or self.kind(name) is None:
            return super().create(kind, name, query)
        old, new = self.describe(select([exp.Star()], name.node)), self.describe(query)
        fits, needed = new[: len(old)] == old, self._is_needed(name)
        if kind == "VIEW" and (fits or needed):
            # Columns can only be added, and only at the end. Each keeps its collation.
            rows = verbatim(self.text(query))
            had, has = self._collations(name.node, old), self._collations(rows, new)
            if fits and had.items() <= has.items():
                return super().create(kind, name, query, replace=True)
            if needed:
                values = {c: cast(None, old_type) for c, old_type in old} | {c: column(quoted(c)) for c, _ in new}
                values |= {c: exp.Collate(this=values[c], expression=had[c].node) for c in had if had[c] != has.get(c)}
                kept = select((named(value, quoted(c)) for c, value in values.items()), rows)
                return super().create(kind, name, kept, replace=True)
        draft = name.sibling(PREFIX + secrets.token_hex(6))  # the query may read what it replaces
        super().create(kind, draft, query)
        if needed and new == old:
            self._refill(name, select([exp.Star()], draft.node))
            return self.drop(kind, draft)
        for privilege, role in self.rows(step("engines/postgres_grants", "postgres", name=self.text(name.node))):
            self.rows(self.command("GRANT", privilege, "ON", draft.node, "TO", quoted(role) if role else "PUBLIC"))
        self.drop(kind, name)
        self.rows(self.command("ALTER", kind, draft.node, "RENAME TO", quoted(name.last)))

    def _collations(self, relation: Node, columns: Sequence[tuple[str, str]]) -> dict[str, Name]:
        """Of the text columns, without reading a row."""
        names = [c for c, kind in columns if kind == "TEXT"]
        found = (call("pg_collation_for", call("MIN", cast(column(quoted(c)), "TEXT"))) for c in names)
        row = self.rows(select(found, relation, where=literal(False)))[0] if names else ()
        return {c: parse_name(collation, str) for c, collation in zip(names, row, strict=True)}

    def _is_needed(self, name: Name, column: str | None = None) -> bool:
        """Whether a view reads it, or the given column of it."""
        return bool(
            self.rows(
                step("engines/postgres_readers", "postgres", name=self.text(name.node), column=cast(column, "TEXT"))
            )
        )

    def create_temporary(self, name: str, query: Query) -> None:
        super().create_temporary(name, query)
        self._analyze(table(name))

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        empty = select((named(cast(None, kind), c) for c, kind in types.items()), where=literal(False))
        super().create_temporary(name, empty)
        statement = self.command("COPY", table(name), "FROM STDIN")
        with self.running(statement) as text, self._cursor() as cursor, cursor.copy(text) as copy:
            for row in rows:
                copy.write_row(row)
        self._analyze(table(name))

    def publish(self, tables: Mapping[Name, Node], views: Mapping[Name, str], old: str | None, new: str) -> None:
        """The tables are refilled, not replaced, so that readers hardly wait, and grants and users' views stay."""
        for name in views:
            # Readers lock a view before its tables, so this must too, or risk a deadlock. LOCK would take the source.
            self.rows(self.command("ALTER VIEW", name.node, "RESET (check_option)"))
        surplus = []
        for name, query in tables.items():
            if old is None or self.kind(name) is None:
                self.create("TABLE", name, query)
            else:
                self._make_exact(name, query)
                surplus += [(name, gone) for gone in self._refill(name, query)]
            self._analyze(name.node)
        super().publish({}, views, old, new)
        for name, gone in surplus:
            if not self._is_needed(name, gone):
                self.rows(self.command("ALTER TABLE", name.node, "DROP COLUMN", quoted(gone)))

    def _make_exact(self, name: Name, query: Node) -> None:
        """An old model may have its source's case-insensitive collation, under which a refit's values would clash."""
        for (inexact,) in self.rows(step("engines/postgres_inexact", "postgres", name=self.text(name.node))):
            (wanted,) = self._collations(query, [(inexact, "TEXT")]).values()
            if wanted.last == "default":  # an update's counts have the old collation
                self.rows(self.command("ALTER TABLE", name.node, "ALTER COLUMN", quoted(inexact), "TYPE TEXT"))

    def _refill(self, name: Name, query: Node) -> list[str]:
        """Returns the columns that are no longer used: those of classes that the model has lost."""
        had, has = (dict(self.describe(q)) for q in (select([exp.Star()], name.node), query))
        for new in (c for c in has if c not in had):
            self.rows(self.command("ALTER TABLE", name.node, "ADD COLUMN", quoted(new), "DOUBLE PRECISION"))
        if self.rows(step("engines/postgres_unidentified", "postgres", name=self.text(name.node))):
            self.rows(self.command("ALTER TABLE", name.node, "REPLICA IDENTITY FULL"))
        self.rows(exp.Delete(this=name.node))
        self.rows(exp.Insert(this=exp.Schema(this=name.node, expressions=list(map(quoted, has))), expression=query))
        return [c for c in had if c not in has]

    def _analyze(self, relation: Node) -> None:
        self.rows(self.command("ANALYZE", relation))


def _type_name(name: str, precision: int | None, scale: int | None) -> str:
    if name == "numeric" and precision and precision <= 38:
        return f"DECIMAL({precision},{scale or 0})"
    return (TYPES | ADDED_TYPES).get(name, name)


DIALECT = PostgresEngine.dialect
ENGINE = PostgresEngine
