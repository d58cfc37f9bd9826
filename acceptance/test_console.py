"""Tests what a tenant does in the console, from creating a function to its expiry."""

import io
import os
import zipfile

import httpx
import pytest

from acceptance.target import TIMEOUT, eventually

HANDLER = """import os
def main():
    print("called", flush=True)
    return "VERSION " + os.environ.get("GREETING", "-")
"""


def serves(url, text, **options):
    def check():
        reply = httpx.get(url, timeout=TIMEOUT, **options)
        assert (reply.status_code, reply.text) == (200, text)
        return True

    eventually(check)


def create(user, name, **fields):
    return user.ok("POST", "/functions", json={"name": name, "language": "python", "code": HANDLER} | fields)


@pytest.fixture(scope="module")
def hello(user):
    """A function that no test changes."""
    return create(user, "hello", env_vars={"GREETING": "hi"})


def test_a_function_answers_through_both_gateways_and_the_test_panel(user, hello):
    serves(hello["url"], "VERSION hi")
    issued = user.ok("POST", "/gateway-token")
    serves(f"{issued['url']}/hello", "VERSION hi", headers={"Authorization": f"Bearer {issued['token']}"})
    assert httpx.get(f"{issued['url']}/hello", timeout=TIMEOUT).status_code == 401

    def logs_a_call():
        # Fission may replace a new function's first pod, and the log goes with it.
        assert user.ok("POST", "/functions/hello/invoke")["body"] == "VERSION hi"
        return "called" in user.ok("GET", "/functions/hello/logs")["logs"]

    eventually(logs_a_call)
    eventually(lambda: user.ok("GET", "/usage", params={"function": "hello"})["totals"]["calls"] >= 3)
    assert "function.create" in user.get("/audit").text


def test_another_tenant_cannot_see_it(hello, pulumi_user):
    assert pulumi_user.get("/functions/hello").status_code == 404
    assert pulumi_user.delete("/functions/hello").status_code == 404


def test_code_that_cannot_load_is_refused_with_its_cause(user, hello):
    reply = user.put("/functions/hello/code", json={"code": "import absent\n" + HANDLER})
    assert (reply.status_code, reply.json()["error"]) == (422, "load_failed")
    assert "No module named 'absent'" in reply.json()["detail"]
    assert httpx.get(hello["url"], timeout=TIMEOUT).text == "VERSION hi"


def test_code_and_variables_change_and_code_rolls_back(user):
    url = create(user, "edited")["url"]
    serves(url, "VERSION -")
    user.ok("PUT", "/functions/edited/envvars", json={"env_vars": {"GREETING": "again"}})
    serves(url, "VERSION again")

    # Too large for a literal, so it goes through the storage service.
    upload = io.BytesIO()
    with zipfile.ZipFile(upload, "w") as archive:
        archive.writestr("main.py", HANDLER.replace("VERSION", "zipped"))
        archive.writestr("model.bin", os.urandom(400_000))
    user.ok("PUT", "/functions/edited/archive", files={"archive": ("code.zip", upload.getvalue())})
    serves(url, "zipped again")
    assert {file["path"] for file in user.ok("GET", "/functions/edited")["files"]} == {"main.py", "model.bin"}

    user.ok("POST", "/functions/edited/rollback", json={"revision": 1})
    serves(url, "VERSION again")
    assert user.ok("GET", "/functions/edited")["code"] == HANDLER


def test_a_schedule_calls_its_function(user):
    create(user, "scheduled")
    user.ok("POST", "/timetriggers", json={"name": "tick", "functionName": "scheduled", "cron": "@every 2s"})
    eventually(lambda: "called" in user.ok("GET", "/functions/scheduled/logs")["logs"])
    user.ok("DELETE", "/timetriggers/tick")


def test_expiry_and_delete_leave_nothing(target, user, hello):
    user.ok("PUT", "/functions/hello/ttl", json={"ttl": "1s"})
    for function in user.ok("GET", "/functions"):
        if function["name"] != "hello":
            user.ok("DELETE", f"/functions/{function['name']}")

    def is_empty():
        assert target.contents(user.namespace) == set()
        return True

    eventually(is_empty)
    eventually(lambda: httpx.get(hello["url"], timeout=TIMEOUT).status_code == 404)
