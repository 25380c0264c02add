"""A scratch project in which the real command runs."""

import json
import os
import subprocess
import sys

HAZARD = "import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n"
SAFE_SQRT = '''


def _safe_sqrt(x):
    """The square root, with a gradient of 0 at 0."""
    nonzero = x != 0
    root = torch.sqrt(torch.where(nonzero, x, 1))
    return torch.where(nonzero, root, 0)
'''
FIXED = HAZARD.replace("torch.sqrt", "_safe_sqrt").replace("\ndef", f"{SAFE_SQRT}def")
CALLER = "import torch\nfrom helper import measure\ndef f(x):\n    return torch.sqrt(measure(x))\n"
HELPER = "def measure(x):\n    return (x * x).sum()\n"
# Two files with this at their end are enough to start two workers.
PADDING = f"# {'-' * 97}\n" * 2100


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


class Project:
    def __init__(self, base):
        self.root = base / "project"
        self.cache = base / "cache"
        self.site = base / "site"
        self.root.mkdir()
        foreign = ("GITHUB_", "NO_COLOR", "FORCE_COLOR", "PYTHONUNBUFFERED", "PYTHONDONTWRITE")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
        self.env["GRADLINT_CACHE_DIR"] = str(self.cache)
        self.env["PYTHONPATH"] = str(self.site)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def start(self, *arguments, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-P", "-m", "gradlint", *arguments]
        return subprocess.Popen(
            command, **{"cwd": self.root, "env": self.env, **streams, **options}
        )

    def run(self, *arguments, stdin=b"", **options):
        with self.start(*arguments, **options) as process:
            output = process.communicate(stdin, timeout=120)
        out, err = ((data or b"").decode("utf-8", "surrogateescape") for data in output)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def check(self, *arguments, **options):
        return self.run("check", *arguments, **options)

    def findings(self, *arguments, **options):
        done = self.check("--output-format", "json", *arguments, **options)
        findings = json.loads(done.stdout or "null")
        assert done.returncode == (1 if findings else 0), done.stderr
        return findings

    def found(self, *arguments, **options):
        return [
            f"{finding['filename']}:{finding['location']['row']} {finding['code']}"
            for finding in self.findings(*arguments, **options)
        ]

    def install_pack(self, modules, target="pack"):
        """Lay out a rule pack as pip would."""
        metadata = {
            "pack-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: pack\nVersion: 1\n",
            "pack-1.dist-info/entry_points.txt": f"[gradlint.rules]\nextra = {target}\n",
        }
        self.write({self.site / name: text for name, text in (modules | metadata).items()})


def rule_class(code="ABC1", name="own-rule", check="return ()"):
    """Return the module of a rule that runs `check` at every logarithm."""
    return f'''
import os, signal, sys, time
from gradlint import Op, Rule
class Own(Rule):
    """An own rule."""
    code, name, operations = {code!r}, {name!r}, [Op.LOG]
    def check(self, node, facts):
        {check}
'''


LOGARITHM = "import torch\ndef f(x):\n    return torch.log(x) * x\n"
