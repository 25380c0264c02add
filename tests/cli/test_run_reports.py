"""What `gradlint run` tells of real training, and how it fixes it."""

import json
import re
import shlex
import socket
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.frameworks

ROOT = Path(__file__).parents[2]
PYTHON = ("run", "--python", sys.executable)
LOSSES = """import torch


def length(x):
    return torch.sqrt((x * x).sum(-1))


def never_called(x):
    return torch.sqrt((x * x).sum())
"""
# It has no optimizer, which would take seconds to import.
TRAIN = """import torch
from losses import length

weight = torch.ones(2, requires_grad=True)
for step in range(6):
    x = torch.tensor([[12345.0, 1.0], [step - 2.0, 0.0]])
    (slope,) = torch.autograd.grad(length(weight * x).mean(), weight)
    print("step", step)
"""
RANKS = """import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(6):
    x = torch.ones(3, 2) * (step != 4 or dist.get_rank() != 1)
    optimizer.zero_grad()
    (model(x) * x).square().sum(-1).sqrt().mean().backward()
    optimizer.step()
"""


@pytest.fixture
def broken(project):
    project.write({"losses.py": LOSSES, "train.py": TRAIN})
    return project


def test_it_stops_at_the_bad_step_and_its_command_mends_only_that(broken):
    done = broken.run(*PYTHON, "train.py")
    assert (done.returncode, done.stdout) == (1, "step 0\nstep 1\n")
    assert "losses.py:5:12: GRD101 sqrt-at-zero" in done.stderr
    assert "--> train.py:7:" in done.stderr
    assert (
        "Seen in the backward pass of step 2: "
        "1 of 2 values of `(x * x).sum(-1)` is exactly 0, at index 1."
    ) in done.stderr
    assert "12345" not in done.stderr

    command = shlex.split(done.stderr.rpartition("To apply the fix: gradlint ")[2])
    assert "Fixed 1 problem in losses.py." in broken.run(*command).stderr
    assert broken.read("losses.py").endswith(LOSSES[LOSSES.index("def never_called") :])
    done = broken.run(*PYTHON, "train.py")
    assert (done.returncode, done.stderr, done.stdout.count("step")) == (0, "", 6)


def test_json_has_the_finding_of_check_and_what_was_observed(broken):
    done = broken.run(*PYTHON, "--keep-going", "--output-format", "json", "train.py")
    assert (done.returncode, done.stdout.count("step")) == (1, 6)
    (finding,) = json.loads(done.stderr)
    observed = finding.pop("observed")
    assert (observed["phase"], observed["step"], observed["ranks"]) == ("backward", 2, [])
    checked = broken.findings("--strict", "losses.py")[0]
    assert finding.keys() == checked.keys()
    assert all(finding[key] == checked[key] for key in ("code", "message", "location", "fix"))


def test_diff_writes_nothing_and_other_formats_carry_the_observation(broken):
    done = broken.run(*PYTHON, "--diff", "--output-format", "sarif", "train.py")
    assert (done.returncode, broken.read("losses.py")) == (1, LOSSES)
    assert "-    return torch.sqrt((x * x).sum(-1))\n" in done.stdout
    (result,) = json.loads(done.stderr)["runs"][0]["results"]
    assert "Seen in the backward pass of step 2" in result["message"]["text"]


def test_a_file_that_was_edited_during_the_run_is_not_fixed(broken):
    broken.write(
        {"train.py": TRAIN.replace("weight =", "open('losses.py', 'a').write('#')\nweight =")}
    )
    done = broken.run(*PYTHON, "--fix", "train.py")
    assert broken.read("losses.py") == f"{LOSSES}#"
    assert "losses.py changed during the run" in done.stderr


def test_an_exception_about_a_nan_keeps_its_traceback(project):
    text = "import torch\nmean = torch.zeros(3) / 0\ntorch.distributions.Normal(mean, 1)\n"
    project.write({"train.py": text})
    done = project.run(*PYTHON, "train.py")
    assert done.returncode == 1
    assert re.search(r"Traceback.*ValueError.*train.py:2:8: GRD", done.stderr, re.DOTALL)


def test_a_thread_is_stopped_without_a_traceback(broken):
    text = "import threading, torch\nthreading.Thread(target=__import__, args=['train']).start()\n"
    broken.write({"main.py": text})
    done = broken.run(*PYTHON, "main.py")
    assert (done.returncode, done.stdout) == (1, "step 0\nstep 1\n")
    assert done.stderr.lstrip().startswith("losses.py:5:12: GRD101")


def test_a_fault_of_the_probe_does_not_end_the_training(broken):
    fault = "import sys\nsys.modules['_gradlint_probe.pytorch.watcher']._norms = None\nweight ="
    broken.write({"train.py": TRAIN.replace("weight =", fault)})
    done = broken.run(*PYTHON, "train.py")
    assert (done.returncode, done.stdout.count("step")) == (2, 6)
    assert "error: the probe failed, and the rest ran unwatched" in done.stderr


def test_a_comment_silences_an_untrained_parameter(project):
    lines = [
        "import torch",
        "model = torch.nn.ModuleList([torch.nn.Linear(1, 1)])",
        "model.append(torch.nn.Linear(1, 1))  # gradlint: ignore[untrained-parameter]",
        "optimizer = torch.optim.SGD(model.parameters())",
        "forgotten = torch.nn.Linear(1, 1)",
        "for _ in range(4):",
        "    forgotten(model[0](torch.ones(1))).backward()",
        "    optimizer.step()",
    ]
    project.write({"train.py": "\n".join(lines)})
    done = project.run(*PYTHON, "--output-format", "json", "train.py")
    assert [(it["code"], it["location"]["row"]) for it in json.loads(done.stderr)] == [
        ("GRD604", 5)
    ]


def test_two_ranks_give_one_finding_that_names_the_guilty_one(project):
    project.write({"train.py": RANKS})
    project.env["GLOO_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    launcher = ("-m", "torch.distributed.run", "--nproc-per-node", "2")
    address = ("--master-addr", "127.0.0.1", "--master-port", port)
    done = project.run(
        *PYTHON, "--output-format", "json", "-o", "out", *launcher, *address, "train.py"
    )
    (finding,) = json.loads(project.read("out"))
    assert (done.returncode, finding["location"]["row"]) == (1, 10)
    assert (finding["observed"]["step"], finding["observed"]["ranks"]) == (4, [1])


def test_the_readme_shows_what_the_example_prints(project):
    project.write({"examples/train_torch.py": (ROOT / "examples/train_torch.py").read_text()})
    project.env["VIRTUAL_ENV"] = sys.prefix
    shown = re.search(r"\$ gradlint (run .*)\n((?s:.*?))```", (ROOT / "README.md").read_text())
    lines = project.run(*shown[1].split()).stderr.splitlines()
    assert [line for line in shown[2].splitlines() if line not in (*lines, "...")] == []
