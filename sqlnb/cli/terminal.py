"""What the user sees on a terminal: tables, notes and a progress bar."""

import logging
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import click

from sqlnb.basics.display import cell, harmless

PATIENCE = 1.0  # seconds before work counts as long
NARROWEST = 16  # columns are cut down to this width before any is left out
GAP = 3  # between columns


def say(text: object, err: bool = False) -> None:
    click.echo("\n".join(map(harmless, str(text).split("\n"))), err=err)


def note(text: object) -> None:
    say(text, err=True)


@contextmanager
def notes_shown() -> Iterator[None]:
    """Show what the library logs, each message once, since a file may be opened more than once."""
    seen: set[str] = set()

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (message := record.getMessage()) not in seen:
                seen.add(message)
                note(message)

    log, handler = logging.getLogger("sqlnb"), Notes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def progress(doing: str, con: Any) -> Iterator[None]:
    """A bar on standard error once the work has taken a while. It follows the statement that is running."""
    if not sys.stderr.isatty():
        yield
        return
    done, percent = threading.Event(), getattr(con, "query_progress", None)

    def draw() -> None:
        if done.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = (doing, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            # Without a total the bar pulses, which suits an engine that reports no progress.
            task = bar.add_task(doing, total=100 if percent else None)
            while not done.wait(0.1):
                if percent and (reached := percent()) >= 0:
                    bar.update(task, completed=min(reached, 99))

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def print_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print as many columns as fit. Those from `prediction` on go first, unless only a key or two was kept."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(highlight=False)
    lines = [list(map(cell, row)) for row in [names, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_too_wide = sum(widths) + GAP * len(widths) > console.width + GAP
    if is_too_wide and len(rows) == 1 and len(names) > 2:  # a wide row reads best downwards
        return print_table(["column", "value"], list(zip(names, rows[0], strict=True)))
    first = names.index("prediction") if "prediction" in names[3:] else 0
    longest = max(widths)
    while longest > NARROWEST and sum(min(width, longest) + GAP for width in widths[first:]) > console.width + GAP:
        longest -= 1
    widths = [min(width, longest) for width in widths]
    room, fitting = console.width + GAP, []
    for index in [*range(first, len(names)), *range(first)]:
        if (room := room - widths[index] - GAP) < 0:
            break
        fitting.append(index)
    fitting.sort()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index in fitting:
        numeric = all(isinstance(row[index], int | float | Decimal | None) for row in rows)
        table.add_column(
            Text(lines[0][index]), justify="right" if numeric else "left", width=widths[index], no_wrap=True
        )
    for line in lines[1:]:
        table.add_row(*(Text(line[index]) for index in fitting))  # Text, so that [bold] in a value is not markup
    console.print(table)
    if len(fitting) < len(names):
        note(f"Showing {len(fitting)} of {len(names)} columns. For all, use -o FILE or a pipe.")
