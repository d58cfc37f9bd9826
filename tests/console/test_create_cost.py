"""A create asks the same of the API server however many functions its tenant has."""

from tests.console.crowds import add_copies, cost_of_create
from tests.console.samples import create, ok
from tests.support import eventually

FUNCTION_COUNT = "count/functions.fission.io"


def test_a_create_makes_the_same_calls_and_moves_the_same_bytes_in_a_large_tenant(cluster, spied, users):
    user = users(spied.console)
    create(user, "original", route="/api/original", verify=False)
    cluster.patch("resourcequota", user.namespace, "fission-console", {"spec": {"hard": {FUNCTION_COUNT: "999"}}})
    eventually(
        lambda: (
            cluster.get("resourcequota", user.namespace, "fission-console")["status"]["hard"][FUNCTION_COUNT] == "999"
        )
    )

    def cheapest(stem):
        """Of three, since the console checks the tenant and the installation now and then."""
        ok(user.get("/ns/status"))
        costs = [
            cost_of_create(spied.spy, user, f"{stem}-{n}", route=f"/api/{stem}-{n}", verify=False) for n in range(3)
        ]
        return min(costs, key=lambda cost: cost.bytes)

    small = cheapest("small")
    add_copies(cluster, user.namespace, "original", [f"copy-{number}" for number in range(100)])
    large = cheapest("large")
    assert len(ok(user.get("/functions"))) == 107
    assert large.calls == small.calls
    assert not [call for call in large.calls if "limit=" in call], "a list"
    assert large.bytes < small.bytes * 1.03
