"""Models to objects and back, with no cluster."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core import checks, documents, kinds
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.core.scrubbing import scrub
from pulumi_fission.core.values import UNKNOWN

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
names = st.sampled_from(["a", "b-2", "hello"])
counts = st.integers(0, 300)
text_maps = st.dictionaries(names, names, min_size=1, max_size=2)
resources = st.fixed_dictionaries(
    {"requests": st.just({"cpu": "0.5"})}, optional={"limits": st.sampled_from([{"memory": "1Gi"}, {"cpu": 2}])}
)
pod_specs = st.sampled_from([{"nodeSelector": {"a": "b"}}, {"volumes": [{"name": "v", "emptyDir": {}}]}])
maps = st.recursive(
    st.dictionaries(names, st.integers(1, 3), max_size=3),
    lambda inner: st.dictionaries(names, inner | st.integers(1, 3), max_size=3),
    max_leaves=8,
)


def arguments(kind, required, **optional):
    common = {"name": names, "namespace": names}
    optional |= {"labels": text_maps, "annotations": text_maps}
    return st.tuples(st.just(kind), st.fixed_dictionaries(common | required, optional=optional))


ROUTE = {
    "methods": st.lists(st.sampled_from(["get", "POST", "Put"]), min_size=1, max_size=3),
    "host": st.just("a.example"),
    "keep_prefix": st.booleans(),
    "ingress": st.fixed_dictionaries({}, optional={"host": st.just("b.example"), "path": st.just("/x")}),
    "route_config": st.just({"gateways": [{"name": "edge", "port": 80}], "hostnames": ["a.example"]}),
    "cors": st.just({"allow_origins": ["*"]}),
}
RESOURCES = st.one_of(
    arguments(
        kinds.Environment,
        {"image": names},
        poolsize=counts,
        version=st.integers(2, 3),
        builder_image=names,
        termination_grace_period=counts,
        keep_archive=st.booleans(),
        resources=resources,
        runtime_pod_spec=pod_specs,
        runtime_container=st.just({"env": [{"name": "A", "value": "1"}]}),
        spec_overrides=st.just({"poolsize": 7}),
    ),
    arguments(
        kinds.Function,
        {"environment": names, "package": names},
        executor=st.sampled_from(["poolmgr", "NewDeploy"]),
        min_scale=counts,
        timeout=counts,
        idle_timeout=counts,
        secrets=st.lists(names, max_size=2),
        resources=resources,
        streaming=st.just({"idle_timeout": 5}),
        spec_overrides=st.just({"tool": {"description": "x"}}),
    ),
    arguments(kinds.Function, {"image": names}, port=st.integers(1, 9999), args=st.just(["-v"]), pod_spec=pod_specs),
    arguments(kinds.HTTPTrigger, {"function": names, "path": st.just("/a/{id}")}, **ROUTE),
    arguments(kinds.HTTPTrigger, {"function_weights": st.just({"a": 0, "b": 100}), "prefix": st.just("/p")}, **ROUTE),
    arguments(kinds.TimeTrigger, {"function": names, "cron": st.just("@hourly")}, method=st.just("get")),
    arguments(kinds.MessageQueueTrigger, {"function": names, "topic": names}, max_retries=counts, metadata=text_maps),
    arguments(kinds.KubernetesWatchTrigger, {"function": names}, resource_type=st.just("JOB"), watch_namespace=names),
    arguments(
        kinds.CanaryConfig,
        {"trigger": names, "new_function": st.just("new"), "old_function": st.just("old")},
        failure_threshold=st.integers(0, 100),
    ),
)


def through_go(value):
    """What Fission's controllers do to a spec: they add empty fields, and respell quantities."""
    if not isinstance(value, dict):
        return value
    respelt = {key: "500m" if item == "0.5" else through_go(item) for key, item in value.items()}
    return {"resources": {}, "secrets": None} | respelt if "package" in value or "runtime" in value else respelt


@seeded
@given(RESOURCES)
def test_what_was_written_reads_back_with_no_drift(case):
    kind, values = case
    resource = checks.check_or_raise(kind, values)
    stored = resource.manifest("mark#1")
    stored["spec"] = through_go(stored["spec"])
    stored["metadata"]["labels"]["added-by"] = "somebody"
    assert resource.changes_from(kind.observe(stored, resource)) == []


@seeded
@given(RESOURCES)
def test_an_import_gives_arguments_that_make_the_same_object(case):
    kind, values = case
    stored = checks.check_or_raise(kind, values).manifest("mark#1")
    seen = kind.observe(copy.deepcopy(stored))
    again = checks.check_or_raise(kind, seen.arguments())
    assert again.changes_from(seen) == []
    assert documents.equivalent(again.full_spec(), stored["spec"])


@seeded
@given(maps, maps)
def test_carrying_changes_gives_the_new_document_and_keeps_foreign_keys(before, after):
    live = copy.deepcopy(before) | {"foreign": 1}
    documents.apply_changes(live, before, after)
    assert live == after | {"foreign": 1}


def test_real_drift_is_named_by_property():
    function = checks.check_or_raise(
        kinds.Function, {"name": "f", "namespace": "n", "environment": "e", "package": "p"}
    )
    stored = function.manifest("mark#1")
    stored["spec"] |= {"functionTimeout": 5, "resources": {"limits": {"cpu": "1"}}}
    stored["spec"]["package"]["packageref"]["resourceversion"] = "77"
    assert {change.path for change in function.changes_from(kinds.Function.observe(stored, function))} == {
        ("timeout",),
        ("resources",),
    }


@pytest.mark.parametrize(
    ("kind", "values", "complaint"),
    [
        (kinds.Environment, {"image": "x", "name": "Python_3"}, "name: 'Python_3' is not a valid name"),
        (kinds.Environment, {"image": "x", "poolSize": 1}, "did you mean poolsize"),
        (kinds.Environment, {}, "image: is required"),
        (kinds.Function, {"environment": "e"}, "package: is required"),
        (kinds.Function, {"image": "x", "min_scale": 3, "max_scale": 2}, "at least min_scale"),
        (kinds.HTTPTrigger, {"function": "f", "path": "x"}, "must start with /"),
        (kinds.HTTPTrigger, {"function": "f", "path": "/a", "prefix": "/a"}, "together with path"),
        (kinds.HTTPTrigger, {"function": "f", "path": "/a", "methods": ["FETCH"]}, "'FETCH' is not one of GET"),
        (kinds.HTTPTrigger, {"function_weights": {"a": 10}, "path": "/a"}, "add up to 100"),
        (kinds.TimeTrigger, {"function": "f", "cron": "61 * * * *"}, "cron: "),
        (kinds.TimeTrigger, {"function": "f", "cron": "@daily", "subpath": "-admin"}, "must start with /"),
        (kinds.Package, {"environment": "e", "code": "x", "source_dir": "."}, "together with source_dir"),
        (kinds.Package, {"environment": "e", "code": "x", "build_command": "a && b"}, "without a shell"),
        (kinds.App, {"environment": "e", "code": "x", "env_vars": {"A": "1"}}, "could not reach the handler"),
        (kinds.App, {"language": "cobol"}, "Unknown language"),
        (kinds.App, {"language": "go", "expires_at": "tomorrow"}, "RFC 3339"),
    ],
)
def test_bad_arguments_are_named(kind, values, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        checks.check_or_raise(kind, {"name": "x", "namespace": "default"} | values)


def test_an_invalid_value_may_stay_where_it_is_but_not_be_given():
    home = {"name": "home.v1", "namespace": "n", "function": "f", "path": "/"}

    def refused(changes, existing):
        return [problem.field for problem in checks.check(kinds.HTTPTrigger, home | changes, existing=existing)[1]]

    assert refused({}, None) == ["name", "path"]
    assert refused({"function": "g"}, home) == []
    assert refused({"path": "/readyz"}, home) == ["path"]
    assert refused({"prefix": "/a"}, home) == ["prefix"]

    cors = {"allow_origins": ["*"], "max_age": "never"}
    with_defaults = home | {"cors": cors | {"allow_credentials": False}}
    assert refused({"cors": cors}, home) == ["cors"]
    assert refused({"cors": cors}, with_defaults) == []
    assert set(refused({"cors": cors | {"misspelt": 1}}, with_defaults)) == {"cors"}

    app = {"name": "api.v1", "namespace": "n", "environment": "e"}
    [problem] = checks.check(kinds.App, app, existing=app)[1]
    assert "import it as a Function" in problem.reason


@seeded
@given(RESOURCES)
def test_any_text_or_number_that_an_object_holds_can_be_checked(case):
    kind, values = case
    valid = checks.check_or_raise(kind, values).arguments()
    for name, value in valid.items():
        if type(value) in (str, int):
            odd = valid | {name: "Odd. Text" if isinstance(value, str) else -1}
            assert getattr(checks.check(kind, odd, existing=odd)[0], name) == odd[name]


@pytest.mark.parametrize("kind", kinds.KINDS.values(), ids=kinds.KINDS)
def test_any_argument_may_be_unknown(kind):
    values = dict.fromkeys(kind.load({}).model_dump(warnings=False), UNKNOWN)
    resource, problems = checks.check(kind, values)
    assert problems == checks.derive(resource) == []
    assert ("name",) in [change.path for change in resource.changes_from(kind.load({"name": "x"})) if change.replaces]


def test_a_zero_that_fission_turns_into_the_default_is_no_drift():
    values = {"name": "f", "namespace": "n", "environment": "e", "package": "p"}
    function = checks.check_or_raise(kinds.Function, values | {"concurrency": 0, "requests_per_pod": 0})
    stored = function.manifest("mark#1")
    stored["spec"] |= {"concurrency": 500, "requestsPerPod": 1}
    assert function.changes_from(kinds.Function.observe(stored, function)) == []
    stored["spec"]["concurrency"] = 7
    assert [change.path for change in function.changes_from(kinds.Function.observe(stored, function))] == [
        ("concurrency",)
    ]


@pytest.mark.parametrize(
    "pod_spec",
    [
        {"automountServiceAccountToken": False},
        {"securityContext": {"runAsUser": 0}},
        {"containers": [{"name": "e", "securityContext": {"allowPrivilegeEscalation": False}}]},
    ],
)
def test_a_zero_that_a_pod_needs_spelled_out_is_imported_and_its_loss_is_drift(pod_spec):
    bare = {"containers": [{"name": "e"}]}
    values = {"name": "e", "namespace": "n", "image": "x", "runtime_pod_spec": bare | pod_spec}
    environment = checks.check_or_raise(kinds.Environment, values)
    stored = environment.manifest("mark#1")
    assert kinds.Environment.observe(stored).runtime_pod_spec == bare | pod_spec
    stored["spec"]["runtime"]["podspec"] = bare
    changes = environment.changes_from(kinds.Environment.observe(stored, environment))
    assert {change.path[0] for change in changes} == {"runtime_pod_spec"}


def test_scaling_down_at_once_is_imported():
    behavior = {"scaleDown": {"stabilizationWindowSeconds": 0}}
    values = {"name": "f", "namespace": "n", "image": "x", "hpa_behavior": behavior}
    assert (
        kinds.Function.observe(checks.check_or_raise(kinds.Function, values).manifest("mark#1")).hpa_behavior
        == behavior
    )


def test_changing_an_imported_keda_trigger_fills_in_its_scaling():
    spec = {"mqtkind": "keda", "topic": "a", "functionref": {"type": "name", "name": "f"}}
    stored = {"metadata": {"name": "t", "namespace": "n"}, "spec": spec}
    old = kinds.MessageQueueTrigger.observe(stored)
    old.model_copy(update={"topic": "b"}).amend(stored, old)
    assert spec.keys() >= {"pollingInterval", "cooldownPeriod", "minReplicaCount", "maxReplicaCount"}


@pytest.mark.parametrize(("kind", "field"), [(kinds.Function, "executor"), (kinds.App, "expires_at")])
def test_a_long_secret_is_not_quoted_in_part(kind, field):
    token = "eyJ" + "aB3_" * 40
    _, problems = checks.check(kind, {field: token, "labels": {"token": token}})
    assert len(problems) == 2
    assert token[:20] not in scrub(str(problems), [token])


def test_code_that_only_the_cluster_has_is_not_deleted_for_a_replacement():
    imported = {"name": "p", "namespace": "n", "environment": "e"}
    with pytest.raises(InvalidInput, match="only copy"):
        Lifecycle(Fission()).diff(kinds.Package, imported | {"source_digest": "x"}, imported | {"namespace": UNKNOWN})
