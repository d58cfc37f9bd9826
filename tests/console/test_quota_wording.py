"""Errors about quotas and routes use the user's words, and not those of Kubernetes."""

import re
from concurrent.futures import ThreadPoolExecutor

from console_api.shared.errors import error_text
from console_api.shared.wording import reword_quota_message
from pulumi_fission.core.errors import AlreadyExists, Conflict, LoadFailed
from tests.console.harness import running_console
from tests.console.samples import create, ok, refusal, says
from tests.console.test_route_table import A
from tests.support import eventually

KUBERNETES_WORDS = re.compile(r"HTTPTrigger|count/|fission\.io|exceeded quota|fission-test-|\bApp\b|kubectl")


def test_each_quota_of_kubernetes_is_named_in_the_users_words(cluster, user):
    create(user, "only", verify=False)
    counted = {"functions": "functions", "httptriggers": "routes", "packages": "revisions"}
    for plural, word in counted.items():
        hard = {f"count/{each}.fission.io": "1" if each == plural else "9" for each in counted}
        cluster.patch("resourcequota", user.namespace, "fission-console", {"spec": {"hard": hard}})
        used = dict.fromkeys(hard, "1").items()
        eventually(
            lambda hard=hard, used=used: (
                (status := cluster.get("resourcequota", user.namespace, "fission-console")["status"])["hard"].items()
                >= hard.items()
                and status["used"].items() >= used
            )
        )
        reply = user.post("/functions", json={"name": "more", "language": "python", "code": says("x"), "verify": False})
        assert refusal(reply) == (403, "quota_exceeded")
        assert f"it uses 1 of 1 {word}. Delete" in reply.json()["detail"]
        assert not KUBERNETES_WORDS.search(reply.json()["detail"])


def test_other_messages_about_quotas_and_routes_are_reworded_and_the_users_own_text_is_not():
    pod = (
        'pods "consumer-x" is forbidden: exceeded quota: fission-console, requested: limits.memory=256Mi,pods=1, '
        "used: limits.memory=6Gi,pods=30, limited: limits.memory=6Gi,pods=30"
    )
    assert "it uses 6Gi of 6Gi memory and 30 of 30 running instances. Wait" in reword_quota_message(pod)
    named = Conflict(
        f"App {A}/a was not deleted: it is still named by HTTPTrigger {A}/b (/{A}/x), which would answer 404."
    )
    assert error_text(named) == "Function a was not deleted: it is still named by the route /x, which would answer 404."
    taken = AlreadyExists("it needs the name of HTTPTrigger a-route, or remove that trigger.", subject=f"App {A}/a")
    assert error_text(taken) == "Function a: it needs the name of the route a-route, or remove that route."
    assert error_text(LoadFailed(f"HTTPTrigger {pod}")) == f"HTTPTrigger {pod}"


def test_a_deploy_that_waited_in_vain_for_a_pod_names_the_quota_that_had_no_room(cluster, users, tmp_path):
    with running_console(cluster, tmp_path, BUILD_TIMEOUT="3s", TENANT_MEMORY_LIMIT="200Mi") as console:
        user = users(console)
        ok(user.get("/ns/status"))
        wanted = [{"name": "plain"}, {"name": "built", "deps": "--no-index"}]
        with ThreadPoolExecutor() as pool:
            fields = {"language": "python", "code": says("x")}
            replies = list(pool.map(lambda each: user.post("/functions", json=each | fields), wanted))
    for reply in replies:
        assert refusal(reply) == (504, "timed_out")
        assert "it uses 0 of 200Mi memory. Wait for idle functions to stop, delete" in reply.json()["detail"]
        assert not KUBERNETES_WORDS.search(reply.json()["detail"])
