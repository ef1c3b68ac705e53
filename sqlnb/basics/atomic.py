"""Write a file that appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlnb.errors import Error


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which replaces `path` when the block ends well."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # a link is written through, not replaced
    if target.exists() and not target.is_file():
        raise Error(f"{path} is a folder or a device. Name a file to write.")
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
