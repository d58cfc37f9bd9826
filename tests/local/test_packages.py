"""Admission, storage and builds on Fission 1.27."""

import hashlib
import time
from urllib.parse import quote_plus

import pytest

from tests.local.objects import (
    build_status,
    by_name,
    code_returning,
    deploy,
    environment,
    failure,
    function,
    http,
    literal,
    package,
    resource,
    route,
    signed,
    trigger,
    wait_for_standin,
    zipped,
)
from tests.support import CRD_FOLDERS, eventually

COPY = 'cp -r "$SRC_PKG" "$DEPLOY_PKG"'


def source(namespace, name, text, script=COPY, **spec):
    files = {"main.py": code_returning(text), "build.sh": script}
    return package(namespace, name, **{"source": literal(zipped(files)), "buildcmd": "sh build.sh"} | spec)


def built(cluster, namespace, name):
    eventually(lambda: build_status(cluster, namespace, name) in ("succeeded", "failed"))
    return cluster.get("Package", namespace, name)["status"]


def test_admission(cluster, ns):
    cluster.apply(package(ns, "largest", b"x" * 262_144))
    without_relative_url = trigger(ns, "prefixed", prefix="/prefixed")
    del without_relative_url["spec"]["relativeurl"]
    host_path = {"containers": [{"name": "a"}], "volumes": [{"name": "root", "hostPath": {"path": "/"}}]}
    refused = {
        "literal larger than": package(ns, "too-large", b"x" * 262_145),
        "function's namespace": function(ns, "thief", secrets=[{"name": "key", "namespace": "default"}]),
        "cross-namespace": function(ns, "borrower", environment={"name": "python", "namespace": "default"}),
        "hostPath": function(ns, "intruder", podspec=host_path),
        "immutable": environment(ns, version=2),
        "relativeurl": without_relative_url,
        "message queue type": resource("MessageQueueTrigger", ns, "queue", topic="a", functionref=by_name("a")),
    }
    for cause, item in refused.items():
        with pytest.raises(AssertionError, match=cause):
            cluster.apply(item)


def test_storage_demands_signatures_and_keeps_tenants_apart(cluster, ns):
    def send(method, query="", **options):
        return http.send(signed(cluster, "storagesvc", method, f"{cluster.storage_url}/v1/archive{query}", **options))

    content = code_returning("stored").encode()
    upload = {"files": {"uploadfile": ("code", content)}, "headers": {"X-File-Size": str(len(content))}}
    assert http.post(f"{cluster.storage_url}/v1/archive", **upload).status_code == 401
    assert send("POST", files=upload["files"]).status_code == 400
    archive_id = send("POST", namespace=ns, **upload).json()["id"]
    query = f"?id={quote_plus(archive_id)}"
    assert send("GET", query).content == content
    assert send("HEAD", query).headers["X-FISSION-STORAGETYPE"] == "local"
    assert archive_id in send("GET", namespace=ns).json()
    assert send("GET", query, namespace="another").status_code == 404
    assert send("GET", "?id=/fission/fission-functions/../config.json").status_code == 404

    def stored(digest):
        checksum = {"type": "sha256", "sum": digest.hexdigest()}
        return {"type": "url", "url": f"http://storagesvc.fission/v1/archive{query}", "checksum": checksum}

    assert http.get(deploy(cluster, ns, "stored", archive=stored(hashlib.sha256(content)))).text == "stored"
    assert "checksum" in failure(deploy(cluster, ns, "altered", archive=stored(hashlib.sha256(b""))))
    assert [send("DELETE", query).status_code for _ in range(2)] == [200, 400]


def test_oversized_bodies_are_refused(cluster):
    for url, mebibytes in ((f"{cluster.storage_url}/v1/archive", 257), (cluster.router_internal_url, 65)):
        headers = {"X-Fission-Auth-Timestamp": str(int(time.time())), "X-Fission-Auth-Signature": "unread"}
        assert http.post(url, content=(bytes(2**20) for _ in range(mebibytes)), headers=headers).status_code == 413


def test_a_rebuild_needs_pending_on_the_status_subresource(cluster, ns):
    cluster.apply(function(ns, "made"), source(ns, "made", "one", buildcmd=""))
    assert built(cluster, ns, "made")["buildstatus"] == "succeeded"
    url = route(cluster, ns, "made")
    assert http.get(url).text == "one"
    cluster.patch(
        "Package", ns, "made", {"spec": source(ns, "made", "two")["spec"], "status": {"buildstatus": "pending"}}
    )
    wait_for_standin(cluster, ns)
    assert (build_status(cluster, ns, "made"), http.get(url).text) == ("succeeded", "one")
    cluster.patch("Package", ns, "made", {"status": {"buildstatus": "pending"}}, "status")
    eventually(lambda: http.get(url).text == "two")


def test_a_failed_build_has_its_log_and_cannot_be_loaded(cluster, ns):
    cluster.apply(source(ns, "broken", "", "echo no such module; exit 3"), function(ns, "broken"))
    cluster.apply(source(ns, "shell", "", buildcmd="true && true"), source(ns, "orphan", "", env="absent"))
    assert "no such module" in built(cluster, ns, "broken")["buildlog"]
    assert "metacharacter" in built(cluster, ns, "shell")["buildlog"]
    assert "environment does not exist" in built(cluster, ns, "orphan")["buildlog"]
    assert "status of 'failed'" in failure(route(cluster, ns, "broken"))


def test_builds_overlap(cluster, ns, tmp_path):
    script = f'touch {tmp_path}/$$; while [ "$(ls {tmp_path} | wc -l)" -lt 3 ]; do sleep 0.05; done; {COPY}'
    cluster.apply(*(source(ns, f"together-{n}", "", script) for n in range(3)))
    assert {built(cluster, ns, f"together-{n}")["buildstatus"] for n in range(3)} == {"succeeded"}


def test_builds_wait_for_a_builder_and_stall_after_a_label_edit(cluster, namespace):
    slow = environment(namespace, builds=True, poolsize=0)
    slow["metadata"]["annotations"] = {"fission-local/builder-delay": "0.5"}
    cluster.apply(slow, source(namespace, "first", ""))
    assert built(cluster, namespace, "first")["buildstatus"] == "succeeded"
    cluster.patch("Environment", namespace, "python", {"metadata": {"labels": {"team": "a"}}})
    cluster.apply(source(namespace, "second", ""))
    eventually(lambda: build_status(cluster, namespace, "second"))
    wait_for_standin(cluster, namespace)
    assert build_status(cluster, namespace, "second") == "pending"
    cluster.patch("Environment", namespace, "python", {"spec": {"terminationGracePeriod": 5}})
    assert built(cluster, namespace, "second")["buildstatus"] == "succeeded"


# Only Fission's own CRDs have the field that turns this on.
if "main" in CRD_FOLDERS:

    def test_main_follows_the_content(clusters):
        cluster = clusters("main")
        namespace = cluster.new_namespace()
        cluster.apply(
            environment(namespace, builds=True), source(namespace, "made", "one"), function(namespace, "made")
        )
        built(cluster, namespace, "made")
        urls = route(cluster, namespace, "made"), deploy(cluster, namespace, "plain", code_returning("one"))
        assert [http.get(url).text for url in urls] == ["one", "one"]
        cluster.apply(source(namespace, "made", "two"), package(namespace, "plain", code_returning("two")))
        eventually(lambda: [http.get(url).text for url in urls] == ["two", "two"])
