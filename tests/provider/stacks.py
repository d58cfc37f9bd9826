"""Drives the real Pulumi CLI.

stack = Stack(tmp_path / "project", cluster, namespace)
stack.write('app = fission.App("hi", ...); pulumi.export("url", app.url)', {"src/main.py": "..."})
assert stack.up().changes == {"hi": "create"}
stack.outputs()["url"]
assert stack.preview().changes == {}
assert "build failed" in stack.up(check=False).text
"""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import yaml

HEADER = "import pulumi\nimport pulumi_fission as fission\nfrom pulumi import ResourceOptions\n\n"
TIMEOUT = 500
_LIST_PACKAGES = "-m pip list -v --format json"
_PASSPHRASE = "tests"
_SALT = "v1:evK+GIz/em4=:v1:iad35lYqyWTnwOTA:Gtq5e9uo9QNOGEiuYKHD7m8eoPA2wA=="


@dataclass
class Run:
    code: int
    text: str
    events: list

    @property
    def steps(self):
        """The engine's steps for Fission resources, in order. A refresh is reported as what it found."""
        found = [event["resourcePreEvent"]["metadata"] for event in self.events if "resourcePreEvent" in event]
        done = [event["resOutputsEvent"]["metadata"] for event in self.events if "resOutputsEvent" in event]
        refreshed = {step["urn"] for step in found if step["op"] == "refresh"}
        steps = [step for step in found if step["op"] != "refresh"] + [
            step for step in done if step["urn"] in refreshed
        ]
        return [step for step in steps if "fission:" in step["type"]]

    @property
    def changes(self):
        """{resource name: "create" | "update" | "replace" | "delete" | "import"}, without the unchanged."""
        kept = ("create", "update", "replace", "delete", "import")
        return {_name(step["urn"]): step["op"] for step in self.steps if step["op"] in kept}

    def changed_paths(self, name):
        return {path for step in self.steps if _name(step["urn"]) == name for path in step.get("detailedDiff") or ()}

    def error_of(self, name):
        """The error messages about one resource, or with None about any."""
        found = (event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event)
        errors = (each for each in found if each["severity"] == "error")
        about = (each for each in errors if name is None or each.get("urn", "").endswith(f"::{name}"))
        return "".join(re.sub(r"<\{%.*?%\}>", "", each["message"]) for each in about)

    def messages(self, severity):
        found = (event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event)
        return [re.sub(r"<\{%.*?%\}>", "", each["message"]) for each in found if each["severity"] == severity]


class Stack:
    """A Python project with one stack, and a state backend of its own. `env` and `config` may be changed."""

    def __init__(self, directory, cluster, namespace=None, *, name="dev", env=None, config=None):
        self.dir, self.name = Path(directory), name
        self.home = self.dir.parent / f"{self.dir.name}.pulumi"
        self.dir.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(exist_ok=True)
        self.config = ({"fission:namespace": namespace} if namespace else {}) | (config or {})
        self.env = {
            **os.environ,
            **cluster.env,
            **cluster.ca_env,
            "PULUMI_HOME": str(self.home),
            "PULUMI_BACKEND_URL": f"file://{self.home}",
            "PULUMI_CONFIG_PASSPHRASE": _PASSPHRASE,
            "PULUMI_PYTHON_CMD": str(_python_that_remembers_its_packages(self.home)),
            **(env or {}),
        }
        # FISSION_TEST_PULUMI names a folder with another Pulumi CLI and its Python language host.
        if other := os.environ.get("FISSION_TEST_PULUMI"):
            self.env["PATH"] = other + os.pathsep + self.env["PATH"]
        if not (self.dir / "Pulumi.yaml").exists():
            (self.dir / "Pulumi.yaml").write_text("name: test\nruntime: python\n")

    def write(self, program=None, files=None):
        """`program` follows imports of pulumi, fission and ResourceOptions. A file whose content is None is removed."""
        files = dict(files or {})
        if program is not None:
            files["__main__.py"] = HEADER + textwrap.dedent(program)
        for name, content in files.items():
            path = self.dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def up(self, *args, check=True):
        return self.engine("up", "--yes", "--skip-preview", *args, check=check)

    def preview(self, *args, check=True):
        return self.engine("preview", "--diff", *args, check=check)

    def refresh(self, *args, check=True):
        return self.engine("refresh", "--yes", "--skip-preview", *args, check=check)

    def destroy(self, *args, check=True):
        return self.engine("destroy", "--yes", "--skip-preview", *args, check=check)

    def engine(self, *args, check=True):
        log = self.home / f"events-{secrets.token_hex(4)}.json"
        run = self.pulumi(*args, "--event-log", log, check=check)
        run.events = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        return run

    def pulumi(self, *args, check=True):
        process = self.start(*args)
        try:
            text, _ = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
            _end_language_hosts(session=process.pid)
        assert not check or process.returncode == 0, text
        assert not check or "Traceback" not in text, text
        return Run(process.returncode, text, [])

    def start(self, *args):
        """The command as a running process, in a process group of its own."""
        self.initialize()
        return subprocess.Popen(
            ["pulumi", *map(str, args), "--stack", self.name, "--non-interactive", "--color", "never"],
            cwd=self.dir,
            env=self.env | {"PULUMI_DEBUG_COMMANDS": "true"},  # which --event-log needs
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def initialize(self):
        """Leaves what `pulumi stack init` and `pulumi config set` would, without the second that each of them takes."""
        (self.dir / f"Pulumi.{self.name}.yaml").write_text(json.dumps({"encryptionsalt": _SALT, "config": self.config}))
        if not self._state_file.exists():
            self._state_file.parent.mkdir(parents=True, exist_ok=True)
            (self.home / ".pulumi" / "meta.yaml").write_text("version: 1\n")
            stack = f"organization/{self._state_file.parent.name}/{self.name}"
            self._state_file.write_text(json.dumps({"version": 3, "checkpoint": {"stack": stack}}))

    @property
    def _state_file(self):
        project = yaml.safe_load((self.dir / "Pulumi.yaml").read_text())["name"]
        return self.home / ".pulumi" / "stacks" / project / f"{self.name}.json"

    def checkpoint(self):
        """The stored deployment, read without the cost of a command. Secrets in it are encrypted."""
        return json.loads(self._state_file.read_text())["checkpoint"].get("latest", {})

    def restore(self, deployment):
        self.initialize()
        stored = json.loads(self._state_file.read_text())
        stored["checkpoint"]["latest"] = deployment
        self._state_file.write_text(json.dumps(stored))

    def resources(self):
        """{resource name: its state} for the Fission resources."""
        stored = self.checkpoint().get("resources", [])
        return {_name(each["urn"]): each for each in stored if "fission:" in each["type"]}

    def outputs(self):
        stored = self.checkpoint()["resources"]
        return next(each for each in stored if each["type"] == "pulumi:pulumi:Stack").get("outputs", {})


def _end_language_hosts(session):
    """Pulumi 3.125's `import` can leave its language host running."""
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session and (left := psutil.Process(pid)).name().startswith("pulumi-language"):
                left.kill()


def _python_that_remembers_its_packages(folder):
    """Pulumi asks pip what is installed in every command, which takes a second and always has the same answer."""
    listing, python = folder / "packages.json", folder / "python"
    listing.write_bytes(_installed_packages())
    python.write_text(
        f'#!/bin/sh\n[ "$*" = "{_LIST_PACKAGES}" ] && exec cat {shlex.quote(str(listing))}\n'
        f'exec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    return python


@cache
def _installed_packages():
    return subprocess.check_output([sys.executable, *_LIST_PACKAGES.split()], timeout=120)


def _name(urn):
    return urn.split("::", 3)[3]
