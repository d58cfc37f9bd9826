"""A route that is taken is refused, and one that overlaps is warned of, in the user's words and on any replica."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console_api.functions.route_overlaps import overlap_warnings
from console_api.gateway.router_order import shared_paths
from console_api.gateway.trigger_route import Route
from pulumi_fission.core.specialize import OPTIONAL_SLASH
from tests.console.samples import create, leftovers, ok, refusal, says, serves
from tests.console.test_route_table import A, B, table, trigger


def routed(name, route, second=0, methods=("GET",), namespace=A, bare=False):
    """A route that ends in `*` is a prefix."""
    path = ("" if bare else f"/{namespace}") + route.removesuffix("*")
    kind = "prefix" if route.endswith("*") else "relativeurl"
    return trigger(namespace, path, second, name=name, kind=kind, methods=methods)


def warnings_for(new, *others, router_has_order=True):
    route = Route.of(new)
    return overlap_warnings(route, table(*others, new).tree.near(route), router_has_order=router_has_order)


@pytest.mark.parametrize(
    ("old", "new", "path", "winner", "reason"),
    [
        ("/users/{id}", "/users/me", "/users/me", "old", "it was made first"),
        ("/users/me", "/users/{id}", "/users/me", "old", "it was made first"),
        ("/{kind}/me", "/users/{id}", "/users/me", "old", "it was made first"),
        ("/users/{id:[a-z]+}", "/users/me", "/users/me", "old", "it was made first"),
        ("/users/{id:[A-Z]{3}}", "/users/{name}", "/users/AAA", "old", "it was made first"),
        ("/sort/{way:(asc|desc)}", "/sort/{x}", "/sort/asc", "old", "it was made first"),
        ("/files/{name}.json", "/files/a.json", "/files/a.json", "old", "it was made first"),
        ("/files/{path:.+}/raw", "/files/a/b/{x}", "/files/a/b/raw", "old", "it was made first"),
        ("/api*", "/api", "/api", "old", "it was made first"),
        ("/api*", "/api/users", "/api/users", "new", "a whole path comes before a prefix"),
        ("/api/{x}", "/api/*", "/api/1", "old", "a whole path comes before a prefix"),
        ("/api/*", "/api/v1/*", "/api/v1/1", "new", "its prefix is longer"),
        ("/a/{identifier}/*", "/a/me/*", "/a/me/1", "old", "its prefix is longer"),
        (f"/php{OPTIONAL_SLASH}", "/{page}/", "/php/", "old", "it was made first"),
    ],
)
def test_a_warning_names_a_shared_path_and_who_answers_it(old, new, path, winner, reason):
    triggers = routed("old", old, 1), routed("new", new, 2)
    (warning,) = warnings_for(triggers[1], triggers[0])
    assert "of the function old." in warning
    assert f"Both match GET {path}. Of the two, {winner} answers, because {reason}." in warning
    if ":.+" not in old:
        assert table(*triggers).resolve(f"/{A}{path}", "GET").route.function == winner
    (warning,) = warnings_for(triggers[1], triggers[0], router_has_order=False)
    assert "Either may answer" in warning


@pytest.mark.parametrize(
    "old",
    [
        routed("old", "/users/{id}", methods=["POST"]),
        routed("old", "/users/{id:[0-9]+}"),
        routed("old", "/users/{id:(a+)+[}"),
        routed("old", "/users/{id}/posts"),
        routed("old", "/users/me/"),
        routed("old", "/users/m*"),
        routed("old", "/users/me/*"),
        routed("old", f"/users{OPTIONAL_SLASH}"),
        routed("old", "/users/{id}", namespace=B),
    ],
)
def test_routes_that_share_no_call_get_no_warning(old):
    assert warnings_for(routed("new", "/users/me", 1), old) == []


def test_a_warning_covers_methods_split_outcomes_bare_routes_and_crowds():
    new = routed("new", "/users/me", 5, ["GET", "PUT", "POST"])
    assert "Both match PUT, POST /users/me" in warnings_for(new, routed("old", "/users/{id}", 1, ["POST", "PUT"]))[0]
    assert "same second" in warnings_for(new, routed("old", "/users/{id}", 5))[0]
    bare = routed("old", "/users/{id}", bare=True)
    assert "new answers, because its route is more specific" in warnings_for(new, bare)[0]
    assert table(new, bare).resolve(f"/{A}/users/me", "GET").route.function == "new"
    (split,) = warnings_for(routed("new", "/a/{identifier}*", 2), routed("old", "/a/me*", 1))
    assert re.search(r"GET /a/me\. Of the two, old answers.*GET /a/me/1\. Of the two, new answers", split)
    crowd = warnings_for(routed("new", "/{any}", 9), *(routed(f"f{n}", f"/f{n}") for n in range(8)))
    assert crowd[5:] == ["It also overlaps 3 more routes."]


_routes = st.builds(
    lambda segments, end: "/" + "/".join(segments) + end,
    st.lists(st.sampled_from(["x", "y", "{v}", "{n:[0-9]+}", "7"]), min_size=1, max_size=3),
    st.sampled_from(["", "/", "*", "/*"]),
)
_ALL_PATHS = [""]
for _ in range(4):
    _ALL_PATHS = sorted({f"{path}/{each}" for path in ["", *_ALL_PATHS] for each in ("x", "y", "7", "")})


def matches(route, path):
    """As Fission's router does, written apart from the console's code."""
    body = route.removesuffix("*").replace("{v}", "[^/]+").replace("{n:[0-9]+}", "[0-9]+")
    below = ".*" if route.endswith("/*") else "(/.*)?" if route.endswith("*") else ""
    return re.fullmatch(body + below, path) is not None


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(_routes, _routes)
def test_an_overlap_is_found_exactly_when_there_is_one(old, new):
    triggers = routed("old", old, 1), routed("new", new, 2)
    assert bool(warnings_for(*triggers)) == any(matches(old, path) and matches(new, path) for path in _ALL_PATHS)
    assert all(matches(old, path) and matches(new, path) for path in shared_paths(*map(Route.of, triggers)))
    routes = table(*triggers)
    routes.remove(triggers[0])
    assert routes.tree.near(Route.of(triggers[1])) == []


def test_create_clone_and_route_change_warn_and_the_named_function_answers(user):
    assert "warnings" not in create(user, "by-id", route="/users/{id}", verify=False)
    made = create(user, "me", route="/users/me", verify=False)
    (warning,) = made["warnings"]
    assert warning.startswith("The route /users/me overlaps /users/{id} of the function by-id. Both match GET, POST")
    assert "by-id answers" in warning
    serves(user, made["url"], "by-id")
    (warning,) = ok(user.post("/functions/me/clone", json={"new_name": "you", "route": "/users/you"}))["warnings"]
    assert "by-id answers" in warning

    assert "warnings" not in ok(user.put("/functions/by-id/route", json={"methods": ["DELETE"]}))
    serves(user, made["url"], "me")
    change = {"route": "/users", "match_prefix": True, "methods": ["GET"]}
    first, second = ok(user.put("/functions/by-id/route", json=change))["warnings"]
    assert first.startswith("The route /users (and all below it) overlaps /users/me")
    assert ("me answers" in first, "you answers" in second) == (True, True)

    reply = user.put("/functions/you/route", json={"route": "/users/me", "methods": ["POST", "PUT"]})
    assert refusal(reply) == (409, "already_exists")
    assert reply.json()["detail"].startswith("The function me already has the route /users/me for POST. Choose")


@pytest.mark.parametrize("lag", ["until the write", "for good"])
def test_a_route_that_another_replica_has_just_taken_is_refused_though_the_watch_lags(cluster, spied, user, lag):
    caught_up = threading.Event()

    def catch_up(call):
        if lag == "until the write" and call.method == "POST" and f"{user.namespace}/httptriggers" in call.path:
            caught_up.set()

    spied.spy.intercept = catch_up
    spied.spy.before_chunk = lambda call: "httptriggers?" in call.path and "watch" in call.path and caught_up.wait(120)
    try:
        create(user, "first", route="/items/{id}", verify=False)
        before = leftovers(cluster, user.namespace)
        with spied.console.user(user.sub) as elsewhere:
            wanted = {"name": "second", "language": "python", "code": says("x"), "route": "/items/{n}", "verify": False}
            reply = elsewhere.post("/functions", json=wanted)
    finally:
        spied.spy.intercept = spied.spy.before_chunk = lambda call: None
        caught_up.set()
    assert refusal(reply) == (409, "already_exists")
    assert "The function first already has the route /items/{n} for GET, POST, as /items/{id}." in reply.text
    assert leftovers(cluster, user.namespace) == before


def test_of_two_replicas_that_write_one_route_at_once_exactly_one_keeps_it(cluster, spied, user):
    reached, go_on = threading.Event(), threading.Event()

    def hold(call):
        if call.method == "POST" and f"{user.namespace}/httptriggers" in call.path:
            reached.set()
            go_on.wait(120)

    wanted = {"language": "python", "code": says("x"), "route": "/same", "verify": False}
    with spied.console.user(user.sub) as elsewhere, ThreadPoolExecutor(1) as pool:
        spied.spy.intercept = hold
        try:
            slow = pool.submit(elsewhere.post, "/functions", json=wanted | {"name": "slow"})
            assert reached.wait(120)
            ok(user.post("/functions", json=wanted | {"name": "quick"}))
        finally:
            spied.spy.intercept = lambda call: None
            go_on.set()
        assert refusal(slow.result()) == (409, "already_exists")
    assert [each["function"] for each in ok(user.get("/httptriggers"))] == ["quick"]
