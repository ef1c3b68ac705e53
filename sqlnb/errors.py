"""The errors that sqlnb raises. Each message names the cause and the fix."""


class Error(Exception):
    """Base of every error that sqlnb raises."""


class QueryError(Error):
    """The database refused or failed a statement, which is kept in `sql`."""

    def __init__(self, message: str, sql: str = "") -> None:
        super().__init__(message)
        self.sql = sql
