from pathlib import Path

import pytest

from gradlint import Settings
from gradlint.config import ConfigError


def settings_of(resolver, name="m.py"):
    return resolver.resolve(Path.cwd() / name).settings


def numbers(resolver, name="m.py"):
    return " ".join(code[3:] for code in settings_of(resolver, name).select)


def test_every_key(tree, tmp_path):
    text = """
[tool.gradlint]
select = ["GRD1"]
extend-select = ["single-where"]
ignore = ["GRD102"]
per-file-ignores = {"old/*" = ["GRD2"]}
exclude = ["a"]
extend-exclude = ["b"]
strict = true
baseline = "ci/known.json"
unsafe-fixes = true
fix-style = "exact"
epsilon = 1e-8
target-versions = {tensorflow = "2.22"}
module-aliases = {"my.backend" = "jax.numpy"}
"""
    config = tree({"p/pyproject.toml": text}).resolve(tmp_path / "p/deep/m.py")
    assert config.baseline == tmp_path / "p/ci/known.json"
    assert config.settings == Settings(
        select=["GRD101", "GRD201"],
        strict=True,
        unsafe_fixes=True,
        fix_style="exact",
        epsilon=1e-8,
        target_versions={"tensorflow": "2.22"},
        module_aliases={"my.backend": "jax.numpy"},
    )


def test_the_nearest_file_wins_unmerged(tree):
    resolver = tree(
        {
            "pyproject.toml": "[tool.gradlint]\nselect = ['GRD101']\nstrict = true",
            "other/pyproject.toml": "[tool.ruff]",
            "template/pyproject.toml": "{{ not toml }}",
            "both/gradlint.toml": "select = ['GRD102']",
            "both/pyproject.toml": "[tool.gradlint]\nselect = ['GRD201']",
        }
    )
    assert numbers(resolver, "other/m.py") == numbers(resolver, "template/m.py") == "101"
    assert numbers(resolver, "both/x/m.py") == "102"
    assert not settings_of(resolver, "both/m.py").strict


def test_a_named_file_or_none_replaces_the_search(tree):
    files = {"gradlint.toml": "select = ['GRD101']", "ci/x.toml": "select = ['GRD2']"}
    assert numbers(tree(files, config_file=Path("ci/x.toml"))) == "201"
    assert numbers(tree(files, isolated=True)) == "001 101 102 201"
    with pytest.raises(ConfigError, match=r"no\.toml: cannot be read"):
        tree({}, config_file=Path("no.toml"))


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("select = ['GRD101']\nignore = ['GRD1']", {}, "101"),
        ("select = ['GRD1']\nignore = ['GRD1']", {}, ""),
        ("ignore = ['ALL']\nextend-select = ['single-where']", {}, "201"),
        ("ignore = ['GRD101']", {"select": ["GRD1"]}, "101 102"),
        ("ignore = ['GRD101', 'GRD0']", {"extend_select": ["GRD1"]}, "101 102 201"),
        ("select = ['GRD101', 'GRD201']", {"ignore": ["GRD1"]}, "201"),
        ("per-file-ignores = {'m.py' = ['GRD1']}", {"select": ["GRD101", "GRD2"]}, "201"),
    ],
)
def test_selection(tree, text, flags, expected):
    assert numbers(tree({"gradlint.toml": text}, **flags)) == expected


def test_flags_win_in_both_directions(tree):
    resolver = tree({"gradlint.toml": "strict = true"}, strict=False, unsafe_fixes=True)
    assert (settings_of(resolver).strict, settings_of(resolver).unsafe_fixes) == (False, True)


def test_per_file_ignores(tree):
    text = """
select = ["GRD1", "GRD2"]
[per-file-ignores]
"*_test.py" = ["sqrt-at-zero"]
"./src/old" = ["GRD102"]
"!src/**" = ["GRD2"]
"""
    resolver = tree({"gradlint.toml": text})
    assert numbers(resolver, "src/m.py") == "101 102 201"
    assert numbers(resolver, "src/old/deep/a_test.py") == "201"
    assert numbers(resolver, "tools/src/old/m.py") == "101 102"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("selct = []", "unknown key `selct`. Did you mean `select`?"),
        ("fix_style = 'exact'", "Did you mean `fix-style`?"),
        ("select = 'GRD101'", "`select` must be a list of strings, not 'GRD101'."),
        ("ignore = ['single-were']", "`ignore` names the unknown rule `single-were`. Did you mean"),
        ("select = ['grd201']", "Did you mean `GRD201`?"),
        ("select = ['']", "unknown rule"),
        ("strict = 'yes'", "`strict` must be true or false"),
        ("fix-style = 'exakt'", '"epsilon" or "exact"'),
        ("epsilon = 0.0", "between 0 and 1"),
        ("epsilon = nan", "between 0 and 1"),
        ("epsilon = '1e-8'", "between 0 and 1"),
        ("target-versions = {pytorch = '2'}", "Did you mean `torch`?"),
        ("target-versions = {torch = 2.10}", "`target-versions.torch` must be a string in quotes"),
        ("target-versions = {torch = '>=2'}", 'a version such as "2.16"'),
        ("module-aliases = {my.backend = 'jax'}", "Put a name with dots in quotes"),
        ("module-aliases = {'my/backend' = 'jax'}", "dotted module names"),
        ("per-file-ignores = ['a']", "`per-file-ignores` must be a table"),
        ("per-file-ignores = {a = ['GRD9']}", '`per-file-ignores."a"` names the unknown rule'),
        ("per-file-ignores = {'a\\' = ['GRD1']}", "invalid pattern"),
        ("exclude = [1]", "`exclude` must be a list of strings"),
        ("baseline = true", "`baseline` must be the path of a file"),
        ("select = [", "not valid TOML"),
        ("strict = true\n[tool.gradlint]", "`strict` is outside"),
        (b"\n# \xe9", "line 2 is not valid UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_way_out(tree, text, message):
    with pytest.raises(ConfigError) as caught:
        settings_of(tree({"sub/gradlint.toml": text}), "sub/m.py")
    assert str(caught.value).startswith("sub/gradlint.toml: ")
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["pyproject.toml", "gradlint.toml"])
@pytest.mark.parametrize(
    "header",
    [
        *("tools.gradlint", "gradlint", "Tool.gradlint", "tool.GradLint", "project.gradlint"),
        *("tool.grad-lint", "tool.gradlnt", "tool.gardlint", "tool.gradlint-autodiff"),
        *('"tool.gradlint"', "tool-gradlint"),
    ],
)
def test_settings_under_the_wrong_header_are_an_error(tree, name, header):
    for before in ("", "[tool.gradlint]\n"):
        with pytest.raises(ConfigError) as caught:
            settings_of(tree({name: f"{before}[{header}]\nstrict = true\n"}))
        assert str(caught.value) == (
            f"{name}: `[{header}]` is not read. The settings go in `[tool.gradlint]`."
        )


@pytest.mark.parametrize(
    "text",
    [
        "[tool.gitlint]\nignore = ['T1']",
        "[tool.gdlint]\nexclude = []",
        "[tool.gradlint-rules]\nstrict = true",
        "[tool.poetry.dependencies.gradlint]\ngit = 'url'",
        "[tool.hatch.envs.gradlint]\ndependencies = []",
        "[dependency-groups]\ngradlint = ['gradlint-autodiff']",
        "[project.entry-points.'gradlint.rules']\nown = 'pack'",
    ],
)
def test_other_tables_that_look_alike_are_left_to_their_tools(tree, text):
    assert numbers(tree({"pyproject.toml": text})) == "001 101 102 201"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_as_editors_save_them(tree, encoding, newline):
    text = f"[tool.gradlint]{newline}# é{newline}select = ['GRD2']{newline}"
    assert numbers(tree({"pyproject.toml": text.encode(encoding)})) == "201"


def test_settings_keep_their_own_copy():
    ignored = ["GRD101"]
    settings = Settings(ignore=ignored)
    ignored.append(1)
    assert settings.ignore == ("GRD101",)
