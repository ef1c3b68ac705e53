"""BigQuery, through the user's `bigquery.Client` or a DB-API connection over one.

Names and columns come from its API, which is free, and not from INFORMATION_SCHEMA, which is billed.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery
from google.cloud.bigquery import dbapi
from sqlglot import exp

from sqlnb.dialects.bigquery import DIALECT, bq
from sqlnb.engines.connection import Query
from sqlnb.engines.warehouse import JSON, TAG, WarehouseCatalog, WarehouseEngine, table_or_view
from sqlnb.syntax import Name

TYPES = {
    "STRING": "TEXT",
    "JSON": JSON,
    "INTEGER": "BIGINT",
    "FLOAT": "DOUBLE",
    "NUMERIC": "DECIMAL(38,9)",
    "BIGNUMERIC": "DECIMAL",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMP": "TIMESTAMPTZ",
}
IN_A_WEEK = "TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 7 DAY)"


class BigQueryCatalog(WarehouseCatalog):
    connection: "BigQueryEngine"

    def qualify(self, name: Name) -> Name:
        return super().qualify(Name(tuple(".".join(name.parts).split("."))))  # one pair of backticks may hold them all

    def _table(self, name: Name) -> Any:
        with self.connection.running(name.node), suppress(NotFound):
            return self.connection.client.get_table(".".join(self.qualify(name).parts))

    def kind(self, name: Name) -> str | None:
        return table_or_view(found.table_type) if (found := self._table(name)) else None

    def view_definition(self, name: Name) -> str:
        return self._table(name).view_query or ""

    def kinds(self, pattern: Name) -> dict[str, str]:
        with self.connection.running(pattern.node):
            found = self.connection.client.list_tables(".".join(self.qualify(pattern).parts[:-1]), page_size=1000)
            return {each.table_id: table_or_view(each.table_type) for each in found}


class BigQueryEngine(WarehouseEngine):
    dialect, catalog_type = DIALECT, BigQueryCatalog
    scratch_properties = (exp.Property(this=exp.Var(this="expiration_timestamp"), value=bq(IN_A_WEEK)),)

    @cached_property
    def client(self) -> Any:
        return self.con._client if isinstance(self.con, dbapi.Connection) else self.con

    def cursor(self) -> Any:
        return dbapi.Connection(self.client, prefer_bqstorage_client=False).cursor()

    def execute(self, cursor: Any, text: str) -> None:
        cursor.execute(text.replace("%", "%%"), job_config=self._job())

    def describe(self, query: Query) -> list[tuple[str, str]]:
        with self.running(query) as text:
            return [
                (field.name, _type_name(field)) for field in self.client.query(text, self._job(dry_run=True)).schema
            ]

    def _job(self, **settings: Any) -> Any:
        """The client adds its own defaults, but not its labels to ours."""
        labels = getattr(self.client.default_query_job_config, "labels", {})
        return bigquery.QueryJobConfig(labels={**labels, "tool": TAG}, **settings)

    def explain_failure(self, error: Exception) -> str:
        cause = next((each for each in error.args if isinstance(each, Exception)), error)  # which the DB-API wraps
        details = getattr(cause, "errors", None)
        return str(details[0]["message"]) if details else super().explain_failure(cause)

    def find_current_schema(self) -> tuple[str | None, ...]:
        dataset = getattr(self.client.default_query_job_config, "default_dataset", None)
        return (dataset.project, dataset.dataset_id) if dataset else (self.client.project, None)

    def time_zone(self) -> str:
        return "UTC"


def _type_name(field: Any) -> str:
    name = TYPES.get(field.field_type, field.field_type)
    if name == "RECORD":
        name = "STRUCT(" + ", ".join(f'"{each.name}" {_type_name(each)}' for each in field.fields) + ")"
    return name + "[]" if field.mode == "REPEATED" else name


ENGINE = BigQueryEngine
