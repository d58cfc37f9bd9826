"""Each Python example, deployed as it stands and called."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.provider.stacks import Stack
from tests.support import eventually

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
        response = httpx.get(url, timeout=200, trust_env=False)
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


def test_six_languages(deploy):
    titles = {"python": "Python", "nodejs": "Node.js", "go": "Go", "php": "PHP", "ruby": "Ruby", "perl": "Perl"}
    replies = {language: call(url).text for language, url in deploy("six-languages").items()}
    assert replies == {language: f"Hello from {title}\n" for language, title in titles.items()}
