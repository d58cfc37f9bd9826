"""Runs `fission-console doctor` as a process."""

import json
import subprocess

from tests.console.harness import CONSOLE


def doctor(env, *options):
    return subprocess.run([*CONSOLE, "doctor", *options], env=env, capture_output=True, text=True, timeout=180)


def findings(done):
    """The status and detail of each check, from a run with --json."""
    return {each["check"]: (each["status"], each["detail"]) for each in json.loads(done.stdout)["checks"]}
