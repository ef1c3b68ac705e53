"""A real PgBouncer on loopback, in front of a test server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from databases import free_port

SETTINGS = """
[databases]
work = host=127.0.0.1 port={server} user=analyst connect_query='SET search_path = {schema}'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""


@contextmanager
def pgbouncer(db):
    """The address of a pool in transaction mode, whose clients all share one session in the schema of `db`."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        raise RuntimeError("PgBouncer is not installed")
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses root
    with tempfile.TemporaryDirectory(prefix="sqlnb-pgbouncer-") as folder:
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(SETTINGS.format(server=urlsplit(db.url).port, schema=db.schema, port=port))
        if user:
            shutil.chown(folder, user)
            shutil.chown(settings, user)
        with subprocess.Popen([program, settings], user=user, cwd=folder) as process:
            try:
                while not _listens(port):
                    if process.poll() is not None:
                        raise RuntimeError("PgBouncer did not start")
                    time.sleep(0.02)
                yield f"postgresql://analyst@127.0.0.1:{port}/work"
            finally:
                process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
