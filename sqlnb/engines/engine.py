"""A live connection, with its catalog and its publisher."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from sqlnb.basics import column_type
from sqlnb.engines.catalog import Catalog
from sqlnb.engines.connection import Connection
from sqlnb.engines.publisher import Publisher
from sqlnb.errors import Error
from sqlnb.syntax import Name, Node, Source, everything_in, is_query, verbatim

SCRATCH_SCHEMAS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # by connection, where the user has named one


class Engine(Connection):
    catalog_type: ClassVar[type[Catalog]]
    publisher_type: ClassVar[type[Publisher]] = Publisher
    reads_files: ClassVar[bool] = False

    @property
    def catalog(self) -> Catalog:
        return self.catalog_type(self)

    @property
    def publisher(self) -> Publisher:
        return self.publisher_type(self, self.catalog)

    def check_session(self) -> None:
        """Before a source is opened: refuse a setting under which our SQL can't work."""

    @contextmanager
    def open(self, source: Any) -> Iterator[Source]:
        """A table, a view or a query; an engine may take its own kinds of frame too."""
        if not isinstance(source, str):
            raise Error(f"On {self.dialect.name} a source is a table name or a SELECT, not a {type(source).__name__}.")
        if is_query(source):
            yield self.inspect(verbatim(source))
        else:
            yield self.inspect_named(*self.catalog.find(source))

    def open_in_order(self, source: Any) -> AbstractContextManager[Source]:
        """The same for a query that gives the rows in their order. A local source's `row_key` then numbers them."""
        return self.open(source)

    def inspect_named(self, name: Name, kind: str | None) -> Source:
        return self.inspect(name.node, rescannable=kind == "table")

    def inspect(self, relation: Node, **traits: Any) -> Source:
        columns = self.describe(everything_in(relation))
        if len(sql_types := dict(columns)) < len(columns):
            raise Error("The source has two columns of one name. Rename one of them.")
        types = {name: column_type(sql_type) for name, sql_type in columns}
        return Source(relation, types, sql_types=sql_types, **traits)
