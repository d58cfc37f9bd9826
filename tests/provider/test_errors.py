"""What goes wrong most often gives a short message with the cause and the fix."""

import json
import socket

import pytest

from tests.provider.helpers import IMAGE, everything_in
from tests.provider.stacks import Stack
from tests.support import LocalCluster, eventually

TROUBLES = {
    "no-cluster": ("TimeTrigger default/no-cluster: cannot reach", "Check"),
    "no-kubeconfig": ("missing.yaml does not exist", "Set KUBECONFIG"),
    "no-crds": ("does not have Fission's CRDs", "Install Fission"),
    "no-permission": ("has no permission to", "for a Role"),
    "expired-token": ("TimeTrigger default/expired-token: ", "they have expired", "renew the token"),
    "malformed-id": ("'just-a-name' is malformed", "namespace/name"),
    "missing-object": ("absent does not exist", "Check its namespace"),
}


@pytest.fixture(scope="module")
def other_cluster(tmp_path_factory):
    started = LocalCluster.start(tmp_path_factory.mktemp("other"))
    yield started
    started.stop()


@pytest.fixture(scope="module")
def troubles(cluster, other_cluster, tmp_path_factory):
    namespace = cluster.new_namespace()
    other_cluster.delete("CustomResourceDefinition", None, "timetriggers.fission.io")
    eventually(lambda: not other_cluster.get("CustomResourceDefinition", None, "timetriggers.fission.io"))
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        unreachable, expired = json.loads(cluster.kubeconfig.read_text()), json.loads(cluster.kubeconfig.read_text())
        unreachable["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{nobody_listens.getsockname()[1]}"
        expired["users"][0]["user"] = {"token": "a-token-of-yesterday"}
        kubeconfigs = {
            "no-cluster": json.dumps(unreachable),
            "no-kubeconfig": "missing.yaml",
            "no-crds": str(other_cluster.kubeconfig),
            "no-permission": str(cluster.kubeconfig_for(namespace, "nobody")),
            "expired-token": json.dumps(expired),
        }
        stack = Stack(tmp_path_factory.mktemp("troubles") / "project", cluster, namespace)
        stack.write(f"""
            def trigger(name, **options):
                fission.TimeTrigger(name, function="hello", cron="@daily", opts=ResourceOptions(**options))

            for name, kubeconfig in {kubeconfigs!r}.items():
                trigger(name, provider=fission.Provider(name, kubeconfig=kubeconfig))
            trigger("malformed-id", import_="just-a-name")
            trigger("missing-object", import_="{namespace}/absent")
        """)
        return stack.up("--continue-on-error", check=False)


@pytest.mark.parametrize("name", TROUBLES)
def test_the_message_names_the_cause_and_the_fix(name, troubles):
    message = troubles.error_of(name)
    assert all(part in message for part in TROUBLES[name]), message
    assert len(message) < 400
    assert troubles.code != 0
    assert "Traceback" not in message
    assert "pulumi_fission/" not in troubles.text  # newer language hosts print a traceback of their own
    assert "a-token-of-yesterday" not in troubles.text


def test_a_preview_finds_bad_arguments_beside_unknown_ones_with_no_cluster(stack):
    stack.env["KUBECONFIG"] = "missing.yaml"
    stack.write(f"""
        env = fission.Environment("env", image="{IMAGE}")
        fission.App("Bad_Name", environment=env.uid, source_dir="src", namespace=pulumi.Output.secret("hidden"),
            schedule="every day", route="no-slash", methods=["FETCH"], timeout=pulumi.Output.secret("soon-secret"))
    """)
    failed = stack.preview(check=False)
    for name in ("name", "namespace", "schedule", "route", "methods", "timeout"):
        assert f"has a problem: {name}: " in failed.error_of("Bad_Name")
    assert "has a problem: environment" not in failed.text
    assert "soon-secret" not in failed.text
    assert "Traceback" not in failed.text


def test_another_cluster_replaces_the_resources(stack, cluster, other_cluster, namespace):
    stack.write(f'fission.Environment("{namespace}", namespace="default", image="{IMAGE}")').up()
    stack.config["fission:kubeconfig"] = str(other_cluster.kubeconfig)
    stack.env["KUBECONFIG"] = str(cluster.kubeconfig)
    assert stack.up().changes == {namespace: "replace"}
    assert f"Environment/{namespace}" not in everything_in(cluster, "default")
    assert other_cluster.get("Environment", "default", namespace)
