"""The examples, deployed as they stand and called. tests/installed deploys those that are templates of `new`."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.provider.stacks import Stack
from tests.support import eventually, http_get

ROOT = Path(__file__).parents[2]


@pytest.fixture
def deploy(tmp_path, cluster, namespace):
    def up(example):
        stack = Stack(shutil.copytree(ROOT / "examples" / example, tmp_path / example), cluster, namespace)
        stack.up()
        return stack.outputs()

    return up


def call(url):
    def answer():
        response = http_get(url, timeout=200)
        return response.status_code != 404 and response

    response = eventually(answer)
    assert response.status_code == 200, response.text
    return response


def test_the_stress_suite_takes_900_requests_a_route_90_at_a_time(deploy, cluster):
    urls = deploy("stress-suite")
    assert call(urls["fast"]).text == "ok\n"
    assert call(urls["cpu"]).json()["primes"] == 669
    assert call(urls["json"]).json()["count"] == 100
    command = [ROOT / "scripts" / "load_test.sh", cluster.router_url, "900", "90", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, env=os.environ | cluster.env)
    assert done.returncode == 0, done.stdout + done.stderr
    routes = json.loads(done.stdout)["routes"]
    assert [(one["route"], one["requests"], one["concurrency"], one["errors"]) for one in routes] == [
        (url, 900, 90, 0) for url in (urls["fast"], urls["cpu"], urls["json"])
    ]


def test_a_build_installs_the_dependencies(deploy):
    assert call(deploy("build-with-dependencies")["url"] + "?bytes=1500").text == "1.5 kB\n"


def test_dynamic_providers(deploy):
    assert call(deploy("dynamic-providers")["url"]).text == "Hello from a dynamic provider\n"


def test_a_fastapi_service_with_a_lock_and_a_shared_library(deploy):
    url = deploy("fastapi-monorepo")["url"]
    assert call(f"{url}/prices/tea").json() == {"cents": 300}
    assert httpx.patch(f"{url}/prices/jam", json={"cents": 10}, trust_env=False).json() == {"cents": 12}
    assert "url: '/shop/openapi.json'" in call(f"{url}/docs").text
    described = call(f"{url}/openapi.json").json()
    assert (described["servers"], described["info"]["version"]) == ([{"url": "/shop"}], "1.0.0")


def test_the_django_example_is_what_startproject_writes(tmp_path):
    def code_in(folder):
        texts = {path.relative_to(folder): path.read_text() for path in folder.rglob("*.py")}
        return {
            name: ast.dump(ast.parse(re.sub(r'SECRET_KEY = .*|"""(?s:.*?)"""', "", text)))
            for name, text in texts.items()
        }

    subprocess.run([sys.executable, "-m", "django", "startproject", "mysite", tmp_path], check=True, timeout=120)
    assert code_in(ROOT / "examples/django/site") == code_in(tmp_path)
