"""What the compiler needs to know about an engine's SQL. It needs no connection.

sqlglot translates most SQL. The methods here are the rest: what it gets wrong, and where the fast shape differs.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp

from sqlnb.basics import SPACES, ColumnType, distinct_names
from sqlnb.syntax.fragments import Fragments
from sqlnb.syntax.nodes import (
    PREFIX,
    Node,
    Value,
    all_of,
    call,
    case,
    cast,
    column,
    data_type,
    identifier,
    literal,
    named,
    quoted,
)
from sqlnb.syntax.queries import join, select
from sqlnb.syntax.templates import sql

# Scripts written without spaces, where each character counts as a word: kana and Han.
UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
EMOJI = "\u2600-\u27bf\u2b50\u2b55\U0001f000-\U0001f3fa\U0001f400-\U0001faff"  # without the skin tones


def word_pattern(singles: str) -> str:
    """For engines with Unicode classes: one of the `singles`, or a run of other letters, marks and digits."""
    return rf"[{singles}]|[^\p{{C}}\p{{P}}\p{{S}}\p{{Z}}{singles}]+"


class Match(NamedTuple):
    """A text in one of the model's tables, and the text of a row that must equal it."""

    stored: Node
    own: Node
    nulls_match: bool = False


class Dialect(ABC):
    name: ClassVar[str]  # sqlglot's name for it, and ours
    max_joins: ClassVar[int] = 24  # past this many lookups, planning costs more than the aggregate plan
    max_inline: ClassVar[int] = 16  # the most categories that are quicker to search in a list than to join
    max_summed: ClassVar[float] = math.inf  # terms in one expression
    max_columns: ClassVar[int] = 1500  # in one SELECT
    pack_cells: ClassVar[int] = 3000  # features are counted jointly while their table, with the classes, is this small
    rescans: ClassVar[bool] = False  # several narrow scans of a table beat one wide scan
    bills_scans: ClassVar[bool] = False  # each scan of the source costs money, so fewer are worth more work
    materializes: ClassVar[bool] = False  # a MATERIALIZED step is computed once, so it may be read twice
    keeps_order: ClassVar[bool] = False  # a source's rows have an order, which callers rely on
    vectorized: ClassVar[bool] = False  # runs each operator over a batch of rows, so the number of operators counts
    strict_floats: ClassVar[bool] = False  # underflow is an error
    numbers_rows: ClassVar[bool] = True  # otherwise `row_id` is a digest, which rows that are alike share
    casts_quietly: ClassVar[bool] = False  # a session may have a cast that can't work give NULL, or wrap around
    hints_joins: ClassVar[bool] = False  # `broadcast` names the joins in a hint
    repeats: ClassVar[bool] = False  # the query runs again for each row, so a step over the model must be kept

    # For exported SQL
    is_exported = False
    fragments = Fragments()
    casts_lazily: ClassVar[bool] = False  # a cast that can't work is an error only where it is reached
    renames_clashes: ClassVar[bool] = False  # of two columns with one name, the later gets another
    refuses_one_sided_joins: ClassVar[bool] = False  # a session may, where a condition reads only one of the tables
    most_characters: ClassVar[int | None] = None  # in one statement
    most_listed_rows: ClassVar[int | None] = None  # in one VALUES
    most_table_columns: ClassVar[int | None] = None
    replaces_tables: ClassVar[bool] = False  # has CREATE OR REPLACE TABLE
    ddl_rolls_back: ClassVar[bool] = False
    analyzes: ClassVar[bool] = False  # a new table needs ANALYZE before it is joined
    preamble: ClassVar[tuple[str, ...]] = ()  # statements to run before any that make tables
    dbt_upsert: ClassVar[str] = "merge"  # dbt's incremental strategy for replacing rows by key
    dbt_before_upsert: ClassVar[tuple[str, ...]] = ()  # hooks that such a model needs

    def render(self, query: Node, pretty: bool = False) -> str:
        return str(query.sql(self.name, pretty=pretty, comments=pretty or self.is_exported))

    def for_export(self, fragments: Fragments) -> "Dialect":
        """The dialect for SQL that is written to files, for people to read."""
        exported = copy.copy(self)
        exported.is_exported, exported.fragments = True, fragments
        return exported

    def for_one_row(self) -> "Dialect":
        """The dialect for a query that runs once for each row of its caller's."""
        return self

    def dbt_hooks(self) -> list[str]:
        """What dbt must run before each model."""
        return list(self.preamble)

    def dbt_config(self, columns: Iterable[str]) -> dict[str, Any]:
        """Settings that dbt needs for a table with these columns, over the usual ones."""
        return {}

    # Names

    def fold(self, name: str) -> str:
        """What the engine makes of a name that is written without quotes."""
        return name

    def user_column(self, name: str) -> Node:
        """The identifier for a column that is named after the user's data."""
        return quoted(name)

    def user_columns(self, names: Iterable[str]) -> list[Node]:
        """Identifiers that still differ after `user_column` has respelled them."""
        return list(map(quoted, distinct_names(self.user_column(name).name for name in names)))

    def stored_columns(self, names: Iterable[str]) -> list[Node]:
        """The same for a model's own tables, whose columns any table format must accept."""
        return self.user_columns(names)

    # Values

    def try_cast(self, text: Node, to: str) -> Node:
        """Text as another type, or NULL."""
        return exp.TryCast(this=text, to=data_type(to))

    def exact_text(self, value: Node) -> Node:
        """The value as text that equals only itself, whatever its column's collation."""
        return cast(value, "TEXT")

    def plain_text(self, text: Node) -> Node:
        """Text on its way out of a query, without the collation of `exact_text`, which a table would keep or refuse."""
        return text

    def number_text(self, number: Node) -> Node:
        """A DOUBLE as the same text on every engine: 1 and 0.00001, never 1.0 or 1e-05."""
        return sql(
            """CASE WHEN ABS($x) < 1e15 AND $x = FLOOR($x) THEN CAST(CAST($x AS BIGINT) AS TEXT)
                    WHEN ABS($x) >= 1e-12 AND ABS($x) < 1e18
                    THEN RTRIM(RTRIM($digits, '0'), '.')
                    ELSE $text END""",
            x=number,
            text=self.float_text(number),
            digits=self.decimal_text(self.float_text(number), 38, 18),
        )

    def decimal_text(self, number: Node, digits: int, places: int) -> Node:
        """Rounded to so many places, with a point and no exponent."""
        return cast(cast(number, f"DECIMAL({digits}, {places})"), "TEXT")

    def float_text(self, number: Node) -> Node:
        """A DOUBLE in the fewest digits that tell it from all others. It may have an exponent."""
        return cast(number, "TEXT")

    def date_text(self, day: Node) -> Node:
        return self.exact_text(day)

    def timestamp_text(self, moment: Node) -> Node:
        return cast(moment, "TEXT")

    def local_time(self, instant: Node, zone: str) -> Node:
        """What a clock in the zone shows at an instant, as a TIMESTAMP."""
        return call("timezone", zone, instant)

    def date_part(self, part: str, moment: Node) -> Node:
        """The year, month (1 to 12), weekday (Monday is 1) or hour (0 to 23)."""
        return cast(exp.Extract(this=exp.Var(this=part.upper().replace("WEEKDAY", "ISODOW")), expression=moment), "INT")

    def seconds(self, duration: Node) -> Node:
        """The DOUBLE seconds of an interval, or of a time of day since midnight."""
        return self.seconds_in(cast(duration, "TEXT"))

    def seconds_in(self, text: Node) -> Node:
        """The same of text such as `14:30` or `2 days 01:30:00`, or NULL."""

        def part(pattern: str) -> Node:
            found = exp.RegexpExtract(this=text, expression=literal(pattern), group=literal(1))
            return cast(sql("NULLIF($found, '')", found=found), "DOUBLE")

        return sql(
            """(COALESCE($days, 0) * 86400 + $hours * 3600 + $minutes * 60 + COALESCE($seconds, 0))
               * CASE WHEN $text LIKE '%-%:%' AND NOT $text LIKE '0-0 %' OR $text LIKE '0-0 %-%' THEN -1 ELSE 1 END""",
            text=text,
            days=part("([0-9]+)[a-z ,]* -?[0-9]+:"),
            hours=part("([0-9]+):"),
            minutes=part(":([0-9]+)"),
            seconds=part(":[0-9]+:([0-9]+[.]?[0-9]*)"),
        )

    def member(self, struct: Node, name: str) -> Node:
        return exp.Bracket(this=struct, expressions=[literal(name)])

    def map_value(self, mapping: Node, key: str) -> Node:
        return self.member(mapping, key)

    @abstractmethod
    def json_field(self, json: Node, path: Sequence[str]) -> Node:
        """The text of a value inside JSON, or inside text that holds JSON. NULL if there is none."""

    def field_names(self, value: Node, is_struct: bool) -> Node:
        """The array of the keys of a struct, a map or a JSON object. Only a live engine is asked."""
        raise NotImplementedError

    def split(self, text: Node, separator: str) -> Node:
        return sql("STRING_TO_ARRAY($text, $separator)", text=text, separator=separator)

    def split_part(self, text: Node, separator: str, number: int | Node) -> Node:
        return exp.SplitPart(this=text, delimiter=literal(separator), part_index=literal(number))

    def same(self, left: Node, right: Node, blank: Any) -> Node:
        """Equality under which NULL equals NULL, in a form that hash joins take. `blank` is any value of the type."""
        return sql(
            "COALESCE($a, $blank) = COALESCE($b, $blank) AND ($a IS NULL) = ($b IS NULL)", a=left, b=right, blank=blank
        )

    def has_type(self, value: Node, kinds: Iterable[ColumnType]) -> Node | None:
        """A test of a column's type, for SQL that is written ahead of the data. None if the engine has none."""
        return None

    @abstractmethod
    def fail(self, message: Node, to: str) -> Node:
        """An expression of type `to` that stops the query with the message."""

    @abstractmethod
    def hash(self, values: Sequence[Node]) -> Node:
        """A well-mixed BIGINT from 0 to 2^62 that depends only on the values, any of which may be NULL."""

    def approx_distinct(self, value: Node) -> Node:
        return exp.ApproxDistinct(this=value)

    # Arrays, which count from 1

    def array(self, items: Sequence[Any]) -> Node:
        return exp.Array(expressions=[literal(item) for item in items])

    def position(self, value: Node, constants: Sequence[Any]) -> Node:
        """Where the value stands among the constants, or NULL."""
        return case(((constant, at) for at, constant in enumerate(constants, 1)), of=value)

    def or_last(self, position: Node, last: Node) -> Node:
        """The position, or for NULL the last one."""
        return sql("COALESCE($position, $last)", position=position, last=last)

    def floats(self, constants: Sequence[float]) -> Node:
        return self.array(constants)

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        """The constant at a position that is known to be in range."""
        return case(enumerate(constants, 1), of=position)

    def pick_whole(self, position: Node, constants: Sequence[int]) -> Node:
        """The same as a BIGINT."""
        return cast(self.pick(position, constants), "BIGINT")

    def pick_text(self, position: Node, texts: Sequence[str]) -> Node:
        """The text at a position, or NULL past the last."""
        return case(enumerate(texts, 1), of=position)

    def strings(self, constants: Sequence[Any]) -> Node:
        """An array that is mostly of text."""
        return self.array(constants)

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        """One row for each position in the equally long arrays, beside the carried columns.

        With `outer`, a row with an empty array stays; only a dialect that doesn't materialize is asked for that.
        """
        return select([*carried, *(named(exp.Explode(this=array), name) for name, array in arrays.items())], source)

    def unnest_lists(self, source: Node, carried: Sequence[Node], lists: Mapping[str, Sequence[Any]]) -> Node:
        """The same for lists of values. A single row needs no arrays."""
        if all(len(values) == 1 for values in lists.values()):
            return select([*carried, *(named(values[0], name) for name, values in lists.items())], source)
        return self.unnest(source, carried, {name: self.array(values) for name, values in lists.items()})

    def numbered_values(
        self, source: Node, carried: Sequence[Node], number: str, name: str, values: Sequence[Node]
    ) -> Node:
        """One row for each of the values, with its number from 1."""
        return self.unnest_lists(source, carried, {number: range(1, len(values) + 1), name: values})

    def tuned_table(self, name: str, why: str, names: Sequence[str], rows: Sequence[Sequence[Value]]) -> Node:
        """A small table of what tuning chose."""
        if not self.is_exported:
            return self.small_table(names, rows)
        return self.fragments.tuned(name, why, lambda: _values(names, rows))

    def small_table(self, names: Sequence[str], rows: Iterable[Sequence[Value]]) -> Node:
        arrays = map(self.array, zip(*rows, strict=True))
        return self.unnest(sql("SELECT 1 AS one"), [], dict(zip(names, arrays, strict=True)))

    @abstractmethod
    def mapped(self, array: Node, change: Callable[[Node], Node], item_type: str) -> Node:
        """The array with each item changed."""

    def texts(self, array: Node) -> Node:
        """An array of whole numbers, or of any kind of text, as one of TEXT."""
        return cast(array, "TEXT[]")

    def joined(self, texts: Node, separator: str) -> Node:
        return call("ARRAY_TO_STRING", texts, separator)

    def distinct(self, array: Node) -> Node:
        return exp.ArrayDistinct(this=array)

    def size(self, array: Node) -> Node:
        return exp.ArraySize(this=array)

    def concat(self, first: Node, second: Node) -> Node:
        return exp.ArrayConcat(this=first, expressions=[second])

    # Text

    def trimmed(self, text: Node) -> Node:
        return exp.Trim(this=text, expression=literal(SPACES))

    def lowered(self, text: Node) -> Node:
        """In lower case, with İ as i and ς as σ, since engines differ on those."""
        return sql("REPLACE(LOWER(REPLACE($text, 'İ', 'i')), 'ς', 'σ')", text=text)

    def folded(self, text: Node) -> Node:
        """What the spellings of one value share, whatever their letter case and the spaces around them."""
        return self.lowered(self.trimmed(text))

    def last_code(self, text: Node) -> Node:
        """The code point of the last character."""
        return sql("ASCII(RIGHT($text, 1))", text=text)

    def replaced(self, text: Node, pattern: str, new: str) -> Node:
        """The text with every match of a regular expression replaced."""
        return call("REGEXP_REPLACE", text, pattern, new)

    @abstractmethod
    def words(self, text: Node, singles: str) -> Node:
        """The array of a document's words, composed (NFC) and `lowered`. Each of the `singles` is a word."""

    def rough_words(self, text: Node, singles: str) -> Node:
        """The same, but there may be empty strings among them, where that is quicker."""
        return self.words(text, singles)

    @abstractmethod
    def grams(self, words: Node, length: int) -> Node:
        """The array of runs of `length` words, joined by spaces. `words` is a column."""

    @abstractmethod
    def runs(self, text: Node, length: int, mark: str) -> Node:
        """The array of runs of `length` characters, each after the mark. `text` is a column."""

    # Rows

    def listed(self, names: Sequence[Node], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Node:
        """A query for these rows. Numbers are written as text, which every engine turns into the same DOUBLE."""
        tuples = [
            exp.Tuple(expressions=[cast(v, "TEXT") if v is None else literal(str(v)) for v in row]) for row in rows
        ]
        values = exp.Values(expressions=tuples, alias=exp.TableAlias(this=identifier(PREFIX + "listed"), columns=names))
        typed = [named(cast(column(name), to), name) for name, to in zip(names, types, strict=True)]
        return exp.Select(expressions=typed, from_=exp.From(this=values))

    def lookup(self, table: Node, alias: str, matches: Sequence[Match], types: Sequence[tuple[Node, str]]) -> exp.Join:
        """Join the matching rows, if there are any, of a table of the model's whose columns have these types."""
        tests = (self.same(a, b, "") if nulls else sql("$a = $b", a=a, b=b) for a, b, nulls in matches)
        return join(table, alias, all_of(tests), "LEFT")

    def row_id(self, values: Sequence[Node]) -> Node:
        """A value that tells rows apart. `values` are all the columns that decide a row's result."""
        return sql("ROW_NUMBER() OVER ()")

    def row_number(self) -> Node:
        """A whole number that tells rows apart, even those that are alike."""
        return self.row_id([])

    def whole_row(self, alias: str) -> Node | None:
        """A source's row as one value, or None to pass unknown columns on with `* EXCLUDE`."""
        return None

    def spread(self, name: str, field: Node | None = None) -> Node:
        """The columns of a `whole_row`, or one of them."""
        return column(field or exp.Star(), name)

    def materialized(self, wanted: bool) -> bool | None:
        """What to say of a step that must be computed once, or must not be, where the engine takes such a word."""
        return wanted if self.materializes else None

    def fence(self, query: Node) -> Node:
        """Keep the planner from copying a step's expressions into each place that uses them."""
        return query

    def broadcast(self, query: Node, joins: Sequence[exp.Join]) -> Node:
        """Mark the model's side of a query's joins as the small one."""
        return query


def _values(names: Sequence[str], rows: Sequence[Sequence[Value]]) -> Node:
    """Rows as one would type them. Fractions are cast once, by column, as most engines read them as decimals."""
    fractional = {name for row in rows for name, cell in zip(names, row, strict=True) if isinstance(cell, float)}
    typed = [named(cast(column(name), "DOUBLE"), name) if name in fractional else column(name) for name in names]
    cells = ([exp.Literal.number(repr(x)) if isinstance(x, float) else literal(x) for x in row] for row in rows)
    alias = exp.TableAlias(this=identifier("t"), columns=list(map(identifier, names)))
    values = exp.Values(expressions=[exp.Tuple(expressions=row) for row in cells], alias=alias)
    typed[0] = column(names[0], "t")
    return exp.Select(expressions=typed if fractional else [column(exp.Star(), "t")], from_=exp.From(this=values))
