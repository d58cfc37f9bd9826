"""Runs `pulumi-fission` as a user does."""

import os
import subprocess
import sysconfig
from pathlib import Path

COMMAND = str(Path(sysconfig.get_path("scripts")) / "pulumi-fission")


def run(*arguments, env=None, exit_code=0):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("FISSION_", "KUBE"))}
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, env=clean | (env or {})
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done
