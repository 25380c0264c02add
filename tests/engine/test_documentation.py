import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def test_the_rules_page_is_current():
    generated = runpy.run_path(str(DOCS / "generate.py"))["rules_page"]()
    assert (DOCS / "rules.md").read_text() == generated, "run `make docs`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_rule_pack_of_the_manual_installs_reports_and_fixes(tmp_path):
    page = (DOCS / "rule-packs.md").read_text()
    files = dict(re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, flags=re.DOTALL))
    pack, site = tmp_path / "acme-gradlint", tmp_path / "site"
    pack.mkdir()
    for name, text in files.items():
        (tmp_path if name == "model.py" else pack).joinpath(name).write_text(text)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", site, pack], check=True
    )

    def check(*flags):
        command = [sys.executable, "-m", "gradlint", "check", "--no-cache", *flags, "model.py"]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    tested = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_acme.py"]
    subprocess.run(tested, cwd=pack, check=True)
    report = check("--output-format", "concise")
    assert report.returncode == 1
    assert report.stdout.splitlines()[0] == re.search(r"(?m)^model\.py:.*", page).group()
    assert check("--fix", "--unsafe-fixes").returncode == 0
    assert "x / strength.clamp(min=1e-12)" in (tmp_path / "model.py").read_text()


def test_the_walk_through_prints_what_it_shows(tmp_path):
    file_or_command = r"`([\w.]+)`:\n\n```\w+\n(.*?)```|```console\n\$ gradlint (.*?)\n(.*?)```"
    steps = re.findall(file_or_command, (DOCS / "adopting.md").read_text(), flags=re.DOTALL)
    assert any(arguments for _, _, arguments, _ in steps)
    for name, text, arguments, shown in steps:
        if name:
            (tmp_path / name).write_text(text)
            continue
        command = [sys.executable, "-m", "gradlint", *arguments.split()]
        environment = {**os.environ, "GRADLINT_CACHE_DIR": str(tmp_path / "cache")}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, **streams)
        assert done.stdout == shown, arguments
