"""The dbt project around an export's folder, as its dbt_project.yml describes it."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from sqlnb.errors import Error
from sqlnb.export.folder import read

SETTINGS = "dbt_project.yml"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder, self._whole = folder, Path(os.path.abspath(folder))
        above = [self._whole, *self._whole.parents]
        found = next((each for each in above if (each / SETTINGS).is_file()), None)
        self.exists, self._settings = found is not None, {} if found is None else _settings(found / SETTINGS)
        root = found or next((each.parent for each in above if each.name == "models"), None)
        if root is None:
            warnings.warn(
                f"{folder} is in no dbt project. When you move it into one's models folder, move the macros and tests"
                " folders that it holds up into the project's.",
                stacklevel=4,
            )
        self.root = (root or self._whole) if folder.is_absolute() else Path(os.path.relpath(root or folder))

    def place(self, kind: str) -> Path:
        """The project's first folder for a "macro" or a "test"."""
        return self._places(kind)[0]

    def _places(self, kind: str) -> list[Path]:
        return [self.root / each for each in self._settings.get(f"{kind}-paths") or [f"{kind}s"]]

    def inherited_materialisation(self, prefix: str) -> str | None:
        """What the project sets for more than this folder, unless it sets something for the folder too."""
        homes = (Path(os.path.abspath(each)) for each in self._places("model"))
        path = next((self._whole.relative_to(home).parts for home in homes if self._whole.is_relative_to(home)), ())
        level, inherited = self._settings.get("models"), None
        for name in (self._settings.get("name"), *path):
            inherited = _materialisation(level) or inherited
            level = level.get(name) if isinstance(level, dict) else None
        own = [each for name, each in level.items() if str(name).startswith(prefix)] if isinstance(level, dict) else []
        if not path:  # the folder holds all the project's models
            inherited, level = _materialisation(level) or inherited, None
        return None if any(map(_materialisation, [level, *own])) else inherited

    def describes(self, model: str) -> bool:
        """Whether a schema file has an entry for the model. dbt allows only one."""
        homes = [self.folder, *self._places("model")]
        entry = re.compile(rf"""name["']?: *["']?{model}\b""")
        return any(entry.search(read(file) or "") for home in homes for file in home.rglob("*.y*ml"))


def _settings(file: Path) -> dict[str, Any]:
    import yaml  # which is slow to import

    try:
        return dict(yaml.safe_load(read(file) or "") or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise Error(f"{file} can't be read: {error}") from error


def _materialisation(level: Any) -> str | None:
    return level.get("+materialized", level.get("materialized")) if isinstance(level, dict) else None
