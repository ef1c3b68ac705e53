"""Write the compiler's queries as SQL scripts and dbt models, which then run with no Python."""

from sqlnb.export.dbt import to_dbt
from sqlnb.export.script import to_sql

__all__ = ["to_dbt", "to_sql"]
