"""Bundles, built and run by the stand-in's builders and servers."""

import io
import zipfile

import pytest

from pulumi_fission.core.packaging import LANGUAGES
from tests.packaging.form import VARIABLES, go, python
from tests.packaging.handler_forms import FORMS
from tests.runtimes.pods import build, lay_out, running
from tests.support import eventually

pytestmark = pytest.mark.slow


def unzipped(archive):
    with zipfile.ZipFile(io.BytesIO(archive.read())) as entries:
        return {name: entries.read(name) for name in entries.namelist()}


def built(form, root):
    bundle = LANGUAGES[form.language].bundle(form.tree, form.entrypoint)
    return build(form.language, root, unzipped(bundle.archive()), bundle.build_command)


def specialize(pod, form):
    language = LANGUAGES[form.language]
    bundle = language.bundle(form.tree, form.entrypoint)
    assert bundle.needs_build == form.builds
    lay_out(pod.root / "secrets/team/hello-env", VARIABLES)
    if language.environment_version == 1:
        return pod.specialize_v1(bundle.archive().read())
    if not bundle.needs_build:
        return pod.specialize(unzipped(bundle.archive()), bundle.entrypoint)
    done, deployment = built(form, pod.root)
    assert done.returncode == 0, done.stdout
    assert not [path for path in deployment.rglob("*") if path.is_symlink()]
    return pod.specialize_from(deployment, bundle.entrypoint)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.id)
def test_the_handler_answers_twice(form, tmp_path):
    with running(form.language, tmp_path) as pod:
        assert specialize(pod, form) < 300, pod.log
        for _ in range(2):
            reply = pod.post(
                "/", params={"name": "Zoë"}, content='{"n": 2}', headers={"Content-Type": "application/json"}
            )
            assert reply.status_code == form.status, pod.log
            assert {name: reply.headers.get(name) for name in form.headers} == form.headers
            if isinstance(form.answer, str | bytes):
                assert reply.content == (form.answer.encode() if isinstance(form.answer, str) else form.answer)
            elif form.answer is not None:
                assert reply.json() == form.answer
                assert reply.headers["content-type"].startswith("application/json")
        eventually(lambda: form.log in pod.log, timeout=10)


def test_a_go_build_fails_at_the_users_line_and_without_a_handler(tmp_path):
    done, _ = built(go("broken", "func other() {\n\tfmt.Println(missing)\n}", None), tmp_path)
    assert done.returncode != 0
    assert "main.go:2:14: undefined: missing" in done.stdout
    assert "undefined: Handler" in done.stdout


def test_python_requirements_are_installed_beside_the_handler(tmp_path):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as contents:
        contents.writestr("tool.py", "NAME = 'tool'")
        contents.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1\n")
        contents.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        contents.writestr("tool-1.dist-info/RECORD", "")
    files = {
        "main.py": "import tool\ndef main(): return tool.NAME",
        "requirements.txt": "# café\r\n./tool-1-py3-none-any.whl\r\n".encode("cp1252"),
        "tool-1-py3-none-any.whl": wheel.getvalue(),
    }
    with running("python", tmp_path) as pod:
        assert specialize(pod, python("requirements", files, None, builds=True)) < 300, pod.log
        assert pod.get("/").text == "tool"
