"""A Pulumi project with a backend of its own, driven through the real CLI."""

import os
import secrets
import subprocess
import sys

from acceptance.processes import end_session
from acceptance.target import TIMEOUT, eventually


class Project:
    """A Pulumi program in a temporary folder, with methods to edit it, run Pulumi and call its routes."""

    def __init__(self, folder, target, namespace, name, program):
        self.folder, self.target, self.namespace = folder / "project", target, namespace
        (folder / "state").mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")} | {
            "PULUMI_HOME": str(folder / "home"),
            "PULUMI_BACKEND_URL": f"file://{folder / 'state'}",
            "PULUMI_CONFIG_PASSPHRASE": secrets.token_hex(),
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
        }
        self.write("Pulumi.yaml", f"name: {name}\nruntime: python\nconfig:\n  fission:namespace: {namespace}\n")
        self.write("__main__.py", program)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def pulumi(self, *arguments, succeeds=True):
        command = ["pulumi", *arguments, "--non-interactive", "--color", "never"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen(command, cwd=self.folder, env=self.env, start_new_session=True, **pipes)
        try:
            output, _ = process.communicate(timeout=3 * TIMEOUT)
        finally:
            # An interrupted plugin would write during the clean-up, and `pulumi import` leaves a language host behind.
            end_session(process.pid)
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output or "could not be loaded" in output, output
        return output

    def serves(self, name, text):
        def check():
            assert self.target.call(f"/{self.namespace}/{name}") == (200, text)
            return True

        eventually(check)
