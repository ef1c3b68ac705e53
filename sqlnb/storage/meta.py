"""The one row of a stored model's meta table."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

from sqlnb.engines import Engine
from sqlnb.engines.catalog import Catalog
from sqlnb.engines.connection import Row
from sqlnb.spec.migrations import FORMAT_VERSION
from sqlnb.storage.history import History
from sqlnb.storage.revision import Revision
from sqlnb.storage.views import SavedView
from sqlnb.syntax import Name, Node, cast, literal, named, select, sql, step, total

META_COLUMNS = ("format_version", "revision", "spec", "checksums", "views", "history")


@dataclass(frozen=True)
class Meta:
    revision: str
    spec: str = ""
    checksums: Sequence[float] = ()
    views: Sequence[SavedView] = ()
    history: History = field(default_factory=History)
    version: int = FORMAT_VERSION

    @classmethod
    def of(cls, rows: Sequence[Row], model: Name) -> Self | None:
        """None if it is damaged."""
        try:
            ((version, revision, spec, checksums, views, *later),) = rows
            if not re.fullmatch("[0-9a-f]+", revision):
                return None
            saved = [SavedView.of(view, model) for view in json.loads(views)]
            history = History(**json.loads(later[0])) if later else History()  # version 1 has none
            return cls(revision, spec, list(map(float, json.loads(checksums))), saved, history, version)
        except (ValueError, TypeError, LookupError):
            return None

    @property
    def is_built_by_dbt(self) -> bool:
        """Then it has no checksums: each build makes its tables anew."""
        return bool(self.spec) and not self.checksums

    def query(self, catalog: Catalog, model: Name) -> Node:
        views = json.dumps([view.plain(catalog, model) for view in self.views])
        plain = self.revision, self.spec, json.dumps(self.checksums), views, json.dumps(asdict(self.history))
        texts = (cast(text, "TEXT") for text in plain)
        return select(map(named, [literal(self.version), *texts], META_COLUMNS))


def checksums_of(revision: Revision) -> list[float]:
    cells = total(sql("ABS($cell)", cell=cell) for cell in revision.following.logprobs())
    (figures,) = revision.engine.rows(step("counting/checksums", cells=cells, **revision.tables._asdict()))
    return [float(figure or 0) for figure in figures]


def stored_models(engine: Engine) -> list[str]:
    """As one would type them: in lower case, unless that would name another."""
    fold = engine.dialect.fold
    ending = fold("_meta")
    ours = {name for name in engine.catalog.tables_with([META_COLUMNS[0], "checksums"]) if name.last.endswith(ending)}
    names = (name.sibling(name.last.removesuffix(ending)) for name in ours)
    return sorted(str(Name(tuple(p.lower() if fold(p.lower()) == p else p for p in name.parts))) for name in names)
