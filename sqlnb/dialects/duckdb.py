"""DuckDB's SQL."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from sqlnb.basics import ColumnType
from sqlnb.dialects.dialect import Dialect
from sqlnb.dialects.duckdb_settings import USUAL_SETTINGS, Explicit, exactly, without_needless_casts
from sqlnb.syntax import Fragments, Node, call, case, cast, column, identifier, literal, sql

FEW_TEXTS = 3  # are as quick to choose from with CASE as from a list
MAX_VALUES = 500  # rows; a longer VALUES list takes longer to parse than most queries to run
# 1, or a refusal: with this setting DuckDB 1.4 indexes a list as if it were text. The planner folds the test.
CHECKED_ONE = sql(
    "CASE WHEN $first = 'ab' THEN 1 ELSE CAST(ERROR('This DuckDB needs SET old_implicit_casting = false.') AS INT) END",
    first=call("list_extract", sql("['ab']"), 1),
)
TYPE_PATTERNS: dict[ColumnType, str] = {
    "text": "VARCHAR.*",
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
    casts_lazily = renames_clashes = replaces_tables = ddl_rolls_back = True
    dbt_upsert = "delete+insert"

    def render(self, query: Node, pretty: bool = False) -> str:
        # Copying the tree first would double the cost of small jobs, and DuckDB's generator changes none of ours.
        explicit = Explicit(query, quotes_aliases=not self.is_exported).query()
        return str(explicit.sql(self.name, pretty=pretty, comments=pretty or self.is_exported, copy=False))

    def for_export(self, fragments: Fragments) -> Dialect:
        return Dialect.for_export(ExportedDuckDBDialect(), fragments)

    def exact_text(self, value: Node) -> Node:
        return exactly(cast(value, "TEXT"))

    def plain_text(self, text: Node) -> Node:
        # A cast would keep the collation.
        return call("decode", call("encode", text))

    def number_text(self, number: Node) -> Node:
        if self.is_exported:
            return super().number_text(number)
        # Most fractions need no way round through a decimal, which takes five times as long.
        is_plain = sql("$x <> FLOOR($x) AND ABS($x) >= 0.01e0", x=number)
        return case([(is_plain, self.float_text(number))], super().number_text(number))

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

    def strings(self, constants: Sequence[Any]) -> Node:
        plain = all(isinstance(constant, str) and constant and "|" not in constant for constant in constants)
        return call("string_split", "|".join(constants), "|") if plain else self.array(constants)

    def floats(self, constants: Sequence[float]) -> Node:
        return cast(repr([float(constant) for constant in constants]), "DOUBLE[]")

    def position(self, value: Node, constants: Sequence[Any]) -> Node:
        return call("list_position", self.strings(constants), value)

    def pick_text(self, position: Node, texts: Sequence[str]) -> Node:
        if self.is_exported or len(texts) <= FEW_TEXTS:
            return super().pick_text(position, texts)
        return call("list_extract", self.strings(texts), position)

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        return call("list_extract", self.floats(constants), position)

    def pick_whole(self, position: Node, constants: Sequence[int]) -> Node:
        return call("list_extract", cast(repr(list(constants)), "BIGINT[]"), position)

    def or_last(self, position: Node, last: Node) -> Node:
        # Unlike COALESCE, a function runs once for each entry of a compressed column's dictionary.
        return call("least", position, last)

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        unnested = (exp.Alias(this=call("UNNEST", array), alias=identifier(name)) for name, array in arrays.items())
        return sql("SELECT $columns FROM $source", columns=[*carried, *unnested], source=source)

    def listed(self, names: Sequence[Node], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
        return (from_json if len(rows) > MAX_VALUES else super().listed)(names, types, rows)

    def distinct(self, array: Node) -> Node:
        return call("list_distinct", array)

    def concat(self, first: Node, second: Node) -> Node:
        return call("list_concat", first, second)

    def mapped(self, array: Node, change: Callable[[Node], Node], item_type: str) -> Node:
        return call("list_transform", array, _function(change))

    def seconds(self, duration: Node) -> Node:
        return call("epoch", duration)

    def seconds_in(self, text: Node) -> Node:
        return self.seconds(self.try_cast(sql("REPLACE($text, ',', '')", text=text), "INTERVAL"))

    def json_field(self, json: Node, path: Sequence[str]) -> Node:
        return call("json_extract_string", self.try_cast(json, "JSON"), "$" + "".join(f'."{key}"' for key in path))

    def field_names(self, value: Node, is_struct: bool) -> Node:
        return call("json_keys", self.try_cast(value, "JSON"))

    def trimmed(self, text: Node) -> Node:
        return call("trim", text)  # which removes just the SPACES

    def lowered(self, text: Node) -> Node:
        return sql("REPLACE(LOWER($text), 'ς', 'σ')", text=text)

    def replaced(self, text: Node, pattern: str, new: str) -> Node:
        return call("regexp_replace", text, pattern, new, "g")

    def words(self, text: Node, singles: str) -> Node:
        kept = _function(lambda word: sql("$bytes > 0", bytes=call("strlen", word)))
        return call("list_filter", self.rough_words(text, singles), kept)

    def rough_words(self, text: Node, singles: str) -> Node:
        # A regular expression pays for each match, so it only gets the separators that REPLACE leaves.
        composed = sql("REPLACE(NFC_NORMALIZE($text), 'ς', 'σ')", text=text)
        spaced = self.replaced(composed, f"[{singles}]", r" \0 ")
        is_ascii = sql("$bytes = LENGTH($text)", bytes=call("strlen", text), text=text)
        plain = sql("REPLACE(REPLACE(LOWER($text), ', ', ' '), '. ', ' ')", text=case([(is_ascii, text)], spaced))
        return call("string_split", self.replaced(plain, rf"[^\pL\pM\pN {singles}]+", " "), " ")

    def grams(self, words: Node, length: int) -> Node:
        def gram(at: Node) -> Node:
            parts = (call("list_extract", words, sql("$at + $n", at=at, n=n)) for n in range(length))
            return call("concat_ws", " ", *parts)

        return self.mapped(_starts(self.size(words), length), gram, "BIGINT")

    def runs(self, text: Node, length: int, mark: str) -> Node:
        def run(at: Node) -> Node:
            return sql("$mark || SUBSTRING($text, $at, $length)", mark=mark, text=text, at=at, length=length)

        return self.mapped(_starts(call("length", text), length), run, "BIGINT")


class ExportedDuckDBDialect(DuckDBDialect):
    max_joins = 100
    casts_lazily = False  # it could read a column of any type, but that takes 50 lines for each

    def render(self, query: Node, pretty: bool = False) -> str:
        return (
            Dialect.render(self, query.transform(without_needless_casts))
            if self.fragments.has_hooks
            else super().render(query)
        )

    def exact_text(self, value: Node) -> Node:
        is_users = any(found.this.args.get("quoted") for found in value.find_all(exp.Column))
        return cast(value, "TEXT") if self.fragments.has_hooks and not is_users else super().exact_text(value)

    def dbt_hooks(self) -> list[str]:
        """To spell out all that these settings change would make the models hard to read."""
        return [USUAL_SETTINGS]

    def whole_row(self, alias: str) -> Node:
        return column(alias)

    def numbered_values(
        self, source: Node, carried: Sequence[Node], number: str, name: str, values: Sequence[Node]
    ) -> Node:
        # Of hundreds of values, this is several times as fast as UNNEST.
        query = """SELECT $carried, place AS $number, $value AS $name
            FROM (SELECT $carried, $values AS listed FROM $source) AS sqlnb_lists
            CROSS JOIN GENERATE_SERIES(1, $size) AS sqlnb_places(place)"""
        holes = {"number": identifier(number), "name": identifier(name), "size": len(values), "source": source}
        value = call("list_extract", column("listed"), column("place"))
        return sql(query, carried=list(carried), values=self.array(values), value=value, **holes)


def _function(body: Callable[[Node], Node]) -> Node:
    item = exp.Var(this="sqlnb_item")
    return exp.Lambda(this=body(item), expressions=[item], colon=True)


def _starts(size: Node, length: int) -> Node:
    return call("range", CHECKED_ONE, sql("$size + 2 - $length", size=size, length=length))


def from_json(names: Sequence[Any], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
    """One JSON text for each column is far quicker to read than literals or bound values are."""
    cells = (json.dumps([row[at] for row in rows], ensure_ascii=False) for at in range(len(names)))
    arrays = (cast(cast(text, "JSON"), f"{kind}[]") for text, kind in zip(cells, types, strict=True))
    return DIALECT.unnest(sql("SELECT 1"), [], dict(zip(names, arrays, strict=True)))


DIALECT = DuckDBDialect()
