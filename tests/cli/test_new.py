"""`pulumi-fission new`. tests/installed deploys each template."""

import errno
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pulumi
import pytest
import yaml
from click.testing import CliRunner

import pulumi_fission as fission
from pulumi_fission.cli import main
from pulumi_fission.cli.templates import TEMPLATES

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new(*arguments):
    return CliRunner().invoke(main, ["new", *arguments], catch_exceptions=False)


def name_of(folder):
    return yaml.safe_load(Path(folder, "Pulumi.yaml").read_text())["name"]


def everything():
    return sorted(map(str, Path().rglob("*")))


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_makes_the_app_that_its_example_makes(name, monkeypatch):
    def apps_of(folder):
        apps = {}

        def record(_name, source_dir, route=None, **arguments):
            apps[folder / source_dir] = arguments
            return SimpleNamespace(url="")

        monkeypatch.setattr(fission, "App", record)
        monkeypatch.setattr(pulumi, "export", lambda *_: None)
        runpy.run_path(folder / "__main__.py")
        return apps

    template = TEMPLATES[name]
    assert new("it", "--template", name).exit_code == 0
    of_example = apps_of(EXAMPLES / template.code.partition("/")[0])[EXAMPLES / template.code]
    assert apps_of(Path("it")) == {Path("it/app"): of_example}
    assert Path("it/app", template.main_file).read_text() == (EXAMPLES / template.code / template.main_file).read_text()


def test_the_default_is_python_and_the_next_commands_end_the_output():
    output = new("my shop").output
    assert sorted(path.name for path in Path("my shop").iterdir()) == [
        ".gitignore",
        "Pulumi.yaml",
        "README.md",
        "__main__.py",
        "app",
    ]
    assert Path("my shop/app/main.py").exists()
    assert re.search(r"  cd 'my shop'\n  \S*fission-local up && eval .*\n  \S*pulumi-fission dev\n", output)


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("deep/down/My_Shop.v2", "my-shop-v2"),
        ("Café", "cafe"),
        ("2024", "2024"),
        ("no", "no"),
        ("日本", "app-[0-9a-f]{6}"),
        ("api 日本", "api-[0-9a-f]{6}"),
        ("x" * 80, "x{50}-[0-9a-f]{6}"),
        ("readyz", "readyz-[0-9a-f]{6}"),
        ("pulumi", "pulumi-[0-9a-f]{6}"),
    ],
)
def test_the_name_comes_from_the_folder(folder, name):
    assert new(folder).exit_code == 0
    assert re.fullmatch(name, name_of(folder))


def test_a_name_can_be_given_and_is_checked():
    assert new("a", "--name", "Shop").exit_code == 0 and name_of("a") == "shop"
    assert "--name: 'a_b' is not a valid name" in new("b", "--name", "a_b").output
    assert not Path("b").exists()


def test_a_mistyped_template_gets_a_suggestion_and_case_does_not_matter():
    refused = new("a", "--template", "fastpai")
    assert refused.exit_code == 2 and "Did you mean fastapi?" in refused.output
    assert everything() == []
    assert new("a", "--template", "FastAPI").exit_code == 0


def test_each_django_project_has_its_own_key():
    def key(folder):
        assert "DEBUG" in new(folder, "-t", "django").output
        return runpy.run_path(f"{folder}/app/mysite/settings.py")["SECRET_KEY"]

    one, other = key("one"), key("other")
    assert one != other and len(one) >= 50


def test_a_virtualenv_and_hidden_files_may_be_there(tmp_path):
    Path("venv").mkdir()
    Path("venv/pyvenv.cfg").touch()
    Path(".git").mkdir()
    Path(".gitignore").write_text("mine")
    done = new(".")
    assert ".gitignore is kept" in done.output and Path(".gitignore").read_text() == "mine"
    assert done.exit_code == 0 and "cd " not in done.output
    assert name_of(".") == tmp_path.name.replace("_", "-")


@pytest.mark.parametrize(
    ("there", "folder", "message"),
    [
        ("a/notes.txt", "a", "already holds 'notes.txt'"),
        ("a/Pulumi.yaml", "a/b/..", "already holds 'Pulumi.yaml'"),
        ("a", "a", "is a file"),
        ("a", "a/b", "Cannot write 'a/b'"),
    ],
)
def test_nothing_is_overwritten(there, folder, message):
    Path(there).parent.mkdir(exist_ok=True)
    Path(there).write_text("mine")
    before, refused = everything(), new(folder)
    assert refused.exit_code and message in refused.output
    assert everything() == before and Path(there).read_text() == "mine"


def test_a_failure_leaves_nothing(monkeypatch):
    rename, moved = Path.rename, []

    def fails_at_the_end(path, target):
        moved.append(path)
        if len(moved) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", fails_at_the_end)
    assert "No space left on device" in new("a/b").output
    assert everything() == []
