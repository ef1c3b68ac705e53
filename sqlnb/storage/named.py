"""A stored model N: the tables N_counts, N_priors, N_logprobs and N_meta."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlglot import exp

from sqlnb.classes import with_shapes
from sqlnb.compiler.merging import COUNT_COLUMNS
from sqlnb.compiler.queries import Request
from sqlnb.compiler.trained import Tables
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error, QueryError
from sqlnb.migrations import FORMAT_VERSION, check_format, stored_logprob_columns
from sqlnb.names import Name, parse_name
from sqlnb.scratch import Scratch
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.storage import macro
from sqlnb.storage.store import Revision, Store
from sqlnb.storage.views import SavedView
from sqlnb.syntax import Node, cast, column, named, select, sql, step, total

MAX_NAME_BYTES = 54  # with "_logprobs", the longest name that every engine keeps whole
META_COLUMNS = ("format_version", "revision", "spec", "checksums", "views")
FIRST_COLUMNS = {
    "counts": COUNT_COLUMNS,
    "priors": ("class", "class_no", "n", "n_rows", "prior", "bias"),
    "logprobs": ("feature", "value", "weight"),
    "meta": META_COLUMNS[:3],
}


@dataclass(frozen=True)
class Meta:
    revision: str
    spec: str = ""
    checksums: list[float] = field(default_factory=list)
    views: list[SavedView] = field(default_factory=list)
    version: int = FORMAT_VERSION


class NamedStore(Store):
    name: Name

    def __init__(self, engine: Engine, name: str) -> None:
        super().__init__(engine)
        self.name = engine.qualify(parse_name(name, engine.dialect.fold))
        if len(self.name.last.encode()) > MAX_NAME_BYTES:
            raise Error(f"A model's name may have at most {MAX_NAME_BYTES} bytes, and {name!r} is longer.")
        self._names = {part: self.name.suffixed(part) for part in FIRST_COLUMNS}
        self._revision: Revision | None = None
        self._replacing: Meta | None = None

    def owns(self, name: Name) -> bool:
        return str(name).lower() in {str(own).lower() for own in self._names.values()}

    def current(self) -> Revision:
        if self._revision is not None:
            with suppress(QueryError):  # if the model is gone, reading it afresh says so
                if self.engine.rows(select([column("revision")], self._names["meta"].node)) == [(self._revision.id,)]:
                    return self._revision
        for _ in range(5):
            meta = self._read_meta()
            try:
                revision = self._open(meta)
            except Error as error:
                if self._read_meta().revision == meta.revision:
                    raise self._damaged(str(error)) from error
            else:
                self._revision = revision
                return revision
        raise Error(f"The model {self.name.last!r} keeps changing while it is read. Try again.")

    def _open(self, meta: Meta) -> Revision:
        spec, tables = Spec.from_json(meta.spec), self._tables(meta.revision)
        revision = Revision(self.engine, spec, tables, meta.revision, stored_logprob_columns(meta.version, spec.labels))
        self._check_whole(revision, meta)
        if spec.shapes is None:
            spec = with_shapes(self.engine, spec, tables.counts)
        return replace(revision, spec=spec.in_zone(self.engine.time_zone()))

    def claim(self, replace: bool) -> None:
        self.engine.lock(self.name)
        found = {part: self._is_ours(part) for part in self._names}
        exists = bool(found["meta"])
        foreign = [self._names[p] for p, ours in found.items() if ours is False or (ours and not exists)]
        if not exists and self.engine.has_macro(macro.name_of(self.name)):
            foreign.append(macro.name_of(self.name))
        if foreign:
            raise Error(f"{foreign[0].last!r} exists and is not part of a sqlnb model. Choose another model name.")
        if exists and not replace:
            raise Error(f"The model {self.name.last!r} exists. Use replace=True (--replace) to fit it again.")
        self._replacing = self._read_meta(strict=False) if exists else None

    def save(self, revision: Revision, scratch: Scratch) -> None:
        old, spec = self._replacing, revision.spec
        stored = Revision(self.engine, spec, self._tables(revision.id), revision.id)
        views = [view for view in old.views if view.exists(self.engine)] if old else []
        if views or self.engine.holds_macros(self.name):
            stored.trained = replace(revision.trained, tables=stored.tables)
        # All that can fail for a reason of ours comes before the first write.
        definitions = {view.name: view.renewed(self.engine, stored.trained) for view in views}
        meta = Meta(revision.id, spec.to_json(), self._checksums(revision), views)
        queries = [*(select([exp.Star()], table) for table in revision.tables), self._meta_query(meta)]
        tables = dict(zip(self._names.values(), queries, strict=True))
        self.engine.publish(tables, definitions, old.revision if old else None, revision.id)
        if self.engine.holds_macros(self.name):
            macro.renew(self.engine, self.name, stored, old.revision if old else None)
        self._revision = stored

    def save_view(self, name: Name, request: Request, source: Source | None, replace: bool) -> None:
        self.engine.lock(self.name)
        model, meta = self.current().trained, self._read_meta()
        view = SavedView.create(self.engine, name, request, source, model, replace)
        for replaced in (other for other in meta.views if other.name == name):
            replaced.drop(self.engine)
        views = [other for other in meta.views if other.name != name]
        listed = Meta(meta.revision, meta.spec, meta.checksums, [*views, view], meta.version)
        self.engine.publish({self._names["meta"]: self._meta_query(listed)}, {}, meta.revision, meta.revision)

    def drop(self) -> None:
        self.engine.lock(self.name)
        meta = self._read_meta(strict=False)
        for view in meta.views:
            view.drop(self.engine)
        if self.engine.holds_macros(self.name):
            macro.drop(self.engine, self.name, meta.revision)
        self.engine.unpublish([name for part, name in self._names.items() if self._is_ours(part)], meta.revision)
        self._revision = None

    def _tables(self, revision: str) -> Tables:
        return Tables(*(self.engine.stored(self._names[part], revision).node for part in Tables._fields))

    def _is_ours(self, part: str, revision: str | None = None) -> bool | None:
        """Whether the table has the columns that ours would; None if there is no such table."""
        name, expected = self._names[part], FIRST_COLUMNS[part]
        name = self.engine.stored(name, revision) if revision else name
        if self.engine.kind(name) is None:
            return None
        return tuple(c for c, _ in self.engine.describe(select([exp.Star()], name.node))[: len(expected)]) == expected

    def _read_meta(self, strict: bool = True) -> Meta:
        """Without `strict`, damage is passed over, so that a damaged model can be replaced or dropped."""
        if not self._is_ours("meta"):
            known = ", ".join(stored_models(self.engine)) or "none"
            raise Error(f"There is no model named {self.name.last!r}. The stored models are: {known}.")
        rows = self.engine.rows(select([exp.Star()], self._names["meta"].node))
        if len(rows) == 1 and (strict or (isinstance(rows[0][0], int) and rows[0][0] > FORMAT_VERSION)):
            check_format(rows[0][0])
        try:
            ((version, revision, spec, checksums, views),) = rows
            if not re.fullmatch("[0-9a-f]+", revision):
                raise ValueError(revision)
            saved = [SavedView.of(view, self.name) for view in json.loads(views)]
            return Meta(revision, spec, list(map(float, json.loads(checksums))), saved, version)
        except (ValueError, TypeError, LookupError) as error:
            if strict:
                raise self._damaged("Its meta table can't be read.") from error
            return Meta("0")

    def _meta_query(self, meta: Meta) -> Node:
        views = json.dumps([view.plain(self.engine, self.name) for view in meta.views])
        texts = (cast(text, "TEXT") for text in (meta.revision, meta.spec, json.dumps(meta.checksums), views))
        return select(map(named, (meta.version, *texts), META_COLUMNS))

    def _checksums(self, revision: Revision) -> list[float]:
        cells = (sql("ABS($cell)", cell=cell) for cell in revision.following.logprobs())
        query = step("counting/checksums", cells=total(cells), **revision.tables._asdict())
        return [float(figure or 0) for figure in self.engine.rows(query)[0]]

    def _check_whole(self, revision: Revision, meta: Meta) -> None:
        for part in Tables._fields:
            if not self._is_ours(part, revision.id):
                raise Error(f"Its table {self._names[part].last!r} is missing or has other columns.")
        found = self._checksums(revision)
        if len(found) != len(meta.checksums) or not all(map(_close, found, meta.checksums)):
            raise Error("Its tables were changed by something other than sqlnb.")

    def _damaged(self, how: str) -> Error:
        return Error(f"The model {self.name.last!r} is damaged. {how} Fit it again with replace=True, or drop it.")


def stored_models(engine: Engine) -> list[str]:
    metas = [name for name in engine.tables_with(META_COLUMNS[0]) if name.last.endswith("_meta")]
    ours = set(engine.tables_with("checksums")).intersection(metas)
    return sorted(str(name.sibling(name.last.removesuffix("_meta"))) for name in ours)


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-10)
