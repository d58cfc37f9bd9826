"""A function's whole life, in each language."""

import pytest

from tests.console.samples import HANDLERS, create, leftovers, ok, serves, stored_archives
from tests.console.storage import still_stored
from tests.support import eventually


@pytest.mark.parametrize("language", HANDLERS)
def test_create_invoke_read_update_roll_back_clone_configure_log_and_expire(cluster, users, reaper, language):
    user = users(reaper)
    first, second = (HANDLERS[language].replace("VERSION", version) for version in ("one", "twö"))
    made = create(user, "hello", first, language=language)
    url = made.pop("url")
    assert url.endswith(f"/fn/{user.namespace}/hello")
    assert made == {
        "name": "hello",
        "route": "/hello",
        "httptrigger": "hello-route",
        "package": "hello-pkg",
        "expires_at": None,
    }

    cluster.settle_new_function(user.namespace, "hello")
    called = ok(user.post("/functions/hello/invoke"))
    assert (called["status"], called["body"], called["cold_start"]) == (200, "one -", True)
    assert user.get(url).text == "one -"
    eventually(lambda: "log line" in ok(user.get("/functions/hello/logs"))["logs"])
    read = ok(user.get("/functions/hello"))
    assert (read["code"], read["language"], read["source_type"], read["state"]) == (first, language, "code", "ready")

    updated = ok(user.put("/functions/hello/code", json={"code": second}))
    assert updated["package"] != "hello-pkg"
    assert ok(user.get("/functions/hello"))["code"] == second
    serves(user, url, "twö -")
    newest, oldest = ok(user.get("/functions/hello/revisions"))
    assert (newest["current"], oldest["current"]) == (True, False)
    assert ok(user.get(f"/functions/hello/revisions/{oldest['revision']}"))["code"] == first
    assert [package["name"] for package in ok(user.get("/packages"))] == [updated["package"]]

    ok(user.post("/functions/hello/rollback", json={"revision": oldest["revision"]}))
    copy = ok(user.post("/functions/hello/clone", json={"new_name": "copy"}))
    variables = {"env_vars": {"GREETING": "a b='c'"}}
    ok(user.put("/functions/hello/envvars", json=variables))
    assert ok(user.get("/functions/hello/envvars")) == variables
    serves(user, url, "one a b='c'")
    assert "a b='c'" not in str(cluster.get("Function", user.namespace, "hello"))

    archives = stored_archives(cluster, user.namespace)
    ok(user.delete("/functions/hello"))
    serves(user, copy["url"], "one -")
    assert ok(user.put("/functions/copy/ttl", json={"ttl": "1s"}))["expires_at"]
    eventually(lambda: leftovers(cluster, user.namespace) == set())
    assert still_stored(cluster, user.namespace, archives) == set()
