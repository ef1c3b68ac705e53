"""Look names up."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from sqlnb.engines.connection import Connection
from sqlnb.errors import Error
from sqlnb.syntax import Name, everything_in, parse_name


class Catalog(ABC):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def find(self, text: str) -> tuple[Name, str | None]:
        """An existing table or view, and its `kind`."""
        for fold in (self.connection.dialect.fold, str):
            if found := self.locate_with_kind(parse_name(text, fold)):
                return found
        raise Error(f"There is no table or view named {text!r}. A source is the name of one, or a SELECT.")

    @abstractmethod
    def qualify(self, name: Name) -> Name:
        """The full name under which CREATE would put it."""

    @abstractmethod
    def locate(self, name: Name) -> Name | None:
        """The table or view that a query would read under this name, in a form that later finds the same one."""

    @abstractmethod
    def kind(self, name: Name) -> str | None:
        """What a full name holds: "table", "view" or None."""

    def locate_with_kind(self, name: Name) -> tuple[Name, str | None] | None:
        """Both answers, which some engines give in one round trip."""
        return (found, self.kind(found)) if (found := self.locate(name)) else None

    @abstractmethod
    def view_definition(self, name: Name) -> str:
        """The text of a view's query."""

    @abstractmethod
    def tables_with(self, columns: Sequence[str]) -> list[Name]:
        """The tables and views that have all these columns, each by the shortest name that finds it."""

    def is_temporary(self, name: Name) -> bool:
        return False

    def seen_from(self, name: Name, view: Name) -> Name:
        """How a view or macro should spell a name, so that it still works when the database is renamed."""
        return name

    def routine_kind(self, model: Name) -> Literal["macro", "function"] | None:
        """What can score from SQL beside this model: a macro of a table, or a function of a row."""
        return None

    def foreign_routines(self, names: Sequence[Name]) -> list[Name]:
        """Those of the names under which a routine of ours would replace one that isn't."""
        return []

    def starts_with(self, name: Name, columns: Sequence[str]) -> bool:
        """Whether these are a table's first columns."""
        return self.connection.column_names(everything_in(name.node))[: len(columns)] == list(
            map(self.connection.dialect.fold, columns)
        )
