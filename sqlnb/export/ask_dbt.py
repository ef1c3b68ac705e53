"""Run by dbt's own Python, in the project's folder: print the target's credentials, and a SELECT for each relation."""

import base64
import contextlib
import json
import sys
from typing import Any


def answer(target: str | None, relations: list[str]) -> dict[str, Any]:
    from dbt.adapters.factory import FACTORY
    from dbt.cli.main import dbtRunner

    options = ["--quiet", "--no-introspect", "--no-populate-cache", *(["--target", target] if target else [])]
    queries = []
    for relation in relations:
        # Compiled, it has the SQL of any ephemeral models too.
        outcome: Any = dbtRunner().invoke(["compile", "--inline", "SELECT * FROM {{ " + relation + " }}", *options])
        if not outcome.success:
            sys.exit(" ".join(str(outcome.exception).split()))
        queries.append(outcome.result.results[0].node.compiled_code)
    (adapter,) = FACTORY.adapters.values()
    credentials = adapter.config.credentials
    settings = dict(vars(credentials))
    if credentials.type == "duckdb":
        settings["statements"] = _duckdb_statements(credentials)
    elif credentials.type == "snowflake":
        settings["login"] = credentials.auth_args()
    elif credentials.type in ("trino", "bigquery"):
        settings["method"] = credentials.method
    return {"type": credentials.type, "credentials": settings, "queries": queries}


def _as_json(value: Any) -> Any:
    """A private key is bytes, which Snowflake's connector also takes in base 64."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(getattr(value, "value", value))


def _duckdb_statements(credentials: Any) -> list[str]:
    """What dbt-duckdb runs on a new connection."""
    extensions = (each if isinstance(each, str) else each["name"] for each in credentials.extensions or ())
    settings = (credentials.settings or {}).items()
    return [
        *(f"LOAD {name}" for name in extensions),
        *credentials.secrets_sql(),
        *(attachment.to_sql() for attachment in credentials.attach or ()),
        *(f"SET {name} = '{value}'" for name, value in settings),
    ]


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = answer(**json.load(sys.stdin))
    print(json.dumps(found, default=_as_json))
