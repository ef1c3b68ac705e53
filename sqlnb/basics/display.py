"""Rows as text for a terminal and as HTML for a notebook. Users' text stays text in both."""

import html
import re
from collections.abc import Sequence
from typing import Any

MAX_WIDTH = 60
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Text whose control characters are spelt out, so that it can't drive a terminal."""
    return CONTROLS.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def cell(value: Any) -> str:
    text = "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else harmless(str(value))
    return text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 3] + "..."


def text_table(names: Sequence[str], rows: Sequence[Sequence[Any]], limit: int | None = None) -> str:
    lines = [list(map(cell, row)) for row in [names, *rows[:limit]]]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    shown = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*shown, "..."] if len(rows[:limit]) < len(rows) else shown)


def html_table(names: Sequence[str], rows: Sequence[Sequence[Any]], limit: int | None = None) -> str:
    def line(tag: str, values: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell(value))}</{tag}>" for value in values) + "</tr>"

    body = "".join(line("td", row) for row in rows[:limit])
    more = f"<p>The first {limit} rows</p>" if len(rows[:limit]) < len(rows) else ""
    return f"<table><thead>{line('th', names)}</thead><tbody>{body}</tbody></table>{more}"
