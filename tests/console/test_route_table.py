"""Who gets a path, whatever triggers there are and in whatever order a replica learns of them."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console_api.gateway.route_table import RouteTable, router_path
from console_api.gateway.trigger_route import CLAIM, Route
from console_api.shared.errors import ApiError, RateLimited
from console_api.shared.limits import RateLimiter
from console_api.shared.settings import Rate, parse_rate
from pulumi_fission.core.durations import parse_duration
from pulumi_fission.core.specialize import OPTIONAL_SLASH

A, B = "fission-" + "a" * 16, "fission-" + "b" * 16
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def trigger(namespace, path, second=0, *, name="t", kind="relativeurl", methods=("GET",), claim=None):
    metadata = {"namespace": namespace, "name": name, "creationTimestamp": f"2025-01-01T00:00:{second:02}Z"}
    metadata["annotations"] = {CLAIM: claim} if claim else {}
    return {"metadata": metadata, "spec": {kind: path, "methods": list(methods), "functionref": {"name": name}}}


def table(*triggers):
    routes = RouteTable()
    for item in triggers:
        routes.put(item)
    return routes


def holder(routes, path, method="GET"):
    try:
        return routes.resolve(path, method).route.namespace
    except ApiError as error:
        return error.status_code


def test_the_first_claim_holds_every_method_and_all_below_a_prefix():
    routes = table(
        trigger(A, f"/{A}/api/x", 2, methods=["GET", "POST"]), trigger(B, "/api", 1, kind="prefix", methods=["GET"])
    )
    assert [holder(routes, "/api/x"), holder(routes, "/api/x", "POST"), holder(routes, "/apix")] == [B, 405, 404]
    assert holder(routes, f"/{A}/api/x", "POST") == A
    assert router_path(routes.resolve(f"/{B}/api/y", "GET").route, f"/{B}/api/y", False) == "/api/y"


def test_the_path_that_stands_in_for_a_php_apps_prefix_holds_only_that_prefix():
    routes = table(trigger(B, f"/api{OPTIONAL_SLASH}"))
    assert [holder(routes, path) for path in ("/api", "/api/", "/apix", "/other")] == [B, B, 404, 404]


def test_claims_within_one_second_are_told_apart():
    later = trigger(A, f"/{A}/x", claim=f"2025-01-01T00:00:00.900+00:00 /{A}/x")
    earlier = trigger(B, f"/{B}/x", claim=f"2025-01-01T00:00:00.100+00:00 /{B}/x")
    routes = table(later, earlier)
    assert holder(routes, "/x") == B
    routes.remove(earlier)
    assert holder(routes, "/x") == A


def test_an_old_trigger_moved_by_another_tool_does_not_jump_the_queue():
    moved = trigger(A, f"/{A}/x", 0, claim=f"2025-01-01T00:00:00+00:00 /{A}/before")
    assert holder(table(moved, trigger(B, f"/{B}/x", 30)), "/x") == B


def test_variables_match_one_segment_and_claim_no_short_form_at_the_root():
    routes = table(
        trigger(A, f"/{A}/{{any}}"),
        trigger(B, "/files/{name:[a-z]+}.json", name="one"),
        trigger(B, "/deep/{rest:.*}", name="many"),
    )
    paths = ["/x", f"/{A}/x", f"/{A}/x/y", "/files/a.json", "/files/a/b.json", "/deep/a/b"]
    assert [holder(routes, path) for path in paths] == [404, A, 404, B, 404, B]
    assert Route.of(trigger(A, f"/{A}/items/{{id}}")).variables("/items/7") == {"id": "7"}


_paths = st.lists(st.sampled_from(["x", "y", "{v}", A, B]), min_size=1, max_size=3).map(lambda s: "/" + "/".join(s))
_triggers = st.lists(
    st.tuples(
        st.sampled_from([A, B, "default"]), _paths, st.integers(0, 3), st.sampled_from(["relativeurl", "prefix"])
    ),
    max_size=8,
).map(lambda rows: [trigger(ns, path, at, name=f"t{i}", kind=kind) for i, (ns, path, at, kind) in enumerate(rows)])


@seeded
@given(_triggers, _paths)
def test_a_long_url_reaches_its_tenant_or_nobody_on_every_replica(triggers, path):
    routes = table(*triggers)
    assert holder(routes, f"/{A}{path}") in (A, 404)
    assert holder(routes, path) == holder(table(*reversed(triggers)), path)
    for item in triggers:
        routes.remove(item)
    assert holder(routes, path) == 404


@seeded
@given(st.integers(0, 400), st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_durations_add_up(days, hours, minutes, seconds):
    expected = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    assert parse_duration(f" {days}D{hours}h {minutes}m{seconds}s") == expected


@pytest.mark.parametrize("text", ["", "20", "-1h", "0s", "1w", "h", "1h30", "1e3s", "999999999999d", "\u0661h"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


def test_a_bucket_refills_at_its_rate():
    assert (parse_rate("2/10s"), parse_rate("OFF")) == (Rate(2, timedelta(seconds=10)), None)
    now = 0.0
    limiter = RateLimiter(parse_rate("2/10s"), "calls", lambda: now)
    limiter.take("a"), limiter.take("a"), limiter.take("b")
    with pytest.raises(RateLimited) as refusal:
        limiter.take("a")
    assert refusal.value.headers == {"Retry-After": "5"}
    now = 5.0
    limiter.take("a")
