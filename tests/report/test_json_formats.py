"""json, gitlab, rdjson and lsp."""

from dataclasses import replace

from report_samples import after_emoji, in_notebook, parsed, penalty

from gradlint.finding import Position


def test_json_has_exactly_the_documented_fields():
    def place(row, start, end):
        return {
            "filename": "loss.py",
            "cell": None,
            "location": {"row": row, "column": start},
            "end_location": {"row": row, "column": end},
        }

    assert parsed("json", *penalty()) == [
        {
            "code": "GRD101",
            "name": "sqrt-at-zero",
            "confidence": "medium",
            "message": "the gradient is NaN when `slopes` is all zeros",
            "trigger": "slopes == 0",
            **place(14, 12, 25),
            "operation": place(14, 12, 25),
            "trace": [{"message": "exactly 0 for such a sample", **place(13, 13, 44)}],
            "fix": {
                "applicability": "safe",
                "message": "add an epsilon inside the root",
                "edits": [{"content": " + 1e-12", **place(14, 24, 24)}],
            },
        }
    ]


def test_json_without_a_fix_in_a_cell():
    [finding] = parsed("json", replace(in_notebook()[1], fix=None))
    assert (finding["fix"], finding["cell"], finding["trace"][0]["cell"]) == (None, 2, 1)


def test_gitlab_fields():
    [issue] = parsed("gitlab", *penalty("./model/loss.py"))
    assert len(issue.pop("fingerprint")) == 64
    assert issue == {
        "description": "GRD101 sqrt-at-zero: the gradient is NaN when `slopes` is all zeros",
        "check_name": "GRD101",
        "severity": "major",
        "location": {
            "path": "model/loss.py",
            "positions": {"begin": {"line": 14, "column": 12}, "end": {"line": 14, "column": 25}},
        },
    }


def test_gitlab_fingerprints_tell_twins_apart_and_survive_a_move():
    _, finding = penalty()
    place = finding.place._replace(location=Position(90, 1), end_location=Position(90, 9))
    moved = replace(finding, place=place)
    first, second = (issue["fingerprint"] for issue in parsed("gitlab", finding, moved))
    assert first != second
    assert parsed("gitlab", moved)[0]["fingerprint"] == first


def test_gitlab_path_starts_at_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("CI_PROJECT_DIR", str(tmp_path.parent))
    assert parsed("gitlab", *penalty())[0]["location"]["path"] == f"{tmp_path.name}/loss.py"


def test_rdjson_counts_bytes_and_suggests_whole_lines():
    source, finding = after_emoji()
    [diagnostic] = parsed("rdjson", source, finding)["diagnostics"]
    assert diagnostic["location"] == {
        "path": "emoji.py",
        "range": {"start": {"line": 1, "column": 13}, "end": {"line": 1, "column": 20}},
    }
    assert (diagnostic["severity"], diagnostic["code"]) == ("WARNING", {"value": "GRD101"})
    lines = {"start": {"line": 1}, "end": {"line": 1}}
    assert diagnostic["suggestions"] == [{"range": lines, "text": 'y = "😀", sqrt(x + 1e-12)'}]


def test_rdjson_suggests_no_edit_to_a_notebook():
    [diagnostic] = parsed("rdjson", *in_notebook())["diagnostics"]
    assert diagnostic["suggestions"] == []
    assert diagnostic["location"]["range"]["start"] == {"line": 1, "column": 1}
    assert "cell 2, line 2: " in diagnostic["message"]


def test_lsp_counts_utf16_units_from_zero():
    [published] = parsed("lsp", *after_emoji())
    assert published["diagnostics"][0]["range"] == {
        "start": {"line": 0, "character": 10},
        "end": {"line": 0, "character": 17},
    }


def test_lsp_has_one_entry_for_each_document(tmp_path):
    source, finding = penalty("50% off.py")
    file, cell = parsed("lsp", source, finding, finding, *in_notebook())
    assert file["uri"] == f"{tmp_path.as_uri()}/50%25%20off.py"
    assert len(file["diagnostics"]) == 2
    assert cell["uri"].endswith("/train.ipynb#cell-2")
    [related] = cell["diagnostics"][0]["relatedInformation"]
    assert related["message"] == "0 here"
    assert related["location"]["uri"].endswith("/train.ipynb#cell-1")
