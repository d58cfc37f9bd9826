"""Runs `pulumi-fission` as a user does."""

import json
import os
import pty
import subprocess
import sysconfig
from contextlib import chdir, suppress
from pathlib import Path

from click.testing import CliRunner

from pulumi_fission.cli import main

COMMAND = str(Path(sysconfig.get_path("scripts")) / "pulumi-fission")


def environment(env=None):
    return {name: value for name, value in os.environ.items() if not name.startswith(("FISSION_", "KUBE"))} | (
        env or {}
    )


def run(*arguments, env=None, exit_code=0):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, env=environment(env)
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done


class Shell:
    """Runs commands in one folder, with one set of environment variables."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, environment(env)

    def run(self, *arguments, exit_code=0, input=None):
        """Run a command in this process, which saves a second of imports on each call."""
        env = dict.fromkeys(os.environ) | self.env
        with chdir(self.folder):
            done = CliRunner().invoke(main, list(map(str, arguments)), input, env, catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen([COMMAND, *arguments], cwd=self.folder, env=self.env, text=True, **streams)

    def on_terminal(self, *arguments):
        """Run a command on a pseudo-terminal, and return the bytes that it wrote."""
        reader, terminal = pty.openpty()
        with self.start(*arguments, stdout=terminal, stderr=terminal), os.fdopen(reader, "rb", buffering=0) as screen:
            os.close(terminal)
            output = b""
            with suppress(OSError):
                while chunk := screen.read(65536):
                    output += chunk
        return output
