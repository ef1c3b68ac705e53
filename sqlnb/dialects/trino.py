"""Trino's SQL, which Starburst and Athena speak too."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from sqlglot import exp

from sqlnb.basics import ColumnType, chunks
from sqlnb.dialects.dialect import Dialect
from sqlnb.dialects.unicode import spelt_word_pattern
from sqlnb.dialects.warehouse import WarehouseDialect
from sqlnb.syntax import (
    PREFIX,
    Fragments,
    Node,
    call,
    cast,
    column,
    identifier,
    in_dialect,
    literal,
    named,
    select,
)

MOST_ARGUMENTS = 127  # of a function or an array
SHORT_ARRAY = 16  # items. An expression becomes one Java method, which may have 64 KB
EACH, PRESENT = PREFIX + "each", PREFIX + "present"
NOT_IN_HIVE = re.compile(",| $")  # in a column's name
TYPE_PATTERNS: dict[ColumnType, str] = {
    "text": "(var)?char.*",
    "integer": "(tiny|small|big)int|integer",
    "number": "double|real|decimal.*",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp[(0-9)]*",
    "instant": "timestamp.* with time zone",
}

trino = partial(in_dialect, "trino")


class TrinoDialect(WarehouseDialect):
    name = "trino"
    max_joins = 8
    max_inline = 32
    max_summed = 64
    most_characters = 1_000_000

    def respelt(self, node: Node) -> Node:
        if (
            isinstance(node, exp.DataType)
            and node.is_type("timestamp", "timestampntz", "timestamptz")
            and not node.expressions
        ):
            zoned = node.is_type("timestamptz")  # without a precision it would round to milliseconds
            return exp.DataType.build("timestamptz(6)" if zoned else "timestamp(6)")
        if isinstance(node, exp.Array) and len(node.expressions) > MOST_ARGUMENTS:
            return call("CONCAT", *(exp.Array(expressions=some) for some in chunks(node.expressions, MOST_ARGUMENTS)))
        if isinstance(node, exp.Greatest | exp.Least):
            # sqlglot would pass over NULLs, slowly, and we need that nowhere.
            parts = [call(node.sql_name(), *some) for some in chunks([node.this, *node.expressions], MOST_ARGUMENTS)]
            return call(node.sql_name(), *parts) if len(parts) > 1 else parts[0]
        if isinstance(node, exp.Select) and (star := next(filter(_excludes, node.expressions), None)):
            return _without_columns(node, star)
        return super().respelt(node)

    def for_export(self, fragments: Fragments) -> Dialect:
        return Dialect.for_export(ExportedTrinoDialect(), fragments)

    def fold(self, name: str) -> str:
        return name.lower()

    def stored_columns(self, names: Iterable[str]) -> list[Node]:
        return self.user_columns(NOT_IN_HIVE.sub("_", name) for name in names)

    def try_cast(self, text: Node, to: str) -> Node:
        if to not in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
            return super().try_cast(text, to)
        moment = super().try_cast(self.replaced(text, r"(?<=\d)T", " "), "TIMESTAMP" if to == "DATE" else to)
        return cast(moment, to) if to == "DATE" else moment

    def float_text(self, number: Node) -> Node:
        return call("NULLIF", call("FORMAT", "%s", number), "null")  # a cast writes 0.5 as 5.0E-1

    def timestamp_text(self, moment: Node) -> Node:
        return self.replaced(cast(cast(moment, "TIMESTAMP"), "TEXT"), "[.]?0+$", "")

    def local_time(self, instant: Node, zone: str) -> Node:
        return cast(call("AT_TIMEZONE", instant, zone), "TIMESTAMP")

    def date_part(self, part: str, moment: Node) -> Node:
        return call("DAY_OF_WEEK" if part == "weekday" else part.upper(), moment)

    def map_value(self, mapping: Node, key: str) -> Node:
        return call("ELEMENT_AT", mapping, key)

    def json_field(self, json: Node, path: Sequence[str]) -> Node:
        address = "$" + "".join(f'["{key}"]' for key in path)
        nested = call("NULLIF", call("JSON_FORMAT", call("JSON_EXTRACT", json, address)), "null")
        return call("COALESCE", call("JSON_EXTRACT_SCALAR", json, address), nested)

    def field_names(self, value: Node, is_struct: bool) -> Node:
        parsed = _as(value, "JSON") if is_struct else call("JSON_PARSE", value)
        return call("MAP_KEYS", call("TRY", _as(parsed, "MAP(VARCHAR, JSON)")))

    def split(self, text: Node, separator: str) -> Node:
        return call("SPLIT", text, separator)

    def has_type(self, value: Node, kinds: Iterable[ColumnType]) -> Node:
        return call("REGEXP_LIKE", call("TYPEOF", value), f"^({'|'.join(TYPE_PATTERNS[kind] for kind in kinds)})$")

    def fail(self, message: Node, to: str) -> Node:
        return cast(call("FAIL", message), to)

    def hash(self, values: Sequence[Node]) -> Node:
        return call("BITWISE_RIGHT_SHIFT", call("FROM_BIG_ENDIAN_64", call("XXHASH64", _bytes(values))), 2)

    def position(self, value: Node, constants: Sequence[Any]) -> Node:
        return call("NULLIF", call("ARRAY_POSITION", self.array(constants), value), 0)

    def floats(self, constants: Sequence[float]) -> Node:
        return _parsed(list(map(float, constants)), "ARRAY(DOUBLE)")

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        return call("ELEMENT_AT", self.floats(constants), cast(position, "BIGINT"))

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        if all(isinstance(array, exp.Array) and len(array.expressions) > 2 * SHORT_ARRAY for array in arrays.values()):
            return self._unnest_in_parts(source, carried, arrays)
        items = [f"{EACH}_{at}" for at in range(1, len(arrays) + 1)]
        alias = exp.TableAlias(this=identifier(EACH), columns=list(map(identifier, items)))
        each = exp.Unnest(expressions=list(arrays.values()), alias=alias)
        joined = exp.Join(this=each, side="LEFT", on=exp.true()) if outer else exp.Join(this=each, kind="CROSS")
        return select([*carried, *map(named, map(column, items), arrays)], source, joins=[joined])

    def _unnest_in_parts(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node]) -> Node:
        """Short arrays side by side, and then the row that they make. The last may end in NULLs, which are left out."""
        lists = {name: array.expressions for name, array in arrays.items()}
        present = f"{PRESENT}{len(lists)}"
        lists[present] = [True] * len(next(iter(lists.values())))
        parts = {
            name: {f"{name}_part{at}": self.array(some) for at, some in enumerate(chunks(items, SHORT_ARRAY))}
            for name, items in lists.items()
        }
        passed = [column(item.args["alias"] if item.alias else item.this) for item in carried]
        side_by_side = self.unnest(
            source, carried, {alias: part for own in parts.values() for alias, part in own.items()}
        )
        rows = self.unnest(
            side_by_side, passed, {name: self.array(list(map(column, own))) for name, own in parts.items()}
        )
        return select([*passed, *map(column, arrays)], rows, where=column(present))

    def mapped(self, array: Node, change: Callable[[Node], Node], item_type: str) -> Node:
        return call("TRANSFORM", array, _function(change))

    def joined(self, texts: Node, separator: str) -> Node:
        return call("ARRAY_JOIN", texts, separator)

    def last_code(self, text: Node) -> Node:
        return call("CODEPOINT", _as(call("NULLIF", call("SUBSTR", text, -1), ""), "VARCHAR(1)"))

    def words(self, text: Node, singles: str) -> Node:
        return call("REGEXP_EXTRACT_ALL", self.lowered(call("NORMALIZE", text)), spelt_word_pattern(singles))

    def grams(self, words: Node, length: int) -> Node:
        return self.mapped(self._windows(words, length), lambda gram: self.joined(gram, " "), "TEXT[]")

    def runs(self, text: Node, length: int, mark: str) -> Node:
        windows = self._windows(call("REGEXP_EXTRACT_ALL", text, "(?s)."), length)
        return self.mapped(windows, lambda run: call("CONCAT", mark, self.joined(run, "")), "TEXT[]")

    def _windows(self, array: Node, length: int) -> Node:
        """NGRAMS gives a shorter array whole."""
        is_full = _function(lambda window: trino(":size = :length", size=self.size(window), length=length))
        return call("FILTER", call("NGRAMS", array, length), is_full)

    def listed(self, names: Sequence[Node], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
        # The planner takes far longer over VALUES than over a few constants.
        columns = ([None if row[at] is None else str(row[at]) for row in rows] for at in range(len(names)))
        arrays = {f"c{at}": _parsed(values, "ARRAY(VARCHAR)") for at, values in enumerate(columns)}
        typed = map(cast, map(column, arrays), types)
        return select(map(named, typed, names), self.unnest(trino("SELECT 1 AS one"), [], arrays))

    def row_number(self) -> Node:
        return trino("ROW_NUMBER() OVER ()")

    def row_id(self, values: Sequence[Node]) -> Node:
        return call("UUID")  # numbering would bring all the rows to one worker


class ExportedTrinoDialect(TrinoDialect):
    numbers_rows = False  # a readable query reads its rows twice, and they would get other numbers

    def row_id(self, values: Sequence[Node]) -> Node:
        return call("SHA256", _bytes(values))


def _excludes(item: Node) -> bool:
    return isinstance(item, exp.Star) and bool(item.args.get("except_"))


def _without_columns(query: exp.Select, star: Node) -> Node:
    """Trino has a table function in place of `* EXCLUDE`."""
    steps, unwanted = query.args.get("with_"), star.args["except_"]
    star.set("except_", None)
    whole = call("TABLE", exp.Select(**query.args | {"with_": None}))
    rest = call("TABLE", call("EXCLUDE_COLUMNS", whole, call("DESCRIPTOR", *unwanted)))
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Table(this=rest)), with_=steps)


def _function(body: Callable[[Node], Node]) -> Node:
    item = identifier(PREFIX + "item")
    return exp.Lambda(this=body(item), expressions=[item])


def _as(value: Node, own_type: str) -> Node:
    return exp.Cast(this=value, to=exp.DataType.build(own_type, dialect="trino"))


def _parsed(values: Sequence[Any], own_type: str) -> Node:
    return _as(call("JSON_PARSE", literal(json.dumps(values, ensure_ascii=False))), own_type)


def _bytes(values: Sequence[Node]) -> Node:
    if len(values) > MOST_ARGUMENTS:
        return _bytes([call("TO_HEX", call("SHA256", _bytes(some))) for some in chunks(values, MOST_ARGUMENTS)])
    return call("TO_UTF8", call("JSON_FORMAT", _as(call("ROW", *values), "JSON")))


DIALECT = TrinoDialect()
