"""What is read from a project's folder, and what is said about its dependency files. Nothing is built here."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging import Tree, language, read_project, route_settings
from tests.packaging.form import windows
from tests.packaging.test_languages import SEEDED
from tests.runtimes.pods import lay_out

HANDLER = {"python": {"main.py": "def main(): ..."}, "nodejs": {"main.js": "module.exports = () => 1"}}
HANDLER |= {"ruby": {"handler.rb": ""}, "go": {"main.go": ""}, "php": {"main.php": ""}}
PYPROJECT = '[project]\nname = "a"\ndependencies = ["six>=1.16"]\n'
UV_LOCK = '[[package]]\nname = "a"\nsource = { virtual = "." }\n[[package]]\nname = "six"\nversion = "%s"\n'


def needs(**dependencies):
    return json.dumps({"dependencies": dependencies})


def bundle(name, files, **options):
    return language(name).bundle(Tree.from_files(HANDLER[name] | files), **options)


def read(name, folder, **include):
    return read_project(folder, include, language(name), has_builder=True)


@pytest.mark.parametrize(
    ("name", "files", "warning"),
    [
        ("python", {"requirements.txt": "six", "uv.lock": ""}, "uv.lock is not used, because requirements.txt comes"),
        ("python", {"requirements.txt": "six", "pyproject.toml": PYPROJECT}, "pyproject.toml is not used"),
        ("python", {"src/requirements.txt": "six"}, "src/requirements.txt is not used, because dependencies are read"),
        ("python", {"requirements/prod.txt": "six"}, "requirements/prod.txt is not used"),
        ("python", {"Requirements.txt": "six"}, "Requirements.txt is not used"),
        ("python", {"Pipfile": ""}, "Run `pipenv lock`"),
        ("python", {"pyproject.toml": PYPROJECT, "pdm.lock": ""}, "pdm export"),
        ("python", {"main.py": "from fastapi import FastAPI\napp = FastAPI()"}, "imports fastapi, which Fission's"),
        ("nodejs", {"package.json": needs(ms="2"), "package-lock.json": "", "yarn.lock": ""}, "yarn.lock is not used"),
        (
            "nodejs",
            {"package.json": '{"scripts": {"start": "node --env-file=a main.js"}}', "main.js": "app.listen(1)"},
            "--env-file in the start script is not used",
        ),
        ("nodejs", {"package.json": needs(ms="2"), "bun.lock": ""}, "bun.lock is not used"),
        ("nodejs", {"package.json": '{"devDependencies": {"a": "1"}}', "node_modules/a/x": ""}, "such as a"),
    ],
)
def test_a_dependency_file_without_effect_gets_a_warning(name, files, warning):
    (only,) = bundle(name, files).warnings
    assert warning in only


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[tool.ruff]"},
        {"pyproject.toml": windows(PYPROJECT), "uv.lock": UV_LOCK % "1.17.0"},
        {"requirements.txt": "-r src/requirements.txt", "src/requirements.txt": "six", "requirements-dev.txt": ""},
    ],
)
def test_an_ordinary_python_project_gets_none(files):
    assert bundle("python", files).warnings == ()


@pytest.mark.parametrize(
    ("name", "files", "cause"),
    [
        ("python", {"pyproject.toml": PYPROJECT, "uv.lock": UV_LOCK % "1.15.0"}, "out of date.*six>=1.16. Run uv lock"),
        ("python", {"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML"),
        ("python", {"requirements.txt": "-e ../lib"}, "requirements.txt depends on '../lib'.*include="),
        ("nodejs", {"package.json": needs(lib="file:lib")}, "depends on 'lib', which is not among the files"),
        ("nodejs", {"package.json": needs(shared="file:../shared")}, "package.json depends on '../shared'.*include="),
        ("nodejs", {"package.json": needs(shared="workspace:*")}, "takes shared from a workspace"),
        ("ruby", {"Gemfile": "gem 'a', path: '../a'"}, "Gemfile depends on '../a'"),
        ("go", {"go.mod": "module m\nrequire x.io/a v0.0.0\nreplace x.io/a => ../a"}, "go.mod depends on '../a'"),
        (
            "php",
            {"composer.json": '{"require": {"x/a": "*"}, "repositories": [{"type": "path", "url": "../a"}]}'},
            "composer.json depends on '../a'",
        ),
    ],
)
def test_what_the_builder_could_not_install_is_refused_by_name(name, files, cause):
    with pytest.raises(InvalidInput, match=cause):
        bundle(name, files)


@pytest.mark.parametrize(
    ("wanted", "lock", "builds"),
    [
        ("^2.0.0", {}, False),
        ("2.1.3", {}, True),
        ("github:a/ms", {}, False),
        ("^2.0.0", {"package-lock.json": '{"packages": {"node_modules/ms": {"version": "2.1.3"}}}'}, True),
        ("^2.0.0", {"yarn.lock": 'ms@^2.0.0:\n  version "2.0.0"\n'}, False),
        ("^2.0.0", {"yarn.lock": '"ms@npm:^2.0.0":\r\n  version: 2.1.3\r\n'}, True),
    ],
)
def test_a_stale_node_modules_is_installed_again(wanted, lock, builds):
    files = {"package.json": needs(ms=wanted), "node_modules/ms/package.json": '{"version": "2.0.0"}'} | lock
    assert bundle("nodejs", files).needs_build == builds


def test_code_that_ran_in_an_environment_with_no_builder_still_does():
    for name, files in (
        ("python", {"pyproject.toml": PYPROJECT}),
        ("nodejs", {"package.json": '{"scripts": {"build": "x"}}', "main.js": "require('./made')"}),
    ):
        made = bundle(name, files, has_builder=False)
        assert not made.needs_build and "has no builder" in made.warnings[0]


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ({"index.js": "exports.handler = require('./lib')", "lib.js": ""}, False),
        ({"dist/index.js": "exports.handler = 1"}, False),
        ({"index.js": "exports.handler = require('./dist/lib')"}, True),
        ({"dist/index.js": "exports.handler = 1", "src/index.ts": "export const handler = 1"}, True),
    ],
)
def test_a_build_script_is_run_unless_the_handler_ships_ready(files, runs, tmp_path):
    manifest = {"main": next(iter(files)), "scripts": {"build": "sam build"}}
    installed = {"package.json": json.dumps(manifest), "tsconfig.json": "{}", "node_modules/private/index.js": ""}
    tree = read("nodejs", lay_out(tmp_path, files | installed))
    made = language("nodejs").bundle(tree)
    assert (made.needs_build, "node_modules/private/index.js" not in tree, made.warnings == ()) == (runs,) * 3


def test_setuptools_takes_no_folder_of_the_adapters_for_a_package_of_the_project():
    shipped = Tree.from_zip(bundle("python", {"requirements.txt": "-e ."}).archive(), as_uploaded=False)
    folders = {path.partition("/")[0] for path in shipped.paths if "/" in path}
    assert folders and not [name for name in folders if name.isidentifier() and not name.startswith("_")]


def test_a_workspace_that_searches_without_end_is_refused():
    files = {f"a/b/c/d{number}/x": "" for number in range(200)}
    with pytest.raises(TooLarge, match="search too many folders"):
        bundle("nodejs", files | {"package.json": json.dumps({"workspaces": ["**/" * 9] * 100})})


def test_a_workspace_member_brings_what_it_needs_and_no_more(tmp_path):
    member = {"name": "api", "dependencies": {"shared": "workspace:*"}}
    files = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n  - libs/**\n  - '!apps/old'",
        "pnpm-lock.yaml": "",
        "secrets.txt": "",
        "apps/api/package.json": json.dumps(member),
        "apps/api/main.js": "",
        "apps/api/node_modules/x/index.js": "",
        "apps/web/package.json": '{"name": "web"}',
        "apps/web/page.js": "",
        "apps/old/package.json": "{}",
        "libs/a/shared/package.json": '{"name": "shared"}',
        "libs/a/shared/index.js": "",
        "libs/a/shared/.env": "",
    }
    tree = read("nodejs", lay_out(tmp_path / "repo", files) / "apps/api")
    left_out = {"secrets.txt", "apps/web/page.js", "apps/old/package.json", "libs/a/shared/.env"}
    assert set(tree.paths) == {".fissionproject", *files} - left_out - {"apps/api/node_modules/x/index.js"}
    assert language("nodejs").entry(tree).file == "main.js"
    # As `pulumi-fission import` writes it, and under whatever name the repository was checked out.
    tree.write_to(tmp_path / "exported")
    assert read("nodejs", tmp_path / "exported").digest == tree.digest
    assert read("nodejs", (tmp_path / "repo").rename(tmp_path / "other") / "apps/api").digest == tree.digest


def test_a_folder_that_is_no_member_is_shipped_alone(tmp_path):
    files = {"package.json": '{"workspaces": ["apps/*"]}', "pyproject.toml": PYPROJECT, "uv.lock": UV_LOCK % "1.17.0"}
    inner = {"package.json": needs(ms="2"), "pyproject.toml": PYPROJECT}
    folder = lay_out(lay_out(tmp_path, files) / "tool", inner)
    assert set(read("nodejs", folder).paths) == set(read("python", folder).paths) == set(inner)


def test_a_dependency_on_a_folder_above_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="a folder that holds this one"):
        read("python", lay_out(tmp_path / "a", {"requirements.txt": "-e .."}))


def test_include_adds_folders_and_files(tmp_path):
    lay_out(tmp_path, {"app/main.py": "", "libs/common/a.py": "", "libs/common/.env": "", "words.txt": ""})
    include = {"common": tmp_path / "libs/common", "./data\\w.txt": tmp_path / "words.txt"}
    assert read("python", tmp_path / "app", **include).paths == ("common/a.py", "data/w.txt", "main.py")
    for name, source, cause in (
        ("main.py", "words.txt", "puts a file at 'main.py', where there is one"),
        ("../x", "words.txt", "is not a path inside the package"),
        ("x", "missing", "of `include`, does not exist"),
        ("main.py", "libs", "is both a file and a folder"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            read("python", tmp_path / "app", **{name: tmp_path / source})


def test_only_a_route_whose_names_a_header_would_lose_is_told_to_the_adapter():
    assert route_settings("/a/{id}") == route_settings("/a") == {}
    assert route_settings("/a.b/{userId:[0-9]{1,3}}/{x}") == {
        "variables": ["userId", "x"],
        "route": r"/a\.b/(?P<v0>[0-9]{1,3})/(?P<v1>[^/]+)",
    }


WORDS = [
    *("dependencies", "devDependencies", "workspaces", "packages", "scripts", "build", "start", "main", "name"),
    *("packageManager", "default", "path", "file:..", "../a", "a", "**", "", "/", "pnpm@1", "node ."),
]
DOCUMENTS = st.recursive(
    st.sampled_from([*WORDS, 1, True, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)
LINES = [
    *("[project]", "[[package]]", "[[packages]]", "[tool.uv.sources]", "[tool.poetry.dependencies]", "project = 1"),
    *("dependencies = ['a b', 1]", "dependencies = [{name = 1}]", "name = []", "version = 1", "package = 1"),
    *("source = { editable = '..' }", "source = 1", "a = { path = 'a' }", "a = [{ workspace = true }]"),
    *("directory = { path = 1 }", "-e", "-r requirements.txt", "-r ../x", "a @ file:///x", "\\"),
]


@SEEDED
@given(
    document=DOCUMENTS.map(json.dumps),
    text=st.lists(st.sampled_from(LINES), max_size=5).map("\n".join),
    lock=st.sampled_from(["requirements.txt", "uv.lock", "poetry.lock", "pylock.toml", "pnpm-workspace.yaml"]),
)
def test_any_manifest_is_understood_or_refused(document, text, lock):
    for name, files in (
        ("nodejs", {"package.json": document, "a/package.json": document, lock: text}),
        ("python", {"pyproject.toml": text, lock: text}),
        ("python", {"Pipfile.lock": document}),
    ):
        with contextlib.suppress(InvalidInput):
            assert language(name).unbundle(bundle(name, files).archive()).paths == tuple(sorted(HANDLER[name] | files))
