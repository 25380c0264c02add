import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from report_samples import after_emoji, awkward, finding_at, in_notebook, parsed, penalty, place_of

from gradlint.report.line_hashes import line_hashes
from gradlint.source import cells_source

SCHEMA = Path(__file__).parents[3] / "shared/reference/sarif-schema-2.1.0.json"


def checked(log):
    """Assert what GitHub requires, and the OASIS schema if it lies beside the checkout."""
    if SCHEMA.exists():
        schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
        jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    assert log["$schema"]
    assert log["version"] == "2.1.0"
    [run] = log["runs"]
    assert run["columnKind"] == "unicodeCodePoints"
    driver = run["tool"]["driver"]
    assert driver["name"] == "gradlint"
    for rule in driver["rules"]:
        assert rule["id"]
        assert rule["help"]["text"]
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
    for result in run["results"]:
        assert driver["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["level"] in ("note", "warning", "error")
        assert result["message"]["text"]
        assert result["partialFingerprints"]["primaryLocationLineHash"]
        assert location(result)["artifactLocation"]["uri"]
        region = location(result)["region"]
        assert all(region[key] >= 1 for key in ("startLine", "startColumn", "endLine", "endColumn"))
    return run


def location(result):
    return result["locations"][0]["physicalLocation"]


def result_of(*samples):
    [result] = checked(parsed("sarif", *samples))["results"]
    return result


def test_clean_run_still_describes_the_rules():
    run = checked(parsed("sarif"))
    assert run["results"] == []
    [rule] = run["tool"]["driver"]["rules"]
    assert rule["shortDescription"]["text"] == "A square root of a value that reaches zero."


def test_a_rule_has_the_precision_that_was_measured():
    rows = (Path(__file__).parents[2] / "benchmarks/data/untuned.jsonl").read_text().splitlines()
    labels = [json.loads(row)["label"] for row in rows]
    is_mostly_false = labels.count("false") > labels.count("real")
    source, finding = penalty()
    findings = [replace(finding, code=code) for code in ("ACME1", "GRD002", "GRD101")]
    rules = checked(parsed("sarif", source, *findings))["tool"]["driver"]["rules"]
    assert [rule["properties"].get("precision") for rule in rules] == [
        None,
        "very-high",
        "low" if is_mostly_false else "medium",
    ]


def test_trace_is_a_code_flow_that_ends_at_the_finding():
    steps = result_of(*penalty())["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [
        (each["message"]["text"], each["physicalLocation"]["region"]["startLine"])
        for each in (step["location"] for step in steps)
    ] == [("exactly 0 for such a sample", 13), ("the slope of a square root is infinite at 0", 14)]


def test_fix_counts_code_points():
    [change] = result_of(*after_emoji())["fixes"][0]["artifactChanges"]
    assert change["artifactLocation"] == {"uri": "emoji.py"}
    assert change["replacements"] == [
        {
            "deletedRegion": {"startLine": 1, "startColumn": 16, "endLine": 1, "endColumn": 16},
            "insertedContent": {"text": " + 1e-12"},
        }
    ]


def test_notebook_names_its_cell_and_has_no_fix():
    result = result_of(*in_notebook())
    assert result["message"]["text"].startswith("cell 2, line 2: ")
    assert location(result)["region"]["startLine"] == 1
    assert "fixes" not in result


def test_rule_without_a_page_in_a_file_without_text():
    assert result_of(replace(penalty()[1], code="ABC1", name="own"))["ruleId"] == "ABC1"


def test_uri_is_percent_encoded():
    uri = location(result_of(*awkward()))["artifactLocation"]["uri"]
    assert uri.startswith("100%25%20%5Bred%5Da%5B/red%5D%2Cb%3Ac")


def test_uri_follows_links_and_is_absolute_only_outside(tmp_path):
    (tmp_path / "link.py").symlink_to("real.py")
    outside = tmp_path.parent / "other.py"
    results = checked(parsed("sarif", *penalty("link.py"), *penalty(str(outside))))["results"]
    uris = [location(result)["artifactLocation"]["uri"] for result in results]
    assert uris == ["real.py", outside.as_uri()]


@pytest.mark.parametrize(
    ("message", "text"),
    [("x[0] in {a}", "x[0] in {{a}}"), ("f[i](1)", r"f\[i\](1)"), ("x in {0}", "x in {{0}}")],
)
def test_code_is_no_link_or_placeholder(message, text):
    assert result_of(replace(penalty()[1], message=message))["message"]["text"] == text


def test_fingerprints_are_githubs_own():
    # GitHub's upload action gives this value for an empty file.
    assert line_hashes("") == ["c129715d7a2bc9a3:1"]
    first, second, *_ = line_hashes("x = '😀'\n" * 50)
    assert second == first.replace(":1", ":2")
    assert line_hashes("# new\n" + "\tx='😀'\r\n" * 50)[1] == first


def test_equal_cells_have_fingerprints_that_differ_and_survive_a_new_cell():
    def fingerprints(*cells):
        source = cells_source(cells, "train.ipynb")
        numbers = [number for number, cell in enumerate(cells, 1) if "sqrt" in cell]
        findings = [finding_at(place_of(source, "sqrt(s)", number)) for number in numbers]
        results = checked(parsed("sarif", source, *findings))["results"]
        return [result["partialFingerprints"] for result in results]

    first, second = fingerprints("y = sqrt(s)", "y = sqrt(s)")
    assert first != second
    assert fingerprints("new", "y = sqrt(s)", "new", "y = sqrt(s)") == [first, second]


def test_report_of_a_real_run(tmp_path):
    (tmp_path / "broken.py").write_text("def f(:\n")
    (tmp_path / "loss.py").write_text(
        "import torch\ndef f(x):\n    return torch.sqrt((x * x).sum())\n"
    )
    command = [Path(sys.executable).with_name("gradlint"), "check", "--no-cache"]
    done = subprocess.run([*command, "--output-format=sarif"], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    unreadable, hazard = checked(json.loads(done.stdout))["results"]
    assert (unreadable["ruleId"], hazard["ruleId"]) == ("GRD001", "GRD101")
    assert hazard["fixes"]
    assert hazard["codeFlows"]
