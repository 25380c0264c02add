import pytest
from cli_project import FIXED, HAZARD, LOGARITHM, rule_class


@pytest.mark.parametrize(
    ("modules", "target"),
    [
        ({"pack.py": rule_class()}, "pack"),
        ({"pack.py": rule_class()}, "pack:Own"),
        (
            {
                "pack/__init__.py": "from pack.deep.own import Own",
                "pack/__main__.py": "raise SystemExit",
                "pack/deep/__init__.py": "",
                "pack/deep/own.py": rule_class(),
            },
            "pack",
        ),
    ],
    ids=["module", "class", "package"],
)
def test_a_pack_adds_its_rules(project, modules, target):
    project.install_pack(modules, target)
    listing = project.run("rule").stdout
    assert listing.count("own-rule") == listing.count("sqrt-at-zero") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import absent", "`extra` (pack) cannot be loaded: ModuleNotFoundError"),
        ("raise SystemExit(0)", "`extra` (pack) cannot be loaded: SystemExit"),
        ("", "no subclass of gradlint.Rule"),
        (rule_class(code="abc"), "the code of pack.Own is 'abc'"),
        (rule_class(name="Own Rule"), "the name of pack.Own"),
        (rule_class(code="GRD001"), "Two rules are called GRD001: pack.Own and gradlint_rules."),
    ],
    ids=["import", "exit", "empty", "code", "name", "duplicate"],
)
def test_a_broken_pack_is_named(project, text, message):
    project.install_pack({"pack.py": text})
    done = project.check()
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_an_error_in_a_rule_costs_one_file_each_time(project):
    project.install_pack({"pack.py": rule_class(check="return 1 / 0")})
    project.write({"a.py": LOGARITHM, "b.py": HAZARD})
    for _ in range(2):
        done = project.check("--exit-zero")
        assert done.returncode == 2
        assert "b.py:3:12: GRD101" in done.stdout
        assert "internal error while checking a.py" in done.stderr
        assert "ZeroDivisionError" in done.stderr


def test_endless_recursion_is_reported_as_the_nesting_limit(project):
    project.install_pack({"pack.py": rule_class(check="return self.check(node, facts)")})
    project.write({"a.py": LOGARITHM})
    (finding,) = project.findings()
    assert "limit is 2,000 levels" in finding["message"]


def test_a_fix_that_never_ends_changes_nothing(project):
    check = "from gradlint import Floor, Hazard; yield Hazard(node, 'Always.', repair=Floor(node))"
    project.install_pack({"pack.py": rule_class(check=check)})
    project.write({"a.py": LOGARITHM, "b.py": HAZARD})
    done = project.check("--fix", "--unsafe-fixes")
    assert (done.returncode, project.read("a.py"), project.read("b.py")) == (2, LOGARITHM, FIXED)
    assert "a.py was left as it is: the fixes for ABC1 never come to an end" in done.stderr
    assert "a.py:3:12: ABC1" in done.stdout


@pytest.mark.parametrize(
    "text", [b"[gradlint.rules]\nextra\n", b"[gradlint.rules]\na = !\n", b"\xff"]
)
def test_damaged_metadata_is_named(project, text):
    project.install_pack({"pack.py": rule_class()})
    project.write({project.site / "pack-1.dist-info/entry_points.txt": text})
    done = project.check()
    assert done.returncode == 2
    assert "damaged `entry_points.txt`" in done.stderr
    assert "Traceback" not in done.stderr
