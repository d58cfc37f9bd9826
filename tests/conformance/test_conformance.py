"""Each framework gives the same answers under its own server and as an App, beneath a route of the router."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest

from fission_local import tools
from fission_local.runtimes import RUNTIMES
from tests.conformance.suite import answers
from tests.core.deploying import Resource, connect
from tests.runtimes.pods import accepts
from tests.support import eventually, http_get

APPS = Path(__file__).with_name("apps")
STARLETTE = ["starlette", "python-multipart"]
# The entrypoint, what the App installs, and the framework's own server.
PYTHON = {
    "flask": ("on_flask:create_app", ["flask"], "-m flask --app on_flask run --port PORT"),
    "django": ("on_django:application", ["django"], "on_django.py runserver --noreload 127.0.0.1:PORT"),
    "starlette": ("on_starlette:app", STARLETTE, "-m uvicorn on_starlette:app --port PORT"),
    "fastapi": ("on_fastapi:app", ["fastapi", *STARLETTE], "-m uvicorn on_fastapi:app --port PORT"),
}
# Express listens as the main module, Fastify after a wait, and `http` at once. Koa and Hono are exported.
NODE = {
    "express": ["on_express.cjs"],
    "fastify": ["on_fastify.mjs"],
    "http": ["on_http.mjs"],
    "koa": ["-e", "import('./on_koa.mjs').then(({app}) => app.listen(process.env.PORT, '127.0.0.1'))"],
    "hono": [
        "-e",
        "import('./on_hono.mjs').then(({default: {fetch}}) =>"
        " require('@hono/node-server').serve({fetch, port: +process.env.PORT, hostname: '127.0.0.1'}))",
    ],
}


@contextmanager
def own_server(argv, folder, env):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [word.replace(":PORT", f":{port}") if word != "PORT" else str(port) for word in argv]
    process = subprocess.Popen(argv, cwd=folder, env=env | {"PORT": str(port), "NODE_ENV": "production"})
    try:
        eventually(lambda: accepts(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def deploy(cluster, namespace):
    async def up(**arguments):
        async with connect(cluster, namespace) as fission:
            return await Resource("App", "app").up(fission, route=f"/{namespace}/app", requests_per_pod=4, **arguments)

    def deployed(**arguments):
        url = asyncio.run(up(**arguments)).state["url"]
        cluster.settle_new_function(namespace, "app")
        eventually(lambda: http_get(url).status_code != 404)
        return url

    return deployed


@pytest.fixture(scope="module")
def node_project(tmp_path_factory):
    folder = shutil.copytree(APPS / "nodejs", tmp_path_factory.mktemp("node") / "app")
    subprocess.run(["npm", "ci"], cwd=folder, env=RUNTIMES["nodejs"].builder(folder).env, check=True, timeout=400)
    return folder


@pytest.mark.parametrize("framework", PYTHON)
def test_python(framework, deploy, tmp_path):
    entrypoint, packages, server = PYTHON[framework]
    folder = shutil.copytree(APPS / "python", tmp_path / "app")
    (folder / "requirements.txt").write_text("".join(f"{name}=={version(name)}\n" for name in packages))
    as_app = answers(deploy(language="python", source_dir=str(folder), entrypoint=entrypoint))
    without = ["chunked"] if framework == "django" else []  # `runserver` drops such a body.
    with own_server([sys.executable, *server.split()], folder, os.environ) as url:
        own = answers(url, without)
    assert own == {name: as_app[name] for name in own}


@pytest.mark.parametrize("framework", NODE)
def test_nodejs(framework, deploy, node_project, tmp_path):
    folder = shutil.copytree(APPS / "nodejs", tmp_path / "app")
    every = json.loads((folder / "package.json").read_text())["dependencies"]
    (folder / "package.json").write_text(json.dumps({"dependencies": {n: every[n] for n in every if n == framework}}))
    as_app = answers(deploy(language="nodejs", source_dir=str(folder), entrypoint=f"on_{framework}"))
    with own_server(["node", *NODE[framework]], node_project, RUNTIMES["nodejs"].builder(node_project).env) as url:
        assert answers(url) == as_app


def test_rack_in_a_version_of_its_own(deploy):
    """No Rack server can be installed from conda-forge, so these answers are checked, but compared with none."""
    rack = next(tools.install(["rb-rack=3.1.8"]).parent.rglob("gems/rack-3.1.8"))
    include = {"vendor/bundle/ruby/3.4.0/gems/rack-3.1.8/lib": str(rack / "lib")}
    url = deploy(language="ruby", source_dir=str(APPS / "ruby"), include=include)
    answers(url, without=["chunked", "repeated header"])  # Thin drops such a body, and all but the last value.
    assert http_get(f"{url}/rack", timeout=5).text == "3.1.8"
