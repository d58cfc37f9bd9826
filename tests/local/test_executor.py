"""Which code answers, the fetcher's rules, and the pods behind functions."""

import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.local.objects import (
    ECHO,
    by_name,
    code_returning,
    core_object,
    deploy,
    environment,
    failure,
    function,
    http,
    literal,
    package,
    pods_of,
    reason,
    resource,
    wait_for_standin,
    zipped,
)
from tests.support import eventually


def test_old_code_answers_until_the_function_changes(cluster, ns):
    url = deploy(cluster, ns, "hello", code_returning("old"))
    assert http.get(url).text == "old"
    cluster.apply(package(ns, "hello", code_returning("new")))
    wait_for_standin(cluster, ns)
    assert http.get(url).text == "old"
    cluster.patch("Function", ns, "hello", {"spec": {"package": {"packageref": {"resourceversion": "2"}}}})
    eventually(lambda: http.get(url).text == "new")


def test_after_an_edit_warm_pods_have_their_server_running(clusters):
    cluster = clusters(tenancy="static")
    namespace = cluster.new_namespace()

    def servers(pods):
        folders = {str(cluster.dir.resolve() / "pods" / pod["metadata"]["uid"]) for pod in pods}
        return {
            each.pid for each in psutil.process_iter(["cwd"]) if str(each.info["cwd"]).rpartition(".")[0] in folders
        }

    def pid_after_edit(version):
        old = http.get(url).json()["pid"]
        cluster.patch("Function", namespace, "a", {"spec": {"package": {"packageref": {"resourceversion": version}}}})
        return eventually(lambda: (pid := http.get(url).json()["pid"]) != old and pid)

    cluster.apply(environment(namespace, poolsize=3))
    url = deploy(cluster, namespace, "a", ECHO)
    pid_after_edit("2")
    eventually(lambda: len(servers(cluster.list("Pod", namespace, "managed=true"))) == 2)
    warm = servers(cluster.list("Pod", namespace, "managed=true"))
    assert pid_after_edit("3") in warm
    cluster.delete("Environment", namespace, "python")
    eventually(lambda: not any(map(psutil.pid_exists, warm)))


def test_a_pod_has_fissions_shape_and_idles_out(cluster, ns):
    url = deploy(cluster, ns, "idle", ECHO)
    http.get(url)
    [pod] = pods_of(cluster, ns, "idle")
    stored = cluster.get("Function", ns, "idle")
    assert pod["metadata"]["labels"]["functionUid"] == stored["metadata"]["uid"]
    assert pod["metadata"]["labels"]["managed"] == "false"
    assert [container["name"] for container in pod["spec"]["containers"]] == ["python", "fetcher"]
    assert stored["metadata"]["finalizers"] == ["fission.io/function-cleanup"]
    assert stored["spec"]["InvokeStrategy"]["ExecutionStrategy"]["MinScale"] == 0, "Go writes its zero values"
    cluster.patch("Function", ns, "idle", {"spec": {"idletimeout": 1}})
    eventually(lambda: not pods_of(cluster, ns, "idle"))
    pid = http.get(url).json()["pid"]
    eventually(lambda: not pods_of(cluster, ns, "idle") and not psutil.pid_exists(pid))
    cluster.delete("Function", ns, "idle")
    eventually(lambda: cluster.get("Function", ns, "idle") is None)


def test_secrets_are_files_and_an_edit_recycles_the_pod(cluster, ns):
    code = f"import os\ndef main():\n    return open(os.environ['FISSION_SECRETS_DIR'] + '/{ns}/key/value').read()"
    url = deploy(cluster, ns, "reader", code, secrets=[{"name": "key", "namespace": ns}])
    assert "was not found" in failure(url)
    cluster.apply(core_object("Secret", ns, "key", stringData={"value": "one"}))
    assert http.get(url).text == "one"
    cluster.apply(core_object("Secret", ns, "key", stringData={"value": "two"}))
    eventually(lambda: http.get(url).text == "two")


def test_newdeploy_starts_without_a_call_and_comes_back(cluster, ns):
    url = deploy(cluster, ns, "kept", ECHO, execution={"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1})
    eventually(lambda: reason(cluster, "Function", ns, "kept") == "Available")
    first = http.get(url).json()["pid"]
    [pod] = pods_of(cluster, ns, "kept")
    cluster.delete("Pod", ns, pod["metadata"]["name"])
    eventually(lambda: pods_of(cluster, ns, "kept") and not psutil.pid_exists(first))
    assert http.get(url).json()["pid"] != first


def test_new_code_does_not_reach_a_deployment_whose_labels_have_changed(cluster, ns):
    running = {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}
    url = deploy(cluster, ns, "relabelled", code_returning("old"), execution=running)
    assert http.get(url).text == "old"
    cluster.apply(package(ns, "relabelled", code_returning("new")))
    new_reference = {"spec": {"package": {"packageref": {"resourceversion": "2"}}}}
    cluster.patch("Function", ns, "relabelled", new_reference | {"metadata": {"labels": {"team": "a"}}})
    wait_for_standin(cluster, ns)
    assert http.get(url).text == "old"
    cluster.patch("Function", ns, "relabelled", {"metadata": {"labels": None}})
    eventually(lambda: http.get(url).text == "new")


def test_a_blocked_call_does_not_hold_up_the_next(cluster, ns, tmp_path):
    code = (
        "import os, time\ndef main():\n"
        f"    open(f'{tmp_path}/{{os.getpid()}}', 'w').close()\n"
        f"    while len(os.listdir('{tmp_path}')) < 2: time.sleep(0.02)\n    return 'met'"
    )
    url = deploy(cluster, ns, "meeting", code)
    with ThreadPoolExecutor() as pool:
        assert [response.text for response in pool.map(http.get, [url, url])] == ["met", "met"]


def link():
    entry = zipfile.ZipInfo("link")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("name", "archive", "cause"),
    [
        ("linked", literal(zipped({"main.py": code_returning(""), link(): "main.py"})), "is a symlink"),
        ("escaping", literal(zipped({"../main.py": code_returning("")})), "escapes destination"),
        ("nested", literal(zipped({"top/main.py": code_returning("")})), "error specializing"),
        ("lost", {"type": "url", "url": "http://storagesvc.fission/v1/archive?id=gone"}, "404"),
    ],
)
def test_the_fetcher_refuses(cluster, ns, name, archive, cause):
    assert cause in failure(deploy(cluster, ns, name, archive=archive))
    assert not pods_of(cluster, ns, name)


def test_pools_count_against_the_quota(cluster, namespace):
    cluster.apply(
        core_object("ResourceQuota", namespace, "quota", spec={"hard": {"pods": 2, "count/functions.fission.io": 1}})
    )
    eventually(lambda: len(cluster.get("quota", namespace, "quota")["status"].get("used", {})) == 2)
    cluster.apply(environment(namespace, poolsize=3), function(namespace, "one"))
    with pytest.raises(AssertionError, match="exceeded quota"):
        cluster.apply(function(namespace, "two"))
    eventually(lambda: "exceeded quota" in str(cluster.list("Deployment", namespace)))
    assert len(cluster.list("Pod", namespace, "managed=true")) == 2
    cluster.delete("Environment", namespace, "python")
    eventually(lambda: not cluster.list("Pod", namespace))


def test_a_namespace_is_ignored_until_it_is_a_tenant(cluster, ns):
    other = cluster.new_namespace(watched=False)
    cluster.apply(package(other, "early", code_returning("")))
    wait_for_standin(cluster, ns)
    assert "status" not in cluster.get("Package", other, "early")
    tenant = {"apiVersion": "fission.io/v1", "kind": "FissionTenant", "metadata": {"name": f"for-{other}"}}
    cluster.apply(tenant | {"spec": {"namespace": other}})
    eventually(lambda: reason(cluster, "FissionTenant", None, f"for-{other}") == "Onboarded")
    eventually(lambda: "status" in cluster.get("Package", other, "early"))
    assert cluster.get("Secret", other, "fission-internal-auth-keys")
    assert cluster.get("RoleBinding", other, "fission-executor-workload")
    watch = {"namespace": other, "type": "pod", "functionref": by_name("early")}
    cluster.apply(resource("KubernetesWatchTrigger", other, "pods", **watch))
    eventually(lambda: reason(cluster, "KubernetesWatchTrigger", other, "pods") == "WatchStartFailed")
    cluster.delete("FissionTenant", None, f"for-{other}")
    eventually(lambda: cluster.get("FissionTenant", None, f"for-{other}") is None)
    assert cluster.get("ServiceAccount", other, "fission-fetcher") is None
