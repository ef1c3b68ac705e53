"""Spark and Databricks SQL, through the user's SparkSession, classic or Connect."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlglot import exp

from sqlnb.engines.dialect import UNSPACED, WORD, Dialect
from sqlnb.engines.engine import Query, Row, arrow_table, create
from sqlnb.engines.revisions import RevisionEngine
from sqlnb.engines.unicode import nfc_tables
from sqlnb.errors import QueryError
from sqlnb.names import Name, parse_name
from sqlnb.source import ColumnType, Reading, Source
from sqlnb.syntax import (
    PREFIX,
    Node,
    call,
    cast,
    column,
    identifier,
    literal,
    quoted,
    select,
    sql,
    step,
    table,
)
from sqlnb.zones import iana_name

LIMITS = {
    # A long sum compiles to a method too large for the JVM to optimise, unless Spark is told to split it.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    "spark.sql.analyzer.maxIterations": "1000",  # Spark 3.5 needs over its 100 for the many steps of `reasons=`
}
# On by default in Spark 3.5, where a table is then a Hive text file, in which a line break starts a new row.
HIVE_BY_DEFAULT = "spark.sql.legacy.createHiveTableByDefault"
NAMES_AS_PATTERNS = "spark.sql.parser.quotedRegexColumnNames"
NOT_IN_DELTA = re.compile(r"[ ,;{}()=\t\n]")  # in a column's name, unless the table has column mapping
# What a string can hold only with a backslash, whose meaning is a setting, and the $ that would start a ${variable}.
NEEDS_ESCAPE = re.compile(r"([\x00-\x1f'\\]|\$(?=\{))")
TYPES = {"string": "TEXT", "void": "TEXT", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMPTZ"}
TYPE_PATTERNS: dict[ColumnType, str] = {
    "text": "string.*",
    "integer": "(tiny|small|big)?int",
    "number": "double|float|decimal.*",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp_ntz",
    "instant": "timestamp",
}


class SparkDialect(Dialect):
    name = "spark"
    max_joins = 8
    max_inline = 32
    max_columns = 30_000
    casts_quietly = True
    preamble = (f"SET {HIVE_BY_DEFAULT} = false",)

    def render(self, query: Node, pretty: bool = False) -> str:
        return super().render(query.transform(_under_any_settings), pretty)

    def dbt_config(self, columns: Iterable[str]) -> dict[str, Any]:
        # Databricks' SQL warehouses refuse the setting, and have no need of it.
        config = {"pre_hook": [f"{{% if target.type == 'spark' %}}{line}{{% endif %}}" for line in self.preamble]}
        return config | ({"tblproperties": mapping} if (mapping := _column_mapping(columns)) else {})

    def fold(self, name: str) -> str:
        return name.lower()

    def stored_columns(self, names: Iterable[str]) -> list[Node]:
        return self.user_columns(NOT_IN_DELTA.sub("_", name) for name in names)

    def decimal_text(self, decimal: Node) -> Node:
        return call("format_number", decimal, "0.0" + "#" * 17)  # outside ANSI mode a cast writes 1E-7

    def split(self, text: Node, separator: str) -> Node:
        return call("split", text, re.escape(separator))

    def try_cast(self, text: Node, to: str) -> Node:
        return exp.TryCast(this=text, to=cast(None, to).to, safe=True)  # otherwise sqlglot writes a plain CAST

    def local_time(self, instant: Node, zone: str) -> Node:
        # A cast would go by the session's zone, where an hour of each autumn comes twice.
        elapsed = sql(
            "$micros * $unit", micros=call("unix_micros", instant), unit=exp.Var(this="INTERVAL 1 MICROSECOND")
        )
        utc = sql("$epoch + $elapsed", epoch=cast("1970-01-01", "TIMESTAMP"), elapsed=elapsed)
        return call("convert_timezone", "UTC", zone, utc)

    def has_type(self, value: Node, kinds: Iterable[ColumnType]) -> Node:
        return call("regexp_like", call("typeof", value), "^(" + "|".join(TYPE_PATTERNS[kind] for kind in kinds) + ")$")

    def date_part(self, part: str, moment: Node) -> Node:
        return sql("$day + 1", day=call("weekday", moment)) if part == "weekday" else call(part, moment)

    def same(self, left: Node, right: Node, blank: Any) -> Node:
        return exp.NullSafeEQ(this=left, expression=right)

    def fail(self, message: Node, to: str) -> Node:
        return cast(call("raise_error", message), to)

    def hash(self, values: Sequence[Node]) -> Node:
        # xxhash64 passes over a NULL, so (1, NULL) and (NULL, 1) need telling apart.
        marked = [part for value in values for part in (value, sql("$x IS NULL", x=value))]
        return call("shiftrightunsigned", call("xxhash64", *marked), 2)

    def position(self, value: Node, constants: Sequence[Any]) -> Node:
        return cast(call("nullif", call("array_position", self.array(constants), value), 0), "INT")

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        numbers = call("from_json", repr([float(constant) for constant in constants]), "array<double>")
        return call("element_at", numbers, cast(position, "INT"))

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        zipped = call("inline_outer" if outer else "inline", call("arrays_zip", *arrays.values()))
        return select([*carried, exp.Aliases(this=zipped, expressions=list(map(identifier, arrays)))], source)

    def size(self, array: Node) -> Node:
        return call("array_size", array)

    def concat(self, first: Node, second: Node) -> Node:
        return call("concat", first, second)

    def words(self, text: Node) -> Node:
        (composed,) = step("engines/spark_nfc", self.name, text=text, **nfc_tables()).expressions
        lowered = sql("REPLACE(LOWER(REPLACE($text, 'İ', 'i')), 'ς', 'σ')", text=composed)
        return call("regexp_extract_all", lowered, WORD, 0)

    def grams(self, words: Node, length: int) -> Node:
        at = identifier(PREFIX + "at")
        run = call("concat_ws", " ", call("slice", words, sql("$at + 1", at=at), length))
        starts = call("slice", words, 1, sql("GREATEST($size + 1 - $length, 0)", size=self.size(words), length=length))
        return call("transform", starts, exp.Lambda(this=run, expressions=[identifier(PREFIX + "word"), at]))

    def without_unspaced(self, text: Node) -> Node:
        return call("regexp_replace", text, f"[{UNSPACED}]", "")

    def row_id(self, values: Sequence[Node]) -> Node:
        return call("monotonically_increasing_id")

    def whole_row(self, alias: str) -> Node:
        return call("struct", column(exp.Star(), alias))

    def broadcast(self, query: Node, aliases: Sequence[str]) -> Node:
        return exp.Select(**query.args, hint=exp.Hint(expressions=[call("BROADCAST", *map(column, aliases))]))


def _under_any_settings(node: Node) -> Node:
    """The node in a spelling that no setting of the session gives another meaning."""
    if isinstance(node, exp.Literal) and NEEDS_ESCAPE.search(node.name):
        pieces = enumerate(NEEDS_ESCAPE.split(node.name))
        return call("concat", *(call("chr", ord(piece)) if at % 2 else piece for at, piece in pieces if piece))
    if isinstance(node, exp.DataType) and node.is_type("timestamptz"):
        return exp.DataType.build("timestampltz")  # a plain TIMESTAMP may be of either kind
    if isinstance(node, exp.Column | exp.Identifier) and "${" in node.name:
        # Variables are substituted even inside quotes. Only a string can be cut in two, so the name becomes one.
        return exp.Var(this=call("IDENTIFIER", node.sql("spark")).sql("spark").replace("${", "$' '{"))
    return node


def _column_mapping(columns: Iterable[str]) -> dict[str, str]:
    """The table property that Delta needs for these names, if any. Other formats pass over it."""
    return {"delta.columnMapping.mode": "name"} if any(map(NOT_IN_DELTA.search, columns)) else {}


def _speaks_arrow() -> bool:
    import pyspark

    return not pyspark.__version__.startswith("3.")


class SparkEngine(RevisionEngine):
    dialect = SparkDialect()
    has_frames = True

    def spark(self, query: Query) -> Any:
        with self.transaction(), self.running(query) as text:
            return self.con.sql(text)

    def rows(self, query: Query) -> list[Row]:
        with self.running(query) as text:
            return [tuple(row) for row in self.con.sql(text).collect()]

    def batches(self, query: Query, size: int) -> Iterator[list[Row]]:
        with self.running(query) as text:
            rows = map(tuple, self.con.sql(text).toLocalIterator())
            yield from iter(lambda: list(islice(rows, size)), [])

    def describe(self, query: Query) -> list[tuple[str, str]]:
        with self.running(query) as text:
            columns = self.con.sql(text).dtypes
        plain = ((name, re.sub(r"^(string|(var)?char\().*", "string", kind)) for name, kind in columns)
        return [(name, TYPES.get(kind, kind.upper())) for name, kind in plain]

    def arrow(self, query: Query) -> Any:
        import pyarrow
        from pyspark.sql.pandas.types import to_arrow_schema

        with self.running(query) as text:
            frame = self.con.sql(text)
            if _speaks_arrow():
                return frame.toArrow()
            if hasattr(type(frame), "_collect_as_arrow"):
                batches, schema = frame._collect_as_arrow(), to_arrow_schema(frame.schema)
                return pyarrow.Table.from_batches(batches).cast(schema) if batches else schema.empty_table()
        return super().arrow(query)

    def explain_failure(self, error: Exception) -> str:
        # Py4J says only which call failed, and a failed job buries its cause under the stages that it stopped.
        cause = getattr(error, "java_exception", error)
        for pattern in (r"\[USER_RAISED_EXCEPTION\] (.*?) SQLSTATE", r"java\.lang\.RuntimeException: (.*?)(\n\tat |$)"):
            if raised := re.search(pattern, str(error), re.DOTALL):
                return raised[1]
        if "Invalid usage of" in str(error) and self._is_on(NAMES_AS_PATTERNS):
            return f"Spark reads a column's name as a regular expression. Set {NAMES_AS_PATTERNS} to false."
        return re.sub(r" SQLSTATE: .*", "", super().explain_failure(cause))

    def time_zone(self) -> str | None:
        with self.running(""):
            return iana_name(self.con.conf.get("spark.sql.session.timeZone"))

    def _is_on(self, setting: str) -> bool:
        with suppress(Exception):  # a managed service may hide it
            return bool(self.con.conf.get(setting).lower() == "true")
        return False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Spark has none, so this only spans some settings, which values of the user's own overrule."""
        with ExitStack() as stack:
            for setting, value in LIMITS.items():
                with suppress(Exception):  # a managed service may refuse it
                    if self.con.conf.get(setting, None) is None:
                        self.con.conf.set(setting, value)
                        stack.callback(self.con.conf.unset, setting)
            yield

    @contextmanager
    def open(self, source: Any, reading: Reading | None = None, keep: Sequence[str] | None = ()) -> Iterator[Source]:
        # A source may be far too large to copy, and training scans it only a few times.
        if not hasattr(source, "createOrReplaceTempView"):
            with super().open(source) as opened:
                yield replace(opened, rescannable=True)
            return
        name = f"{PREFIX}frame_{secrets.token_hex(6)}"
        with self.running(""):
            source.where("TRUE").createTempView(name)  # dropping a view of the frame itself would uncache it
        try:
            yield self.inspect(table(name), rescannable=True, local=True)
        finally:
            self.drop_temporary(name)

    def qualify(self, name: Name) -> Name:
        with self.running(""):
            here = self.con.catalog.currentCatalog(), *parse_name(self.con.catalog.currentDatabase()).parts
        return Name((*here[: 3 - len(name.parts)], *name.parts))

    def _entry(self, name: Name) -> Any:
        with self.running(name.node) as text:
            return self.con.catalog.getTable(text) if self.con.catalog.tableExists(text) else None

    def locate(self, name: Name) -> Name | None:
        entry = self._entry(name)
        if entry is not None and entry.isTemporary:
            return name
        return self.qualify(name) if entry is not None or self.kind(name) else None

    def kind(self, name: Name) -> str | None:
        if (entry := self._entry(name)) is None:  # Spark's own lookup misses the views of an Iceberg catalog
            full = self.qualify(name)
            return "view" if full in self._listed("VIEWS", full.sibling("*")) else None
        return "view" if entry.isTemporary or entry.tableType == "VIEW" else "table"

    def view_definition(self, name: Name) -> str:
        return str(self.rows(self.command("SHOW CREATE TABLE", name.node))[0][0])

    def tables_with(self, column: str) -> list[Name]:
        """Only among the current catalog's meta views, since Spark can't search by column."""
        (catalog, here, _), found = self.qualify(Name(("",))).parts, []
        for (schema,) in self.rows("SHOW SCHEMAS"):
            with suppress(QueryError):  # a schema that the user may not read
                found += self._named_like(Name((catalog, *parse_name(schema).parts, "*_meta")))
        return [Name(name.parts[1 + (name.parts[1] == here) :]) for name in found if column in self._columns(name)]

    def _named_like(self, pattern: Name) -> list[Name]:
        return list(dict.fromkeys(self._listed("TABLES", pattern) + self._listed("VIEWS", pattern)))

    def _listed(self, kinds: str, pattern: Name) -> list[Name]:
        """Empty if there is no such schema, or the catalog has no such things."""
        from pyspark.errors import AnalysisException

        schema = Name(pattern.parts[:-1]).node
        try:
            rows = self.rows(self.command("SHOW", kinds, "IN", schema, "LIKE", literal(pattern.last)))
        except QueryError as error:
            if isinstance(error.__cause__, AnalysisException):
                return []
            raise
        return [pattern.sibling(name) for _, name, temporary, *_ in rows if not temporary]

    def is_temporary(self, name: Name) -> bool:
        return len(name.parts) < 3

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if replace and self.kind(name):
            (self._replace_view if kind == "VIEW" else self._replace_table)(name, query)
        elif kind == "VIEW":
            super().create(kind, name, query)
        else:
            text = self.text(query)
            self.rows(create(kind, name.node, text, properties=self._table_properties(name, text)))

    def _table_properties(self, name: Name, query: str) -> Node:
        fields: list[str] = []  # with those inside structs
        with self.running(query):
            json.loads(self.con.sql(query).schema.json(), object_hook=lambda part: fields.append(str(part.get("name"))))
        properties = exp.Properties.from_dict(_column_mapping(fields))
        if name.parts[0] == "spark_catalog" and self._is_on(HIVE_BY_DEFAULT):
            usual = quoted(self.con.conf.get("spark.sql.sources.default"))
            properties.append("expressions", exp.FileFormatProperty(this=usual))
        return properties

    def _replace_view(self, name: Name, query: Query) -> None:
        """In the default catalog OR REPLACE is two steps, and loses the grants. Iceberg has only that, as one step."""
        try:
            self.rows(self.command("ALTER VIEW", name.node, "AS", self.text(query)))
        except QueryError as error:
            if "Use CREATE OR REPLACE VIEW" not in str(error):
                raise
            super().create("VIEW", name, query, replace=True)

    def _replace_table(self, name: Name, query: Query) -> None:
        """The default catalog has no OR REPLACE, so the old table is set aside until the new one has its name."""
        draft, aside = (name.sibling(f"{PREFIX}{role}_{name.last}_{secrets.token_hex(6)}") for role in ("new", "old"))
        try:
            self.create("TABLE", draft, query)
            self._rename(name, aside)
            self._rename(draft, name)
        finally:
            if self.kind(name) is None:
                self._rename(aside, name)
            with suppress(QueryError):
                self.drop("TABLE", draft)
                self.drop("TABLE", aside)

    def _rename(self, old: Name, new: Name) -> None:
        self.rows(self.command("ALTER TABLE", old.node, "RENAME TO", Name(new.parts[1:]).node))

    def create_temporary(self, name: str, query: Query) -> None:
        with self.running(query) as text:
            self._settled(self.con.sql(text)).createTempView(name)

    def retain(self, name: str, query: Query) -> None:
        with self.running(query) as text:
            self.con.sql(text).createTempView(name)

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        from pyspark.sql.pandas.types import from_arrow_schema

        with self.running(""):
            typed = arrow_table(list(types.items()), rows)
            data = typed if _speaks_arrow() else typed.to_pylist()
            self._settled(self.con.createDataFrame(data, from_arrow_schema(typed.schema))).createTempView(name)

    def _settled(self, frame: Any) -> Any:
        """The frame's rows, computed now and for good."""
        try:
            return frame.localCheckpoint()
        except NotImplementedError:  # Spark Connect 3.5
            return self.con.createDataFrame(frame.collect(), frame.schema)

    def drop_temporary(self, name: str) -> None:
        with self.running(""):
            self.con.catalog.dropTempView(name)


DIALECT = SparkEngine.dialect
ENGINE = SparkEngine
