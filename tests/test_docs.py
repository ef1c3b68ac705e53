"""The code in the README and the docs runs, and their links lead somewhere.

Each page runs from the top, in a folder with a copy of examples/: Python blocks in one namespace, SQL blocks on its
`con`, and the shell blocks that start with `sqlnb` or `mkdir`. A block that follows `<!-- not run: why -->` is passed
over. With `--dbt VENV`, shell blocks that end in `dbt build` run too.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\n+)?```(\w*)\n(.*?)```", re.DOTALL)


def runnable(page, with_dbt=False):
    def runs(language, code):
        if language == "sh":
            return code.startswith(("sqlnb ", "mkdir ")) or (with_dbt and code.endswith("dbt build\n"))
        return language in ("python", "sql")

    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for skipped, language, code in blocks if not skipped and runs(language, code)]


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch, pytestconfig):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("target", ".venv"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if dbt := pytestconfig.getoption("dbt"):
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{pytestconfig.invocation_params.dir / dbt}/bin")
        monkeypatch.setenv("DO_NOT_TRACK", "1")
    names = {}
    for language, code in runnable(page, bool(dbt)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sql":
            assert names["con"].execute(code).fetchall()
        else:
            done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
