"""The Helm chart, rendered by real Helm: it makes the stack's objects, and refuses bad values."""

import base64
import json
import re
import runpy
import tomllib

import pytest
import yaml

from tests.console_operations.deployments import CHART, REQUIRED, ROOT, chart_objects, helm_template, stack_resources

AWKWARD = "a \"b\" 'c': #d \\n {{ .e }} $(HOME) é😀\n  - f\t"
EVERY_VALUE = {
    "namespace": "123",
    "fissionNamespace": "true",
    "internalAuthSecret": "1e3",
    "routerAuthSecret": "login",
    "tenancy": "cluster",
    "admissionPolicy": True,
    "https": True,
    "tlsSecret": "console-tls",
    "ingress": True,
    "ingressClass": "nginx",
    "ingressAnnotations": {"proxy-body-size": 34603008, "proxy-buffering": "off", "redirect": False, "text": AWKWARD},
    "settings": {
        "GATEWAY_MAX_BODY_BYTES": 33554432,
        "GATEWAY_ALLOW_ANONYMOUS": True,
        "ROUTER_METRICS_ENABLED": False,
        "TENANT_CPU_LIMIT": 0.5,
        "API_RATE_LIMIT": "off",
        "OIDC_CLIENT_ID": "0123456789012345678",
        "OIDC_SCOPES": AWKWARD,
        "OIDC_AUDIENCE": "",
        "ALLOWED_HOSTS": "other.example",
        "FISSION_ROUTER_URL": "http://router.example",
    },
    "secrets": {"OIDC_CLIENT_SECRET": f"s3cret {AWKWARD}"},
    "existingSecret": "mine",
    "extraEnv": [{"name": "NO_PROXY", "value": "1"}, {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "x"}}}],
    "replicas": 0,
    "imagePullPolicy": "Always",
    "resources": {"limits": {"memory": 2147483648, "cpu": "2"}},
    "nodeSelector": {"pool": 1, "spot": False},
    "tolerations": [{"key": "spot", "value": "true", "effect": "NoExecute", "tolerationSeconds": 3000000}],
    "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}},
    "priorityClassName": "high",
    "podAnnotations": {"prometheus.io/scrape": False, "text": AWKWARD},
    "podLabels": {"cost_centre": 12345678},
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/ca", "readOnly": True}],
}
CASES = {
    "defaults": REQUIRED,
    "every value": REQUIRED | EVERY_VALUE,
    "dynamic": REQUIRED | {"tenancy": "dynamic", "https": False, "ingress": False},
    "existing Secret": {"image": "console:1", "host": "console.example", "existingSecret": "mine"},
    "existing and own Secret": {"image": "a", "host": "b", "existingSecret": "c", "secrets": {"OIDC_CLIENT_ID": "d"}},
    **{
        f"{tenancy} without the policy": REQUIRED | {"tenancy": tenancy, "admissionPolicy": False}
        for tenancy in ("static", "dynamic", "cluster")
    },
}


@pytest.fixture(scope="module")
def major():
    """Helm's major version. integration/ runs these tests with the other one."""
    return 4


@pytest.fixture(scope="module")
def stacks():
    return dict(zip(CASES, stack_resources(*CASES.values()), strict=True))


def by_name(manifests):
    found = {(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each for each in manifests}
    assert len(found) == len(manifests)
    return found


def pod_template(values, major):
    return next(each["spec"]["template"] for each in chart_objects(values, major) if each["kind"] == "Deployment")


def from_stack(resources):
    """In the chart's form. Helm leaves the namespace to the operator, and gives the Secret a fixed name."""
    resources = json.loads(json.dumps(resources).replace("fission-console-0a1b2c3d", "fission-console-settings"))
    for resource in resources:
        manifest = resource["manifest"]
        if resource["retained"]:
            manifest["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
        if manifest["metadata"].get("annotations") == {}:
            del manifest["metadata"]["annotations"]
        if manifest["kind"] == "Secret":
            del manifest["immutable"]
            texts = manifest.pop("stringData")
            manifest["data"] = {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}
    return by_name([each["manifest"] for each in resources if each["manifest"]["kind"] != "Namespace"])


def from_chart(manifests):
    """Without what only Helm needs."""
    for manifest in manifests:
        for label in ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/chart"):
            manifest["metadata"]["labels"].pop(label, None)
        if manifest["kind"] == "Deployment":
            manifest["spec"]["template"]["metadata"]["annotations"].pop("checksum/secrets", None)
    return by_name(manifests)


def test_the_generated_files_and_the_version_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/chart_files.py")["chart_files"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make format`."
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert (chart["version"], chart["appVersion"]) == (version, version)


def test_the_values_are_the_stacks_keys_and_each_is_compared():
    keys = set(re.findall(r'config\.\w+\("(\w+)"', (ROOT / "stacks/console/__main__.py").read_text()))
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"].keys() - {"global"}
    assert keys == CASES["every value"].keys()
    assert keys - {"namespace"} == schema == yaml.safe_load((CHART / "values.yaml").read_text()).keys()


@pytest.mark.parametrize("case", CASES)
def test_the_chart_makes_the_stacks_objects(case, stacks, major):
    assert from_chart(chart_objects(CASES[case], major)) == from_stack(stacks[case])


def test_text_stays_text_and_secrets_stay_out_of_the_pod(major):
    template = pod_template(CASES["every value"], major)
    env = {each["name"]: each.get("value") for each in template["spec"]["containers"][0]["env"]}
    names = ("GATEWAY_MAX_BODY_BYTES", "ROUTER_METRICS_ENABLED", "TENANT_CPU_LIMIT", "OIDC_SCOPES")
    assert [env[name] for name in names] == ["33554432", "false", "0.5", AWKWARD.replace("$", "$$")]
    assert "s3cret" not in json.dumps(template)


def test_the_pods_restart_when_a_setting_or_a_secret_changes_and_only_then(major):
    changes = ({"settings": {"LOG_LEVEL": "debug"}}, {"secrets": {"ASSISTANT_API_KEY": "a"}}, {"billingDsn": "host=b"})
    before = pod_template(REQUIRED, major)
    assert before not in [pod_template(REQUIRED | change, major) for change in changes]
    assert before == pod_template(REQUIRED | {"replicas": 3, "tlsSecret": "tls"}, major)


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ({"image": ""}, "image is required"),
        ({"host": ""}, "host is required"),
        ({"billingDsn": ""}, "Give billingDsn, or an existingSecret"),
        ({"billingDsn": "sqlite:////tmp/s3cret.db"}, "cannot share a SQLite file"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"host": "https://console.example"}, "host"),
        ({"tenancy": "shared"}, "tenancy"),
        ({"admissionPolicy": "false"}, "admissionPolicy"),
        ({"resources": {"limits": {"memory": "2GB"}}}, "memory"),
        ({"ingress": False, "tlsSecret": "tls"}, "tlsSecret would be ignored"),
        ({"podLabels": {"app.kubernetes.io/name": "other"}}, "Leave that label out"),
        ({"existingSecret": "fission-console-settings"}, "the chart's own Secret"),
        ({"settings": {"TENANT_MAX_POD": 5}}, "settings.TENANT_MAX_POD is not a setting"),
        ({"settings": {"ACCESS_LOG": False}}, "put the value in quotes"),
        ({"settings": {"OIDC_CLIENT_ID": 123456789012345678}}, "OIDC_CLIENT_ID"),
        ({"settings": {"OIDC_AUDIENCE": ["a", "b"]}}, "OIDC_AUDIENCE"),
        ({"settings": {"PORT": 80}}, "always listen on 8090"),
        ({"settings": {"OIDC_CLIENT_SECRET": "s3cret"}}, "would be readable in the Deployment"),
        ({"secrets": {"OIDC_CLIENT_SECRET": 83}}, "OIDC_CLIENT_SECRET"),
        ({"secrets": {"BILLING_DSN": "s3cret"}}, "give it as billingDsn"),
        ({"secrets": {"ALLOWED_HOSTS": "s3cret"}}, "give it under `settings`"),
        ({"secrets": {"CONSOLE_URL": "s3cret"}}, "secrets.CONSOLE_URL would be ignored"),
        ({"extraEnv": [{"name": "CONSOLE_URL", "value": "s3cret"}]}, "another value sets CONSOLE_URL"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_no_secret_is_shown(values, says, major):
    done = helm_template(REQUIRED | values, major)
    assert done.returncode == 1 and says in done.stderr and "s3cret" not in done.stderr, done.stderr
