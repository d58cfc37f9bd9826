"""`fission-local up`, `env` and `down`, on the project's minimal CRDs."""

import base64
import json
import subprocess

import psutil
import pytest

from tests.local.objects import ECHO, deploy, environment, http, signed, trigger
from tests.support import LocalCluster, eventually
from tests.support.cluster import fission_local


def processes_of(folder):
    """Found by their working folder, not by the cluster's own records."""
    return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(str(folder.resolve()))]


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "a cluster"
    fission_local("down", "--dir", tmp_path / "a cluster")


@pytest.mark.slow
def test_the_life_of_a_cluster(folder):
    cluster = LocalCluster.start(folder, "--tenancy", "cluster")
    started = set(processes_of(folder))
    fission_local("up", "--dir", folder)
    assert set(processes_of(folder)) == started and len(started) == 4
    assert "another --tenancy" in fission_local("up", "--dir", folder, "--tenancy", "static", check=False).stderr
    assert "down` first" in fission_local("up", "--dir", folder, "--router-auth", check=False).stderr

    script = fission_local("env", "--dir", folder).stdout + "kubectl get fn && pulumi whoami --verbose"
    shell = subprocess.run(["/bin/sh", "-ec", script], capture_output=True, text=True, env={"HOME": str(folder.parent)})
    assert f"file://{folder}" in shell.stdout, shell.stderr
    assert list(folder.parent.iterdir()) == [folder], "nothing is written to the user's home"

    cluster.apply(environment("default"))
    url = deploy(cluster, "default", "echo", ECHO)
    direct = f"{cluster.router_internal_url}/fission-function"
    assert http.send(signed(cluster, "router-internal", "GET", f"{direct}/echo")).status_code == 200
    assert http.send(signed(cluster, "router-internal", "GET", f"{direct}/default/echo")).status_code == 404
    with pytest.raises(AssertionError, match="relativeurl must start"):
        cluster.apply(trigger("default", "bad", relativeurl="/a/../b"))
    unlabelled = cluster.new_namespace(watched=False)
    eventually(lambda: cluster.get("FissionTenant", None, unlabelled))
    assert cluster.get("FissionTenant", None, "kube-system") is None

    # `down` also ends the functions of a stand-in that was killed.
    psutil.Process(http.get(url).json()["pid"]).parent().kill()
    fission_local("down", "--dir", folder)
    assert processes_of(folder) == []
    assert "No cluster is running" in fission_local("env", "--dir", folder, check=False).stderr

    # An earlier release saved no such option.
    saved = json.loads((folder / "config.json").read_text())
    del saved["warm_servers"]
    (folder / "config.json").write_text(json.dumps(saved))
    cluster = LocalCluster.start(folder, "--router-auth", "--console")
    assert cluster.config.warm_servers == 2
    assert http.get(url).status_code == 401
    account = {
        key: base64.b64decode(text).decode() for key, text in cluster.get("Secret", "fission", "router")["data"].items()
    }
    assert http.post(f"{cluster.router_url}/auth/login", json=account | {"password": "wrong"}).status_code == 401
    token = http.post(f"{cluster.router_url}/auth/login", json=account).json()["accesstoken"]
    eventually(lambda: http.get(url, headers={"Authorization": f"Bearer {token}"}).status_code == 200)

    status, user = f"{cluster.env['FISSION_CONSOLE_URL']}/console/api/ns/status", {"X-Test-Sub": "ada"}
    assert http.get(status, headers=user).status_code == 200
    assert http.get(status, headers=user | {"Host": "rebound.example"}).status_code == 403
    assert http.get(status, headers=user | {"Origin": "http://127.0.0.1:1"}).status_code == 403
    # Unlike the chart's default, the console's cluster has a private router, so nothing is warned of.
    log = folder / "logs" / "console.log"
    eventually(lambda: "Checked the installation" in log.read_text())
    assert [line for line in log.read_text().splitlines() if '"check"' in line] == []
    listeners = [c for p in processes_of(folder) for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert len(listeners) >= 10 and {each.laddr.ip for each in listeners} == {"127.0.0.1"}


@pytest.mark.slow
def test_a_failed_start_leaves_no_process(folder, tmp_path):
    (tmp_path / "crds").mkdir()
    (tmp_path / "crds" / "other.yaml").write_text("kind: ConfigMap")
    done = fission_local("up", "--dir", folder, "--crds", tmp_path / "crds", check=False)
    assert done.returncode == 1 and "does not hold Fission's CRDs" in done.stderr and "Traceback" not in done.stderr
    assert processes_of(folder) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fission-version", "1.19"], "1.22 or 1.27"),
        (["--fission-version", "v1.22.0", "--tenancy", "dynamic"], "only static"),
        (["--warm-servers", "9"], "not in the range"),
        ([], "holds other files"),
    ],
)
def test_bad_options_change_nothing(tmp_path, options, cause):
    (tmp_path / "mine.txt").touch()
    assert cause in fission_local("up", "--dir", tmp_path, *options, check=False).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "mine.txt"]
