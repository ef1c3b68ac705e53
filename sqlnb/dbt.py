"""Tune a model inside a dbt project's warehouse, and export it into the project."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlnb.api import fit, record_estimate
from sqlnb.errors import Error
from sqlnb.export.dbt import prefix_for, reference, to_dbt
from sqlnb.export.folder import Exports, Files, read
from sqlnb.export.project import Project
from sqlnb.export.warehouse import warehouse
from sqlnb.report.retuning import retuned
from sqlnb.report.summary import Summary
from sqlnb.spec import Spec, with_rule_of


@dataclass(frozen=True)
class Tuned:
    spec: Spec
    files: Exports
    account: str  # the model's summary or, after a retune, what changed

    def __str__(self) -> str:
        return self.account


def fit_dbt(
    model: str,
    folder: str | os.PathLike[str],
    *,
    train: str,
    score: str,
    fitting: Mapping[str, Any],
    rule: Mapping[str, Any] | None = None,
    dbt_target: str | None = None,
    scratch_schema: str | None = None,
    **options: Any,
) -> Tuned:
    """Tune on `train` where dbt has it, and write the spec `model`.json and the dbt models into the folder.

    `fitting` holds the options of `fit`, and `rule` those of `decide`, whose top share is of `score`. The others are
    those of `to_dbt`. Nothing is left in the warehouse.
    """
    project, rule = Project(Path(folder).expanduser()), dict(rule or {})
    if not project.exists:
        raise Error(f"{folder} is in no dbt project: no folder above it has a dbt_project.yml.")
    options["name"] = prefix_for(prefix_for("", model), options.get("name"))
    spec_file = project.folder / f"{model}.json"
    earlier = _earlier(spec_file, bool(options.get("force")))
    relations = [reference(train), *([reference(score)] if rule.get("top_share") else [])]
    with warehouse(project.root, dbt_target, relations, scratch_schema) as (con, (training, *scored)):
        try:
            fitted = fit(con, training, **fitting)
        except Error as error:
            if not re.search("does not exist|Not found|no table or view", str(error)):
                raise
            raise Error(f"{train} can't be read. If dbt has not built it yet, run dbt build first. {error}") from error
        estimate = record_estimate(fitted, training, **fitting)
        if rule:
            fitted.decide(**rule, source=next(iter(scored), None))
        spec = with_rule_of(earlier, fitted.spec)
        revision = fitted._store.current()
        summary = Summary.of(model, replace(revision, history=replace(revision.history, source=train)), False)
        account = str(summary) if earlier is None else retuned(earlier, spec)
        fitted.drop()
        files = to_dbt(spec, project.folder, train=train, score=score, con=con, **options)
    own = Files({}, {spec_file: spec.to_json()})
    saved = own.check() if options.get("check") else own.write(force=True)
    account += "" if estimate.folds else f"\n{estimate}"
    return Tuned(spec, Exports([*saved, *files], [*saved.written, *files.written], files.removed), account)


def _earlier(file: Path, force: bool) -> Spec | None:
    try:
        return None if (text := read(file)) is None else Spec.from_json(text)
    except Error as error:
        if force:
            return None
        raise Error(f"{file} would be replaced, but it can't be read. {error} Move it, or use --force.") from error
