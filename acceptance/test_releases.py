"""Releases of a FastAPI application, through the real Pulumi CLI. Each test goes on from the one before."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from acceptance.project import Project
from acceptance.target import eventually
from pulumi_fission.core.cluster import apis

PROGRAM = """import pulumi
import pulumi_fission as fission

route = f"/{pulumi.Config('fission').require('namespace')}/shop"
order = {"path": "/orders", "body": '{"item": "tea"}', "status": 201, "contains": "tea"}
# A replaced pod counts against the quota for its whole grace period.
python = fission.Environment("shop", image="ghcr.io/fission/python-env", builder_image="ghcr.io/fission/python-builder",
    poolsize=2, termination_grace_period=10)
fission.App("shop", language="python", environment=python.name, source_dir="shop", route=route, requests_per_pod=1000,
    env_vars={"CURRENCY": "WORD"}, checks=[order])
"""
SHOP = """import os
from fastapi import FastAPI

app = FastAPI()
CURRENCY = {"eur": "EUR", "usd": "USD", "gbp": "GBP"}[os.environ["CURRENCY"]]

@app.get("/")
def home():
    return ["VERSION", CURRENCY]

@app.post("/orders", status_code=201)
def order(wanted: dict[str, str]):
    print("ordered", wanted, flush=True)
    return wanted if wanted["item"] != "SOLD_OUT" else {}
"""


class Shop(Project):
    """The project of the FastAPI application that is released."""

    def release(self, version, currency, *, sold_out="nothing", succeeds=True):
        self.write("__main__.py", PROGRAM.replace("WORD", currency))
        self.write("shop/main.py", SHOP.replace("VERSION", version).replace("SOLD_OUT", sold_out))
        output = self.pulumi("up", "--yes", "--skip-preview", succeeds=succeeds)
        assert "cannot be reached" not in output, "verification was skipped"
        return output

    def home(self):
        return self.target.request(f"/{self.namespace}/shop/")

    def packages(self):
        return {package["metadata"]["name"] for package in self.target.list(apis.PACKAGE, self.namespace)}

    @contextmanager
    def callers(self):
        """Yields the answers that a caller gets meanwhile."""
        answers, done = [], threading.Event()

        def keep_calling():
            while not done.is_set():
                answers.append(self.home())
                time.sleep(0.05)

        with ThreadPoolExecutor() as pool:
            calling = pool.submit(keep_calling)
            try:
                yield answers
            finally:
                done.set()
        calling.result()


@pytest.fixture(scope="module")
def shop(target, user, tmp_path_factory):
    project = Shop(tmp_path_factory.mktemp("releases"), target, user.namespace, "releases", PROGRAM)
    project.write("shop/requirements.txt", "fastapi\n")
    project.pulumi("stack", "init", "acceptance")
    return project


def test_the_application_answers_as_soon_as_up_returns(shop):
    shop.release("one", "eur")
    assert shop.home() == (200, '["one","EUR"]', "1")


def test_variables_that_it_cannot_load_with_and_a_failed_check_never_get_traffic(shop):
    with shop.callers() as answers:
        output = shop.release("one", "doubloons", succeeds=False)
        assert 'File "main.py", line 5' in output and "KeyError: '[secret]'" in output, output
        output = shop.release("two", "eur", sold_out="tea", succeeds=False)
        assert "without 'tea'" in output and "ordered {'item': 'tea'}" in output, output
    assert "Revision 1 is still serving." in output
    assert set(answers) == {(200, '["one","EUR"]', "1")}


def test_a_release_and_the_step_back_lose_no_request_and_need_no_build(shop):
    packages = shop.packages()
    with shop.callers() as answers:
        for currency, revision in (("usd", "2"), ("eur", "1")):
            shop.release("one", currency)
            assert {shop.home() for _ in range(10)} == {(200, f'["one","{currency.upper()}"]', revision)}
    assert {status for status, _, _ in answers} == {200}
    assert shop.packages() == packages


def test_destroy_leaves_no_revision(shop):
    shop.pulumi("destroy", "--yes", "--skip-preview")
    eventually(lambda: not [name for name in shop.target.contents(shop.namespace) if "shop" in name])
