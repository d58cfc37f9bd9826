"""The objects that the console's Pulumi stack and its Helm chart make."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from fission_local import tools

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "fission-console"
REQUIRED = {
    "image": "registry.example/fission-console:1",
    "host": "console.example",
    "billingDsn": "postgres://console:db-s3cret@db.example/billing",
}


def stack_resources(*configs):
    """The stack's resources under each configuration."""
    # Apart from the project's environment, where Pulumi would want its plugin for every program.
    sdk = tools.cache_dir() / "python" / "pulumi-kubernetes-4.34.2"
    with tools.fill_once(sdk) as needed:
        if needed:
            install = ["uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable, "--target", sdk]
            subprocess.run(
                [sys.executable, "-m", *install, "pulumi-kubernetes==4.34.2", "parver"], check=True, timeout=500
            )
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("mocked_stack.py")],
        cwd=ROOT / "stacks" / "console",
        env=os.environ | {"PYTHONPATH": str(sdk)},
        input=json.dumps(configs),
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def helm_template(values, major=4):
    """The finished `helm template`. As for the stack, `values` may name the namespace."""
    values = dict(values)
    namespace = values.pop("namespace", "fission-console")
    helm = tools.install([f"kubernetes-helm={major}"]) / "helm"
    command = [helm, "template", "console", CHART, "--namespace", namespace, "--values", "-"]
    text = json.dumps(values, ensure_ascii=False)
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=120)


def chart_objects(values, major=4):
    done = helm_template(values, major)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]
