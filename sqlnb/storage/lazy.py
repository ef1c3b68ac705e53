"""Queries that run each time their rows are asked for."""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from sqlnb.compiler.queries import Request
from sqlnb.engines import Engine
from sqlnb.errors import Error, QueryError
from sqlnb.files import is_file
from sqlnb.storage.revision import Revision
from sqlnb.storage.sources import opened
from sqlnb.storage.store import Store
from sqlnb.syntax import Name, Source, everything_in, scratch_name, table

T = TypeVar("T")
ATTEMPTS = 10  # to read a model that others keep changing


class LazyQuery:
    """A query whose text never changes."""

    def __init__(self, engine: Engine, given: Any, text: str = "") -> None:
        self.engine, self.given, self._text = engine, given, text  # `given` is the source, as the user gave it

    def run(self, action: Callable[[str], T], ordered: bool = True, held: ExitStack | None = None) -> T:
        """Do something with the query's text. What that needs stays open until `held` closes."""
        with ExitStack() as stack:
            (held or stack).enter_context(self.engine.transaction())
            return action(self._text)

    def columns(self) -> list[str]:
        return self.run(self.engine.column_names)

    def lasting_text(self, detached: bool = False) -> str:
        """Text that the user may run later. If `detached`, also after the model has changed."""
        return self._text

    def save_view(self, name: Name, replace: bool) -> None:
        raise Error("A view of these rows would never change. Use to_table().")

    def is_models_own(self, name: Name) -> bool:
        return False


class ModelQuery(LazyQuery):
    """A request that is answered by the model as it is then."""

    def __init__(self, store: Store, request: Request, given: Any = None) -> None:
        super().__init__(store.engine, given)
        self.store, self.request = store, request
        self._source: Source | None = None  # once opened, if it needs no closing
        # Report a missing column or a bad option now, unless that would mean reading a file twice.
        if not is_file(given):
            self._attempt(str)

    def run(self, action: Callable[[str], T], ordered: bool = True, held: ExitStack | None = None) -> T:
        return self._attempt(action, ordered, held, prepares=self.engine.repeats_steps and self.request.sums_up)

    def columns(self) -> list[str]:
        return self._attempt(self.engine.column_names)

    def _attempt(
        self, action: Callable[[str], T], ordered: bool = True, held: ExitStack | None = None, prepares: bool = False
    ) -> T:
        """A query that met two revisions of the model is run again."""
        for _ in range(ATTEMPTS):
            revision = self.store.current()
            with suppress(_ModelChangedError):
                try:
                    return self._run_on(revision, action, ordered, held, prepares)
                except QueryError as error:
                    with suppress(QueryError):
                        self._check_unchanged(revision)
                    raise error
        raise Error("The model keeps changing while it is read. Try again.")

    def _run_on(
        self, revision: Revision, action: Callable[[str], T], ordered: bool, held: ExitStack | None, prepares: bool
    ) -> T:
        with ExitStack() as stack:
            source = self._open(revision, stack)
            stack.enter_context(self.engine.transaction())
            if self.engine.isolates:
                self._check_unchanged(revision)
            asked = self.request, source, ordered or bool(source and source.local)
            outcome = action(stack.enter_context(revision.prepared(*asked)) if prepares else revision.text(*asked))
            if not self.engine.isolates:
                self._check_unchanged(revision)
            if held is not None:
                held.enter_context(stack.pop_all())
            return outcome

    def _check_unchanged(self, revision: Revision) -> None:
        if self.store.current() is not revision:
            raise _ModelChangedError

    def lasting_text(self, detached: bool = False) -> str:
        with ExitStack() as stack:
            source = self._open(self.store.current(), stack)
            if source is not None and source.local and self._source is None:
                self.engine.retain(name := scratch_name("source"), everything_in(source.relation))
                self._source = dataclasses.replace(source, relation=table(name))
        if detached:
            return self.store.current().snapshot.text(self.request, self._source, ordered=False)
        self.store.pin()
        return self._attempt(str, ordered=False)

    def save_view(self, name: Name, replace: bool) -> None:
        with ExitStack() as stack:
            source = self._open(self.store.current(), stack)
            with self.engine.transaction():
                self.store.save_view(name, self.request, source, replace)

    def is_models_own(self, name: Name) -> bool:
        return self.store.owns(name)

    def _open(self, revision: Revision, stack: ExitStack) -> Source | None:
        if self.given is None or self._source is not None:
            return self._source
        keep = self.request.options.get("keep", ())
        source = stack.enter_context(
            opened(self.engine, self.given, revision.spec.reading, keep, not self.request.sums_up)
        )
        if not source.local:
            self._source = source
        return source


class _ModelChangedError(Exception):
    pass
