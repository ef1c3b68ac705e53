"""The first step of every query: read the user's columns as the types that the model was trained on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlnb.basics import ITEM_TYPES, MISSING, NUMERIC, SIMPLE, SQL_TYPES, TEMPORAL, ColumnType, Field
from sqlnb.basics.fields import is_listed
from sqlnb.compiler.written_lists import written_list
from sqlnb.dialects import Dialect
from sqlnb.errors import Error
from sqlnb.spec import Reading
from sqlnb.syntax import PREFIX, Node, Source, aliased, case, cast, column, is_in, matches, quoted, sql

SOURCE = PREFIX + "source"
LARGEST = 1e100  # numbers are clamped here, so that their squares can be summed
WANTED = {
    "text": "one of the model's categories",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false, 1 or 0",
    "date": "a date",
    "timestamp": "a time",
    "duration": "a duration or a time of day",
}
WIDE_INTEGER = re.compile(r"UBIGINT|U?HUGEINT|DECIMAL\((19|[2-9]\d|\d{3,}),0\)")  # holds more than a BIGINT
AMOUNT_MARKS = "[$€£¥%, ]"
WITH_OFFSET = r"^.*:[0-9][0-9]([.][0-9]+)? ?([Zz]|UTC|[-+][0-9:]+)$"  # a time as text that names an instant


class Columns:
    """Typed expressions over a source. A value that can't be read stops the query, with the column's name."""

    def __init__(self, source: Source, reading: Reading, dialect: Dialect, training: bool = False) -> None:
        self.source, self.reading, self.dialect, self.training = source, reading, dialect, training
        self.types, self.relation = reading.types, aliased(source.relation, SOURCE)
        self.faults: list[Node] = []  # for each check made so far, its message on a bad row and otherwise NULL

    def raw(self, name: str) -> Node:
        if (field := self._field(name)) is None:
            return column(self.user_name(self.source.find(name)), SOURCE)
        value, outer = self.raw(field.column), self.source.sql_types.get(self.source.find(field.column))
        for member in field.members:
            is_key = outer is not None and not is_listed(member, outer)
            value = (self.dialect.map_value if is_key else self.dialect.member)(value, member)
        return self.dialect.json_field(value, field.keys) if field.keys else value

    def holding(self, names: Iterable[str]) -> list[str]:
        """The source's columns that are these, or have them inside."""
        found = (field.column if (field := self._field(name)) else name for name in names)
        return list(dict.fromkeys(map(self.source.find, found)))

    def _field(self, name: str) -> Field | None:
        """Where a column is inside another, unless the source has it by itself."""
        field = None if name in (self.source.types or ()) else self.reading.fields.get(name)
        if field is None or self.source.types is None:
            return field
        own = self.source.find(field.column)
        return field.within(self.source.sql_types.get(own, "") if self.source.types[own] == "struct" else None)

    def stored_type(self, name: str) -> ColumnType | None:
        """The column's type in the source, as far as that is known."""
        if (field := self._field(name)) is not None:
            return "text" if field.keys else None
        return self.source.types[self.source.find(name)] if self.source.types else None

    def _parsed(self, name: str) -> Node:
        return self.raw(name) if self._field(name) else self.source.parsed(self.source.find(name), self.raw(name))

    def user_name(self, name: str) -> Node:
        """Where the source's columns aren't known, a name is spelt as the engine would have stored it."""
        return self.dialect.user_column(name) if self.source.types is None else quoted(name)

    def value(self, name: str, wanted: ColumnType | None = None) -> Node:
        """The column in its type at training, or in the `wanted` one.

        An instant is read as the model's local time, and a duration as a number of seconds.
        """
        wanted = wanted or self.types[name]
        if wanted == "instant":
            wanted = "timestamp"
        if wanted == "number" and self.types.get(name) == "duration":
            wanted = "duration"
        if wanted in ITEM_TYPES:
            return self.items(name)
        if (field := self._field(name)) and self.stored_type(field.column) not in (None, "struct", "text"):
            return self._refused(field.column, self.raw(field.column), "its type", wanted)
        if (kind := self.stored_type(name)) is None:
            return self._of_unknown_type(name, wanted)
        value = self._parsed(name)
        if kind in _readable_as(wanted) and kind not in self._misfits(name, wanted):
            return self._convert(name, value, kind, wanted)
        found = kind if self._field(name) else self.source.sql_types.get(self.source.find(name), kind)
        if kind not in (*SIMPLE, "duration"):
            raise Error(f"Column {name!r} is {found}, which cannot be read as {wanted}. Cast it, or leave it out.")
        return self._refused(name, value, f"its type, {found},", wanted)

    def items(self, name: str, separator: str | None = None) -> Node:
        """An array of text: a list's items, each spelt as a category of its type is, or the pieces of a string."""
        dialect, kind = self.dialect, self.stored_type(name) or self.types[name]
        if kind in ("text[]", "integer[]"):
            return dialect.texts(self._parsed(name))
        if (item_type := ITEM_TYPES.get(kind)) is not None:
            return dialect.mapped(
                self._parsed(name), lambda item: self._convert(name, item, item_type, "text"), SQL_TYPES[item_type]
            )
        text = self.value(name, "text")
        return dialect.split(text, separator) if separator else written_list(text, dialect)

    def steady(self, name: str) -> Node:
        """The column as it is, unless the connection's time zone or a collation would show in it."""
        kind = self.stored_type(name) or self.types[name]
        if kind == "text" and not self.dialect.is_exported:  # an export only hashes it
            return self.dialect.exact_text(self.raw(name))
        if kind == "duration":  # which not every engine can hash
            return self.value(name, "duration")
        return self.value(name, "timestamp") if kind == "instant" else self.raw(name)

    def _of_unknown_type(self, name: str, wanted: ColumnType) -> Node:
        """SQL that is written ahead of the data reads every type that the engine lets it."""
        value, misfits = self.raw(name), self._misfits(name, wanted)
        usual = "text" if name in self.reading.from_text else self.types[name]
        others: tuple[ColumnType, ...] = ()
        if wanted == "duration":  # which every engine can write as text, but has several types for
            usual = "text"
        elif self.dialect.casts_lazily:
            usual, others = "text", _readable_as(wanted)
        elif usual in TEMPORAL:
            # Read as an instant, a value without an offset would take the connection's zone.
            others = ("text", *TEMPORAL) if usual == "instant" else ("timestamp", "instant")
        elif "code" not in self.reading.shapes.get(name, ()):
            misfits = ()  # a test of every row's type is worth its cost only where a cast would look right
        if self.dialect.casts_quietly and "text" not in (*others, usual):
            others += ("text",)
        default = self._convert(name, value, usual, wanted)
        kinds_by_reading = defaultdict(list)
        for kind in others:
            if kind not in misfits and (reading := self._convert(name, value, kind, wanted)) != default:
                kinds_by_reading[reading].append(kind)
        if misfits:
            kinds_by_reading[self._refused(name, value, "its type", wanted)] = list(misfits)
        tests = ((self.dialect.has_type(value, kinds), reading) for reading, kinds in kinds_by_reading.items())
        return case([(test, reading) for test, reading in tests if test is not None], default)

    def _misfits(self, name: str, wanted: ColumnType) -> Sequence[ColumnType]:
        return self.reading.misfits(name) if wanted == "text" else ()

    def _refused(self, name: str, value: Node, its_type: str, wanted: ColumnType) -> Node:
        """A column of nothing but NULLs may have any type."""
        misfit, to = f"{WANTED[wanted]}: {its_type} can't match the one in training", SQL_TYPES[wanted]
        return self._checked(name, value, cast(None, to), sql("$x IS NOT NULL", x=value), misfit, to)

    def number(self, name: str, limits: Sequence[float] | None = None) -> Node:
        return self.finite(name, self.value(name, "number"), limits)

    def finite(self, name: str, number: Node, limits: Sequence[float] | None = None) -> Node:
        """The column's number, within the limits, and with NaN and infinity as missing."""
        if limits is None and self.stored_type(name) in ("integer", "boolean"):
            return number
        branches = [
            (sql("ABS($x) < $largest", x=number, largest=LARGEST), number),
            (is_finite(number), sql("SIGN($x) * $largest", x=number, largest=LARGEST)),
        ]
        if limits is not None:
            low, high = (min(max(limit, -LARGEST), LARGEST) for limit in limits)
            branches = [
                (sql("$x >= $low AND $x <= $high", x=number, low=low, high=high), number),
                (is_finite(number), case([(sql("$x < $low", x=number, low=low), low)], high)),
            ]
        if self.dialect.strict_floats and (limits is None or limits[0] <= 0 <= limits[1]):
            branches.insert(0, (sql("ABS($x) < $least", x=number, least=1 / LARGEST), cast(0, "DOUBLE")))
        return case(branches)

    def count(self, name: str) -> Node:
        value = self.number(name)
        return self._checked(name, value, value, sql("$x < 0", x=value), "a count, 0 or more", "DOUBLE")

    def weight(self, name: str) -> Node:
        value, shown = self.number(name), self.value(name, "number")
        bad = sql("$x < 0 OR $x IS NULL", x=value)
        return self._checked(name, shown, value, bad, "a row weight, 0 or more", "DOUBLE")

    def _convert(self, name: str, value: Node, kind: ColumnType, wanted: ColumnType) -> Node:
        """1, 1.0, '1' and true are one value."""
        if wanted == "duration":
            return self.dialect.seconds(value) if kind == "duration" else self.parse(name, value, wanted)
        to = SQL_TYPES[wanted]
        if kind == "instant":
            value, kind = self._local_time(cast(value, "TIMESTAMPTZ")), "timestamp"
        if wanted == "text":
            typed = cast(value, SQL_TYPES[kind]) if kind in ("number", "timestamp") else value
            return as_text(typed, kind, self.dialect)
        if kind == "boolean" and wanted != "boolean":
            return cast(cast(value, "INT"), to)
        if kind == wanted == "integer" and self.dialect.casts_quietly and self._may_overflow(name):
            whole = self.dialect.try_cast(value, to)
            bad = sql("$x IS NOT NULL AND $whole IS NULL", x=value, whole=whole)
            return self._checked(name, value, whole, bad, "a whole number of 64 bits", to)
        if kind == wanted == "integer" and WIDE_INTEGER.fullmatch(self._sql_type(name) or ""):
            bad = sql("$x < $least OR $x > $most", x=value, least=-(2**63), most=2**63 - 1)
            return self._checked(name, value, cast(value, to), bad, "within BIGINT's range. Cast it to text", to)
        if kind == wanted or kind in TEMPORAL or (kind, wanted) == ("integer", "number"):
            return cast(value, to)
        if kind == "text":
            return self.parse(name, value, wanted)
        number = cast(value, "DOUBLE")
        if wanted == "boolean":
            converted = sql("CASE $x WHEN 1 THEN TRUE WHEN 0 THEN FALSE END", x=number)
        else:
            converted = sql("CASE WHEN ABS($x) < 9e18 AND $x = FLOOR($x) THEN CAST($x AS BIGINT) END", x=number)
            if not self.training:
                return converted  # a fraction matches no whole-number category
        bad = sql("$finite AND $converted IS NULL", finite=is_finite(number), converted=converted)
        return self._checked(name, value, converted, bad, WANTED[wanted], to)

    def _may_overflow(self, name: str) -> bool:
        return (self._sql_type(name) or "DECIMAL").startswith("DECIMAL")

    def _sql_type(self, name: str) -> str | None:
        return self.source.sql_types.get(name if self._field(name) else self.source.find(name))

    def parse(self, name: str, value: Node, wanted: ColumnType) -> Node:
        """Text as another type. A blank is missing, as is whatever stood for a missing value in training."""
        text = sql("NULLIF(TRIM($x), '')", x=self.dialect.exact_text(value))
        spelling, was_text = self.reading.spellings.get(name, {}), name in self.reading.from_text
        if markers := [*spelling.get("missing", ()), *(MISSING if was_text else ())]:
            text = case([(is_in(text, dict.fromkeys(markers)), None)], text)
        if was_text and spelling.get("decimal") == ".":
            text = self.dialect.replaced(text, AMOUNT_MARKS, "")
        to = SQL_TYPES["number" if wanted == "integer" else wanted]
        if wanted == "duration":
            parsed = self.dialect.seconds_in(text)
        elif wanted == "boolean":
            parsed = sql(
                """CASE WHEN LOWER($x) IN ('1', '1.0', 'true', 't', 'yes', 'y') THEN TRUE
                        WHEN LOWER($x) IN ('0', '0.0', 'false', 'f', 'no', 'n') THEN FALSE END""",
                x=text,
            )
        else:
            parsed = self.dialect.try_cast(text, to)
        if wanted in TEMPORAL:
            local = cast(self._local_time(self.dialect.try_cast(text, "TIMESTAMPTZ")), SQL_TYPES[wanted])
            parsed = case([(matches(text, WITH_OFFSET), local)], parsed)
        bad = sql("$text IS NOT NULL AND $parsed IS NULL", text=text, parsed=parsed)
        checked = self._checked(name, text, parsed, bad, WANTED[wanted], to)
        if wanted != "integer":
            return checked
        # Past 2^53 a DOUBLE has lost digits.
        exact = (sql("ABS($x) > 9e15", x=parsed), self.dialect.try_cast(text, "BIGINT"))
        return case([exact], self._convert(name, checked, "number", "integer"))

    def _local_time(self, instant: Node) -> Node:
        zone = self.reading.time_zone
        return instant if zone is None else self.dialect.local_time(instant, zone)

    def _checked(self, name: str, shown: Node, value: Node, bad: Node, wanted: str, to: str) -> Node:
        message = sql(
            "$before || COALESCE($shown, 'NULL') || $after",
            before=f"Column {name!r} holds ",
            shown=self.dialect.exact_text(shown),
            after=f", which is not {wanted}.",
        )
        self.faults.append(case([(bad, message)]))
        return case([(bad, self.dialect.fail(message, to))], value)


def is_finite(number: Node) -> Node:
    return sql("ABS($x) <= 1.7976931348623157e308", x=number)


def _readable_as(wanted: ColumnType) -> tuple[ColumnType, ...]:
    if wanted == "text":
        return ("text", *NUMERIC, *TEMPORAL)
    if wanted == "duration":
        return ("text", "duration")
    return ("text", *(NUMERIC if wanted in NUMERIC else TEMPORAL)) if wanted in SIMPLE else ()


def as_text(value: Node, kind: ColumnType, dialect: Dialect) -> Node:
    """The one spelling that a value has in the model tables, on every engine."""
    if kind in ("number", "duration"):
        return dialect.number_text(value)
    if kind == "date":
        return dialect.date_text(value)
    return dialect.timestamp_text(value) if kind in ("timestamp", "instant") else dialect.exact_text(value)
