"""Spark and Databricks SQL, through the user's SparkSession, classic or Connect."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlglot import exp

from sqlnb.engines.dialect import UNSPACED, WORD, Dialect
from sqlnb.engines.engine import Engine, Query, Row
from sqlnb.errors import Error
from sqlnb.names import Name
from sqlnb.source import ColumnType, Source
from sqlnb.syntax import PREFIX, Node, call, cast, column, identifier, select, sql, table

TYPES = {"string": "TEXT", "void": "TEXT", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP"}


class SparkDialect(Dialect):
    name = "spark"
    max_joins = 8
    max_inline = 32
    max_columns = 30_000

    def render(self, query: Node, pretty: bool = False) -> str:
        # Spark substitutes ${variables} even inside a string.
        return super().render(query, pretty).replace("${", "$\\{")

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
        lowered = sql("REPLACE(LOWER(REPLACE($text, 'İ', 'i')), 'ς', 'σ')", text=text)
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


class SparkEngine(Engine):
    dialect = SparkDialect()

    def spark(self, query: Query) -> Any:
        with self.running(query) as text:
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
        with self.running(query) as text:
            return self.con.sql(text).toArrow()

    def explain_failure(self, error: Exception) -> str:
        return re.sub(r"^\[USER_RAISED_EXCEPTION\] | SQLSTATE: .*", "", super().explain_failure(error))

    def transaction(self) -> AbstractContextManager[None]:
        """Spark has none. `publish` makes up for it."""
        return nullcontext()

    @contextmanager
    def open(self, source: Any, types: Mapping[str, ColumnType] | None = None) -> Iterator[Source]:
        # A source may be far too large to copy, and training scans it only a few times.
        if not hasattr(source, "createOrReplaceTempView"):
            with super().open(source) as opened:
                yield replace(opened, rescannable=True)
            return
        name = f"{PREFIX}frame_{secrets.token_hex(6)}"
        source.createOrReplaceTempView(name)
        try:
            yield self.inspect(table(name), rescannable=True, local=True)
        finally:
            self.con.catalog.dropTempView(name)

    def qualify(self, name: Name) -> Name:
        here = self.con.catalog.currentCatalog(), self.con.catalog.currentDatabase()
        return Name((*here[: 3 - len(name.parts)], *name.parts))

    def _entry(self, name: Name) -> Any:
        with self.running(name.node) as text:
            return self.con.catalog.getTable(text) if self.con.catalog.tableExists(text) else None

    def locate(self, name: Name) -> Name | None:
        entry = self._entry(name)
        return None if entry is None else name if entry.isTemporary else self.qualify(name)

    def kind(self, name: Name) -> str | None:
        entry = self._entry(name)
        return None if entry is None else "view" if entry.isTemporary or entry.tableType == "VIEW" else "table"

    def view_definition(self, name: Name) -> str:
        return str(self.rows(f"SHOW CREATE TABLE {self.text(name.node)}")[0][0])

    def tables_with(self, column: str) -> list[Name]:
        """Only among the current schema's meta tables, since Spark can't search its catalog."""
        names = [Name((row[1],)) for row in self.rows("SHOW TABLES LIKE '*_meta'")]
        return [name for name in names if column in dict(self.describe(select([exp.Star()], name.node)))]

    def is_temporary(self, name: Name) -> bool:
        return len(name.parts) < 3

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if not replace or self.kind(name) is None:
            super().create(kind, name, query)
        elif kind == "VIEW":
            self.rows(f"ALTER VIEW {self.text(name.node)} AS {self.text(query)}")  # unlike OR REPLACE, in one step
        else:
            # The default catalog can't replace a table, and the query may read the one that it replaces.
            draft = name.sibling(PREFIX + secrets.token_hex(6))
            super().create(kind, draft, query)
            self.drop(kind, name)
            self.rows(f"ALTER TABLE {self.text(draft.node)} RENAME TO {self.text(Name(name.parts[1:]).node)}")

    def create_temporary(self, name: str, query: Query) -> None:
        with self.running(query) as text:
            self.con.sql(text).localCheckpoint().createOrReplaceTempView(name)

    def load_temporary(self, name: str, types: Mapping[str, str], rows: Sequence[Row]) -> None:
        schema = ", ".join(f"{c} {'STRING' if kind == 'TEXT' else kind}" for c, kind in types.items())
        self.con.createDataFrame(list(rows), schema).createOrReplaceTempView(name)

    def drop_temporary(self, name: str) -> None:
        self.con.catalog.dropTempView(name)

    def stored(self, name: Name, revision: str) -> Name:
        return name.sibling(f"{PREFIX}{name.last}_{revision}")

    def publish(self, tables: Mapping[Name, Node], views: Mapping[Name, str], old: str | None, new: str) -> None:
        """Each revision has tables of its own, and the usual names are views of them. Changing the meta view, which
        names the revision, is the one step that commits."""
        *data, meta = tables
        try:
            for name in data:
                self.create("TABLE", self.stored(name, new), tables[name])
            self.create("VIEW", meta, tables[meta], replace=True)
        except BaseException:
            for name in data:
                with suppress(Error):
                    self.drop("TABLE", self.stored(name, new))
            raise
        pointers = {name: self.text(select([exp.Star()], self.stored(name, new).node)) for name in data}
        super().publish({}, {**views, **pointers}, old, new)
        for name in data if old else ():
            self.drop("TABLE", self.stored(name, str(old)))

    def unpublish(self, tables: Sequence[Name], revision: str | None) -> None:
        for name in tables:
            self.drop("VIEW", name)
            self.drop("TABLE", self.stored(name, str(revision)))


DIALECT = SparkEngine.dialect
ENGINE = SparkEngine
