"""PostgreSQL's SQL."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from sqlglot import exp

from sqlnb.basics import SPACES, ColumnType, column_type
from sqlnb.dialects.dialect import Dialect, Match
from sqlnb.dialects.postgres_json import json_object
from sqlnb.dialects.unicode import marks_and_numerals
from sqlnb.syntax import (
    PREFIX,
    Node,
    aliased,
    all_of,
    call,
    case,
    cast,
    column,
    data_type,
    identifier,
    in_dialect,
    literal,
    named,
    quoted,
    select,
)

TYPES = {
    **dict.fromkeys(("text", "varchar", "bpchar", "name", "uuid"), "TEXT"),
    **{"timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMPTZ"},
    **{"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT", "float8": "DOUBLE"},
    **{"bool": "BOOLEAN", "date": "DATE", "numeric": "DECIMAL"},
}
FLOAT_DIGITS = range(15, 18)  # the last is enough for every value
# What CAST accepts, since PostgreSQL has no TRY_CAST.
CASTABLE = {
    "BIGINT": r"^[-+]?(\d{1,18}|[1-8]\d{18})$",
    "DOUBLE": r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?[0-2]?\d{1,2})?|inf|infinity|nan)$",
    **dict.fromkeys(("DATE", "TIMESTAMP", "TIMESTAMPTZ"), r"^\d{4}-\d\d?-\d\d?([ t].*)?$"),
    "INTERVAL": r"^([-+]?\d+ (year|mon|day)s? ?)*([-+]?\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?)?$",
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

pg = partial(in_dialect, "postgres")


class PostgresDialect(Dialect):
    name = "postgres"
    max_joins = 60
    max_inline = 12
    pack_cells = 16_000
    rescans = True
    materializes = True
    strict_floats = True
    most_table_columns = 1600
    ddl_rolls_back = analyzes = True
    preamble = tuple(f"SET LOCAL {name} = '{value}'" for name, value in SETTINGS.items())
    dbt_upsert = "delete+insert"
    dbt_before_upsert = ("ALTER TABLE IF EXISTS {{ this }} REPLICA IDENTITY FULL",)  # or a publication forbids DELETE

    def render(self, query: Node, pretty: bool = False) -> str:
        # A client other than dbt may read a file in any encoding.
        escaped = query.transform(_escaped, ascii_only=self.is_exported and not self.fragments.has_hooks)
        for found in list(escaped.find_all(exp.AnyValue)) if self.is_exported else ():
            found.replace(exp.Min(this=found.this))  # which PostgreSQL 15 lacks, and only numbers of ours need
        return str(escaped.sql(self.name, pretty=pretty, comments=pretty or self.is_exported, copy=False))

    def for_one_row(self) -> Dialect:
        return OneRowDialect()

    def fold(self, name: str) -> str:
        return "".join(letter.lower() if letter.isascii() else letter for letter in name)

    def try_cast(self, text: Node, to: str) -> Node:
        return case([(pg(":text ~* :pattern", text=text, pattern=CASTABLE[to]), cast(text, to))])

    def exact_text(self, value: Node) -> Node:
        # The database's own collation is always deterministic, and unlike "C" it conflicts with no other.
        return pg('CAST(:value AS TEXT) COLLATE "default"', value=value)

    def float_text(self, number: Node) -> Node:
        """A cast drops digits if extra_float_digits is under 1, and TO_CHAR then has to find them."""

        def suffices(text: Node) -> Node:
            # The cast never chooses digits that lie just halfway between two floats.
            nudged = (pg("CAST(:text AS NUMERIC) * (1 + :side * 1e-40)", text=text, side=side) for side in (-1, 1))
            return all_of(pg(":read = :x", read=cast(near, "DOUBLE"), x=number) for near in nudged)

        *fewer, most = (call("to_char", number, f"9.{'9' * (digits - 1)}EEEE") for digits in FLOAT_DIGITS)
        found = call("regexp_replace", case(((suffices(t), t) for t in fewer), most), " |[.]?0*(?=e)", "", "g")
        casts = pg("CAST(CURRENT_SETTING('extra_float_digits') AS INT) > 0 OR ABS(:x) >= 'Infinity'", x=number)
        return case([(casts, cast(number, "TEXT"))], found)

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

    def mapped(self, array: Node, change: Callable[[Node], Node], item_type: str) -> Node:
        return case([(pg(":array IS NOT NULL", array=array), _each(call("UNNEST", array), change))])

    def texts(self, array: Node) -> Node:
        return pg('CAST(:array AS TEXT[]) COLLATE "default"', array=array)

    def seconds(self, duration: Node) -> Node:
        return cast(call("date_part", "epoch", duration), "DOUBLE")

    def seconds_in(self, text: Node) -> Node:
        return self.seconds(self.try_cast(pg("REPLACE(:text, ',', '')", text=text), "INTERVAL"))

    def member(self, struct: Node, name: str) -> Node:
        return exp.Dot(this=exp.Paren(this=struct), expression=quoted(name))

    def json_field(self, json: Node, path: Sequence[str]) -> Node:
        return call("jsonb_extract_path_text", json_object(json, self.exact_text(json)), *path)

    def field_names(self, value: Node, is_struct: bool) -> Node:
        json = call("to_jsonb", value) if is_struct else json_object(value, self.exact_text(value))
        return call("ARRAY", select([call("jsonb_object_keys", json)]))

    def trimmed(self, text: Node) -> Node:
        return case([(_is_ascii(text), call("btrim", text))], call("btrim", text, SPACES))

    def lowered(self, text: Node) -> Node:
        general = super().lowered(pg(':text COLLATE "und-x-icu"', text=text))
        return _by_script(text, pg('LOWER(:text COLLATE "C")', text=text), general)

    def folded(self, text: Node) -> Node:
        general = super().lowered(pg(':text COLLATE "und-x-icu"', text=call("btrim", text, SPACES)))
        return _by_script(text, pg('LOWER(:text COLLATE "C")', text=call("btrim", text)), general)

    def replaced(self, text: Node, pattern: str, new: str) -> Node:
        return call("regexp_replace", text, pattern, new, "g")

    def words(self, text: Node, singles: str) -> Node:
        return call("array_remove", self.rough_words(text, singles), "")

    def rough_words(self, text: Node, singles: str) -> Node:
        lowered = super().lowered(pg(':text COLLATE "und-x-icu"', text=call("normalize", text)))
        spaced = self.replaced(lowered, f"[{singles}]", r" \& ")
        general = self.replaced(spaced, f"[^ [:alnum:]{marks_and_numerals()}{singles}]+", " ")
        # A match is the dear part, so spaces are left alone.
        quick = self.replaced(pg('LOWER(:text COLLATE "C")', text=text), "[^ a-z0-9]+", " ")
        return self.split(_by_script(text, quick, general), " ")

    def split(self, text: Node, separator: str) -> Node:
        return call("string_to_array", text, separator)

    def grams(self, words: Node, length: int) -> Node:
        def gram(at: Node) -> Node:
            return call("concat_ws", " ", *(_element(words, pg(":at + :n", at=at, n=n)) for n in range(length)))

        return _each(_starts(self.size(words), length), gram)

    def runs(self, text: Node, length: int, mark: str) -> Node:
        def run(at: Node) -> Node:
            return pg(":mark || :run", mark=mark, run=call("substr", text, at, length))

        return _each(_starts(call("length", text), length), run)

    def whole_row(self, alias: str) -> Node:
        return column(alias)

    def spread(self, name: str, field: Node | None = None) -> Node:
        return exp.Dot(this=exp.Paren(this=column(name)), expression=field or exp.Star())

    def fence(self, query: Node) -> Node:
        # As a string the 0 needs no cast, which would rule out a parallel plan.
        return exp.Select(**query.args, offset=exp.Offset(expression=literal("0")))


class OneRowDialect(PostgresDialect):
    """A join would scan the model's table for each row. A JSON object of it is built once, and is quick to search."""

    max_joins = 0
    repeats = True

    def lookup(self, table: Node, alias: str, matches: Sequence[Match], types: Sequence[tuple[Node, str]]) -> exp.Join:
        stored, own = (cast(self.array(side), "TEXT") for side in zip(*(match[:2] for match in matches), strict=True))
        by_key = """SELECT JSONB_OBJECT_AGG(k, found) FROM (SELECT :key AS k, JSONB_AGG(TO_JSONB(:row)) AS found
            FROM :table GROUP BY 1) AS sqlnb_keyed"""
        whole = pg(by_key, key=stored, row=column(alias), table=aliased(table, alias))
        rows = call("jsonb_to_recordset", call("jsonb_object_field", exp.Subquery(this=whole), own))
        columns = [exp.ColumnDef(this=name, kind=data_type(kind)) for name, kind in types]
        records = exp.Table(this=rows, alias=exp.TableAlias(this=identifier(alias), columns=columns))
        is_known = all_of(pg(":own IS NOT NULL", own=match.own) for match in matches if not match.nulls_match)
        return exp.Join(this=records, side="LEFT", on=is_known)


def _is_ascii(text: Node) -> Node:
    return pg("OCTET_LENGTH(:text) = LENGTH(:text)", text=text)


def _by_script(text: Node, quick: Node, general: Node) -> Node:
    """ASCII needs none of Unicode's rules, which are slow."""
    choice = 'CASE WHEN :is_ascii THEN :quick COLLATE "default" ELSE :general COLLATE "default" END'
    return pg(choice, is_ascii=_is_ascii(text), quick=quick, general=general)


def _each(items: Node, change: Callable[[Node], Node]) -> Node:
    """An array, from a function that returns a set."""
    return call("ARRAY", select([change(column(PREFIX + "item"))], select([named(items, PREFIX + "item")])))


def _starts(size: Node, length: int) -> Node:
    return call("generate_series", 1, pg(":size + 1 - :length", size=size, length=length))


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


DIALECT = PostgresDialect()
