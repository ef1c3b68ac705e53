"""One HTML page about a model, which needs no network and runs no script.

quality (the source's rows) + evidence (the model's tables) + samples --charts, page.html--> page
"""

from __future__ import annotations

import datetime
import math
import os
from importlib import resources
from pathlib import Path
from typing import Any

from sqlnb.errors import Error

try:
    import jinja2

    from sqlnb.report import charts
except ImportError as error:
    raise Error("A report needs Jinja2 and matplotlib. Install them, or sqlnb with its [report] extra.") from error

from sqlnb.display import harmless
from sqlnb.files import atomic_path
from sqlnb.report.evidence import Evidence
from sqlnb.report.quality import Quality
from sqlnb.report.samples import sample_rows
from sqlnb.scratch import working
from sqlnb.storage.store import Store


def write_report(store: Store, source: Any, path: str | os.PathLike[str], samples: int) -> Path:
    engine, model = store.engine, store.current()
    with (
        atomic_path(path, [source]) as draft,
        engine.open(source, model.spec.reading) as opened,
        working(engine) as scratch,
    ):
        rows = scratch.stage(opened, list(opened.types or ()))
        quality = Quality(model, rows, scratch)
        page = _template().render(
            name=store.name and store.name.last,
            spec=model.spec,
            today=datetime.date.today(),
            quality=quality,
            evidence=Evidence(model),
            samples=sample_rows(model, rows, samples, scratch),
            charts=charts,
        )
        draft.write_text(page, encoding="utf-8")
    return Path(path)


def _template() -> jinja2.Template:
    def shown(form: str) -> Any:
        return lambda value: "–" if value is None else format(value, form)

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": shown(".1%"),
        "decimal": shown(".3f"),
        "amount": lambda n: f"{n:,.0f}" if n >= 100 else f"{n:.3g}",
        "factor": _factor,
        "text": lambda value: harmless(str(value)) or "(empty)",
    }
    return environment.from_string(resources.files(__name__).joinpath("page.html").read_text(encoding="utf-8"))


def _factor(log: float) -> str:
    """Such as ×2.5 or ×0.40."""
    size = math.exp(min(log, 10))
    return "×999+" if size > 999 else f"×{size:.{(size < 10) + (size < 0.95)}f}"
