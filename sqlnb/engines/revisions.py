"""All-or-nothing changes to a stored model, for engines whose DDL does not roll back."""

import re
import warnings
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from sqlnb.engines.catalog import Catalog
from sqlnb.engines.connection import Query
from sqlnb.engines.publisher import Publisher
from sqlnb.errors import Error, QueryError
from sqlnb.syntax import PREFIX, Name, Node, column, everything_in, named, quoted, scratch_name, select, sql, union_all

REVISION = "[0-9a-f]{12}"


class ListingCatalog(Catalog):
    @abstractmethod
    def named_like(self, pattern: Name) -> list[Name]:
        """The tables and views in a schema, where * in the last part of the name stands for any text."""

    def columns(self, name: Name) -> list[str]:
        """Empty for a table that is missing or can't be read."""
        with suppress(QueryError):
            return self.connection.column_names(everything_in(name.node)) if self.kind(name) else []
        return []

    def has_columns(self, name: Name, columns: Sequence[str]) -> bool:
        return set(map(self.connection.dialect.fold, columns)) <= set(self.columns(name))


class RevisionPublisher(Publisher):
    catalog: ListingCatalog

    def create(self, kind: str, name: Name, query: Query, replace: bool = False) -> None:
        if kind == "VIEW" or self.connection.dialect.replaces_tables:
            super().create(kind, name, query, replace)
        elif replace and self.catalog.kind(name):
            self._swap(name, query)
        else:
            super().create(kind, name, query)

    def _swap(self, name: Name, query: Query) -> None:
        """Without OR REPLACE, the old table is set aside until the new one has its name."""
        draft = name.sibling(self.connection.temporary_name("new"))
        aside = name.sibling(scratch_name(f"old_{name.last}"))  # which no sweep takes
        try:
            self.create("TABLE", draft, query)
            self._rename(name, aside)
            self._rename(draft, name)
        finally:
            if self.catalog.kind(name) is None:
                self._rename(aside, name)
            with suppress(QueryError):
                self.drop("TABLE", draft)
                self.drop("TABLE", aside)

    def _rename(self, old: Name, new: Name) -> None:
        self.connection.run("ALTER TABLE", old.node, "RENAME TO", new.node)

    def stored(self, name: Name, revision: str) -> Name:
        return name.sibling(f"{PREFIX}{name.last}_{revision}")

    def publish(self, tables: Mapping[Name, Node], views: Mapping[Name, str], old: str | None, new: str) -> None:
        """Each revision has tables of its own, and the usual names are views of them. Changing the meta view, which
        names the revision, is the one step that commits."""
        *data, meta = tables
        try:
            for name in data:
                self.create("TABLE", self.stored(name, new), tables[name])
            self._check_unchanged(meta, old)
            for name in data if old else ():
                self._straddle(name, meta, str(old), new)
            self._check_unchanged(meta, old)
            self.create("VIEW", meta, tables[meta], replace=old is not None)
        except BaseException:
            with suppress(QueryError):  # what stays is swept up by the next change
                now = self._revision(meta)
                self._point(data, views if now == new else {}, now)
                self._sweep(data, lambda revision: now != new == revision)
            raise
        try:
            self._point(data, views, new)
            self._sweep(data, lambda revision: revision != new)
        except QueryError as error:  # the change is made, and raising would invite making it twice
            warnings.warn(f"The model is saved, but its views may lag until it next changes: {error}", stacklevel=5)

    def _revision(self, meta: Name) -> str | None:
        rows = self.connection.rows(select([column("revision")], meta.node)) if self.catalog.kind(meta) else []
        return rows[0][0] if len(rows) == 1 and re.fullmatch(REVISION, str(rows[0][0])) else None

    def _check_unchanged(self, meta: Name, old: str | None) -> None:
        if self._revision(meta) not in (old, None):
            raise Error("Something else changed the model meanwhile, so this change was not made. Try again.")

    def _straddle(self, name: Name, meta: Name, old: str, new: str) -> None:
        """Make the view show whichever revision the meta view names, so that all views change with that one."""
        sides = {revision: self.catalog.columns(self.stored(name, revision)) for revision in (new, old)}
        names = list(dict.fromkeys([*sides[new], *sides[old]]))
        shown = (
            select(
                (named(column(quoted(c)) if c in has else None, quoted(c)) for c in names),
                self.stored(name, revision).node,
                where=sql("(SELECT MIN(revision) FROM $meta) = $revision", meta=meta.node, revision=revision),
            )
            for revision, has in sides.items()
            if has
        )
        self.create("VIEW", name, union_all(shown), replace=True)

    def _point(self, names: Sequence[Name], views: Mapping[Name, str], revision: str | None) -> None:
        for name in names if revision else ():
            self.create("VIEW", name, everything_in(self.stored(name, str(revision)).node), replace=True)
        for name, text in views.items():
            self.create("VIEW", name, text, replace=True)

    def _sweep(self, names: Sequence[Name], unwanted: Callable[[str], bool]) -> None:
        """Drop revisions' tables, with those that a killed process left."""
        for found in self.catalog.named_like(names[0].sibling(f"{PREFIX}*")) if names else ():
            revision = found.last.rpartition("_")[2]
            ours = {table.last.lower(): table for table in (self.stored(name, revision) for name in names)}
            if found.last.lower() in ours and re.fullmatch(REVISION, revision) and unwanted(revision):
                self.drop("TABLE", ours[found.last.lower()])  # where letter case counts, `found` may be another model's

    def unpublish(self, tables: Sequence[Name], spared: Collection[Name]) -> None:
        """The meta view goes last of the views, so a drop that stops half-way can be run again."""
        for name in tables:
            if name not in spared and (kind := self.catalog.kind(name)):
                self.drop(kind.upper(), name)
        self._sweep(tables, lambda _: True)
