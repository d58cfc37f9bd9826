"""Arguments that Fission would accept and ignore get a warning. Defaults, and what its CLI writes, get none."""

import random

import pytest

from pulumi_fission.core import checks
from pulumi_fission.core.kinds import (
    App,
    CanaryConfig,
    Environment,
    Function,
    HTTPTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    Package,
    TimeTrigger,
)
from pulumi_fission.core.kinds.function import Runnable
from pulumi_fission.core.values import UNKNOWN

SECRET = "hunter2"
KAFKA = {"bootstrapServers": SECRET, "consumerGroup": SECRET}
LEAST = {
    Function: {"environment": "e", "package": "p"},
    Environment: {"image": "i"},
    Package: {"environment": "e", "code": "x"},
    HTTPTrigger: {"function": "f", "path": "/a"},
    TimeTrigger: {"function": "f", "cron": "@hourly"},
    MessageQueueTrigger: {"function": "f", "topic": "t", "metadata": KAFKA},
    KubernetesWatchTrigger: {"function": "f"},
    CanaryConfig: {"trigger": "t", "new_function": "a", "old_function": "b"},
}
DEPLOYMENT = {"executor": "newdeploy"}
CONTAINER = {"image": "i", "environment": None, "package": None}
MEMORY = {"resources": {"limits": {"memory": "1Gi"}}}
GATEWAYS = {"gateways": [{"name": SECRET}]}

WARNED = [
    (Package, {"code": None, "url": f"https://s3.invalid/a?X-Amz-Expires=60&X-Amz-Signature={SECRET}"}, "is presigned"),
    (Function, MEMORY, "resources has no effect under poolmgr. Set them on the Environment"),
    (Function, {"min_scale": 1, "max_scale": 4, "hpa_behavior": {"a": 1}}, "min_scale, max_scale and hpa_behavior"),
    (Function, {"target_cpu_percent": 80}, "target_cpu_percent has no effect under poolmgr"),
    (Function, DEPLOYMENT | {"concurrency": 9, "requests_per_pod": 9}, "concurrency and requests_per_pod have"),
    (Function, CONTAINER | {"retain_pods": 1, "once_only": True}, "retain_pods and once_only have"),
    (Function, DEPLOYMENT | {"target_cpu_percent": 50}, "Raise max_scale"),
    (Function, DEPLOYMENT | {"min_scale": 0, "hpa_metrics": [{"type": SECRET}]}, "Raise max_scale"),
    (Function, DEPLOYMENT | {"resources": {"limits": {"nvidia.com/gpu": "1"}}}, "apart from cpu and memory"),
    (Function, DEPLOYMENT | {"pod_spec": {"hostname": SECRET}}, "pod_spec has"),
    (Function, {"image": "i", "entrypoint": SECRET}, "environment, package and entrypoint have"),
    (Function, {"once_only": True, "requests_per_pod": 5}, "with once_only"),
    (Function, {"streaming": {}, "timeout": 600}, "timeout has no effect with streaming"),
    (Function, {"specialization_timeout": 30}, "below 120"),
    (Environment, {"version": 2, "poolsize": 1}, "below version 3"),
    (Environment, {"functions_per_container": "infinite", "poolsize": 5}, "keeps one pod"),
    (Environment, {"builder_command": SECRET}, "builder_command has no effect without a builder"),
    (Environment, {"version": 1, "builder_container": {"env": [{"name": SECRET}]}}, "and version 2 or 3"),
    (Package, {"build": False, "build_command": SECRET}, "with build=False"),
    (HTTPTrigger, {"keep_prefix": True}, "with an exact path"),
    (HTTPTrigger, {"ingress": {}, "route_config": GATEWAYS}, "ignores ingress"),
    (HTTPTrigger, {"route_config": GATEWAYS | {"provider": "ingress"}}, "no effect on an Ingress"),
    (HTTPTrigger, {"route_config": {"provider": "ingress", "hostnames": ["a.test", "b.test"]}}, "only the first"),
    (HTTPTrigger, {"host": "a.test", "ingress": {"host": f"{SECRET}.test"}}, "another host"),
    (KubernetesWatchTrigger, {"spec_overrides": {"labelselector": {"a": SECRET}}}, "never applies it"),
    (CanaryConfig, {"failure_type": "latency"}, "only by status codes"),
    (CanaryConfig, {"weight_increment": 0}, "no traffic ever moves"),
    (MessageQueueTrigger, {"consumer": "fission", "max_replicas": 2}, "max_replicas and metadata have"),
    (MessageQueueTrigger, {"metadata": None}, "without bootstrapServers, consumerGroup. Add them"),
    (MessageQueueTrigger, {"metadata": KAFKA | {"consumerGroup": ""}}, "without consumerGroup. Add it"),
    (MessageQueueTrigger, {"queue_type": "aws-sqs-queue", "metadata": {"queueURL": SECRET}}, "without awsRegion."),
    (MessageQueueTrigger, {"queue_type": "rabbitmq"}, "without queueName, host."),
    (MessageQueueTrigger, {"queue_type": "rabbitmq", "secret": "s"}, "without queueName."),
    (MessageQueueTrigger, {"content_type": ""}, "empty content_type"),
]
QUIET = [
    *((kind, {}) for kind in LEAST),
    (Function, DEPLOYMENT | MEMORY | {"max_scale": 4, "target_cpu_percent": 50}),
    (Function, DEPLOYMENT | {"concurrency": 0, "requests_per_pod": 1, "retain_pods": 0, "target_cpu_percent": 80}),
    (Function, CONTAINER | {"resources": {"limits": {"nvidia.com/gpu": "1"}}, "pod_spec": {"hostname": "a"}}),
    (Function, {"min_scale": 0, "max_scale": 0, "resources": {"limits": {}}, "concurrency": 3, "retain_pods": 1}),
    (Function, MEMORY | {"executor": UNKNOWN, "concurrency": 3}),
    (Function, MEMORY | {"spec_overrides": {"InvokeStrategy": {"ExecutionStrategy": {"ExecutorType": "newdeploy"}}}}),
    (Environment, {"version": 1}),
    (Environment, {"builder_image": UNKNOWN, "builder_command": "make"}),
    (HTTPTrigger, {"path": None, "prefix": "/a", "keep_prefix": True, "host": "a.test", "ingress": {}}),
    (MessageQueueTrigger, {"consumer": "fission", "metadata": None, "max_retries": 3}),
    (MessageQueueTrigger, {"metadata": UNKNOWN}),
    (MessageQueueTrigger, {"metadata": KAFKA | {"consumerGroup": UNKNOWN}}),
    (MessageQueueTrigger, {"metadata": {"bootstrapServersFromEnv": "B", "consumerGroup": "g"}, "secret": "s"}),
    (MessageQueueTrigger, {"queue_type": "stan", "metadata": {"NATS_SERVER": "a", "clusterID": "b"}}),
]


def warnings_of(kind, arguments):
    return list(checks.check_or_raise(kind, {"name": "x", "namespace": "ns"} | LEAST[kind] | arguments).warnings())


@pytest.mark.parametrize(("kind", "arguments", "expected"), WARNED)
def test_an_idle_argument_is_named_and_its_value_is_not(kind, arguments, expected):
    (warning,) = warnings_of(kind, arguments)
    assert warning.startswith(f"{kind.__name__} ns/x: ") and expected in warning and SECRET not in warning


@pytest.mark.parametrize(("kind", "arguments"), QUIET)
def test_what_has_an_effect_or_may_have_gets_no_warning(kind, arguments):
    assert warnings_of(kind, arguments) == []


def test_an_app_has_the_warnings_that_it_shares_with_a_function():
    app = checks.check_or_raise(App, {"name": "x", "namespace": "ns", "language": "python", "min_scale": 1} | MEMORY)
    assert [warning.split()[2] for warning in Runnable.warnings(app)] == ["min_scale", "resources"]


def test_an_environment_as_the_cli_writes_it_imports_without_a_warning():
    builder = {"container": {"name": "builder", "resources": {}}, "podspec": {"containers": [{"name": "builder"}]}}
    for more in ({"version": 2, "poolsize": 3}, {"version": 1}):
        spec = {"runtime": {"image": "i"}, "builder": builder, "resources": {}} | more
        imported = Environment.observe({"metadata": {"name": "x", "namespace": "ns"}, "spec": spec})
        assert warnings_of(Environment, imported.arguments()) == []


def test_any_value_at_any_depth_may_be_unknown():
    chance = random.Random(11)

    def hidden(value):
        if chance.random() < 0.25:
            return UNKNOWN
        if isinstance(value, dict):
            return {key: hidden(each) for key, each in value.items()}
        return [hidden(each) for each in value] if isinstance(value, list) else value

    for kind, arguments, *_ in (WARNED + QUIET) * 20:
        given = {"name": "x", "namespace": "ns", "spec_overrides": None} | LEAST[kind] | arguments
        resource, problems = checks.check(kind, {name: hidden(value) for name, value in given.items()})
        warnings = [] if problems else list(resource.warnings())
        assert not any("unknown" in warning.lower() or SECRET in warning for warning in warnings)
