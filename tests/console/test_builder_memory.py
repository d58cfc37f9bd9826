"""The memory of a tenant's builder, whose fetcher holds a build's whole output while it uploads it."""

import random

from tests.console.harness import running_console
from tests.console.samples import create, ok, refusal, says, serves, zipped

BUILT = {"main.py": says("built"), "requirements.txt": "--no-index\n"}


def upload(user, name, files):
    return user.post("/functions", data={"name": name}, files={"archive": ("a.zip", zipped(files))})


def memory_limits(cluster, user):
    builder = cluster.get("Environment", user.namespace, "app-python")["spec"]["builder"]
    containers = [builder["container"], *builder["podspec"]["containers"]]
    return {each["name"]: each["resources"]["limits"]["memory"] for each in containers}


def test_a_build_past_the_fetchers_limit_names_the_setting_and_succeeds_once_that_is_raised(
    cluster, console, users, tmp_path
):
    files = BUILT | {"data.bin": random.Random(0).randbytes(600_000)}
    with running_console(cluster, tmp_path, BUILDER_FETCHER_MEMORY_LIMIT="25Mi") as small:
        user = users(small)
        create(user, "keeps-the-builder", deps="--no-index\n")
        reply = upload(user, "large", files)
    assert refusal(reply) == (422, "build_failed")
    assert "ran out of memory at its limit of 25Mi" in reply.json()["failure"]["summary"]
    assert "ask the operator to raise BUILDER_FETCHER_MEMORY_LIMIT" in reply.json()["detail"]
    with console.user(user.sub) as again:
        serves(again, ok(upload(again, "large", files))["url"], "built")
    assert memory_limits(cluster, user) == {"builder": "640Mi", "fetcher": "1Gi"}


def test_an_earlier_releases_builder_gets_its_fetchers_memory_and_keeps_an_operators_limit(cluster, user):
    create(user, "earlier", deps="--no-index\n")
    earlier = {"podspec": None, "container": {"resources": {"limits": {"memory": "2Gi"}}}}
    cluster.patch("Environment", user.namespace, "app-python", {"spec": {"builder": earlier}})
    ok(upload(user, "later", BUILT))
    assert memory_limits(cluster, user) == {"builder": "2Gi", "fetcher": "1Gi"}
