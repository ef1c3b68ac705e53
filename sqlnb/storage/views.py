"""Saved views. A model remembers its own and writes them again when it changes, so that they follow it."""

import re
import secrets
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from sqlglot import exp

from sqlnb.compiler.queries import QUERIES, Request
from sqlnb.compiler.tables import Tables
from sqlnb.compiler.trained import Trained
from sqlnb.engines import Engine
from sqlnb.engines.catalog import Catalog
from sqlnb.errors import Error
from sqlnb.syntax import PREFIX, Name, Source, aliased, everything_in


@dataclass(frozen=True)
class SavedView:
    """Holds names and options only. A source that is a query becomes a view too, so a model never stores SQL."""

    name: Name
    request: Request
    source: Name | None
    token: str  # marks the view as this one, and not a later one of the same name

    @classmethod
    def create(
        cls, engine: Engine, name: Name, request: Request, source: Source | None, model: Trained, replace: bool
    ) -> Self:
        token, table = secrets.token_hex(6), None
        if source is not None and isinstance(source.relation, exp.Table) and not source.local:
            table = Name.of(source.relation)
        if source is not None and (source.local or (table and engine.catalog.is_temporary(table))):
            raise Error("A view would outlive this source, a file or a temporary or in-memory table. Use to_table().")
        if source is not None and table is None:
            table = name.sibling(f"{PREFIX}source_{token}")
            engine.publisher.create("VIEW", table, everything_in(source.relation))
        view = cls(name, request, table, token)
        engine.publisher.create("VIEW", name, view._definition(engine, model), replace)
        return view

    def exists(self, catalog: Catalog) -> bool:
        return catalog.kind(self.name) == "view" and self._mark in catalog.view_definition(self.name).lower()

    def renewed(self, engine: Engine, model: Trained) -> str:
        try:
            return self._definition(engine, model)
        except (Error, TypeError) as error:
            raise Error(
                f"The view {self.name.last!r} could not follow this change, so drop it first. {error}"
            ) from error

    def drop(self, engine: Engine) -> None:
        if self.exists(engine.catalog):
            engine.publisher.drop("VIEW", self.name)
        if self.source is not None and self.source.last == f"{PREFIX}source_{self.token}":
            engine.publisher.drop("VIEW", self.source)

    def plain(self, catalog: Catalog, model: Name) -> dict[str, Any]:
        """Names are as seen from the model, so that they hold when its database is attached under another."""
        name, source = (name and catalog.seen_from(name, model).parts for name in (self.name, self.source))
        return {"name": name, "source": source, "token": self.token, **asdict(self.request)}

    @classmethod
    def of(cls, plain: dict[str, Any], model: Name) -> Self:
        def full(parts: list[str]) -> Name:
            return Name((*model.parts[: max(len(model.parts) - len(parts), 0)], *map(str, parts)))

        if plain["query"] not in QUERIES or not re.fullmatch("[0-9a-f]+", plain["token"]):
            raise ValueError(plain)
        request = Request(plain["query"], dict(plain["options"]))
        return cls(full(plain["name"]), request, plain["source"] and full(plain["source"]), plain["token"])

    @property
    def _mark(self) -> str:
        return f"{PREFIX}view_{self.token}"

    def _definition(self, engine: Engine, model: Trained) -> str:
        source = None
        if self.source is not None:
            if engine.catalog.locate(self.source) is None:
                raise Error(f"Its source, {self.source.last!r}, is gone.")
            relation = engine.catalog.seen_from(self.source, self.name).node
            source = replace(engine.inspect_named(self.source, engine.catalog.kind(self.source)), relation=relation)
        tables = Tables(*(engine.catalog.seen_from(Name.of(table), self.name).node for table in model.tables))
        query = self.request.compile(replace(model, tables=tables), source)
        return engine.text(everything_in(aliased(query, self._mark)))
