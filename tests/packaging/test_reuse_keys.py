"""Which changes to a project make the builder install again, and which do not."""

import json
import re

import pytest

from pulumi_fission.core.packaging import Tree, language
from tests.packaging.test_handlers import unzipped

PYTHON = {"main.py": "def main(): pass", "notes.txt": ""}
NODE = {"main.js": "module.exports = () => 1", "notes.txt": ""}
GO = {"main.go": 'import "example.com/a"\nfunc Handler() {}', "notes.txt": ""}
RUBY = {"handler.rb": "def handler = 1", "notes.txt": ""}
PHP = {"main.php": "<?php function handler() {}", "notes.txt": ""}
UV_LOCK = """
[[package]]
name = "app"
source = { virtual = "." }
dependencies = [{ name = "lib" }, { name = "six" }]
[[package]]
name = "lib"
source = { editable = "lib" }
[[package]]
name = "six"
source = { registry = "wheels" }
"""
PYPROJECT = '[project]\nname = "app"\ndescription = "A registry."\ndependencies = ["six"]\n'
UNLOCKED_WORKSPACE = '[tool.uv.workspace]\nmembers = ["libs/*"]\n[tool.uv.sources]\nsix = { workspace = true }'
MAKES_ITS_PROGRAM = json.dumps({"name": "lib", "bin": "cli.js", "scripts": {"prepare": "cp source.js cli.js"}})


def package(**fields):
    return json.dumps({"name": "app", "dependencies": {"ms": "2"}} | fields)


def composer(**fields):
    return json.dumps({"require": {"a/b": "*"}} | fields)


def keys(name, files, **options):
    """The digests under which the builder keeps this project's installs."""
    archive = unzipped(language(name).bundle(Tree.from_files(files), **options).archive())
    added = b"\n".join(contents for path, contents in archive.items() if path not in files)
    return re.findall(rb"\b[0-9a-f]{32}\b", added), re.findall(rb'name="([0-9a-f]{16})-', added)


# A language, a project, and the files whose change, arrival or removal must install again.
READ = {
    "requirements": (
        "python",
        PYTHON | {"requirements.txt": "-r req/base.txt\n-i https://${TOKEN}@index.test/simple", "req/base.txt": "six"},
        ["requirements.txt", "req/base.txt"],
    ),
    "paths in requirements": (
        "python",
        PYTHON | {"requirements.txt": "libs/a\nb-1.whl\n--find-links=wheels\nc @ file:///${PWD}/c\n-e ./d # in ./"},
        ["libs/a/a.py", "b-1.whl", "wheels/new.whl", "c/c.py", "d/d.py"],
    ),
    "uv": (
        "python",
        PYTHON | {"pyproject.toml": PYPROJECT, "uv.lock": UV_LOCK, "lib/lib.py": ""},
        ["uv.lock", "pyproject.toml", "uv.toml", "lib/lib.py", "lib/new.py", "wheels/six.whl"],
    ),
    "npm": (
        "nodejs",
        NODE | {"package.json": package(overrides={"a": "file:fork"}), "package-lock.json": "{}"},
        ["package-lock.json", ".npmrc", "patches/ms.patch", "prisma/schema.prisma", "fork/a.js", "node_modules/x/x.js"],
    ),
    "npm with a path": (
        "nodejs",
        NODE | {"package.json": package(dependencies={"lib": "file:lib"}), "lib/package.json": "{}"},
        ["lib/package.json", "lib/index.js"],
    ),
    "injected member": (
        "nodejs",
        NODE
        | {"package.json": package(dependencies={"lib": "workspace:*"}), "lib/package.json": '{"name": "lib"}'}
        | {"pnpm-workspace.yaml": "packages: [lib]\ninjectWorkspacePackages: true"},
        ["lib/index.js", "pnpm-workspace.yaml", ".pnpmfile.cjs"],
    ),
    "go": ("go", GO | {"go.mod": "module app\n"}, ["go.mod", "go.sum", "words/go.mod"]),
    "ruby": (
        "ruby",
        RUBY | {"Gemfile": "source 'https://gems.test'\ngem 'a', path: 'gems/a', require: 'load'\n"},
        ["Gemfile", "Gemfile.lock", ".bundle/config", "gems/a/a.gemspec", "vendor/cache/b.gem"],
    ),
    "php": (
        "php",
        PHP | {"composer.json": composer(repositories=[{"type": "path", "url": "packages/*"}])},
        ["composer.json", "composer.lock", "auth.json", "packages/b/B.php"],
    ),
}


@pytest.mark.parametrize(("name", "files", "read"), READ.values(), ids=READ)
def test_only_a_file_that_the_install_reads_changes_its_key(name, files, read):
    before = keys(name, files)
    assert before[0]
    main = language(name).main_file
    assert keys(name, files | {main: files[main] + "\n", "notes.txt": "edited", "src/new.txt": ""}) == before
    assert [path for path in read if keys(name, files | {path: files.get(path, "") + "\n"}) == before] == []
    assert keys(name, files, namespace="other")[1] != before[1]


@pytest.mark.parametrize(
    ("name", "files", "changed", "is_shared"),
    [
        ("nodejs", NODE | {"package.json": package()}, {"package.json": package(name="b", scripts={"a": "b"})}, True),
        ("nodejs", NODE | {"package.json": package()}, {"package.json": package(dependencies={"ms": "3"})}, False),
        ("python", PYTHON | {"pyproject.toml": PYPROJECT}, {"pyproject.toml": PYPROJECT + 'version = "2"'}, True),
        ("python", PYTHON | {"pyproject.toml": PYPROJECT}, {"pyproject.toml": PYPROJECT.replace("six", "a")}, False),
        ("go", GO, {"b.go": 'import ("fmt"; "example.com/a")'}, True),
        ("go", GO, {"b.go": 'import "example.com/b"'}, False),
    ],
)
def test_only_what_bears_on_the_install_counts(name, files, changed, is_shared):
    assert (keys(name, files) == keys(name, files | changed)) == is_shared


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("python", PYTHON | {"requirements.txt": "-e ."}),
        ("python", PYTHON | {"pyproject.toml": '[project]\nname = "a"\ndynamic = ["dependencies"]'}),
        ("python", PYTHON | {"pyproject.toml": PYPROJECT + UNLOCKED_WORKSPACE}),
        ("nodejs", NODE | {"package.json": package(workspaces=["lib"]), "lib/package.json": MAKES_ITS_PROGRAM}),
        ("nodejs", NODE | {"package.json": package(scripts={"install": "make"})}),
        ("nodejs", NODE | {"package.json": package(), "binding.gyp": "{}"}),
        ("ruby", RUBY | {"Gemfile": "gemspec"}),
        ("ruby", RUBY | {"Gemfile": "gem 'a', \"#{File.read('version')}\""}),
        ("ruby", RUBY | {"Gemfile": "gem 'a', path: folder"}),
        ("php", PHP | {"composer.json": composer(scripts={"post-install-cmd": "make"})}),
        ("php", PHP | {"composer.json": composer(config={"allow-plugins": {"a/b": True}})}),
    ],
)
def test_an_install_that_may_read_any_file_has_no_key(name, files):
    assert keys(name, files)[0] == []
