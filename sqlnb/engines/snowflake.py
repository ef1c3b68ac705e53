"""Snowflake, through the user's `snowflake.connector` connection."""

import re
from typing import Any

from snowflake.connector.constants import FIELD_ID_TO_NAME
from sqlglot import exp

from sqlnb.basics import iana_name
from sqlnb.dialects.snowflake import DIALECT
from sqlnb.engines.connection import Query
from sqlnb.engines.revisions import RevisionPublisher
from sqlnb.engines.warehouse import TAG, WarehouseCatalog, WarehouseEngine, table_or_view
from sqlnb.syntax import Name, Node, literal

TYPES = {
    **dict.fromkeys(("VARIANT", "OBJECT"), "TEXT"),  # which are read as JSON
    **dict.fromkeys(("TIMESTAMP_LTZ", "TIMESTAMP_TZ"), "TIMESTAMPTZ"),
    **{"REAL": "DOUBLE", "TIMESTAMP_NTZ": "TIMESTAMP", "ARRAY": "TEXT[]"},
}


class SnowflakeCatalog(WarehouseCatalog):
    def kinds(self, pattern: Name) -> dict[str, str]:
        """Unlike INFORMATION_SCHEMA, this wakes no warehouse."""
        like, schema = re.sub(r"\W", "%", pattern.last), Name(self.qualify(pattern).parts[:-1])
        rows = self.connection.run("SHOW TERSE OBJECTS LIKE", literal(like), "IN SCHEMA", schema.node)
        return {name: table_or_view(kind) for _, name, kind, *_ in rows}


class SnowflakePublisher(RevisionPublisher):
    def properties(self, kind: str, name: Name, query: str, replace: bool) -> Node | None:
        return exp.Properties(expressions=[exp.CopyGrantsProperty()]) if replace else None


class SnowflakeEngine(WarehouseEngine):
    dialect, catalog_type, publisher_type = DIALECT, SnowflakeCatalog, SnowflakePublisher
    repeats_steps = False
    scratch_properties = (exp.TransientProperty(),)  # so that no storage is billed once it is dropped

    def execute(self, cursor: Any, text: str) -> None:
        cursor.execute(text, _statement_params={"QUERY_TAG": TAG})

    def describe(self, query: Query) -> list[tuple[str, str]]:
        with self.running(query) as text, self.con.cursor() as cursor:
            return [(column.name, _type_name(column)) for column in cursor.describe(text)]

    def explain_failure(self, error: Exception) -> str:
        """Ours are failed casts, which quote their text."""
        message = " ".join(str(getattr(error, "raw_msg", None) or error).split())
        ours = re.fullmatch(r"[\w ]+ '((?:Column|The) .* .*)' is not recognized", message)
        return ours[1] if ours else message

    def find_current_schema(self) -> tuple[str | None, ...]:
        return self.rows("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()")[0]

    def time_zone(self) -> str | None:
        return iana_name(self.rows("SHOW PARAMETERS LIKE 'TIMEZONE'")[0][1])


def _type_name(column: Any) -> str:
    name = FIELD_ID_TO_NAME[column.type_code]
    if name == "FIXED":  # INTEGER and its kin are all NUMBER(38, 0)
        return f"DECIMAL({column.precision},{column.scale})" if column.scale else "BIGINT"
    return TYPES.get(name, name)


ENGINE = SnowflakeEngine
