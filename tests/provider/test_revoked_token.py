"""A destroy or a refresh uses the credentials in the state. When those are revoked, its message's way out works."""

import json
import re
import shlex
from pathlib import Path

from tests.provider.helpers import everything_in
from tests.provider.stacks import Stack
from tests.support import eventually
from tests.support.clients import limited_kubeconfig

EVERYTHING = {"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["*"]}
SPEC = 'image="ghcr.io/fission/python-env", poolsize=0'
PLUGIN = f"""
config = pulumi.Config("fission")
own = fission.Provider("own", kubeconfig=config.require("kubeconfig"), namespace=config.require("namespace"))
fission.Environment("by-default", {SPEC})
fission.Environment("explicit", {SPEC}, opts=ResourceOptions(provider=own))
"""
DYNAMIC = f'from pulumi_fission import dynamic\ndynamic.Environment("kept", {SPEC})\n'


def revoke(cluster, namespace, kubeconfig):
    for account in cluster.list("ServiceAccount", namespace):
        if account["metadata"]["name"].startswith("user-"):
            cluster.delete("ServiceAccount", namespace, account["metadata"]["name"])
    # The API server remembers a good token for ten seconds, which is why one test covers every front end.
    review = {"spec": {"token": json.loads(kubeconfig)["users"][0]["user"]["token"]}}
    reviews = "/apis/authentication.k8s.io/v1/tokenreviews"
    eventually(lambda: not cluster.api.post(reviews, json=review).json()["status"].get("authenticated"))


def test_the_way_out_for_default_explicit_and_dynamic_providers(tmp_path, cluster, namespace):
    kubeconfig = Path(limited_kubeconfig(cluster, namespace, EVERYTHING)).read_text()
    config = {"fission:kubeconfig": kubeconfig}
    plugin, dynamic = (Stack(tmp_path / name, cluster, namespace, name=name, config=config) for name in ("a", "b"))
    plugin.write(PLUGIN).up()
    dynamic.write(DYNAMIC + f'dynamic.Environment("dropped", {SPEC})').up()
    revoke(cluster, namespace, kubeconfig)
    plugin.config["fission:kubeconfig"] = dynamic.config["fission:kubeconfig"] = cluster.kubeconfig.read_text()

    refused = plugin.refresh(check=False)
    [way_out] = {re.search("pulumi up (--target .*)", refused.error_of(name))[1] for name in ("by-default", "explicit")}
    before = everything_in(cluster, namespace)
    plugin.write(PLUGIN.replace("poolsize=0", "poolsize=1") + f'fission.Environment("new", {SPEC})')
    plugin.up(*shlex.split(way_out))
    assert everything_in(cluster, namespace) == before
    plugin.destroy()

    assert "run `pulumi up` with the resource in the program" in dynamic.destroy(check=False).text
    assert dynamic.write(DYNAMIC).up().changes == {"kept": "update", "dropped": "delete"}
    dynamic.destroy()
    assert everything_in(cluster, namespace) == {}
