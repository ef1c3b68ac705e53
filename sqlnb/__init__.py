"""A Naive Bayes classifier that trains and scores as SQL, inside your database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlnb.api import drop, fit, load, models
    from sqlnb.errors import Error, QueryError
    from sqlnb.export import to_dbt, to_sql
    from sqlnb.features import Bernoulli, Binned, Categorical, Counts, Cross, Gaussian, Text
    from sqlnb.files import File
    from sqlnb.model import Model
    from sqlnb.result import Result
    from sqlnb.spec import Spec
    from sqlnb.validation import cross_validate

__all__ = [
    "Bernoulli",
    "Binned",
    "Categorical",
    "Counts",
    "Cross",
    "Error",
    "File",
    "Gaussian",
    "Model",
    "QueryError",
    "Result",
    "Spec",
    "Text",
    "cross_validate",
    "drop",
    "fit",
    "load",
    "models",
    "to_dbt",
    "to_sql",
]


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used, so that `sqlnb --help` starts without DuckDB or sqlglot."""
    if name in __all__:
        for home in ("errors", "features", "files", "spec", "result", "model", "api", "validation", "export"):
            if hasattr(module := import_module(f"sqlnb.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'sqlnb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
