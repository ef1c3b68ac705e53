"""The command that proves sqlnb on the user's database."""

import platform
from importlib.metadata import version

import click

import sqlnb
from sqlnb.basics.display import harmless
from sqlnb.cli import options
from sqlnb.cli.database import connected
from sqlnb.cli.output import write_text
from sqlnb.cli.terminal import say


@click.command()
@click.option("--sql", "file", metavar="FILE", help="Write the statements that failed to a file.")
@options.db
def check(db: str, file: str | None) -> None:
    """Run every kind of feature and call on small synthetic tables, and compare the results with DuckDB's.

    It reads none of your tables, and removes its own. Attach what it prints to a bug report.

    \b
      sqlnb check --db "trino://me@host/lake/scratch"
    """
    versions = ", ".join(f"{name} {version(name)}" for name in ("sqlnb", "sqlglot", "duckdb"))
    engine, outcomes = db.partition("://")[0] if "://" in db else "duckdb", []
    with connected(db if "://" in db else ":memory:", "scratch") as con:
        say(f"Checking {engine}: {versions}, Python {platform.python_version()}")
        for outcome in sqlnb.check(con):
            outcomes.append(outcome)
            verdict = "FAILED" if outcome.failure else "passed"
            cause = f": {outcome.failure}" if outcome.failure else ""
            say(harmless(f"{verdict} {outcome.seconds:6.1f} s  {outcome.name}{cause}"))
    failed = [outcome for outcome in outcomes if outcome.failure]
    if file:
        write_text("".join(f"-- {each.name}\n{each.sql};\n\n" for each in failed if each.sql), file, [db])
    if failed:
        raise sqlnb.Error(f"{len(failed)} of {len(outcomes)} checks failed.")
    say(f"All {len(outcomes)} checks passed.")


COMMANDS = [check]
