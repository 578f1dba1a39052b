import re
import shlex
import tomllib
from pathlib import Path

import pytest

import numba_dnm
from docs import options_table
from numba_dnm import train

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "page"}
    for block in blocks(page, "python"):
        if "import onnxruntime" in block:
            pytest.importorskip("onnxruntime")  # it lags behind the newest Python
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize(
    "line",
    sorted(
        {
            line
            for page in PAGES
            for block in blocks(page, "sh")
            for line in re.findall(r"python -m numba_dnm\.train (--dataset [^#\n]*)", block)
        }
    ),
)
def test_a_train_command_runs(line, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "--device cuda" in line or "--scheduler" in line or "--params" in line:
        pytest.skip("needs a GPU, a cluster or a search")
    status, out, _ = run(train, *shlex.split(line), "--runs", 1)
    assert status == 0 and "accuracy" in out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_options_page_follows_the_declarations():
    assert options_table.table() in (ROOT / "docs" / "options.md").read_text()


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert set(re.findall(r"^::: numba_dnm\.(\w+)", page, re.MULTILINE)) >= set(numba_dnm._HOMES)


def test_the_version_is_the_same_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    newest = re.findall(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[0]
    assert project["version"] == newest == numba_dnm.__version__
