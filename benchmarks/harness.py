"""Timing and printing, shared by the benchmarks. Every figure is a ratio of times taken side by side in one run."""

import argparse
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb


def arguments(description: str | None, names: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the number of rows by this")
    parser.add_argument("--repeat", type=int, default=3, help="take the best of this many runs")
    parser.add_argument("--cache", type=Path, help="keep the generated data in this folder for the next run")
    if names:
        parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    return parser


def best(job: Callable[[], Any], repeat: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def database(name: str, query: str, cache: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A DuckDB file whose table `data` holds the query's rows."""
    with tempfile.TemporaryDirectory(prefix="sqlnb-benchmark-") as folder:
        path = (cache or Path(folder)) / f"{name}.duckdb"
        path.parent.mkdir(parents=True, exist_ok=True)
        with duckdb.connect(path) as con:
            con.execute("SET enable_progress_bar = false")
            con.execute(f"CREATE TABLE IF NOT EXISTS data AS {query}")
            con.execute("CHECKPOINT")
            yield con


def print_machine(*packages: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("duckdb", "sqlglot", *packages))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n")


def print_head(*names: str) -> None:
    """Start a Markdown table."""
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def times(slower: float, faster: float) -> str:
    return f"{slower / faster:.1f}x"
