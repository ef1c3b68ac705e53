"""BigQuery's SQL."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sqlglot import exp

from sqlnb.dialects.dialect import word_pattern
from sqlnb.dialects.warehouse import WarehouseDialect
from sqlnb.syntax import PREFIX, Node, aliased, call, case, cast, column, in_dialect, literal, named, quoted, select

NOT_IN_NAMES = re.compile(r"[^\w\s&%=+:'<>#|-]")  # of columns, even between backticks
AT, ITEM = PREFIX + "at", PREFIX + "item"

bq = partial(in_dialect, "bigquery")


class BigQueryDialect(WarehouseDialect):
    name = "bigquery"
    numbers_rows = False
    replaces_tables = True
    most_characters = 1_024_000
    most_table_columns = 10_000

    def mend(self, tree: Node) -> None:
        # A table's name would hide a column of the same name, and stand for the whole row.
        columns = {found.name for found in tree.find_all(exp.Column)}
        for relation in tree.find_all(exp.Table):
            if relation.name in columns and not relation.alias:
                relation.set("alias", aliased(relation, relation.name + "_step").args["alias"])

    def respelt(self, node: Node) -> Node:
        # A running total takes no NULLS LAST, and ours are ordered by what is never NULL.
        window = node.parent.parent if isinstance(node, exp.Ordered) and node.parent else None
        if isinstance(window, exp.Window) and isinstance(window.this, exp.Sum | exp.Min | exp.Max | exp.Count):
            node.set("nulls_first", not node.args.get("desc"))
        if isinstance(node, exp.Window) and not self.is_exported:  # whose partitions can't be by a FLOAT64
            node.set("partition_by", list(map(_partition_key, node.args.get("partition_by") or ())))
        return super().respelt(node)

    def user_column(self, name: str) -> Node:
        """BigQuery's own loader writes an underscore for a character that it can't take."""
        return quoted("".join(c if unicodedata.category(c)[0] == "M" else NOT_IN_NAMES.sub("_", c) for c in name))

    def number_text(self, number: Node) -> Node:
        return bq(
            """CASE WHEN ABS(:x) >= 1e-12 AND ABS(:x) < 1e18 OR :x = 0
                    THEN CAST(ROUND(CAST(CAST(:x AS STRING) AS BIGNUMERIC), 18) AS STRING)
                    ELSE CAST(:x AS STRING) END""",
            x=number,
        )

    def decimal_text(self, number: Node, digits: int, places: int) -> Node:
        return call("FORMAT", f"%.{places}f", number)  # a cast takes no scale

    def timestamp_text(self, moment: Node) -> Node:
        return call("FORMAT_DATETIME", "%F %H:%M:%E*S", moment)

    def local_time(self, instant: Node, zone: str) -> Node:
        return call("DATETIME", instant, zone)

    def date_part(self, part: str, moment: Node) -> Node:
        if part == "weekday":
            return cast(call("FORMAT_DATETIME", "%u", moment), "BIGINT")
        return super().date_part(part, moment)

    def split_part(self, text: Node, separator: str, number: int | Node) -> Node:
        return _item(call("SPLIT", text, separator), literal(number), first=1)

    def fail(self, message: Node, to: str) -> Node:
        return cast(call("ERROR", message), to)

    def hash(self, values: Sequence[Node]) -> Node:
        return bq(":hashed & 4611686018427387903", hashed=call("FARM_FINGERPRINT", _json(values)))

    def approx_distinct(self, value: Node) -> Node:
        return bq("COUNT(DISTINCT :value)", value=value)  # which reads, and so costs, no more

    def pick(self, position: Node, constants: Sequence[float]) -> Node:
        numbers = self.array([exp.Literal(this=repr(float(constant)), is_string=False) for constant in constants])
        return _item(numbers, position, first=1)

    def unnest(self, source: Node, carried: Sequence[Node], arrays: Mapping[str, Node], outer: bool = False) -> Node:
        first, *others = arrays.values()
        if others and all(isinstance(array, exp.Array) for array in arrays.values()):
            # As one array of structs, no array is built again for each of its items.
            rows = zip(*(array.expressions for array in arrays.values()), strict=True)
            first = self.array([call("STRUCT", *map(named, row, arrays)) for row in rows])
            items = [column(name, ITEM) for name in arrays]
        else:
            items = [column(ITEM), *(_item(array, column(AT)) for array in others)]
        each = exp.Join(this=_unnested(first), side="LEFT" if outer else None, kind=None if outer else "CROSS")
        return select([*carried, *map(named, items, arrays)], source, joins=[each])

    def distinct(self, array: Node) -> Node:
        return call("ARRAY", _from(bq("SELECT DISTINCT :item", item=column(ITEM)), array))

    def size(self, array: Node) -> Node:
        return call("ARRAY_LENGTH", array)

    def concat(self, first: Node, second: Node) -> Node:
        return call("ARRAY_CONCAT", first, second)

    def mapped(self, array: Node, change: Callable[[Node], Node], item_type: str) -> Node:
        changed = call("ARRAY", _from(select([change(column(ITEM))]), array))
        return case([(bq(":array IS NOT NULL", array=array), changed)])

    def texts(self, array: Node) -> Node:
        return self.mapped(array, self.exact_text, "TEXT")

    def json_field(self, json: Node, path: Sequence[str]) -> Node:
        # Of text JSON_QUERY gives text, and of JSON it gives JSON. FORMAT writes either as it is.
        address = "$" + "".join(f'."{key}"' for key in path)
        nested = bq("NULLIF(NULLIF(FORMAT('%t', :found), 'NULL'), 'null')", found=call("JSON_QUERY", json, address))
        return call("COALESCE", call("JSON_VALUE", json, address), nested)

    def field_names(self, value: Node, is_struct: bool) -> Node:
        parsed = value if is_struct else bq("SAFE.PARSE_JSON(:text, wide_number_mode => 'round')", text=value)
        return self.mapped(call("JSON_KEYS", parsed, 1), lambda key: call("TRIM", key, '"'), "TEXT")

    def words(self, text: Node, singles: str) -> Node:
        return call("REGEXP_EXTRACT_ALL", self.lowered(call("NORMALIZE", text)), word_pattern(singles))

    def grams(self, words: Node, length: int) -> Node:
        parts = [_item(words, bq(":at + :n", at=column(AT), n=n)) for n in range(length)]
        whole = bq(":at + :length <= :size", at=column(AT), length=length, size=self.size(words))
        return call("ARRAY", _from(select([self.joined(self.array(parts), " ")], where=whole), words))

    def runs(self, text: Node, length: int, mark: str) -> Node:
        starts = call("GENERATE_ARRAY", 1, bq("LENGTH(:text) + 1 - :length", text=text, length=length))
        return self.mapped(starts, lambda at: call("CONCAT", mark, call("SUBSTR", text, at, length)), "BIGINT")

    def whole_row(self, alias: str) -> Node:
        return column(alias)

    def last_code(self, text: Node) -> Node:
        return call("UNICODE", call("RIGHT", text, 1))

    def row_number(self) -> Node:
        return self.hash([call("GENERATE_UUID")])  # numbering would bring all the rows to one worker

    def row_id(self, values: Sequence[Node]) -> Node:
        return call("SHA256", _json(values))


def _partition_key(key: Node) -> Node:
    """Only a column with our prefix can hold the user's values."""
    return call("TO_JSON_STRING", key) if key.name.startswith(PREFIX) else key


def _item(array: Node, position: Node, first: int = 0) -> Node:
    return exp.Bracket(this=array, expressions=[position], offset=first, safe=True)


def _json(values: Sequence[Node]) -> Node:
    return call("TO_JSON_STRING", call("STRUCT", *(named(literal(v), f"f{at}") for at, v in enumerate(values))))


def _unnested(array: Node) -> Node:
    return bq("SELECT 1 FROM UNNEST(:array) AS sqlnb_item WITH OFFSET AS sqlnb_at", array=array).args["from_"].this


def _from(query: Node, array: Node) -> Node:
    return exp.Select(**query.args | {"from_": exp.From(this=_unnested(array))})


DIALECT = BigQueryDialect()
