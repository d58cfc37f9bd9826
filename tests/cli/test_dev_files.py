"""Which changes on disk `dev` takes for an App's, for the program's or for none, and which log lines it shows."""

import json

import pytest

from pulumi_fission.cli.dev.code import read_code
from pulumi_fission.cli.dev.logs import is_server_noise
from pulumi_fission.cli.dev.program import Program
from pulumi_fission.cli.stack import Project, StackResource
from pulumi_fission.core.cluster import Cluster, allowed_clusters
from pulumi_fission.core.kinds import App
from pulumi_fission.core.settings import Settings
from pulumi_fission.provider.secrecy import Secrets
from tests.core.test_credentials import kubeconfig
from tests.provider.helpers import handler
from tests.support import write_files


def code_of(folder, source_dir, language="python"):
    inputs = {"name": "app", "namespace": "default", "language": language, "source_dir": source_dir}
    resource = StackResource("urn", App, "default/app", inputs, {}, Secrets(), Settings())
    return read_code(resource.with_paths_from(folder))


def deployed_program(folder, files, warnings=None):
    write_files(folder, {"Pulumi.yaml": "name: p\nruntime: python\n"} | files)
    program = Program(Project(folder / "Pulumi.yaml"), (warnings if warnings is not None else []).append)
    with program.deploying():
        return program


@pytest.mark.parametrize(
    "name",
    ["main.py~", "#main.py#", "4913", ".main.py.swx", "main.py___jb_old___", ".goutputstream-A1B2C3", "sedA1b2C3"],
)
def test_an_editors_file_is_no_change(tmp_path, name):
    write_files(tmp_path, {"main.py": handler("one")})
    before = code_of(tmp_path, ".")
    write_files(tmp_path, {name: "x"})
    assert code_of(tmp_path, ".") == before


def test_its_own_output_is_no_change_and_another_text_is(tmp_path):
    write_files(
        tmp_path, {"main.py": handler("one"), "dev.log": f"Stack:   dev, of {tmp_path}/Pulumi.yaml\n", "a.txt": ""}
    )
    assert list(code_of(tmp_path, ".").manifest) == ["a.txt", "main.py"]


def test_a_path_dependency_is_the_apps_and_its_empty_folders_are_watched(tmp_path):
    files = {
        "app/package.json": json.dumps({"dependencies": {"shared": "file:../shared"}}),
        "app/main.js": "module.exports = () => require('shared');",
        "shared/package.json": json.dumps({"name": "shared", "version": "1.0.0"}),
        "shared/index.js": "module.exports = 1;",
    }
    program = deployed_program(tmp_path, files)
    (tmp_path / "shared" / "empty").mkdir()
    before = code_of(tmp_path, "app", "nodejs")
    assert tmp_path / "shared" / "empty" in before.folders
    program.app_paths = set(before.paths)
    write_files(tmp_path, {"shared/index.js": "module.exports = 2;"})
    assert code_of(tmp_path, "app", "nodejs") != before
    assert program.changes() == ""


def test_a_missing_folder_is_a_problem_and_its_place_is_watched(tmp_path):
    code = code_of(tmp_path, "gone/app")
    assert "does not exist" in code.problem
    assert code.folders == {tmp_path}


def test_the_program_inside_an_apps_folder(tmp_path):
    files = {"Pulumi.yaml": "name: p\nruntime: python\nmain: infra.py\n", "infra.py": "import sizes", "sizes.py": ""}
    program = deployed_program(tmp_path, files | {"main.py": handler("one")})
    program.app_paths = {tmp_path}
    write_files(tmp_path, {"main.py": handler("two")})
    assert program.changes() == ""
    write_files(tmp_path, {"sizes.py": "A = 1", "infra.py": "import sizes\n", "Pulumi.dev.yaml": "config: {}"})
    assert program.changes() == "Pulumi.dev.yaml added, infra.py changed, sizes.py changed"


def test_ignored_files_and_pulumis_state_are_not_the_program(tmp_path):
    program = deployed_program(tmp_path, {"__main__.py": "", ".gitignore": "out/\r\n"})
    write_files(tmp_path, {"out/a.json": "1", ".pulumi/dev.json": "1", "node_modules/a/b.js": "", "notes.md": ""})
    assert program.changes() == ""


def test_a_save_during_a_run_calls_for_another_unless_every_run_writes_it(tmp_path):
    program = deployed_program(tmp_path, {"__main__.py": "", "data.json": "0"}, warnings := [])
    found = []
    for number in range(1, 5):
        with program.deploying():
            write_files(tmp_path, {"data.json": str(number)})
        found.append(program.changes())
    assert found == ["data.json changed", "data.json changed", "", ""]
    assert len(warnings) == 1
    write_files(tmp_path, {"data.json": "by hand"})
    assert program.changes() == "data.json changed"


async def test_its_own_client_does_not_follow_the_kubeconfig_to_another_cluster(monkeypatch):
    monkeypatch.setenv("PULUMI_FISSION_AGREED_CLUSTERS", "https://127.0.0.1:1")
    assert await Cluster(json.dumps(kubeconfig())).server() == "https://127.0.0.1:1"
    with pytest.raises(allowed_clusters.ClusterNotAllowed) as refusal:
        await Cluster(json.dumps(kubeconfig(server="https://127.0.0.1:2"))).server()
    assert allowed_clusters.refused_in(f"error: {refusal.value}") == ["https://127.0.0.1:2"]


@pytest.mark.parametrize(
    ("line", "is_hidden"),
    [
        ("[2026-12-29 10:51:05,002] INFO in socket_tracker: Websocket tracker initialized", True),
        ("2026-12-29 10:51:05,005 - INFO - Starting bjoern based server", True),
        ('2026-12-29 10:51:07,734 - DEBUG - moduleName = "fission_adapter"    funcName = "main"', True),
        ("[2026-12-29 10:51:38,535] INFO in server: Found state.json, removing", True),
        ("[2026-12-29 10:51:38,535] INFO in server: order 17 placed", False),
        ("[2026-12-29 10:51:38,535] INFO in main: Received signal Terminated", False),
        ("2026-12-29 10:51:05,005 - ERROR - Exception on / [GET]", False),
        ("Received signal Terminated", False),
    ],
)
def test_only_what_the_python_server_says_of_itself_is_left_out_of_the_log(line, is_hidden):
    assert is_server_noise(line) == is_hidden
