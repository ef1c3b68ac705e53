"""The vendors' own clients, with an emulator in place of each service."""

import os
import re
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from databases import free_port
from exports import Emulator, table_query
from google.api_core.exceptions import BadRequest, Conflict, NotFound
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

import sqlnb
from sqlnb.engines import engine_for
from sqlnb.syntax import parse_name

TABLE = r"`shop`\.`(\w+)`\.`(\w+)`"
STATEMENT = re.compile(
    rf"(CREATE|CREATE OR REPLACE|DROP|INSERT) (TABLE|VIEW|INTO)(?: IF EXISTS)? {TABLE}"
    r"(?: OPTIONS \(.*?DAY\)\))?(?: AS)?(.*)",
    re.DOTALL,
)


class Rows(list):
    """What the DB-API cursor asks of a RowIterator."""

    num_dml_affected_rows = total_rows = None

    def _should_use_bqstorage(self, *_, **__):
        return False


class BigQueryOnZetaSQL(bigquery.Client):
    """ZetaSQL analyses and runs each statement's query. This keeps the catalog, and what each job was labelled."""

    def __init__(self, emulator):
        job = bigquery.QueryJobConfig(default_dataset="shop.work", labels={"team": "data"})
        super().__init__("shop", AnonymousCredentials(), default_query_job_config=job)
        self.emulator, self.views, self.kinds, self.labels = emulator, {}, {}, []

    def _plain(self, query):
        """With each view written out, and each table under the name that the emulator has for it."""

        def replacement(found):
            if found.groups() not in self.kinds:
                raise NotFound(f"Not found: Table {found[0]}")
            view = self.views.get(found.groups())
            return f"({self._plain(view)})" if view else f"`{found[1]}_{found[2]}`"

        return re.sub(TABLE, replacement, query)

    def _run(self, statement):
        try:
            rows = Rows(self.emulator.sql(self._plain(statement)))
        except RuntimeError as error:
            raise BadRequest("Invalid query", errors=[{"message": str(error)}]) from None
        rows.schema = list(map(bigquery.SchemaField.from_api_repr, self.emulator.fields))
        return rows

    def query(self, query, job_config):
        assert job_config.dry_run
        return self._run(f"DESCRIBE {query}")

    def query_and_wait(self, query, job_config, page_size=None):
        self.labels.append(job_config.labels)
        if not (found := STATEMENT.fullmatch(query)):
            return self._run(query)
        verb, kind, dataset, table, query = found.groups()
        name, own = (dataset, table), f"`{dataset}_{table}`"
        if verb == "CREATE" and name in self.kinds:
            raise Conflict(f"Already Exists: {name}")
        if verb == "DROP":
            assert self.kinds.pop(name, kind) == kind
            self.views.pop(name, None)
            return self._run("DESCRIBE SELECT 1 AS dropped")
        if verb == "INSERT":
            return self._run(f"CREATE OR REPLACE TABLE {own} AS SELECT * FROM {own} UNION ALL ({query})")
        done = self._run(f"DESCRIBE {query}" if kind == "VIEW" else f"CREATE OR REPLACE TABLE {own} AS {query}")
        names = [field.name.lower() for field in done.schema]
        assert len(set(names)) == len(names) and not any(name.startswith("$") for name in names), names
        self.kinds[name], self.views[name] = kind, query if kind == "VIEW" else None
        return done

    def get_table(self, path):
        if (name := tuple(path.split(".")[1:])) not in self.kinds:
            raise NotFound(path)
        return SimpleNamespace(table_type=self.kinds[name], view_query=self.views[name])

    def list_tables(self, path, page_size=None):
        kinds = {table: kind for (dataset, table), kind in self.kinds.items() if path == f"shop.{dataset}"}
        return [SimpleNamespace(table_id=table, table_type=kind) for table, kind in kinds.items()]


@contextmanager
def fakesnow_server(environment):
    """The port of a server on loopback."""
    port, python = free_port(), Path(environment, "bin", "python")
    command = [python, "-m", "uvicorn", "fakesnow.server:app", "--host", "127.0.0.1", "--port", str(port)]
    # Otherwise the connector asks the clouds' metadata addresses where it is.
    stay_local = mock.patch.dict(os.environ, SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true")
    with stay_local, subprocess.Popen([*command, "--log-level", "critical"], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


class Service:
    """As the classes in databases.py, as far as its tests need."""

    def __init__(self, con, url=None):
        self.con, self.url, self.engine = con, url, engine_for(con)
        self.name, self.sql = self.engine.dialect.name, self.engine.rows

    def path(self, name):
        return self.engine.text(self.engine.catalog.qualify(parse_name(name, self.engine.dialect.fold)).node)

    def table(self, name, columns):
        self.sql(f"CREATE TABLE {self.path(name)} AS {table_query(columns, self.name)}")
        return name

    def objects(self, schema=""):
        pattern = self.engine.catalog.qualify(parse_name(schema + "*", self.engine.dialect.fold))
        return sorted(name.last.lower() for name in self.engine.catalog.named_like(pattern))


@contextmanager
def bigquery_service(environment):
    with closing(Emulator("bigquery", environment)) as emulator:
        yield Service(BigQueryOnZetaSQL(emulator))


@contextmanager
def snowflake_service(environment):
    with fakesnow_server(environment) as port:
        url = f"snowflake://fake:snow@fakesnow/shop/work?host=127.0.0.1&port={port}&protocol=http&network_timeout=20"
        with closing(sqlnb.connect(url)) as con:
            yield Service(con, url)
