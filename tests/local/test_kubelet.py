"""Logs and port-forwards, through the real API server."""

import os
import re
import subprocess

import pytest
from kubernetes import client, config
from kubernetes.stream import portforward

from tests.local.objects import ECHO, deploy, http, pods_of
from tests.support import eventually


def test_logs_follow_and_end_with_the_pod(cluster, ns):
    url = deploy(cluster, ns, "talker", ECHO)
    http.get(f"{url}?first")
    name = pods_of(cluster, ns, "talker")[0]["metadata"]["name"]
    eventually(lambda: re.search(r"Z called GET /\?first", cluster.kubectl("logs", "-n", ns, name, "--timestamps")))
    params = {"container": "python", "follow": "true", "tailLines": 1}
    with cluster.api.stream("GET", cluster.url("Pod", ns, name) + "/log", params=params) as response:
        lines = response.iter_lines()
        http.get(f"{url}?second")
        assert any("called GET /?second" in line for line in lines)
        cluster.delete("Function", ns, "talker")
        assert not any("called" in line for line in lines)


def test_the_python_client_forwards_to_storagesvc(cluster):
    [pod] = cluster.list("Pod", "fission", "application=fission-storage")
    api = client.CoreV1Api(config.new_client_from_config(str(cluster.kubeconfig)))
    tunnel = portforward(api.connect_get_namespaced_pod_portforward, pod["metadata"]["name"], "fission", ports="8000,1")
    with tunnel.socket(8000).makefile("rwb") as connection:
        connection.write(b"GET /v1/archive HTTP/1.0\r\n\r\n")
        connection.flush()
        assert b" 401 " in connection.readline()
    assert "connection refused" in eventually(lambda: tunnel.error(1))
    tunnel.close()


@pytest.mark.parametrize("websockets", ["true", "false"])
def test_kubectl_forwards_to_the_router(cluster, ns, websockets):
    deploy(cluster, ns, f"far-{websockets}", ECHO)
    command = ["kubectl", "port-forward", "-n", "fission", "--address", "127.0.0.1", "service/router", ":80"]
    env = os.environ | cluster.env | {"KUBECTL_PORT_FORWARD_WEBSOCKETS": websockets}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as kubectl:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", kubectl.stdout.readline())[0]
            for body in ("small", "large" * 200_000):
                response = http.post(
                    f"http://{address}/{ns}/far-{websockets}", content=body, headers={"Connection": "close"}
                )
                assert response.json()["body"] == body
        finally:
            kubectl.terminate()
