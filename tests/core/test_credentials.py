"""Kubeconfigs as people have them."""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from pulumi_fission.core.cluster.credentials import load_credentials
from pulumi_fission.core.cluster.proxies import proxy_for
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


def test_a_token_file_wins_over_a_token_and_empty_fields_are_not_set(tmp_path):
    (tmp_path / "token").write_text("renewed")
    for token, file, sent in (("", "token", "renewed"), ("old", "token", "renewed"), ("old", "gone", "old")):
        (tmp_path / "config").write_text(json.dumps(kubeconfig({"token": token, "tokenFile": file, "as": ""})))
        loaded = load_credentials(str(tmp_path / "config"), None)
        assert (loaded.authorization, loaded.headers) == (f"Bearer {sent}", ())


@pytest.mark.parametrize(
    ("cluster_fields", "user", "message"),
    [
        ({}, {"as-groups": ["ops"]}, "without `as`"),
        ({}, {"as": "ada", "as-groups": "ops"}, "impersonation is malformed"),
        ({}, {"as": "ada\nb"}, "impersonation is malformed"),
        ({}, {"auth-provider": {"name": "azure"}}, "'azure' is not supported"),
        (
            {},
            {"exec": {"apiVersion": "v1", "command": "./not-there", "installHint": "Run brew."}},
            "there'. Run brew.$",
        ),
        ({"server": "127.0.0.1:1"}, None, "starts with https://"),
        ({"proxy-url": f"socks4://ada:{TOKEN}@127.0.0.1:1"}, None, "proxy-url is not an http://"),
        ({"proxy-url": f"http://ada:{TOKEN}@127.0.0.1:port"}, None, "proxy-url is not an http://"),
    ],
)
def test_what_cannot_be_honoured_is_refused(cluster_fields, user, message):
    document = kubeconfig(user)
    document["clusters"][0]["cluster"] |= cluster_fields
    with pytest.raises((Unreachable, Unauthenticated), match=message) as raised:
        load_credentials(json.dumps(document), None)
    assert TOKEN not in str(raised.value)


# Each row's answer is that of Go's httpproxy package.
@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("10.96.0.1", "example.com, 10.96.3.4/12", True),
        ("10.112.0.1", "10.96.0.0/12", False),
        ("10.96.0.1", "0.1,10.96.0.1/33,10.0.0.0/255.0.0.0,fd00::/8", False),
        ("[fd00::1]:6443", "fd00::/8", True),
        ("[fd00::1]:6443", "[fd00:0::1]:6443", True),
        ("[fd00::1]", "fd00::1", True),
        ("10.0.0.1:6443", "10.0.0.1:443", False),
        ("api.example.com", "EXAMPLE.com:443", True),
        ("api.example.com", "10.0.0.0/8,ample.com,:443,", False),
        ("api.example.com", "*.example.com", True),
        ("example.com", ".example.com", False),
        ("example.com", "other,*", True),
        ("127.example.com", "", False),
        ("127.0.0.2", "", True),
        ("[::1]", "", True),
        ("localhost:6443", "", True),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(monkeypatch, host, no_proxy, is_direct):
    for name, value in {
        "HTTPS_PROXY": "upper:1",
        "https_proxy": "lower:1",
        "NO_PROXY": "",
        "no_proxy": no_proxy,
    }.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(f"https://{host}", None) == (None if is_direct else "http://upper:1")
