"""Present CSV files, workbooks and JSON alike: as one query whose columns hold the cells as they were typed."""

import csv
import glob
import logging
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import duckdb
from sqlglot import exp

from sqlnb.errors import Error
from sqlnb.files.file import File, option
from sqlnb.files.layout import Layout, Row
from sqlnb.files.sheets import sheet_rows
from sqlnb.files.text import LONGEST_LINE, Delimited, encoding_of, is_gzipped, open_text
from sqlnb.syntax import Node, call, column, named, quoted, select, sql, union_all

log = logging.getLogger("sqlnb")

SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Cells:
    query: Node  # yields c0, c1 and so on, in file order
    names: list[str]  # "" for a column without one
    sample: Sequence[Sequence[str | None]]  # the first records
    delimiter: str = ""  # of a text file. Semicolons hint at a country where 1.234 is over a thousand
    nested: frozenset[int] = field(default_factory=frozenset)  # the columns that hold JSON lists and objects
    has_blanks: bool = True  # whether a row with nothing in it is padding rather than a record

    def blank(self) -> Node:
        """SQL that is true for a row that is no record. In a file of one column, "" is one."""
        if not self.has_blanks:
            return sql("false")
        if len(self.names) == 1:
            return sql("c0 IS NULL OR (c0 <> '' AND trim(c0) = '')")
        values = (sql("nullif(trim($cell), '')", cell=cell(index)) for index in range(len(self.names)))
        # The first cell nearly always settles it, which spares trimming the others.
        return sql("CASE WHEN c0 >= '!' THEN false ELSE $value IS NULL END", value=call("coalesce", *values))


def cell(index: int) -> Node:
    return column(f"c{index}")


def name_key(name: str) -> str:
    """Headers match whatever their letter case and surrounding spaces."""
    return name.strip().casefold()


def exact(path: Path) -> str:
    """DuckDB takes every path for a glob."""
    return glob.escape(str(path.absolute()))


def run(con: duckdb.DuckDBPyConnection, statement: Node) -> list[tuple]:
    return con.execute(statement.sql("duckdb", copy=False)).fetchall()


def delimited_cells(path: Path, file: File, scratch: Path, rewrite: bool) -> Cells:
    """DuckDB reads a tidy file directly. Any other, or any with `rewrite`, is first streamed into a tidy copy."""
    text = Delimited.detect(path, file, _encoding(path, file, rewrite))
    head = list(islice(text.rows(), (file.skip or 0) + SAMPLE_ROWS))
    layout = Layout.find(head, file, text.label)
    sample = list(layout.records(head))
    # DuckDB counts skipped rows in its own way, so it is left only a header of one line.
    simple_top = layout.start <= 1 and not any("\n" in name for name in head[0][1])
    if text.plain and simple_top and not rewrite:
        query = _read_csv(path, len(layout.names), text.delimiter, text.quote, header=bool(layout.start))
    else:
        query = _tidied(layout, text.rows(), scratch)
    return Cells(query, layout.names, sample, text.delimiter)


def sheet_cells(path: Path, file: File, scratch: Path) -> Cells:
    rows = sheet_rows(path, file)
    head = list(islice(rows, (file.skip or 0) + SAMPLE_ROWS))
    layout = Layout.find(head, file, file.label(path))
    return Cells(_tidied(layout, chain(head, rows), scratch), layout.names, list(layout.records(head)))


def json_cells(path: Path, file: File, scratch: Path) -> Cells:
    """DuckDB finds the keys. Its guesses at types are not used: it would settle 01/02/2024 silently."""
    copy = scratch / uuid.uuid4().hex
    with open_text(path, _encoding(path, file, True)) as source, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(source, target)
    with duckdb.connect() as private:
        read = "read_json($path, sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0)"
        try:
            found = run(private, exp.Describe(this=select([exp.Star()], exp.Table(this=sql(read, path=exact(copy))))))
        except duckdb.Error as error:
            cause = str(error).replace(str(copy), file.label(path)).splitlines()[0].partition(": ")[2]
            raise Error(f"{cause.strip()} Each line must hold one JSON object.") from None
        if [row[0] for row in found] == ["json"]:
            raise Error(f"{file.label(path)} holds no records. Each line must hold one JSON object.")
        nested = frozenset(index for index, row in enumerate(found) if row[1].endswith(("]", ")")))
        types = {row[0]: row[1] if index in nested else "VARCHAR" for index, row in enumerate(found)}
        query = sql(
            "SELECT $cells FROM read_json($path, records = true, hive_partitioning = false, columns = $types)",
            cells=[named(column(quoted(name)), f"c{index}") for index, name in enumerate(types)],
            path=exact(copy),
            types=_struct(types.items()),
        )
        sample = run(private, sql("SELECT COLUMNS(*)::VARCHAR FROM $rows LIMIT $n", rows=query, n=SAMPLE_ROWS))
    return Cells(query, [name.strip() for name in types], sample, nested=nested, has_blanks=False)


def combined(parts: Sequence[Cells], labels: Sequence[str]) -> Cells:
    """A glob's files, one after another. Their columns may come in any order."""
    first, queries = parts[0], [parts[0].query]
    for part, label in zip(parts[1:], labels[1:], strict=True):
        ours, theirs = _positions(first.names), _positions(part.names)
        if odd := sorted(name for name, _ in ours.keys() ^ theirs.keys()):
            raise Error(f"Only one of {labels[0]} and {label} has a column {odd[0]!r}. A glob's files must agree.")
        queries.append(select([named(cell(theirs[key]), f"c{index}") for key, index in ours.items()], part.query))
    return replace(first, query=union_all(queries))


def _positions(names: Sequence[str]) -> dict[tuple[str, int], int]:
    keys = [name_key(name) for name in names]
    return {(key, keys[:index].count(key)): index for index, key in enumerate(keys)}


def _encoding(path: Path, file: File, thorough: bool) -> str:
    if file.encoding:
        return "utf-8-sig" if file.encoding.lower() in ("utf-8", "utf8") else file.encoding
    encoding = encoding_of(path, 2**26 if thorough else 2**20)
    if not encoding.lower().startswith("utf"):
        # A warning, which Python shows by default, since a wrong guess garbles the text without any error.
        log.warning("Reading %s as %s. If it isn't, pass %s.", file.label(path), encoding, option("encoding", "NAME"))
    return encoding


def _tidied(layout: Layout, rows: Iterable[Row], scratch: Path) -> Node:
    copy = scratch / uuid.uuid4().hex
    with copy.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(layout.records(rows))
    return _read_csv(copy, len(layout.names), ",", '"', header=False)


def _read_csv(path: Path, width: int, delimiter: str, quote: str, header: bool) -> Node:
    """With its sniffer off, DuckDB fails on a row that doesn't fit instead of dropping it."""
    return sql(
        """SELECT * FROM read_csv($path, auto_detect = false, columns = $columns, header = $header, delim = $delimiter,
             quote = $quote, escape = $quote, strict_mode = true, allow_quoted_nulls = $many, compression = $zip,
             hive_partitioning = false, max_line_size = $longest, buffer_size = $longest)""",
        path=exact(path),
        columns=_struct((f"c{index}", "VARCHAR") for index in range(width)),
        header=header,
        delimiter=delimiter,
        quote=quote,
        many=width > 1,
        zip="gzip" if is_gzipped(path) else "none",
        longest=LONGEST_LINE,
    )


def _struct(items: Iterable[tuple[str, str]]) -> Node:
    fields = [exp.PropertyEQ(this=quoted(name), expression=exp.Literal.string(value)) for name, value in items]
    return exp.Struct(expressions=fields)
