"""The Pulumi stacks, run under Pulumi's mocks."""

import json
import shutil
from pathlib import Path

import httpx
import pytest
import yaml

from console_api.settings import ConsoleSettings
from console_api.triggers.settings import TriggerSettings
from tests.console_operations.deployments import stack_resources
from tests.provider.stacks import Stack
from tests.support import eventually

STACKS = Path(__file__).parents[2] / "stacks"
CONFIG = {
    "image": "registry.example/fission-console:1",
    "host": "console.example",
    "tlsSecret": "console-tls",
    "ingressClass": "nginx",
    "namespace": "console-from-stack",
    "tenancy": "dynamic",
    "billingDsn": "postgres://console:db-s3cret@db.example/billing",
    "secrets": {"ASSISTANT_API_KEY": "model-s3cret"},
    "settings": {"TENANT_MAX_PODS": 50, "GATEWAY_ALLOW_ANONYMOUS": True},
}


@pytest.fixture(scope="module")
def resources():
    return stack_resources(CONFIG)[0]


def only(resources, kind):
    (found,) = (each["manifest"] for each in resources if each["manifest"]["kind"] == kind)
    return found


def test_the_console_stack_has_two_probed_replicas_behind_its_ingress(resources, monkeypatch):
    assert len({each["urn"] for each in resources}) == len(resources)
    deployment, service, ingress = (only(resources, kind) for kind in ("Deployment", "Service", "Ingress"))
    template = deployment["spec"]["template"]
    (container,) = template["spec"]["containers"]
    assert deployment["spec"]["replicas"] == 2
    assert [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("liveness", "readiness")] == [
        "/health",
        "/readyz",
    ]
    assert service["spec"]["selector"].items() <= template["metadata"]["labels"].items()
    paths = ingress["spec"]["rules"][0]["http"]["paths"]
    assert {each["backend"]["service"]["name"] for each in paths} == {service["metadata"]["name"]}
    assert not any("/metrics".startswith(each["path"]) for each in paths if each["pathType"] == "Prefix")

    known = {name.upper() for settings in (ConsoleSettings, TriggerSettings) for name in settings.model_fields}
    for variable in container["env"]:
        assert variable["name"] in known
        monkeypatch.setenv(variable["name"], variable["value"])
    assert (ConsoleSettings().tenant_max_pods, ConsoleSettings().gateway_allow_anonymous) == (50, True)
    assert TriggerSettings().console_internal_url == "http://fission-console.console-from-stack.svc"


def test_secrets_are_in_the_secret_alone_and_secret_in_state(resources):
    (holder,) = (each for each in resources if "s3cret" in json.dumps(each))
    assert holder["secrets"] == ["stringData"]
    assert holder["manifest"]["stringData"] == {
        "ASSISTANT_API_KEY": "model-s3cret",
        "BILLING_DSN": CONFIG["billingDsn"],
    }
    (container,) = only(resources, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert container["envFrom"] == [{"secretRef": {"name": holder["manifest"]["metadata"]["name"]}}]


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"ingress": False, "tlsSecret": "tls"}, "would be ignored, because ingress is false"),
        ({"extraEnv": [{"name": "CONSOLE_URL", "value": "x"}]}, "another key sets CONSOLE_URL"),
    ],
)
def test_the_stack_refuses_a_key_that_would_be_ignored(config, says):
    with pytest.raises(AssertionError, match=says):
        stack_resources(CONFIG | config)


def test_the_api_server_takes_the_manifests_and_admits_the_pod(resources, cluster):
    home = CONFIG["namespace"]
    strictly = {"fieldManager": "stack", "force": "true", "fieldValidation": "Strict"}
    cluster.apply(only(resources, "Namespace"))
    for manifest in (each["manifest"] for each in resources):
        metadata = manifest["metadata"]
        # What lies outside its namespace has the names of the console that other tests run on this cluster.
        dry_run = {} if metadata.get("namespace") == home else {"dryRun": "All"}
        response = cluster.api.patch(
            cluster.url(manifest["kind"], metadata.get("namespace"), metadata["name"]),
            content=json.dumps(manifest),
            params=strictly | dry_run,
            headers={"Content-Type": "application/apply-patch+yaml"},
        )
        assert response.is_success and "PodSecurity" not in response.headers.get("warning", ""), response.text
    pod = {"metadata": {"name": "trial"}, "spec": only(resources, "Deployment")["spec"]["template"]["spec"]}
    admitted = cluster.api.post(cluster.url("Pod", home), json=pod, params={"dryRun": "All"})
    assert admitted.is_success, admitted.text
    cluster.delete("Deployment", home, "fission-console")


def test_one_program_serves_development_and_production(cluster, tmp_path):
    project = shutil.copytree(STACKS / "functions", tmp_path / "functions")
    seen = {}
    for name in ("dev", "production"):
        config = yaml.safe_load((project / f"Pulumi.{name}.yaml").read_text())["config"]
        namespace = cluster.new_namespace()
        config |= {"fission:namespace": namespace, "functions:route": f"/{namespace}{config['functions:route']}"}
        stack = Stack(project, cluster, name=name, config=config)
        made = sorted(stack.up().changes)
        url = stack.outputs()["url"]
        seen[name] = (made, eventually(lambda url=url: (r := httpx.get(url, timeout=120)).is_success and r.text))
        cluster.discard_namespace(namespace)
    assert seen == {
        "dev": (["greet"], "Hello from development!\n"),
        "production": (["greet", "greet-schedule"], "Hello!\n"),
    }
