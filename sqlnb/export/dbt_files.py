"""The text of an export's models and macros."""

import re
import textwrap
from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any

from sqlglot import exp

from sqlnb.compiler.terms.level import MISSING
from sqlnb.export.dbt_models import ABOUT, AFTER, DbtModels
from sqlnb.export.jinja import Macro
from sqlnb.export.layout import WIDTH
from sqlnb.export.writer import Writer, comment, with_width
from sqlnb.syntax import Node, data_type, literal

# SQLFluff would indent a macro's Jinja apart from its SQL, and a row of numbers is best on one line.
FLAT = "-- noqa: disable=LT02,LT05\n"
NUMBERS = "What tuning chose. Each build counts the rows afresh by these numbers."
STEPS = "The steps that the models share."


class DbtFiles:
    def __init__(self, models: DbtModels, inherited: str | None) -> None:
        """`inherited` is the materialisation that the project sets above the export's folder."""
        self.prefix, self.dialect, self._models, self._inherited = models.prefix, models.dialect, models, inherited
        queries, self._macros = models.queries(), models.macros.by_name
        bodies = [node for macro in self._macros.values() for node in macro.body]
        self._writer = Writer(self.dialect, [*queries.values(), *bodies], models.options.keep is None, jinja=True)
        self.models = {part: self._model(part, query) for part, query in queries.items()}
        self._texts = {name: self._macro(name, macro) for name, macro in self._macros.items()}
        models.exported.check_length(max(map(self._expanded_length, self.models.values())))

    @property
    def macros(self) -> dict[str, str]:
        """By file."""
        tuned = [text for name, text in self._texts.items() if self._macros[name].is_tuned]
        shared = [text for name, text in self._texts.items() if not self._macros[name].is_tuned]
        helpers = self._helpers("".join([*tuned, *self.models.values()]))
        return {
            "numbers": FLAT + _remark(NUMBERS) + "\n" + "\n".join(tuned),
            "steps": FLAT + _remark(STEPS) + "\n" + "\n".join([*shared, *helpers]),
        }

    def _model(self, part: str, query: Node) -> str:
        head = comment(ABOUT[part])
        if part in AFTER:
            head += f"-- depends_on: {{{{ ref('{self.prefix}_{AFTER[part]}') }}}}\n"
        head += f"{{{{ {self.prefix}_config() }}}}\n"
        names = query.named_selects if isinstance(query, exp.Query) else []
        if part in ("predictions", "holdout_split", "holdout_rows"):
            names += self._models.spec.types  # as far as the kept columns are known
        own = self.dialect.dbt_config(names)
        if part == "settled_counts":
            own |= {
                "materialized": "incremental",
                "incremental_strategy": self.dialect.dbt_upsert,
                "unique_key": "cell",
            }
            own |= {"pre_hook": list(hooks)} if (hooks := self.dialect.dbt_before_upsert) else {}
        return with_width(f"{head}{_config(own)}{self._writer.text(query)}\n")

    def _macro(self, name: str, macro: Macro) -> str:
        opening = f"{{% macro {self.prefix}_{name}({', '.join(macro.parameters)}) "
        body = self._writer.text(*macro.body, only_steps=macro.is_steps)
        line = f"{opening}%}}{body}{{% endmacro %}}"
        is_short = len(line) <= WIDTH and "\n" not in line
        return _remark(macro.why) + (line if is_short else f"{opening}-%}}\n{body}\n{{% endmacro %}}") + "\n"

    def _helpers(self, callers: str) -> list[str]:
        """Those that are used."""
        hooks: dict[str, Any] = {"pre_hook": before} if (before := self.dialect.dbt_hooks()) else {}
        text = Template(resources.files(__package__).joinpath("helpers.jinja").read_text("utf-8")).substitute(
            prefix=self.prefix,
            inherited=repr(self._inherited) if self._inherited else "none",
            hooks=_config(hooks | ({"post_hook": "ANALYZE {{ this }}"} if self.dialect.analyzes else {})),
            missing=self.dialect.render(literal(MISSING)),
            double=self.dialect.render(data_type("DOUBLE")),
        )
        helpers = [helper.rstrip() + "\n" for helper in text.split("\n\n")]
        return [helper for helper in helpers if re.findall(r"macro (\w+\()", helper)[0] in callers]

    def _expanded_length(self, text: str) -> int:
        called = re.findall(rf"\b{self.prefix}_(\w+)\(", re.sub(r"{% macro \w+", "", text))
        bins = self._models.macros.bin_characters if "bin" in called else 0
        return (
            len(text) + bins + sum(self._expanded_length(self._texts[name]) for name in called if name in self._texts)
        )


def _config(settings: Mapping[str, Any]) -> str:
    if not settings:
        return ""
    lines = []
    for name, value in settings.items():
        items = ",\n".join(map(_hook, value)) if isinstance(value, list) else None
        lines.append(f"    {name}={value!r}" if items is None else f"    {name}=[\n{items}\n    ]")
    return "{{ config(\n" + ",\n".join(lines) + "\n) }}\n"


def _hook(text: str) -> str:
    return textwrap.indent(f'"{text}"', " " * 8)


def _remark(text: str) -> str:
    return textwrap.fill(f"{{# {text} #}}", WIDTH, subsequent_indent="   ") + "\n"
