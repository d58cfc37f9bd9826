"""Real Helm 3 or 4 from conda-forge, run against a local cluster."""

import json
import os
import subprocess

from fission_local import tools

MAJOR_VERSIONS = (3, 4)


class Helm:
    """Runs one major version of Helm as the cluster's admin. Its own files stay in the cluster's folder."""

    def __init__(self, major, cluster):
        self._program = tools.install([f"kubernetes-helm={major}"]) / "helm"
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
        self._env |= {
            f"HELM_{kind.upper()}_HOME": str(cluster.dir / "helm" / kind) for kind in ("cache", "config", "data")
        }
        self._env["KUBECONFIG"] = str(cluster.kubeconfig)

    def attempt(self, *args, values=None):
        """The finished process, whether it failed or not. `values` is a dictionary of the chart's values."""
        command = [self._program, *map(str, args), *(["--values", "-"] if values else [])]
        return subprocess.run(
            command, input=json.dumps(values or {}), capture_output=True, text=True, env=self._env, timeout=300
        )

    def run(self, *args, values=None):
        """The output of a command that must succeed."""
        done = self.attempt(*args, values=values)
        assert done.returncode == 0, f"helm {' '.join(map(str, args))}: {done.stderr}"
        return done.stdout
