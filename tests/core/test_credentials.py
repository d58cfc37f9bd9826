"""Kubeconfigs as people have them."""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from pulumi_fission.core.cluster.credentials import load_credentials
from pulumi_fission.core.errors import Unauthenticated, Unreachable

TOKEN = "very-secret-token"


def kubeconfig(user=None, name="one", server="https://127.0.0.1:1"):
    return {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": user or {"token": TOKEN}}],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_a_file_in_any_usual_encoding(tmp_path, encoding, dump):
    path = tmp_path / "my config"
    path.write_bytes(dump(kubeconfig()).replace("\n", "\r\n").encode(encoding))
    assert load_credentials(str(path), None).authorization == f"Bearer {TOKEN}"


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps, lambda value: json.dumps(value, indent="\t")])
def test_contents_instead_of_a_path(dump):
    assert load_credentials("\ufeff" + dump(kubeconfig()), None).server == "https://127.0.0.1:1"


def test_no_key_is_left_in_the_temporary_folder(cluster, tmp_path, monkeypatch):
    assert "client-key-data" in cluster.kubeconfig.read_text()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(load_credentials, [str(cluster.kubeconfig)] * 20, [None] * 20))
    assert len({each.tls_identity for each in loaded}) == 1
    assert list(tmp_path.iterdir()) == []


def test_several_files_merge_as_kubectl_merges_them(tmp_path):
    for name, port in (("one", 1), ("two", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "token").write_text(f"{name}\n")
        document = kubeconfig({"tokenFile": "token"}, name, f"https://127.0.0.1:{port}")
        (tmp_path / name / "config").write_text(json.dumps(document))
    paths = os.pathsep.join(str(tmp_path / name / "config") for name in ("missing", "one", "two"))
    assert load_credentials(paths, None).authorization == "Bearer one"
    assert load_credentials(paths, "two").authorization == "Bearer two"
    with pytest.raises(Unreachable, match=r"no context 'three'.*one, two"):
        load_credentials(paths, "three")


def test_an_exec_plugin_signs_in_or_says_why_not():
    def plugin(script):
        call = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
        return json.dumps(kubeconfig({"exec": call}))

    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": TOKEN}}
    assert load_credentials(plugin(f"print({json.dumps(answer)!r})"), None).authorization == f"Bearer {TOKEN}"
    with pytest.raises(Unauthenticated, match="SSO session has expired"):
        load_credentials(plugin("raise SystemExit('SSO session has expired')"), None)


@pytest.mark.parametrize(
    "text",
    [
        f"users:\n  token: [{TOKEN}\nx",
        f"- {TOKEN}\n- x",
        f"users: {TOKEN}\nx: y",
        TOKEN * 30,
        f'{{"users": ["{TOKEN}"]}}',
    ],
)
def test_a_broken_kubeconfig_is_never_quoted(text):
    with pytest.raises(Unreachable, match="kubeconfig") as raised:
        load_credentials(text, None)
    assert TOKEN not in str(raised.value)
