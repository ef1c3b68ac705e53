"""Write files that appear whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from sqlglot import exp

from sqlnb.errors import Error, QueryError
from sqlnb.files.file import File, is_file
from sqlnb.syntax import literal

_FORMATS: dict[str, dict[str, str]] = {
    ".csv": {"FORMAT": "csv"},
    ".tsv": {"FORMAT": "csv", "DELIMITER": "\t"},
    ".jsonl": {"FORMAT": "json"},
    ".ndjson": {"FORMAT": "json"},
    ".parquet": {"FORMAT": "parquet"},
}


@contextmanager
def atomic_path(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Iterator[Path]:
    """A path to write to, which replaces `path` when the block ends well. `inputs` may hold any sources."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # a link is written through, not replaced
    if target.exists() and not target.is_file():
        raise Error(f"{path} is a folder or a device. Name a file to write.")
    if target.exists() and any(target.samefile(read) for source in inputs for read in _files(source)):
        raise Error(f"{path} is an input, which writing would destroy. Choose another name for the output.")
    try:
        with tempfile.TemporaryDirectory(prefix=".sqlnb-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        cause = error.strerror if target.parent.is_dir() else "its folder doesn't exist"
        raise Error(f"{path} can't be written: {cause}.") from error


def _files(source: object) -> list[Path]:
    if isinstance(source, str | os.PathLike) and (is_file(source) or os.path.isfile(source)):
        source = File(source)
    if isinstance(source, str):  # a query may name files too
        return [path for _, name in re.findall(r"""(['"])(.+?)\1""", source) for path in File(name).matches()]
    if not isinstance(source, File):
        return []
    return File("/dev/stdin").matches() if source.path == "-" else source.matches()


def write_file(
    con: duckdb.DuckDBPyConnection, query_sql: str, path: str | os.PathLike[str], inputs: Iterable[object] = ()
) -> None:
    """Write a query's rows in the format that the path's extension names."""
    name = Path(path).name.lower()
    options = _FORMATS.get(Path(name.removesuffix(".gz")).suffix)
    if options is None or name.endswith(".parquet.gz"):
        raise Error(
            f"Can't tell which format {path} should have. End it in .csv, .tsv, .jsonl (or these and .gz) or .parquet."
        )
    if name.endswith(".gz"):
        options = {**options, "COMPRESSION": "gzip"}
    with atomic_path(path, inputs) as draft:
        copy = exp.Copy(
            this=exp.Paren(this=exp.Var(this=query_sql + "\n")),  # already SQL
            kind=False,
            files=[literal(str(draft))],
            params=[
                exp.CopyParameter(this=exp.Var(this=key), expression=literal(value)) for key, value in options.items()
            ],
        ).sql("duckdb")
        try:
            con.execute(copy)
        except duckdb.Error as error:
            raise QueryError(f"{path} was not written: {str(error).splitlines()[0]}", copy) from error
