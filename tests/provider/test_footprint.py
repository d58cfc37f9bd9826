"""What the plugin loads and holds. Pulumi attaches to a plugin that the test started, so that it can be measured."""

import random
import subprocess
import sys
from contextlib import contextmanager

from tests.provider.helpers import IMAGE, handler

# Says what the process loaded and its peak memory, once its input ends.
REPORTING_PLUGIN = """
import os, re, resource, sys, threading
from pulumi_fission.provider.main import main

def report():
    sys.stdin.read()
    if sys.platform == "darwin":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    else:  # where ru_maxrss would start from the parent's
        peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    print(peak // 1024, *{name.partition(".")[0] for name in sys.modules}, flush=True)
    os._exit(0)

threading.Thread(target=report).start()
main()
"""


@contextmanager
def attached(stack):
    found = {}
    command = [sys.executable, "-P", "-c", REPORTING_PLUGIN]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=stack.dir, env=stack.env, text=True, **pipes) as plugin:
        stack.env["PULUMI_DEBUG_PROVIDERS"] = f"fission:{plugin.stdout.readline().strip()}"
        yield found
        mebibytes, *modules = plugin.communicate(timeout=60)[0].split()
    found.update(mebibytes=int(mebibytes), modules=set(modules))


def test_200_mib_deploy_in_under_300_and_an_unchanged_run_loads_no_client(stack, cluster, namespace):
    stack.write(
        f"""
        env = fission.Environment("python", image="{IMAGE}")
        fission.Package("large", environment=env.name, source_dir="src")
        fission.App("app", language="python", code={handler("hi")!r}, route="/{namespace}", schedule="@daily")
        """,
        {"src/main.py": handler("large"), "src/model.bin": random.Random(0).randbytes(2**20) * 200},
    )
    with attached(stack) as deploying:
        deployed = stack.up()
    assert "uploading 200" in deployed.text
    assert cluster.get("Package", namespace, "large")["spec"]["deployment"]["type"] == "url"
    assert deploying["mebibytes"] < 300
    assert "aiohttp" in deploying["modules"]

    working, stack.env["KUBECONFIG"] = stack.env["KUBECONFIG"], "missing.yaml"
    with attached(stack) as unchanged:
        stack.up("--expect-no-changes")
    assert not unchanged["modules"] & {"kubernetes", "aiohttp", "boto3", "httpx", "pulumi", "yaml"}

    stack.env["KUBECONFIG"] = working
    del stack.env["PULUMI_DEBUG_PROVIDERS"]
    stack.destroy()  # or the archive would fill the disk over many runs
    (stack.dir / "src/model.bin").unlink()
