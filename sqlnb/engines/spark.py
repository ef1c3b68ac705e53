"""Spark and Databricks SQL, through the user's SparkSession, classic or Connect."""

import json
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pyspark
from pyspark.errors import AnalysisException
from sqlglot import exp

from sqlnb.basics import iana_name
from sqlnb.dialects.spark import DIALECT, HIVE_BY_DEFAULT, column_mapping
from sqlnb.engines.connection import Query, Row, arrow_table
from sqlnb.engines.engine import Engine
from sqlnb.engines.revisions import ListingCatalog, RevisionPublisher
from sqlnb.errors import QueryError
from sqlnb.syntax import Name, Node, Source, literal, parse_name, quoted, scratch_name, table

SPEAKS_ARROW = not pyspark.__version__.startswith("3.")
LIMITS = {
    # A long sum compiles to a method too large for the JVM to optimise, unless Spark is told to split it.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    "spark.sql.analyzer.maxIterations": "1000",  # Spark 3.5 needs over its 100 for the many steps of `reasons=`
}
NAMES_AS_PATTERNS = "spark.sql.parser.quotedRegexColumnNames"
TYPES = {"void": "TEXT", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMPTZ"}


def _is_on(session: Any, setting: str) -> bool:
    with suppress(Exception):  # a managed service may hide it
        return bool(session.conf.get(setting).lower() == "true")
    return False


def _type_name(kind: str) -> str:
    if listed := re.fullmatch(r"array<(.*)>", kind, re.DOTALL):
        return f"{_type_name(listed[1])}[]"
    if re.match(r"string|(var)?char\(|variant|time\(", kind):
        return "TEXT"
    if re.match(r"interval (day|hour|minute|second)", kind):
        return "INTERVAL"
    return TYPES.get(kind, kind.upper())


class SparkCatalog(ListingCatalog):
    def qualify(self, name: Name) -> Name:
        with self.connection.running(""):
            here = (
                self.connection.con.catalog.currentCatalog(),
                *parse_name(self.connection.con.catalog.currentDatabase()).parts,
            )
        return Name((*here[: 3 - len(name.parts)], *name.parts))

    def _entry(self, name: Name) -> Any:
        with self.connection.running(name.node) as text:
            return self.connection.con.catalog.getTable(text) if self.connection.con.catalog.tableExists(text) else None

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
        return str(self.connection.run("SHOW CREATE TABLE", name.node)[0][0])

    def tables_with(self, columns: Sequence[str]) -> list[Name]:
        """Only among the current catalog's meta views, since Spark can't search by column."""
        here, found = self.qualify(Name(("",))), []
        for (schema,) in self.connection.rows("SHOW SCHEMAS"):
            with suppress(QueryError):  # a schema that the user may not read
                found += self.named_like(Name((here.parts[0], *parse_name(schema).parts, "*_meta")))
        return [name.relative_to(here) for name in found if self.has_columns(name, columns)]

    def named_like(self, pattern: Name) -> list[Name]:
        return list(dict.fromkeys(self._listed("TABLES", pattern) + self._listed("VIEWS", pattern)))

    def _listed(self, kinds: str, pattern: Name) -> list[Name]:
        """Empty if there is no such schema, or the catalog has no such things."""
        schema = Name(pattern.parts[:-1]).node
        try:
            rows = self.connection.run("SHOW", kinds, "IN", schema, "LIKE", literal(pattern.last))
        except QueryError as error:
            if isinstance(error.__cause__, AnalysisException):
                return []
            raise
        return [pattern.sibling(name) for _, name, temporary, *_ in rows if not temporary]

    def is_temporary(self, name: Name) -> bool:
        return len(name.parts) < 3


class SparkPublisher(RevisionPublisher):
    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if kind == "VIEW" and replace and self.catalog.kind(name):
            self._replace_view(name, query)
        else:
            super().create(kind, name, query, replace and kind == "TABLE")

    def properties(self, kind: str, name: Name, query: str, replace: bool) -> Node | None:
        if kind == "VIEW":
            return None
        fields: list[str] = []  # with those inside structs
        with self.connection.running(query):
            json.loads(
                self.connection.con.sql(query).schema.json(),
                object_hook=lambda part: fields.append(str(part.get("name"))),
            )
        properties = exp.Properties.from_dict(column_mapping(fields))
        if name.parts[0] == "spark_catalog" and _is_on(self.connection.con, HIVE_BY_DEFAULT):
            usual = quoted(self.connection.con.conf.get("spark.sql.sources.default"))
            properties.append("expressions", exp.FileFormatProperty(this=usual))
        return properties

    def _replace_view(self, name: Name, query: Query) -> None:
        """In the default catalog OR REPLACE is two steps, and loses the grants. Iceberg has only that, as one step."""
        try:
            self.connection.run("ALTER VIEW", name.node, "AS", self.connection.text(query))
        except QueryError as error:
            if "Use CREATE OR REPLACE VIEW" not in str(error):
                raise
            super().create("VIEW", name, query, replace=True)

    def _rename(self, old: Name, new: Name) -> None:
        self.connection.run("ALTER TABLE", old.node, "RENAME TO", Name(new.parts[1:]).node)


class SparkEngine(Engine):
    dialect, catalog_type, publisher_type = DIALECT, SparkCatalog, SparkPublisher

    def spark(self, query: Query) -> Any:
        with self.transaction(), self.running(query) as text:
            return self.con.sql(text)

    def rows(self, query: Query) -> list[Row]:
        with self.running(query) as text:
            return [tuple(row) for row in self.con.sql(text).collect()]

    def batches(self, query: Query, size: int) -> Generator[list[Row], None, None]:
        with self.running(query) as text:
            rows = map(tuple, self.con.sql(text).toLocalIterator())
            yield from iter(lambda: list(islice(rows, size)), [])

    def describe(self, query: Query) -> list[tuple[str, str]]:
        with self.running(query) as text:
            columns = self.con.sql(text).dtypes
        return [(name, _type_name(kind)) for name, kind in columns]

    def arrow(self, query: Query) -> Any:
        import pyarrow
        from pyspark.sql.pandas.types import to_arrow_schema

        with self.running(query) as text:
            frame = self.con.sql(text)
            if SPEAKS_ARROW:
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
        if "Invalid usage of" in str(error) and _is_on(self.con, NAMES_AS_PATTERNS):
            return f"Spark reads a column's name as a regular expression. Set {NAMES_AS_PATTERNS} to false."
        return re.sub(r" SQLSTATE: .*", "", super().explain_failure(cause))

    def time_zone(self) -> str | None:
        with self.running(""):
            return iana_name(self.con.conf.get("spark.sql.session.timeZone"))

    @contextmanager
    def _outermost_block(self, inside_users: bool) -> Iterator[None]:
        """Spark has none, so this only spans some settings, which values of the user's own overrule."""
        with ExitStack() as stack:
            for setting, value in LIMITS.items():
                with suppress(Exception):  # a managed service may refuse it
                    if self.con.conf.get(setting, None) is None:
                        self.con.conf.set(setting, value)
                        stack.callback(self.con.conf.unset, setting)
            yield

    @contextmanager
    def open(self, source: Any) -> Iterator[Source]:
        # A source may be far too large to copy, and training scans it only a few times.
        if not hasattr(source, "createOrReplaceTempView"):
            with super().open(source) as opened:
                yield replace(opened, rescannable=True)
            return
        name = scratch_name("frame")
        with self.running(""):
            source.where("TRUE").createTempView(name)  # dropping a view of the frame itself would uncache it
        try:
            yield self.inspect(table(name), rescannable=True, local=True)
        finally:
            self.drop_temporary(name)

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
            data = typed if SPEAKS_ARROW else typed.to_pylist()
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


ENGINE = SparkEngine
